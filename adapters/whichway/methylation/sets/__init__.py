"""The stage that tests sets of genes or of sites, and says what is known of each hit."""

import pyarrow as pa

from whichway.facts.sets import FewMembersFound, SetsForeseen, SetsTested
from whichway.methylation.scan import Scan
from whichway.results.term_table import TermTable
from whichway_core import Fact, Output


def foresee_sets(scan: Scan) -> Output:
    facts = []
    for path in options.path if (options := scan.plan.settings.sets) else ():
        from whichway.io.sets import columns_in

        members, sets = columns_in(path) or ("", "")
        layout = f"members from {members!r}, sets from {sets!r}" if members else "studies' traits"
        facts.append(SetsForeseen(file=path.name, layout=layout if sets else "GMT"))
    return Output(facts=facts)


def test_sets(scan: Scan) -> Output:
    hits = scan.tables["hits"]
    if not ((options := scan.plan.settings.sets) and options.path):
        unknown = hits.with_columns(lambda term: {"known": pa.repeat("", hits.length(term))})
        return Output({"hits": unknown})
    # Most runs have no sets, and need not wait for these imports.
    from whichway.io.sets import read_sets
    from whichway.methylation.sets.collection import collection_of, known_of
    from whichway.methylation.sets.null import DRAWS
    from whichway.methylation.sets.table import FEWEST_MEMBERS, set_columns

    collections = [collection_of(file, scan.tested) for file in read_sets(options.path)]
    table = TermTable.best_first(
        (design.phenotype, set_columns(scan, design, collections)) for design in scan.designs
    )
    facts: list[Fact] = []
    for one in collections:
        file, count = one.file.path.name, int(sum(one.sizes >= FEWEST_MEMBERS))
        facts.append(SetsTested(count=count, file=file, of_genes=one.of_genes, draws=DRAWS))
        if one.of_genes and 2 * one.found < min(one.listed, len(one.units)):
            facts.append(FewMembersFound(file=file, found=one.found, listed=one.listed))
    known = hits.with_columns(
        lambda term: {"known": known_of(hits.column(term, "site"), collections)}
    )
    return Output({"sets": table, "hits": known}, facts)
