"""Choosing the one grouping of a term's samples that its tests allow for.

People come first, since no factor can stand in for them; batches can be left to the factors.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from whichway.design.designs import Design
from whichway.design.groups import (
    PEOPLE_COLUMN,
    Grouping,
    Source,
    codes_of,
    is_adjusted_for,
    leaves_no_freedom,
    letters_of,
    phenotype_columns,
    renumbered,
)
from whichway.design.reused_labels import told_apart
from whichway.methylation.structure.components import components
from whichway.methylation.structure.views import DrawView
from whichway_core import InputError, Ints

FEWEST_BATCHES = 4
# Larger groups cost power, so they count only if the matrix shows that their samples are alike.
SMALL_GROUP = 6
# Where a smaller share of the samples has a relative, batches matter more.
FEW_RELATIVES = 0.05
# A share of the phenotype's variance, or of a grouping's pairs, that is nearly all.
NESTED = 0.8
# The share of a batch's pairs; replicates that lie on one slide of eight make a seventh.
LARGE_PIECES = 0.2
LARGEST_GROWTH = 3


@dataclass(eq=False)
class GroupChoice:
    """`grouping` covers the samples of the view, or without one those of the design.

    `left` are the batches that were passed over for it. `confounded` are the groupings that the
    phenotype cannot be told from. `in_covariates` says that the named groups are fixed effects.
    """

    grouping: Grouping | None = None
    left: list[Grouping] = field(default_factory=list)
    confounded: list[Grouping] = field(default_factory=list)
    in_covariates: bool = False


def choose_groups(
    design: Design, samples: pd.DataFrame, columns: list[Grouping], view: DrawView | None
) -> GroupChoice:
    """The term's named groups, or else the best of the `columns` and the matrix's relatives."""
    wanted = design.term.groups
    covered = design.samples if view is None else view.samples
    places = np.arange(len(covered)) if view is None else view.places(design)

    def people(labels: Grouping, may_ask: bool) -> Grouping:
        if view is None:
            return told_apart(labels, samples.iloc[covered], None, may_ask)
        return view.people(labels, samples, may_ask)

    if isinstance(wanted, str):
        named = Grouping(codes_of(samples[wanted]), Source.NAMED, (repr(wanted),)).take(covered)
        if PEOPLE_COLUMN.fullmatch(letters_of(wanted)):
            named = people(named, may_ask=False)
        if not (own := named.take(places)).members:
            return GroupChoice()
        if is_adjusted_for(own, design):
            return GroupChoice(in_covariates=True)
        _refuse_too_few(own, design)
        return GroupChoice(named)
    if wanted is False:
        return GroupChoice()
    candidates = [column.take(covered) for column in columns]
    candidates = [people(one, True) if one.source is Source.PEOPLE else one for one in candidates]
    if view is not None and view.relatives is not None:
        candidates.append(Grouping(view.relatives, Source.MATRIX, ("the matrix",)))
    return _best_of(candidates, design, places, view)


def _best_of(
    candidates: list[Grouping], design: Design, places: Ints, view: DrawView | None
) -> GroupChoice:
    choice = GroupChoice()
    people: list[Grouping] = []
    batches: list[Grouping] = []
    for candidate in candidates:
        own = candidate.take(places)
        if not own.members or repr(design.record["phenotype"]) in own.names:
            continue
        if is_adjusted_for(own, design) or _are_the_levels(own, design):
            continue
        is_batch = own.source is Source.BATCHES
        needs_evidence = is_batch or own.sizes.max() > SMALL_GROUP
        if needs_evidence and view is not None and not view.are_alike(candidate.codes):
            continue
        if leaves_no_freedom(own, design):
            if own.source is not Source.MATRIX:
                choice.confounded.append(own)
        elif len(own.sizes) >= (FEWEST_BATCHES if is_batch else 3):
            (batches if is_batch else people).append(candidate)
    nested = [one for one in batches if share_between(one.take(places), design) > NESTED]
    # The finest batches, unless the phenotype is dealt out by coarser ones.
    batch = min(nested, key=_count) if nested else max(batches, key=_count, default=None)
    person = _joined([one for one in people if not _are_parts_of(one, batch)])
    if batch is None or person is None:
        choice.grouping = batch or person
    elif person.members < FEW_RELATIVES * len(batch.codes) or (nested and _lies_in(person, batch)):
        choice.grouping = batch
    else:
        choice.grouping = person
        (choice.confounded if nested else choice.left).append(batch)
    return choice


def _refuse_too_few(groups: Grouping, design: Design) -> None:
    name, column = repr(design.phenotype), groups.names[0]
    if _count(groups) == 1:
        raise InputError(
            f"{name}: all its samples are in one group of {column}. Name a column that tells "
            "people, families or batches apart, or leave `groups` out."
        )
    if leaves_no_freedom(groups, design):
        raise InputError(
            f"{name} cannot be told from the groups in {column}: there are only {_count(groups)}, "
            "and it does not vary within them. A test needs more groups."
        )


def _count(grouping: Grouping) -> int:
    return len(grouping.sizes)


def share_between(grouping: Grouping, design: Design) -> float:
    """The share of the phenotype's variance that lies between the groups, beyond chance."""
    y = phenotype_columns(design)
    within = np.sum(grouping.deviations(y) ** 2) / max(len(y) - _count(grouping), 1)
    return float(1 - within / y.var(axis=0, ddof=1).sum())


def _are_the_levels(found: Grouping, design: Design) -> bool:
    """Whether the matrix's clusters are the phenotype's levels, give or take a few samples."""
    levels = len(design.record["level_sizes"] or ())
    are_as_few = found.source is Source.MATRIX and np.sum(found.sizes > 1) <= levels
    return bool(are_as_few and share_between(found, design) > NESTED)


def _are_parts_of(found: Grouping, batch: Grouping | None) -> bool:
    """Whether what the matrix shows is the batches themselves, whole or in large pieces."""
    if batch is None or found.source is not Source.MATRIX:
        return False
    is_large = _pairs(found.codes, batch.codes) >= LARGE_PIECES * _pairs(batch.codes)
    return is_large and _lies_in(found, batch)


def _lies_in(inner: Grouping, outer: Grouping) -> bool:
    return _pairs(inner.codes, outer.codes) >= NESTED * _pairs(inner.codes)


def _pairs(codes: Ints, others: Ints | int = 0) -> int:
    """How many pairs of samples have the same code, and the same of the `others`."""
    sizes = np.bincount(renumbered(codes * len(codes) + others))
    return int(sizes @ (sizes - 1)) // 2


def _joined(groupings: list[Grouping]) -> Grouping | None:
    """Samples that any of these links are one group, as are the visits of a family's members."""
    if not groupings:
        return None
    joined, *others = sorted(groupings, key=lambda one: (one.source is Source.MATRIX, _count(one)))
    for other in others:
        size = _count(joined) + _count(other)
        linked = components(joined.codes, _count(joined) + other.codes, size)
        codes = renumbered(linked[joined.codes])
        # Crossed columns, such as donor and recipient, would chain everyone together.
        largest = LARGEST_GROWTH * max(joined.sizes.max(), other.sizes.max())
        if codes.max() + 1 < _count(joined) and np.bincount(codes).max() <= largest:
            joined = Grouping(codes, joined.source, joined.names + other.names)
    return joined
