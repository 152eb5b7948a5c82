"""What the matrix says of each sample, before any design is built: checks, and cell fractions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.site_ids import REPLICATE_SUFFIX, id_series
from whichway.design.options import CELL_PREFIX
from whichway.engine.settings import Settings
from whichway.facts import samples as facts
from whichway.facts.journal import worded
from whichway.io.cell_panels import CellPanel, by_cpg, panels_for
from whichway.io.genotypes import Genotypes
from whichway.io.matrices.scale import as_betas, scale_of
from whichway.methylation.directions.sources import genotypes_of
from whichway.methylation.first_pass import (
    STRUCTURE,
    Wish,
    draw_all,
    seeks_structure,
    structure_wish,
)
from whichway.methylation.samples.checks import check_samples
from whichway.methylation.samples.tissue import PanelFit, fit_panels, recognised
from whichway.methylation.scan import Scan
from whichway_core import Array, Fact, InputError, Mask, Output
from whichway_core.errors import examples

CHECKS, MARKERS = "checks", "markers"
SITES_FOR_CHECKS = 4_000
"""An array has about 90 of them on X."""
SITES_FOR_GENOTYPES = 16_000
"""One site in a hundred or so has a strong variant."""
MOST_SNP_PROBES = 2_000
PROBES_A_CPG = 2
SNP_PROBE = "rs"
QUICK_TO_EXAMINE = 2_000_000
"""Values in a matrix for which `whichway check` gives the outcome, rather than the plan."""


def examine_samples(scan: Scan) -> Output:
    """Give the scan its table `checked`, and add any cell fractions to the sample table."""
    output = _examined(scan, genotypes_of(scan) if scan.plan.settings.samples.checks else None)
    for name in (CHECKS, MARKERS):
        scan.draws.pop(name, None)
    return output


def foresee_samples(scan: Scan) -> Output:
    """A design that names a cell fraction cannot be built before the matrix has given it."""
    cohort, settings = scan.cohort, scan.plan.settings
    values = len(cohort.samples) * (cohort.estimated_sites or np.inf)
    is_quick = cohort.site_ids is None and values <= QUICK_TO_EXAMINE
    if _fractions_named(scan) or is_quick:
        output = _examined(scan, genotypes=None)
        return replace(output, facts=[said for one in output.facts for said in _for_check(one)])
    cells = settings.samples.cells
    return Output(
        facts=[
            facts.ChecksForeseen(wanted=settings.samples.checks),
            facts.CellsForeseen(
                sought=bool(_panels(scan)), named=_in_words(cells) if cells else ""
            ),
        ]
    )


def _for_check(fact: Fact) -> Iterator[Fact]:
    for template in filter(None, [fact.method or fact.caution, fact.note]):
        yield facts.Foreseen(text=worded(template, fact))
    if isinstance(fact, facts.SamplesChecked) and fact.sex_unchecked:
        yield facts.Foreseen(text=f"Sex is not checked, since {fact.sex_unchecked}.")


def _examined(scan: Scan, genotypes: Genotypes | None) -> Output:
    settings, cohort, panels = scan.plan.settings, scan.cohort, _panels(scan)
    if not (panels or settings.samples.checks):
        return Output()
    draw_all(scan, _wishes(scan, panels))
    drawn, markers = scan.draws[CHECKS], scan.draws[MARKERS]
    scale = cohort.scale or scale_of(drawn.values)
    drawn, markers = (replace(one, values=as_betas(one.values, scale)) for one in (drawn, markers))
    ids, said = id_series(markers.sites), list[Fact]()
    betas = by_cpg(pd.DataFrame(markers.values), ids)
    checked = pd.DataFrame({"flag": "", "passed": True}, range(len(cohort.samples)))
    if settings.samples.checks:
        snps = betas.to_numpy()[[key.startswith(SNP_PROBE) for key in betas.index]]
        checked, said = check_samples(scan, drawn, snps, genotypes)
    if fit := _chosen_fit(scan, betas.loc[:, checked["passed"]], panels):
        fractions = fit.fractions(betas)
        # Columns of those names in the user's own table are kept.
        checked = checked.join(fractions.drop(columns=cohort.samples.columns, errors="ignore"))
        said.append(_estimated(fit, fractions[checked["passed"]], settings))
    checked = checked.iloc[drawn.columns].set_axis(cohort.samples.index)
    samples = cohort.samples.assign(**dict(checked.filter(regex=f"^{CELL_PREFIX}").items()))  # type: ignore[arg-type]
    examined = replace(scan, cohort=replace(cohort, samples=samples), checked=checked)
    return Output(facts=said, scan=examined)


def _panels(scan: Scan) -> list[CellPanel]:
    settings = scan.plan.settings
    if (cells := settings.samples.cells) is None:
        terms = settings.terms(list(map(str, scan.cohort.samples.columns)))
        is_wanted = any(term.factors != 0 for term in terms) or _fractions_named(scan)
        return panels_for(None) if is_wanted else []
    return [] if isinstance(cells, bool) else panels_for(cells)


def _fractions_named(scan: Scan) -> list[str]:
    """The columns `cell_…` that the study names, and that its table lacks."""
    settings, names = scan.plan.settings, list(map(str, scan.cohort.samples.columns))
    header = names or [""]  # An empty one would leave out interactions and patterns.
    named = {**settings.samples.columns_among(header), **dict(settings.other_columns(header))}
    return [name for name in named if name.startswith(CELL_PREFIX) and name not in names]


def _wishes(scan: Scan, panels: Sequence[CellPanel]) -> dict[str, Wish]:
    settings, samples = scan.plan.settings, scan.cohort.samples
    sites = sorted({site for panel in panels for site in panel.profiles.index})
    spellings = [*sites, *(f"chr{site}" for site in sites if not site.startswith("cg"))]
    most = SITES_FOR_GENOTYPES if settings.genotypes else SITES_FOR_CHECKS
    structure = structure_wish(len(samples))
    wishes = {
        CHECKS: Wish(max(min(most, structure.most), SITES_FOR_CHECKS), with_excluded=True),
        MARKERS: Wish(
            PROBES_A_CPG * len(sites) + MOST_SNP_PROBES,
            partial(_are_markers, pa.array(spellings, pa.string())),
            with_excluded=True,
        ),
    }
    terms = settings.terms(list(map(str, samples.columns)))
    if any(map(seeks_structure, terms)):
        wishes[STRUCTURE] = structure
    return wishes


def _are_markers(sites: pa.Array, ids: Array) -> Mask:
    """The panels' `sites` and the SNP probes. Arrow is several times as quick as `keys` here."""
    texts = pc.ascii_lower(pa.array(ids, pa.string()))
    marked = pc.starts_with(texts, SNP_PROBE)
    if len(sites):
        if pc.any(pc.match_substring(texts, "_")).as_py():
            texts = pc.replace_substring_regex(texts, REPLICATE_SUFFIX, "")
        marked = pc.or_(marked, pc.is_in(texts, sites))
    return np.asarray(marked)


def _chosen_fit(scan: Scan, betas: pd.DataFrame, panels: list[CellPanel]) -> PanelFit | None:
    settings, fits = scan.plan.settings, fit_panels(betas, panels)
    if not (cells := settings.samples.cells):
        if (fit := recognised(fits)) is None and (named := _fractions_named(scan)):
            raise InputError(
                f"The samples have no column {examples(named)}, and the matrix gives no cell "
                "fractions: "
                + ("the study sets cells = false." if cells is False else facts.NO_PANEL_FITS)
            )
        return fit
    place, name = settings.place("samples", "cells"), _in_words(cells)
    if not fits:
        shared = max(int(panel.profiles.index.isin(betas.index).sum()) for panel in panels)
        raise InputError(
            f"{place}: the matrix has {shared:,} of the sites of {name}, which cannot tell its "
            "cell types apart. Give the whole matrix, and narrow the tests with `candidates` or "
            "`exclude`; or give fractions of your own as covariates."
        )
    if not fits[0].is_close:
        raise InputError(
            f"{place}: the samples do not fit {name}: their betas lie {fits[0].misfit:.2f} from "
            "the best mixture of its cell types. Are they of another tissue, or of several? Or "
            "have the values been standardised or adjusted?"
        )
    return fits[0]


def _in_words(cells: object) -> str:
    if isinstance(cells, Path):
        return f"the panel {cells.name}"
    return f"the panel for {str(cells).replace('_', ' ')}"


def _estimated(fit: PanelFit, fractions: pd.DataFrame, settings: Settings) -> Fact:
    return facts.CellsEstimated(
        panel=fit.panel.name,
        tissue=fit.panel.tissue,
        source=fit.panel.source,
        was_recognised=settings.samples.cells is None,
        sites=len(fit.sites),
        misfit=round(fit.misfit, 3),
        means={str(name): round(float(mean), 3) for name, mean in fractions.mean().items()},
    )
