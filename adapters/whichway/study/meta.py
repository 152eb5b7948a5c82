"""Running a meta-analysis: from the cohorts' results to a folder of its own."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from whichway.data.documents import validate
from whichway.data.significance import Adjust
from whichway.meta.analysis import TABLES, combine_cohorts
from whichway.meta.directions import Published, with_directions
from whichway.meta.opening import Given, open_sources
from whichway.results.meta_result import MetaResult
from whichway.results.stored import META_RECORD, RECORD
from whichway.study.folder import Folder, claim
from whichway.study.provenance import now, versions
from whichway_core import InputError


def meta_analyse(
    results: Iterable[Given] | Mapping[str, Given],
    output: str | PathLike[str] | None = None,
    *,
    phenotypes: str | Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    same: str | Sequence[str] = (),
    opposite: str | Sequence[str] = (),
    scales: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    mqtl: str | PathLike[str] | Mapping[str, Any] | None = None,
    gwas: Mapping[str, Any] | None = None,
    positions: str | PathLike[str] | None = None,
    alpha: float = 0.05,
    adjust: Adjust = "fdr_bh",
) -> MetaResult:
    """Combine the results of separate cohorts, site by site and gene by gene.

    Percentages, a flipped reference level and EPIC v2's suffixes are put right, with a note.
    What cannot be, such as M-values beside betas or one cohort given twice, is refused.

    Parameters
    ----------
    results
        Two or more results, result folders or tables' files, or a mapping from the cohorts' names
        to them. A folder needs only run.json and sites.parquet, which hold no individual data.
    output
        A folder for sites.tsv, genes.tsv, report.html and meta.json. By default none is written.
    phenotypes
        Those to combine; by default, all that two cohorts share.
    rename
        Other cohorts' words for a phenotype or a level, as in `{"RA": "arthritis", "1": "case"}`.
    same, opposite
        Cohorts whose effects measure the same comparison as the others', or its reverse, whatever
        their codes: each as "york:smoking" or, with one phenotype, as "york".
    scales
        For cohorts whose files do not show it, as in `{"york": "M"}`; or "beta" or "percent".
    columns
        A table's columns, where they are not recognised, as in `{"york:se": "SE_robust"}`.
    mqtl, gwas
        Published summary statistics, as for `ww.scan`. With them, each hit gets a verdict,
        and one cohort's results will do.
    positions
        For those verdicts: a manifest, if the cohorts' results have no positions.
    alpha, adjust
        The q-value up to which a site or gene is significant, and the kind of q-value.

    Returns
    -------
    Fixed and random effects, heterogeneity, a p-value for any shape, and which hits replicate.
    """
    started = now()
    given = {"mqtl": mqtl, "gwas": gwas, "positions": positions}
    given = {key: value for key, value in given.items() if value}
    published = validate(Published, given) if given else None
    sources = open_sources(results, scales or {}, columns or {}, for_verdicts=bool(published))
    if output is not None:
        if Path(output, RECORD).exists():
            raise InputError(f"{output} holds a cohort's results. Choose another output folder.")
        folder = Folder(Path(output), TABLES, META_RECORD)
        folder.require_free()
        folder.refuse_to_replace(one.path for one in sources if one.path)
    if both := {*_listed(same)} & {*_listed(opposite)}:
        raise InputError(f"{both.pop()} is given as both the same and opposite.")
    signs = dict.fromkeys(_listed(same), 1) | dict.fromkeys(_listed(opposite), -1)
    result = combine_cohorts(sources, _listed(phenotypes), rename or {}, signs, alpha, adjust)
    result = with_directions(result, published) if published else result
    result.record["versions"], result.record["started"] = versions(), started
    if output is not None:
        with claim(Path(output), TABLES, META_RECORD) as folder:
            folder.write(result)
    return result


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
