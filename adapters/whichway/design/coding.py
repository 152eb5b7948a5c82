"""From terms to designs: subsets, contrasts, interactions and times to an event, as numbers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from whichway.data.matrix import order_by_id
from whichway.design import levels
from whichway.design.designs import (
    Design,
    ModelFrame,
    contrast_of,
    model_frame,
    refuse_batch_numbers,
)
from whichway.design.events import EventTimes
from whichway.design.options import TimeToEvent, expanded, parts_of
from whichway.design.terms import Term
from whichway.design.typed_columns import TypedColumns
from whichway.design.variables import Variable
from whichway_core import InputError, Ints, Kind, Mask, Phenotype
from whichway_core.errors import examples

Effect = tuple[str, ...]
"""The columns of a main effect or an interaction."""


class _Column(NamedTuple):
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
        self.rules = [
            levels.subset_text(self._variable(name), wanted) for name, wanted in term.subset.items()
        ]
        self.inside = self._subset()
        self.order = order[self.inside[order]]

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
        y, covariates, dropped = self._variable(name), *self._covariates(tested=[name])
        whole = self._frame(y, covariates)
        found, used = whole.variable.levels, np.isin(np.arange(len(y.values)), whole.samples)
        if name in self.term.reference and found and y.levels and found[0] != y.levels[0]:
            raise InputError(
                f"{self.term.name!r}: no sample that can be tested has the reference level "
                f"{y.levels[0]!r}. Choose another reference."
            )
        described = partial(ModelFrame.design, term=self.term, subset=self.rules, dropped=dropped)
        yield described(whole)
        if whole.y.kind is Kind.CATEGORICAL and self.columns.is_ordered(self.term, name):
            ranked = self.columns.in_order(self.term, name)
            steps = " < ".join(ranked.take(whole.samples).levels or ())
            trend = described(
                self._frame(Variable(name, levels.among(ranked, used).values), covariates),
                suffix="[trend]",
                contrast=f"per level of {name} ({steps})",
            )
            yield replace(trend, is_trend=True)
        if name in self.term.reference and whole.y.kind is Kind.CATEGORICAL:
            columns = _products([levels.among(y, used)])
            for column in columns:
                frame = self._frame_of_column(column, columns, covariates)
                yield described(frame, suffix=column.suffix, contrast=column.meaning, whole=whole)

    def _interactions(self, effect: Effect) -> Iterator[Design]:
        """Each column that can be tested: an empty cell leaves the others as they are."""
        covariates, dropped = self._covariates(tested=effect, within=effect)
        mains = [self._variable(name) for name in effect]
        complete = ~np.any([one.missing for one in (*mains, *covariates)], axis=0)
        columns = _products([levels.among(main, self.inside & complete) for main in mains])
        frames, faults = {}, {}
        for column in columns:
            try:
                frames[column] = self._frame_of_column(column, columns, covariates)
            except InputError as error:
                faults[self.term.name + column.suffix] = error
        if not frames:
            raise InputError(
                f"The interaction {':'.join(effect)!r} cannot be tested, as when its main effects "
                "determine it, or a combination of their levels has no samples. "
                f"{next(iter(faults.values()))}"
            )
        skipped = (
            f"Not tested, as a combination of levels has too few samples: {examples(faults, 12)}."
        )
        for column, frame in frames.items():
            design = replace(frame, y=Phenotype(frame.y.values, Kind.INTERACTION)).design(
                self.term,
                suffix=column.suffix,
                contrast=column.meaning,
                subset=self.rules,
                dropped=dropped,
                cautions=[skipped] if faults else [],
            )
            yield replace(design, mains=tuple(main.take(frame.samples) for main in mains))

    def _time_to_event(self, names: TimeToEvent) -> Design:
        covariates, dropped = self._covariates(tested=[names.time, names.event])
        time, event, *entry = (self._variable(name) for name in names.columns)
        event = replace(event, values=np.where(self.inside, event.values, np.nan))
        times = EventTimes.of(time, event, *entry, has_reference=names.event in self.term.reference)
        cautions = times.check_follow_up(self.order)
        return self._frame(times, covariates).design(
            self.term,
            contrast="log hazard ratio per unit of methylation",
            subset=self.rules,
            dropped=dropped,
            cautions=cautions,
        )

    def _frame_of_column(
        self, column: _Column, columns: list[_Column], covariates: list[Variable]
    ) -> ModelFrame:
        """One column of an effect given its others, so that all are coefficients of one model."""
        others = [other.variable for other in columns if other is not column]
        return self._frame(column.variable, [*covariates, *others])

    def _frame(self, y: Variable | EventTimes, covariates: list[Variable]) -> ModelFrame:
        strata = self._variable(self.term.strata) if self.term.strata else None
        return model_frame(y, covariates, self.order, strata)

    def _covariates(
        self, tested: Sequence[str], within: Effect = ()
    ) -> tuple[list[Variable], dict[str, str]]:
        """The covariates and, with the reason, those left out for holding the tested columns.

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
        covariates, dropped = [], {}
        for members, effect in effects.items():
            if members >= set(tested) if within else members & set(tested):
                if effect in named:
                    is_it = members <= set(tested)
                    dropped[":".join(effect)] = f"it {'is' if is_it else 'holds'} the phenotype"
                continue
            mains = [self._variable(name) for name in effect]
            if len(mains) == 1:
                refuse_batch_numbers(mains, term.numeric)
                covariates += mains
            else:
                mains = [levels.among(main, self.inside) for main in mains]
                covariates += [column.variable for column in _products(mains)]
        return covariates, dropped

    def _subset(self) -> Mask:
        inside = np.ones(len(self.columns.samples), bool)
        for name, wanted in self.term.subset.items():
            inside &= levels.in_subset(self._variable(name), wanted)
        if not inside.any():
            rules = " and ".join(self.rules)
            raise InputError(f"{self.term.name!r}: the subset is empty, as no sample has {rules}.")
        return inside

    def _effect(self, entry: str) -> Effect:
        effect = tuple(parts_of(entry, self.available))
        if len(set(effect)) < len(effect):
            raise InputError(f"The interaction {entry!r} names a column twice.")
        return effect

    def _variable(self, name: str) -> Variable:
        return self.columns.variable(self.term, name)


def _products(mains: list[Variable]) -> list[_Column]:
    """An effect's columns."""
    columns = []
    for parts in product(*map(_parts, mains)):
        values, names, suffixes, meanings = zip(*parts, strict=True)
        variable = Variable(":".join(names), np.prod(values, axis=0))
        meaning = " × ".join(f"({text})" if len(parts) > 1 else text for text in meanings)
        columns.append(_Column(variable, "".join(suffixes), meaning))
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
