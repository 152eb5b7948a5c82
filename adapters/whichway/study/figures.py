"""A finished study's figures. Those of sites read the matrix again, for the samples' own values."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from whichway.data.matrix import Part, Rows, read_where
from whichway.design.designs import Design
from whichway.design.record import DesignRecord
from whichway.engine.execution import open_runner
from whichway.engine.passes import Passes
from whichway.engine.plan import Plan
from whichway.methylation.pipeline import designs_of
from whichway.methylation.points import points_of
from whichway.methylation.scan import Scan
from whichway.present.charts import diagnostics, genome, scatter
from whichway.present.plots.figures import Subplot, save_figure
from whichway.present.wording import p_text
from whichway.results.result import Result
from whichway.results.stored import open_results
from whichway.results.view import View
from whichway.study import provenance
from whichway.study.config import Study
from whichway.study.inputs import open_inputs
from whichway_core import Floats, InputError
from whichway_core.errors import examples

MOST_PHENOTYPES = 20
BEST_SITES = 3
MOST_SITES = 2_000


def write_figures(
    study: Study, folder: Path, phenotypes: Sequence[str] = (), **wanted: Sequence[str]
) -> Iterator[Path]:
    """Each figure's PDF, as it is written. `wanted` may list `sites`, `genes` and `regions`."""
    result = open_results(study.output.path)
    names = phenotypes or result.main_phenotypes
    if len(names) > MOST_PHENOTYPES:
        raise InputError(
            f"The study has {len(names):,} phenotypes. Name up to {MOST_PHENOTYPES} by --phenotype."
        )
    views = [view for name in names if (view := View.of(result, name)).found["sites_tested"]]
    subjects = {view: _subjects(view, **wanted) for view in views}
    sites = {site for some in subjects.values() for *_, one in some for site in one.sites["site"]}
    if len(sites) > MOST_SITES:
        raise InputError(f"These figures would show {len(sites):,} sites. Ask for {MOST_SITES:,}.")
    designs, values = _read_again(study, result, sites) if sites else ({}, {})
    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()

    def save(view: View, name: str, rows: list[list[Subplot]], *, wide: bool = True) -> Path:
        stem = re.sub(r"[^\w-]+", "_", f"{view.phenotype}_{name}").strip("_")[:120]
        while stem.lower() in taken:
            stem += "_"
        taken.add(stem.lower())
        return save_figure(rows, folder / stem, wide=wide)

    for view, some in subjects.items():
        yield save(view, "manhattan", [[Subplot(genome.manhattan(view))]])
        yield save(view, "qq", [[Subplot(diagnostics.qq(view))]], wide=False)
        if view.design["contrast"]:
            yield save(view, "volcano", [[Subplot(diagnostics.volcano(view))]], wide=False)
        for kind, name, part in some:
            draw = _site if len(part.rows) == 1 else _stretch
            yield save(view, f"{kind}_{name}", draw(name, part, designs[view.phenotype], values))


def _subjects(
    view: View, sites: Sequence[str] = (), genes: Sequence[str] = (), regions: Sequence[str] = ()
) -> list[tuple[str, str, View]]:
    """The kind and name of each thing to draw, with its sites. By default, the best of each."""
    if not (sites or genes or regions):
        best = view.of_best_sites(min(view.found["sites_significant"], BEST_SITES))
        sites = list(best.sites["site"])
        genes = list(view.genes["gene"][: min(view.found["genes_significant"], 1)])
        genes = [name for name in genes if len(view.of_gene(name).tested) > 1]
        if view.found["regions_significant"]:
            chromosome, start, end = (view.regions[one][0] for one in ("chr", "start", "end"))
            regions = [f"{chromosome}:{start}-{end}"]
    found = [("site", name, view.of_site(name)) for name in sites]
    found += [("gene", name, view.of_gene(name)) for name in genes]
    found += [("region", name, _of_region(view, name)) for name in regions]
    for kind, name, part in found:
        if not len(part.tested):
            raise InputError(f"The {kind} {name!r} was not tested for {view.phenotype!r}.")
    return [(kind, name, part.of_rows(part.rows[part.tested])) for kind, name, part in found]


def _of_region(view: View, text: str) -> View:
    place = re.fullmatch(r"([^:]+):(\d+)[-–](\d+)", re.sub(r"[,\s]", "", text))
    if not place:
        raise InputError(f"{text!r} is not a region. Write it as chr5:373000-374000.")
    return view.of_stretch(place[1], *sorted(map(int, place.groups()[1:])))


def _read_again(
    study: Study, result: Result, sites: set[str]
) -> tuple[dict[str, Design], dict[str, Floats]]:
    """The run's designs, hidden factors included, and these sites' values."""
    inputs = open_inputs(study)
    checksums = provenance.checksums_later([*inputs.files, *study.plugins])
    with open_runner(threads=study.threads) as runner:
        designs = designs_of(Scan(inputs, Plan.resolve(study), Passes(runner)))
        read = Rows.join(list(runner.map(partial(_read, sites), inputs.matrix.parts())))
    recorded, known = result.record["phenotypes"], {one["sha256"] for one in result.record["files"]}
    changed = [one["path"] for one in checksums.result() if one["sha256"] not in known]
    models = {one.phenotype: _model(one.record) for one in designs}
    if models != {name: _model(record) for name, record in recorded.items()}:
        changed.append("the model")
    if changed or sites - {*read.sites}:
        raise InputError(
            f"The study has changed since it was run ({examples(changed) or 'its sites'}), so its "
            "points would not be those of its results. Run it again."
        )
    return {one.phenotype: one for one in designs}, dict(zip(read.sites, read.values, strict=True))


def _model(record: DesignRecord) -> tuple[object, ...]:
    """The levels' order counts, as the points take their labels from the stored record."""
    return record["n"], record["levels"], record["contrast"], [*record["covariates"]]


def _read(sites: set[str], part: Part) -> Rows:
    return read_where(part, lambda ids: np.flatnonzero(pd.Index(ids).isin(sites)))


def _site(name: str, view: View, design: Design, values: dict[str, Floats]) -> list[list[Subplot]]:
    row = {key: column[0] for key, column in view.sites.items()}
    genes = f" ({row['genes'].replace(';', ', ')})" if row.get("genes") else ""
    p = p_text(row["log10_p"])
    titles = [row["site"] + genes, f"Adjusted, p {p if p.startswith('<') else '= ' + p}"]
    points = (points_of(values[row["site"]], design, adjust) for adjust in (False, True))
    charts = map(partial(scatter.exact, view), points, (False, True))
    return [list(map(Subplot, charts, titles))]


def _stretch(
    name: str, view: View, design: Design, values: dict[str, Floats]
) -> list[list[Subplot]]:
    points = [points_of(values[site], design, adjust=False) for site in view.sites["site"]]
    below = genome.effects(view) if view.design["contrast"] else genome.evidence_along(view)
    return [[Subplot(genome.profile(view, points), name)], [Subplot(below)]]
