"""The stage that tests sets of genes or of sites, and says what is known of each hit."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from whichway.data.p_values import SMALLEST_P, as_z
from whichway.data.significance import p_columns
from whichway.design.designs import Design
from whichway.facts.sets import FewMembersFound, SetsForeseen, SetsTested
from whichway.io.sets import columns_in, read_sets
from whichway.methylation.scan import Scan
from whichway.methylation.sets.collection import Collection, collection_of
from whichway.methylation.sets.enrichment import (
    bins_of,
    p_of_hits,
    p_of_ranks,
    rank_within,
    take_out,
    trends_in,
)
from whichway.methylation.sets.null import DRAWS, null_scores
from whichway.results.term_table import StoredPiece, TermTable
from whichway_core import Array, Columns, Fact, Floats, Ints, Mask, Output

FEWEST_MEMBERS = 3
MOST_LEADING = 10
# Units above this quantile count as equally variable: a true effect may add variance of its own.
VARIABLE = 0.9
# Leading members are among the best tenth of their bin.
LEADS = -np.log(0.1)


def foresee_sets(scan: Scan) -> Output:
    facts = []
    for path in options.path if (options := scan.plan.settings.sets) else ():
        members, sets = columns_in(path) or ("", "")
        layout = f"members from {members!r}, sets from {sets!r}" if members else "studies' traits"
        facts.append(SetsForeseen(file=path.name, layout=layout if sets else "GMT"))
    return Output(facts=facts)


def test_sets(scan: Scan) -> Output:
    options = scan.plan.settings.sets
    files = read_sets(options.path) if options else []
    collections = [collection_of(file, scan.tested) for file in files]
    hits = _with_known(scan.tables["hits"], [one for one in collections if not one.of_genes])
    if not collections:
        return Output({"hits": hits})
    table = TermTable.best_first(
        (design.phenotype, _tested(scan, design, collections)) for design in scan.designs
    )
    facts: list[Fact] = []
    for one in collections:
        file = one.file.path.name
        count = int((np.diff(one.members.indptr) >= FEWEST_MEMBERS).sum())
        facts.append(SetsTested(count=count, file=file, of_genes=one.of_genes, draws=DRAWS))
        if one.of_genes and 2 * one.found < min(one.listed, len(one.units)):
            facts.append(FewMembersFound(file=file, found=one.found, listed=one.listed))
    return Output({"sets": table, "hits": hits}, facts)


def _with_known(hits: TermTable, collections: Sequence[Collection]) -> TermTable:
    """`known` names the sets that hold each hit, the most often reported first."""
    pieces = {}
    for term in hits.pieces:
        table = hits.table(term)
        reports = {site: Counter[str]() for site in table["site"].to_pylist()}
        for one in collections:
            units = np.flatnonzero(pd.Index(one.units).isin(reports))
            found = one.members[:, units].tocoo()
            for name, site, count in zip(
                one.sets[found.row], one.units[units[found.col]], found.data.tolist(), strict=True
            ):
                reports[site][name] += count
        known = ["; ".join(name for name, _ in some.most_common()) for some in reports.values()]
        pieces[term] = [StoredPiece.of(table.append_column("known", pa.array(known, pa.string())))]
    return TermTable(pieces)


def _tested(scan: Scan, design: Design, collections: Sequence[Collection]) -> Columns:
    log_p = scan.tested.sites.column(design.phenotype, "log10_p") * np.log(10)
    is_hit = np.isin(np.arange(len(log_p)), scan.tested.hits(design.phenotype))
    nulls = null_scores(scan, design, collections)
    pieces = [_columns(*pair, log_p, is_hit) for pair in zip(collections, nulls, strict=True)]
    found = {name: np.concatenate([one[name] for one in pieces]) for name in pieces[0]}
    tests = p_columns(found.pop("log_p"), scan.plan.settings.association.adjust)
    return {"set": found.pop("set"), "size": found.pop("size"), **tests, **found}


def _columns(collection: Collection, scores: Array, log_p: Floats, is_hit: Mask) -> Columns:
    """`scores` are the `null_scores`, and are worked on in place, since they may be large."""
    squares, variances = as_z(log_p[collection.rows]) ** 2, scores[:, 0].copy()
    weights = collection.weights @ ~np.isnan(squares)
    units = np.flatnonzero(variances > 0)
    members = (collection.members.multiply(variances > 0).tocsr() > 0).astype(np.float32)
    sizes = np.diff(members.indptr).astype(np.int64)
    found, leading = np.full(len(sizes), np.nan), np.full(len(sizes), "", object)
    if len(units):
        scores[:, 0] = collection.weights @ np.nan_to_num(squares)
        scores -= weights[:, None].astype(np.float32)
        spread = np.sqrt(np.einsum("ud,ud->u", scores[:, 1:], scores[:, 1:]))
        scores /= np.where(spread > 0, spread, 1)[:, None]
        best_first = units[np.argsort(-scores[units, 0])]
        # Genes with more sites, and sites that vary more, have more true hits of any kind.
        advantage = weights if collection.of_genes else variances
        bins: list[Ints] = [units[some] for some in bins_of(advantage[units])]
        rank_within(bins, scores)
        variances = variances / np.maximum(weights, 1e-9)
        most = np.quantile(variances[units], VARIABLE)
        trends = trends_in([weights, np.minimum(variances, most)], units)
        hits = np.minimum(collection.weights @ is_hit[collection.rows], 1)
        best_first = best_first[np.argsort(hits[best_first] == 0, kind="stable")]
        leaders = best_first[(scores[best_first, 0] > LEADS) | (hits[best_first] > 0)]
        leading = _listed(members[:, leaders], collection.units[leaders], MOST_LEADING)
        tests = [p_of_hits(members, scores, bins, hits, weights, trends)] if hits.any() else []
        take_out(trends, bins, scores)
        tests.append(p_of_ranks(members, scores))
        p = np.clip(len(tests) * np.min(tests, axis=0), SMALLEST_P, 1)
        found = np.where(sizes >= FEWEST_MEMBERS, np.log(p), np.nan)
    descriptions = collection.file.descriptions
    return {
        "set": collection.sets,
        "size": sizes,
        "log_p": found,
        "leading": leading,
        "description": np.array([descriptions.get(one, "") for one in collection.sets], object),
        "source": np.full(len(sizes), collection.file.path.name, object),
    }


def _listed(table: sparse.csr_array, names: Array, most: int) -> Array:
    """For each row, the names of its first columns."""
    table.sort_indices()
    rows = np.split(table.indices, table.indptr[1:-1])
    return np.array([";".join(names[columns[:most]]) for columns in rows], object)
