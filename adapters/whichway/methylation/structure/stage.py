"""The stage that adds the samples' structure to each design's covariates."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from whichway.data.draws import Draw
from whichway.design.designs import Design
from whichway.design.groups import Origin, SampleGroups, codes_of, freedom_of, groupings_in
from whichway.facts import structure as facts
from whichway.methylation.first_pass import annotation_of, draw_sites, seeks_structure
from whichway.methylation.scan import Scan
from whichway.methylation.structure import account, limits
from whichway.methylation.structure.adjustment import Adjustment, most_factors
from whichway.methylation.structure.batches import with_known_batches
from whichway.methylation.structure.grouping import choose_groups
from whichway.methylation.structure.resemblance import SampleColumns
from whichway.methylation.structure.tables import structure_tables
from whichway.methylation.structure.views import DrawView, views_of
from whichway_core import Covariates, Fact, InputError, Mask, Output
from whichway_numerics.tails import FEWEST_FREEDOMS


def allow_for_structure(scan: Scan) -> Output:
    """Find what the samples share, and put it into each design's covariates.

    Designs whose term has `factors = 0` and `groups = false` are left as they are.
    """
    designs = {design.phenotype: design for design in scan.designs}
    wanted = [one for one in scan.designs if seeks_structure(one.term)]
    done = list(_adjusted(scan, wanted)) if wanted else []
    done.sort(key=lambda one: list(designs).index(one.design.phenotype))
    # One object for equal covariates, so that their bases are worked out once.
    distinct: dict[bytes, Covariates] = {}
    for design in (one.design for one in done):
        covariates = distinct.setdefault(design.covariates.fingerprint, design.covariates)
        designs[design.phenotype] = replace(design, covariates=covariates)
    counts = sorted({one.design.covariates.hidden for one in done} - {0})
    said = [fact for one in done for fact in account.facts_of(one, counts)]
    return Output(structure_tables(scan, done), said, replace(scan, designs=[*designs.values()]))


def foresee_structure(scan: Scan) -> Output:
    """What `allow_for_structure` will do, as far as the sample table tells."""
    samples, sites, said = scan.cohort.samples, scan.cohort.estimated_sites, list[Fact]()
    is_sought = any(one.term.groups is not False for one in scan.designs)
    groupings = groupings_in(samples) if is_sought else []
    is_large = (sites or limits.FEWEST_SITES) >= limits.FEWEST_SITES
    for given in scan.designs:
        design, batches = with_known_batches(given, groupings, is_large)
        _refuse_too_many_factors(design)
        term, name, most = design.term, design.phenotype, most_factors(len(design.samples))
        choice = choose_groups(design, samples, groupings, None)
        groups = facts.groups_record(choice.grouping) if choice.grouping else None
        said += [
            facts.GroupsForeseen(term=name, groups=groups, sought=term.groups is None),
            *batches,
            *choice.remarks,
            facts.FactorsForeseen(
                term=name, asked=term.factors, most=most, sites=sites, needed=limits.FEWEST_SITES
            )
            if most or term.factors is not None
            else facts.TooFewSamples(term=name, each=limits.SAMPLES_PER_FACTOR),
        ]
    return Output(facts=said)


def _adjusted(scan: Scan, designs: list[Design]) -> Iterator[Adjustment]:
    table, draw, runner = scan.cohort.samples, draw_sites(scan), scan.passes.runner
    groupings = groupings_in(table)
    columns = SampleColumns(table, groupings)
    batches = [one for one in groupings if one.origin is Origin.BATCHES]
    if scan.checked is not None and "person" in scan.checked:
        people = codes_of(scan.checked["person"])
        groupings = [*groupings, SampleGroups(people, Origin.MATRIX, ("the SNP probes",))]
    is_first = _first_of_each_locus(annotation_of(draw.sites, scan.cohort.genes), len(draw.sites))
    is_large = is_first.sum() >= limits.FEWEST_LOCI and len(is_first) >= limits.FEWEST_SITES
    if is_large and not is_first.all():
        draw = Draw(draw.sites[is_first], draw.values[is_first], draw.columns)

    def has_patterns(design: Design, view: DrawView) -> bool:
        if (asked := design.term.factors) is None:
            return bool(is_large and view.site_count >= limits.FEWEST_LOCI)
        return 0 < asked <= view.site_count / limits.FREEDOMS_PER_COLUMN

    known = {one.phenotype: with_known_batches(one, groupings, is_large) for one in designs}
    for view, viewed in views_of(draw, [design for design, _ in known.values()], runner):
        for design in viewed:
            choice = choose_groups(design, table, groupings, view)
            if design.term.groups is None:
                if choice.grouping and has_patterns(design, view) and design is viewed[0]:
                    view.expect(choice.grouping)
                if view.relatives:
                    choice = choose_groups(design, table, [*groupings, view.relatives], view)
            done = Adjustment(*known[design.phenotype], view, choice)
            if has_patterns(design, view) and not choice.is_untestable:
                done.add_patterns(view, batches)
            if done.factors and len(done.factors.actions):
                done.resembles = columns.resembling(done.factors.scores[done.places], design)
            yield done


def _first_of_each_locus(annotation: pd.DataFrame, sites: int) -> Mask:
    """Those that share no gene and no 10 kb with an earlier site, so that a locus is no pattern."""
    is_first = np.ones(sites, bool)
    places = annotation[["chr"]].assign(window=annotation["pos"] // limits.LOCUS_BASES)
    for loci in (annotation[["gene"]][annotation["gene"] != ""], places):
        pairs = loci.dropna().reset_index(names="row").drop_duplicates()
        is_first[pairs["row"][pairs.duplicated(list(loci))]] = False
    return is_first


def _refuse_too_many_factors(design: Design) -> None:
    most = max(min(freedom_of(design) // 2, freedom_of(design) - FEWEST_FREEDOMS), 0)
    if (design.term.factors or 0) > most:
        raise InputError(
            f"{design.phenotype!r}: {len(design.samples):,} samples and their covariates leave "
            f"room for {most} hidden factors at most, not {design.term.factors}. Leave `factors` "
            "out to have their number chosen."
        )
