"""Which sites a study tests, and their genes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whichway.data.matrix import PART_CELLS, read_ids
from whichway.data.selection import SiteRule, apply_rules
from whichway.data.site_ids import (
    SiteSet,
    are_alike,
    are_suffixed,
    id_series,
    keys,
    refuse_duplicate_sites,
    stems,
)
from whichway.facts import reading
from whichway.io.annotation import columns
from whichway.io.annotation.annotation import Annotation
from whichway.io.annotation.lists import read_list
from whichway.io.annotation.names import dates_among
from whichway.io.annotation.opening import Glimpse, open_annotation
from whichway.io.annotation.table import SiteTable
from whichway.io.opening import OpenedMatrix
from whichway.io.sources import Genes, Sources
from whichway_core import Fact, InputError
from whichway_core.errors import examples, suggest

FILE_NAMES = "file names"
"""The `format` in the record of genes that come from the matrices' names."""
ENOUGH_TO_JUDGE = 1000
QUICK_TO_READ = 15 * PART_CELLS
SEX_CHROMOSOMES = {"keep": [], "drop": ["chrX", "chrY"], "drop_y": ["chrY"]}


@dataclass(frozen=True, eq=False)
class SiteChoice:
    """`first` holds the matrix's first sites, before any is dropped."""

    first: Glimpse
    annotation: Annotation | None
    rules: list[SiteRule]
    record: dict[str, Any]
    """JSON under `sites` and `genes`."""

    @property
    def facts(self) -> Iterator[Fact]:
        sites, genes = self.record["sites"], self.record["genes"]
        if sites["listed_to_exclude"]:
            yield reading.SitesExcluded(count=sites["listed_to_exclude"])
        yield reading.SexChromosomes(policy=sites["sex_chromosomes"])
        if "flank" in genes:
            yield reading.LinkedByDistance(flank=genes["flank"])
        if genes.get("regions"):
            yield reading.LinkedByRegion(regions=list(genes["regions"]))
        if genes.get("format") == FILE_NAMES:
            yield reading.LinkedByFile()
        if "candidates" in genes:
            yield reading.CandidatesOnly(count=genes["genes"])


def glimpse(matrix: OpenedMatrix, most_cells: int) -> Glimpse:
    """All the sites of a small matrix, and the first ones of a large one."""
    sites, total = matrix.preview.sites, matrix.record["estimated_sites"]
    if total * len(matrix.samples) <= most_cells:
        sites = np.concatenate([sites[:0], *(part.read().sites for part in matrix.parts())])
        total = len(sites)
    elif len(sites) < min(ENOUGH_TO_JUDGE, total):
        # The preview serves if it can, as the first part may cost a pass over all the files.
        sites = read_ids(next(matrix.parts()))
    if not len(sites):
        raise InputError(f"{matrix.name} has no sites.")
    ids = id_series(sites)
    refuse_duplicate_sites(ids, matrix.name)
    return Glimpse(matrix.name, ids, max(total, len(ids)))


def choose_sites(study: Sources, matrix: OpenedMatrix) -> SiteChoice:
    choice = _choose(study, glimpse(matrix, PART_CELLS), matrix.genes)
    first, annotation = choice.first, choice.annotation
    is_complete = study.genes.path is None or first.is_whole
    if is_complete or annotation is None or annotation(first.sites)["gene"].count():
        return choice
    # The genes may lie further down. If the matrix is quick to read, find out now.
    further = glimpse(matrix, QUICK_TO_READ)
    return _choose(study, further) if further.is_whole else choice


def _choose(study: Sources, first: Glimpse, by_file: pd.DataFrame | None = None) -> SiteChoice:
    annotation, genes = open_annotation(study.genes.path, study.genes.positions, study.genes, first)
    if by_file is not None and study.genes.path is None:
        annotation = replace(annotation or Annotation(), genes=_site_table(by_file))
        genes = genes | {"format": FILE_NAMES, "genes": len(annotation.gene_names)}
    rules, notes, policy = [], list(genes["notes"]), study.methylation.sex_chromosomes
    listed = _excluded(study, first) if study.methylation.exclude else id_series([])
    if study.methylation.exclude:
        rules.append(SiteRule("sites in the exclusion list", SiteSet.of(listed)))
    # In a file that holds both, a phenotype's column may have been read as a site.
    if len(described := first.sites[first.sites.isin(study.columns_among(()))]):
        rules.append(SiteRule("sample columns among the sites", SiteSet.of(keys(described))))
    if dropped := SEX_CHROMOSOMES[policy]:
        if annotation is None or genes["positions"] is None:
            raise InputError(
                f"{study.place('methylation', 'sex_chromosomes')}: the sites' chromosomes are not "
                "known. In [genes], give a manifest with a chromosome column as `path` or "
                "`positions`."
            )
        rules.append(SiteRule(f"sites on {' or '.join(dropped)}", annotation.sites_on(dropped)))
        if unknown := int(annotation.locate(first.sites)["chr"].isna().sum()):
            notes.append(
                f"Sites whose chromosome is unknown are kept ({unknown:,} of {first.extent})."
            )
    if study.genes.candidates is not None:
        place = study.place("genes", "candidates")
        annotation, counts = for_candidates(study.genes, annotation, place)
        genes, inside = genes | counts, annotation.sites_in_genes()
        rules.append(SiteRule("sites outside the candidate genes", inside, keep=True))
        if lacking := counts["candidates_not_found"]:
            notes.append(f"The gene file lacks the candidates {examples(lacking, 8)}.")
    if first.is_whole and not apply_rules(rules, first.sites)[0].any():
        raise InputError(
            f"No site in {first.name} is left after dropping "
            f"{' and '.join(rule.reason for rule in rules)}. Check those keys of the study."
        )
    sites = {"sex_chromosomes": policy, "listed_to_exclude": len(listed)}
    return SiteChoice(first, annotation, rules, {"sites": sites, "genes": genes | {"notes": notes}})


def _site_table(links: pd.DataFrame) -> SiteTable:
    rows, site_keys = pd.factorize(keys(links["site"]))
    sites = pd.DataFrame({"site": links["site"].groupby(rows).first(), "key": site_keys})
    return SiteTable(Path(FILE_NAMES), sites, None, links=links[["gene"]].assign(row=rows))


def _excluded(study: Sources, first: Glimpse) -> "pd.Series[str]":
    listed = id_series(read_list(study.methylation.exclude, columns.SITE))
    if not are_alike(listed, first.sites):
        raise InputError(
            f"{study.place('methylation', 'exclude')}: {examples(listed.head(3))} are not site ids "
            f"like the matrix's ({examples(first.sites.head(3))}). List ids as it spells them."
        )
    return keys(listed) if are_suffixed(keys(first.sites)) else stems(keys(listed))


def for_candidates(
    genes: Genes, annotation: Annotation | None, place: str
) -> tuple[Annotation, dict[str, Any]]:
    """The annotation of the candidate genes alone, and how many were found, for the record."""
    if annotation is None or not annotation.gene_names:
        raise InputError(f"{place}: candidates need a gene file. Give its `path` in [genes].")
    wanted = read_list(genes.candidates or (), columns.GENE)
    if not wanted:
        raise InputError(f"{place}: the list is empty. Leave the key out to test every gene.")
    spelling = {name.lower(): name for name in annotation.gene_names}
    unknown = [name for name in wanted if name.lower() not in spelling]
    if (dates := dates_among(unknown)) and not genes.drop_dates:
        raise InputError(
            f"{place}: {examples(dates)} look like dates, which spreadsheets make of MARCH1, SEPT2 "
            "and the like. Type the genes' names again."
        )
    if len(unknown) == len(wanted):
        raise InputError(
            f"{place}: {genes.path or 'the matrix'} has no site for {examples(unknown)}. "
            f"{suggest(unknown[0], spelling.values())}"
        )
    found = {spelling[name.lower()] for name in wanted if name.lower() in spelling}
    counts = {"genes": len(found), "candidates": len(wanted), "candidates_not_found": unknown}
    return annotation.only(found), counts
