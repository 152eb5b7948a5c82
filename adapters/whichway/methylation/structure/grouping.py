"""Choosing the one grouping of a term's samples that its tests allow for.

People come first, since no covariate can stand in for them.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from whichway.design.confounders import differs_between
from whichway.design.designs import Design
from whichway.design.groups import (
    PEOPLE_COLUMN,
    Origin,
    SampleGroups,
    codes_of,
    freedom_between,
    is_adjusted_for,
    letters_of,
    phenotype_columns,
    renumbered,
    share_between,
)
from whichway.design.reused_labels import told_apart
from whichway.facts import structure as facts
from whichway.methylation.samples.checks import is_many
from whichway.methylation.structure import limits
from whichway.methylation.structure.batches import other_batches
from whichway.methylation.structure.relatives import components
from whichway.methylation.structure.views import DrawView
from whichway_core import InputError, Ints
from whichway_numerics.residuals import without
from whichway_numerics.tails import FEWEST_FREEDOMS


@dataclass(eq=False)
class GroupChoice:
    """`grouping` covers the samples of the view, or without one those of the design.

    `left` are the batches that were passed over, and cover the design's.
    """

    grouping: SampleGroups | None = None
    left: list[SampleGroups] = field(default_factory=list)
    remarks: list[facts.AboutColumn] = field(default_factory=list)
    unlike: SampleGroups | None = None
    """Repeats that are tested as independent samples, and only shown."""

    @property
    def is_untestable(self) -> bool:
        return any(isinstance(one, facts.Untestable) for one in self.remarks)


def choose_groups(
    design: Design, samples: pd.DataFrame, found: list[SampleGroups], view: DrawView | None
) -> GroupChoice:
    """The term's named groups, or else the best of those `found` in the whole sample table."""
    wanted = design.term.groups
    covered = design.samples if view is None else view.samples
    places = np.arange(len(covered)) if view is None else view.places(design)

    def people(labels: SampleGroups, may_ask: bool) -> SampleGroups:
        if view is None:
            return told_apart(labels, samples.iloc[covered], None, may_ask)
        return view.people(labels, samples, may_ask)

    if wanted is False:
        return GroupChoice()
    if column := _confounding_batches(design, found):
        return GroupChoice(remarks=[facts.Untestable(term=design.phenotype, column=column)])
    if isinstance(wanted, str):
        named = SampleGroups(codes_of(samples[wanted]), Origin.NAMED, (repr(wanted),)).take(covered)
        if PEOPLE_COLUMN.fullmatch(letters_of(wanted)):
            named = people(named, may_ask=False)
        return _beside_batches(named, places, design, found)
    candidates = [one.take(covered) for one in found]
    candidates = [people(one, True) if one.origin is Origin.PEOPLE else one for one in candidates]
    return _best_of(candidates, design, places, view)


def _beside_batches(
    named: SampleGroups, places: Ints, design: Design, found: list[SampleGroups]
) -> GroupChoice:
    """The named groups are the test's, so any batches are left over."""
    term, own, others = design.phenotype, named.take(places), other_batches(design, found)
    left = [one for one in others if one.members and not is_adjusted_for(one, design)]
    nested = [one.names[0] for one in left if share_between(one, design) > limits.NESTED]
    choice = GroupChoice(left=left)
    choice.remarks += [facts.ConfoundedByGroups(term=term, column=name) for name in nested[:1]]
    if own.members and is_adjusted_for(own, design):
        choice.remarks.append(facts.GroupsInCovariates(term=term, column=repr(design.term.groups)))
    elif own.members:
        _refuse_too_few(own, design)
        choice.grouping = named
    return choice


def _confounding_batches(design: Design, found: list[SampleGroups]) -> str | None:
    """The first that hold no comparison of the phenotype, and are too few to compare it between.

    A sample without a label would pass for a batch of its own, so a minority of such are ignored.
    """
    for batches in other_batches(design, found):
        shared = batches.sizes[batches.codes] > 1
        counted = shared | (shared.mean() < limits.MOSTLY)
        if freedom_between(batches, design, counted) < FEWEST_FREEDOMS:
            return batches.names[0]
    return None


def _best_of(
    candidates: list[SampleGroups], design: Design, places: Ints, view: DrawView | None
) -> GroupChoice:
    """Batches are `nested` if the phenotype hardly varies within them: they then come first."""
    term = design.phenotype
    people, batches, nested, confounded = (list[SampleGroups]() for _ in range(4))
    for candidate in candidates:
        own = candidate.take(places)
        if not own.members or repr(design.record["phenotype"]) in own.names:
            continue
        if is_adjusted_for(own, design) or _are_the_levels(own, design):
            continue
        is_batch, share = own.origin is Origin.BATCHES, share_between(own, design)
        # A batch that the phenotype follows counts even if it moves too few sites to show.
        is_due = is_followed(own, design) if is_batch else own.sizes.max() <= limits.SMALL_GROUP
        if not (is_due or view is None or view.are_alike(candidate)):
            continue
        if is_batch and share > limits.NESTED:
            nested.append(candidate)
            batches.append(candidate)
        elif freedom_between(own, design) > 0 and _count(own) >= limits.FEWEST_GROUPS + is_batch:
            (batches if is_batch else people).append(candidate)
        elif own.origin is not Origin.MATRIX and share > limits.MOSTLY:
            confounded.append(own)
    # The finest batches, unless the phenotype is dealt out by coarser ones.
    batch = min(nested, key=_count) if nested else max(batches, key=_count, default=None)
    person = _joined([one for one in people if not _are_parts_of(one, batch)])
    unlike = None
    if person and _may_be_mix_ups(person.take(places), design):
        person, unlike = None, person
    chosen = person or batch
    if person and batch:
        # To ignore people costs only power where the phenotype changes within them.
        is_safe = _lies_in(person, batch) or share_between(person.take(places), design) < 0
        if person.members < limits.FEW * len(batch.codes) or (nested and is_safe):
            chosen = batch
    left = [one.take(places) for one in batches if one is not chosen]
    said = [(facts.BatchLeftToFactors, left), (facts.ConfoundedByGroups, (confounded + nested)[:1])]
    remarks = [kind(term=term, column=one.names[0]) for kind, some in said for one in some]
    if unlike:
        remarks.append(facts.RepeatsUnlike(term=term, column=unlike.names[0]))
    return GroupChoice(chosen, left, remarks, unlike)


def _may_be_mix_ups(found: SampleGroups, design: Design) -> bool:
    """Whether they are a few samples that only the matrix links, and differ in the phenotype.

    As a group, one DNA under two people's ids would pass for precise proof that the phenotype has
    no effect. To ignore groups inflates a test only as far as they share the phenotype.
    """
    if found.origin is not Origin.MATRIX or is_many(found.members, len(found.codes)):
        return False
    likeness = found.correlation(without(phenotype_columns(design), design.covariates.plain)).max()
    return bool(likeness < limits.MOSTLY and likeness * found.partners() < limits.ALIKE)


def _refuse_too_few(groups: SampleGroups, design: Design) -> None:
    name, column = repr(design.phenotype), groups.names[0]
    if _count(groups) == 1:
        raise InputError(
            f"{name}: all its samples are in one group of {column}. Name a column that tells "
            "people, families or batches apart, or leave `groups` out."
        )
    if freedom_between(groups, design) <= 0:
        raise InputError(
            f"{name} cannot be told from the groups in {column}: there are only {_count(groups)}, "
            "and it does not vary within them. A test needs more groups."
        )


def is_followed(batches: SampleGroups, design: Design) -> bool:
    """A site that is shifted in some batches alone is as significant as their phenotype is."""
    return differs_between(batches, design) or share_between(batches, design) > limits.FOLLOWS


def _count(grouping: SampleGroups) -> int:
    return len(grouping.sizes)


def _are_the_levels(found: SampleGroups, design: Design) -> bool:
    """Whether the matrix's clusters are the phenotype's levels, give or take a few samples."""
    levels = len(design.record["level_sizes"] or ())
    are_as_few = found.origin is Origin.MATRIX and np.sum(found.sizes > 1) <= levels
    return bool(are_as_few and share_between(found, design) > limits.NESTED)


def _are_parts_of(found: SampleGroups, batch: SampleGroups | None) -> bool:
    """Whether what the matrix shows is the batches themselves, whole or in large pieces."""
    if batch is None or found.origin is not Origin.MATRIX:
        return False
    # Pairs of replicates on a slide of eight make up a seventh of its pairs.
    is_large = _pairs(found.codes, batch.codes) >= (1 - limits.NESTED) * _pairs(batch.codes)
    return is_large and _lies_in(found, batch)


def _lies_in(inner: SampleGroups, outer: SampleGroups) -> bool:
    return _pairs(inner.codes, outer.codes) >= limits.NESTED * _pairs(inner.codes)


def _pairs(codes: Ints, others: Ints | int = 0) -> int:
    """How many pairs of samples have the same code, and the same of the `others`."""
    sizes = np.bincount(renumbered(codes * len(codes) + others))
    return int(sizes @ (sizes - 1)) // 2


def _joined(groupings: list[SampleGroups]) -> SampleGroups | None:
    """Samples that any of these links are one group, as are the visits of a family's members."""
    if not groupings:
        return None
    joined, *others = sorted(groupings, key=lambda one: (one.origin is Origin.MATRIX, _count(one)))
    for other in others:
        size = _count(joined) + _count(other)
        linked = components(joined.codes, _count(joined) + other.codes, size)
        codes = renumbered(linked[joined.codes])
        # Crossed columns, such as donor and recipient, would chain everyone together.
        largest = limits.LARGEST_GROWTH * max(joined.sizes.max(), other.sizes.max())
        if codes.max() + 1 < _count(joined) and np.bincount(codes).max() <= largest:
            joined = SampleGroups(codes, joined.origin, joined.names + other.names)
    return joined
