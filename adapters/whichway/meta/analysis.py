"""From the cohorts' results to the pooled tables."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.data.arrow import from_arrow, to_arrow
from whichway.data.memory import release_memory
from whichway.data.phrases import few
from whichway.data.significance import Adjust
from whichway.engine import defaults
from whichway.engine.methods import registry_with, spelt_out
from whichway.meta import checks, wording
from whichway.meta.pooling import pool_sites
from whichway.meta.readings import read_cohorts
from whichway.meta.sites import SharedSites, share_sites
from whichway.meta.source import CohortResults
from whichway.meta.terms import Member, SharedTerm, common_scale, shared_terms
from whichway.methylation.genes import gene_columns
from whichway.methylation.paper.hits import LINE, holds
from whichway.results.inflation import inflation
from whichway.results.meta_result import (
    LABELS,
    ONE_COHORT,
    OPPOSITE,
    MetaRecord,
    MetaResult,
    MetaTerm,
)
from whichway.results.term_table import ROWS_AT_ONCE, StoredPiece, TermTable
from whichway_core import Combiner, InputError, Ints
from whichway_core.errors import suggest

TABLES = ("sites", "genes", "forest", "directions")
FOREST_SITES, CONTRADICTED_SITES = 12, 4
HETEROGENEOUS_P = 0.01
MOST_ROWS = 40_000_000


def combine_cohorts(
    sources: Sequence[CohortResults],
    phenotypes: Sequence[str],
    rename: Mapping[str, str],
    signs: Mapping[str, int],
    alpha: float,
    adjust: Adjust,
) -> MetaResult:
    """See `whichway.meta_analyse`."""
    if not 0 < alpha <= 1:
        raise InputError(f"alpha must be above 0 and at most 1, not {alpha}.")
    if adjust not in get_args(Adjust):
        raise InputError(f"There is no adjustment {adjust!r}. {suggest(adjust, get_args(Adjust))}")
    notes: list[str] = []
    scale = common_scale(sources, notes)
    terms = shared_terms(sources, scale, phenotypes, rename, signs, notes)
    for term in terms:
        checks.refuse_shared_files(term)
    sites = share_sites(sources, notes)
    if len(sites.ids) * len(terms) > MOST_ROWS:
        raise InputError(
            f"{len(sites.ids):,} sites × {len(terms):,} phenotypes are over {MOST_ROWS:,} rows. "
            "Take a few at a time, with `phenotypes` (--phenotype)."
        )
    of_shapes = registry_with(()).combiners.get(defaults.COMBINER)
    of_genes = _gene_combiner(sources, notes) or of_shapes
    pieces, genes, forests, found = {}, {}, [], {}
    for term in terms:
        release_memory()
        table = pool_sites(term, sites, of_shapes, alpha, adjust)
        starts = range(0, len(table), ROWS_AT_ONCE)
        pieces[term.name] = [StoredPiece.of(table.slice(at, ROWS_AT_ONCE)) for at in starts]
        log_p = from_arrow(table["log10_p"]) * np.log(10)
        parts = pa.table({"site": sites.ids, "log_p": to_arrow(log_p), "statistic": -log_p})
        genes[term.name] = gene_columns(
            of_genes, adjust, TermTable({"": [StoredPiece.of(parts)]}), "", sites.links
        )
        found[term.name] = _findings(term, sources, table, genes[term.name], alpha)
        forests.append(_forest(term, sites, _sites_to_draw(table, alpha)))
    tables = {
        "sites": TermTable(pieces),
        "genes": TermTable.best_first(genes.items()),
        "forest": TermTable.of(pd.concat(forests, ignore_index=True), list(found)),
    }
    for main in {term.sensitivity_of for term in terms if term.sensitivity_of}:
        own = [term for term in terms if term.sensitivity_of is main]
        found[main.name]["sites_held"] = _held(tables["sites"], main, own, alpha)
        for term in own:
            found[term.name]["sensitivity_of"] = main.name
    methods, references = wording.methods(len(sources), of_shapes, of_genes, sites.links, adjust)
    record = MetaRecord(
        settings={
            "alpha": alpha,
            "adjust": adjust,
            "tau2": "DerSimonian–Laird",
            "combiner": spelt_out(of_genes),
            "rename": {**rename},
            "signs": {**signs},
        },
        scale=scale,
        cohorts={
            source.name: {
                "folder": source.path and str(source.path),
                "scale": source.scale,
                "build": source.build,
                "version": source.record.get("versions", {}).get("whichway"),
            }
            for source in sources
        },
        phenotypes=found,
        tables={name: {"file": name, "stage": "meta", "by_term": True} for name in tables},
        notes=notes,
        methods=methods,
        references=references,
    )
    return MetaResult(tables, record)


def _gene_combiner(sources: Sequence[CohortResults], notes: list[str]) -> Combiner | None:
    """That of the first cohort that has genes; None where the default must serve."""
    with_genes = [one for one in sources if one.record and "genes" in one.sites]
    if lacking := [one.name for one in with_genes if one.names_weights and one.weights() is None]:
        notes.append(
            f"The weights that {few(lacking)} gave to genes' sites were not used: they are in "
            "links.parquet, from whichway 0.3.0 on."
        )
    if not with_genes:
        return None
    first, *others = (one.record["settings"]["combiner"] for one in with_genes)
    try:
        combiner = registry_with(()).combiners.get(first)
    except InputError:
        notes.append(f"Genes have the default combiner, as {first['name']!r} is not installed.")
        return None
    if any(other != first for other in others):
        notes.append(f"The cohorts' combiners differ; genes have that of {with_genes[0].name}.")
    return combiner


def _held(sites: TermTable, main: SharedTerm, checks: list[SharedTerm], alpha: float) -> int:
    """How many of its hits hold in all these sensitivity analyses."""
    rows = np.flatnonzero(sites.column(main.name, "q") <= alpha)
    own, *others = (sites.take(one.name, rows, LINE) for one in (main, *checks))
    held = [
        holds(own, main.contrast, there, one.contrast)
        for one, there in zip(checks, others, strict=True)
    ]
    return int(np.all(held, axis=0).sum())


def _sites_to_draw(table: pa.Table, alpha: float) -> Ints:
    """The best sites, and then the strongest of those at which the cohorts contradict."""
    log10_p, p_any, q = (from_arrow(table[name]) for name in ("log10_p", "p_any", "q"))
    best = np.argsort(log10_p, kind="stable")[: min(FOREST_SITES, np.sum(~np.isnan(log10_p)))]
    others = np.flatnonzero((from_arrow(table["replication"]) == OPPOSITE) & (q > alpha))
    return pd.unique(np.append(best, others[np.argsort(p_any[others])[:CONTRADICTED_SITES]]))


def _forest(term: SharedTerm, sites: SharedSites, chosen: Ints) -> pd.DataFrame:
    own, names = read_cohorts(term, sites, chosen), [one.source.name for one in term.members]
    columns = {
        "site": np.tile(from_arrow(sites.ids.take(chosen)), len(names)),
        "phenotype": term.name,
        "cohort": np.repeat(names, len(chosen)),
    }
    numbers = {"n": own.n, "log10_p": own.log_p / np.log(10), "effect": own.effect}
    numbers |= {"se": own.se, "p_linear": own.p_linear}
    return pd.DataFrame(columns | {name: column.ravel() for name, column in numbers.items()})


def _findings(
    term: SharedTerm, sources: Sequence[CohortResults], table: pa.Table, genes: Any, alpha: float
) -> MetaTerm:
    def passing(name: str, level: float = alpha) -> Any:
        return from_arrow(table[name]) <= level

    significant, labels = passing("q"), from_arrow(table["replication"])
    if high := [one.source.name for one in term.members if one.test.is_inflated]:
        term.cautions.append(
            f"P-values are inflated in {few(high)}. Unless the phenotype moves many sites, "
            "that is a bias, and pooling adds it up."
        )
    unshared = passing("q_any") & ~significant
    return MetaTerm(
        contrast=term.contrast,
        cohorts=dict.fromkeys(one.name for one in sources)
        | {one.source.name: _share(one) for one in term.members},
        sites_tested=int(np.sum(passing("p", 1))),
        sites_significant=int(significant.sum()),
        replication={label: int(np.sum(labels[significant] == label)) for label in LABELS},
        sites_contradicted=int(np.sum(labels[unshared] == OPPOSITE)),
        sites_only_any=int(np.sum(labels[unshared] == ONE_COHORT)),
        sites_significant_fixed=int(passing("q_linear").sum()),
        sites_significant_random=int(passing("q_random").sum()),
        significant_and_heterogeneous=int(
            np.sum(significant & passing("p_heterogeneity", HETEROGENEOUS_P))
        ),
        genes_tested=int(np.sum(genes["n_sites"] > 0)),
        genes_significant=int(np.sum(genes["q"] <= alpha)),
        inflation=inflation(from_arrow(table["log10_p"]) * np.log(10)),
        notes=term.notes,
        cautions=term.cautions,
    )


def _share(member: Member) -> dict[str, Any]:
    log_p = member.source.sites.column(member.term, "log10_p") * np.log(10)
    tested = int(np.sum(~np.isnan(log_p)))
    counts = {"n": member.test.n, "sites_tested": tested, "inflation": inflation(log_p)}
    return counts | member.test.model
