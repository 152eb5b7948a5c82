"""From terms to designs: subsets, contrasts, interactions and times to an event, as numbers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from whichway.data.matrix import order_by_id
from whichway.design import levels
from whichway.design.designs import Design, build_design, contrast_of, refuse_batch_numbers
from whichway.design.events import EventTimes
from whichway.design.options import TimeToEvent, expanded, parts_of
from whichway.design.terms import Term
from whichway.design.typed_columns import TypedColumns
from whichway.design.variables import Variable
from whichway_core import InputError, Ints, Kind, Phenotype
from whichway_core.errors import examples

Effect = tuple[str, ...]
"""The columns of a main effect or an interaction."""


class _EffectColumn(NamedTuple):
    """One column of an effect, with a suffix that tells it from the others."""

    variable: Variable
    suffix: str
    meaning: str


def build_designs(samples: pd.DataFrame, terms: Sequence[Term]) -> list[Design]:
    """The designs of these terms; a term with contrasts has several.

    Samples go in order of id, so the table's order has no effect.
    """
    order = order_by_id(samples.index.astype(str))
    columns = TypedColumns(samples)
    designs = [design for term in terms for design in _Coder(columns, term, order).designs()]
    name, uses = Counter(design.phenotype for design in designs).most_common(1)[0]
    if uses > 1:
        raise InputError(f"Two tests are named {name!r}. Give each analysis a name of its own.")
    return designs


class _Coder:
    """Codes one term."""

    def __init__(self, columns: TypedColumns, term: Term, order: Ints) -> None:
        self.columns, self.term = columns, term
        self.available = [str(name) for name in columns.samples.columns]
        grouping = [term.groups] if isinstance(term.groups, str) else []
        for name in (*term.categorical, *term.numeric, *term.reference, *grouping):
            columns.require(name)
        for name in (*term.reference, *term.ordered):
            self._variable(name)
        self.rules, self.inside = [], np.ones(len(order), bool)
        for name, wanted in term.subset.items():
            self.rules.append(levels.subset_text(self._variable(name), wanted))
            self.inside &= levels.in_subset(self._variable(name), wanted)
        if not self.inside.any():
            rules = " and ".join(self.rules)
            raise InputError(f"{term.name!r}: the subset is empty, as no sample has {rules}.")
        self.order = order[self.inside[order]]
        self.covariates: list[Variable] = []
        self.dropped: dict[str, str] = {}

    def designs(self) -> Iterator[Design]:
        phenotype = self.term.phenotype
        if isinstance(phenotype, TimeToEvent):
            yield self._time_to_event(phenotype)
        elif len(effect := self._effect(phenotype)) > 1:
            yield from self._interactions(effect)
        else:
            yield from self._main_effect(phenotype)

    def _main_effect(self, name: str) -> Iterator[Design]:
        """The phenotype as a whole, any trend over its levels, and each against any reference."""
        y, has_reference = self._variable(name), name in self.term.reference
        self._choose_covariates(tested=[name])
        whole = self._design(y)
        found, used = whole.record["levels"], np.isin(np.arange(len(y.values)), whole.samples)
        if has_reference and found and y.levels and found[0] != y.levels[0]:
            raise InputError(
                f"{self.term.name!r}: no sample that can be tested has the reference level "
                f"{y.levels[0]!r}. Choose another reference."
            )
        yield whole
        if whole.y.kind is not Kind.CATEGORICAL:
            return
        if self.columns.is_ordered(self.term, name):
            ranked = self.columns.in_order(self.term, name).among(used)
            contrast = f"per level of {name} ({' < '.join(ranked.levels or ())})"
            trend = self._design(Variable(name, ranked.values), "[trend]", contrast=contrast)
            yield replace(trend, is_trend=True)
        for column in (columns := _products([y.among(used)]) if has_reference else []):
            one = self._coefficient(column, columns, level_sizes=whole.record["level_sizes"])
            yield replace(one, compared=(one.y.values == 1) | (whole.y.values == 0))

    def _interactions(self, effect: Effect) -> Iterator[Design]:
        """Each column that can be tested: an empty cell leaves the others as they are."""
        self._choose_covariates(tested=effect, within=effect)
        mains = [self._variable(name) for name in effect]
        complete = ~np.any([one.missing for one in (*mains, *self.covariates)], axis=0)
        columns = _products([main.among(self.inside & complete) for main in mains])
        designs, faults, kind = [], {}, Kind.INTERACTION
        for column in columns:
            try:
                designs.append(self._coefficient(column, columns, kind=str(kind), level_sizes=None))
            except InputError as error:
                faults[self.term.name + column.suffix] = error
        if not designs:
            raise InputError(
                f"The interaction {':'.join(effect)!r} cannot be tested, as when its main effects "
                "determine it, or a combination of their levels has no samples. "
                f"{next(iter(faults.values()))}"
            )
        skipped = (
            f"Not tested, as a combination of levels has too few samples: {examples(faults, 12)}."
        )
        for one in designs:
            own = tuple(main.take(one.samples) for main in mains)
            design = replace(one, y=Phenotype(one.y.values, kind), mains=own)
            yield design.noting(cautions=[skipped] if faults else [])

    def _time_to_event(self, names: TimeToEvent) -> Design:
        self._choose_covariates(tested=[names.time, names.event])
        time, event, *entry = (self._variable(name) for name in names.columns)
        event = replace(event, values=np.where(self.inside, event.values, np.nan))
        times = EventTimes(time, event, *entry, has_reference=names.event in self.term.reference)
        contrast = "log hazard ratio per unit of methylation"
        return self._design(times, contrast=contrast, cautions=times.check_follow_up(self.order))

    def _coefficient(
        self, column: _EffectColumn, columns: list[_EffectColumn], **entries: Any
    ) -> Design:
        """One column of an effect given its others, so that all are coefficients of one model."""
        rest = [other.variable for other in columns if other is not column]
        return self._design(
            column.variable, column.suffix, rest, contrast=column.meaning, **entries
        )

    def _design(
        self,
        y: Variable | EventTimes,
        suffix: str = "",
        others: Sequence[Variable] = (),
        **entries: Any,
    ) -> Design:
        """Given the term's covariates and these others, with these entries in its record."""
        term = self.term
        strata = self._variable(term.strata) if term.strata else None
        design = build_design(y, [*self.covariates, *others], self.order, strata)
        return replace(design, phenotype=term.name + suffix, term=term).noting(
            phenotype=term.phenotype if isinstance(term.phenotype, str) else term.phenotype.event,
            subset=self.rules,
            dropped_covariates=design.record["dropped_covariates"] | self.dropped,
            **entries,
        )

    def _choose_covariates(self, tested: Sequence[str], within: Effect = ()) -> None:
        """Those that hold the tested columns are dropped.

        An interaction brings all of its lower-order effects, as does the tested one, `within`.
        """
        term = self.term
        # Strata are covariates too, so that the linear columns allow for them as well.
        entries = [name for entry in term.covariates for name in expanded(entry, self.available)]
        named = [self._effect(name) for name in (*entries, *filter(None, [term.strata]))]
        effects: dict[frozenset[str], Effect] = {}
        for effect in (*named, within):
            for size in range(1, len(effect) + 1):
                for lower in combinations(effect, size):
                    effects.setdefault(frozenset(lower), lower)
        for members, effect in effects.items():
            if members >= set(tested) if within else members & set(tested):
                if effect in named:
                    verb = "is" if members <= set(tested) else "holds"
                    self.dropped[":".join(effect)] = f"it {verb} the phenotype"
            elif len(mains := [self._variable(name) for name in effect]) == 1:
                refuse_batch_numbers(mains, term.numeric)
                self.covariates += mains
            else:
                columns = _products([main.among(self.inside) for main in mains])
                self.covariates += [column.variable for column in columns]

    def _effect(self, entry: str) -> Effect:
        effect = tuple(parts_of(entry, self.available))
        if len(set(effect)) < len(effect):
            raise InputError(f"The interaction {entry!r} names a column twice.")
        return effect

    def _variable(self, name: str) -> Variable:
        return self.columns.variable(self.term, name)


def _products(mains: list[Variable]) -> list[_EffectColumn]:
    """An effect's columns."""
    columns = []
    for parts in product(*map(_parts, mains)):
        values, names, suffixes, meanings = zip(*parts, strict=True)
        variable = Variable(":".join(names), np.prod(values, axis=0))
        meaning = " × ".join(f"({text})" if len(parts) > 1 else text for text in meanings)
        columns.append(_EffectColumn(variable, "".join(suffixes), meaning))
    return columns


def _parts(main: Variable) -> list[tuple[object, str, str, str]]:
    """(values, name, suffix, meaning) of a measurement, or of each level but the first."""
    if main.levels is None:
        return [(main.values, main.name, "", contrast_of(main.take(np.flatnonzero(~main.missing))))]
    if len(main.levels) < 2:
        return [(0 * main.values, main.name, "", "")]
    return [
        (
            np.where(main.missing, np.nan, main.values == code),
            f"{main.name}[{level}]",
            f"[{level}]" if len(main.levels) > 2 else "",
            f"{level} − {main.levels[0]}",
        )
        for code, level in enumerate(main.levels[1:], start=1)
    ]
