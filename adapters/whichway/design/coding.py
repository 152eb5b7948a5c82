"""From terms to designs: subsets, contrasts, interactions and times to an event, as numbers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd

from whichway.data.matrix import order_by_id
from whichway.design import levels
from whichway.design.designs import Design, build_design, refuse_batch_numbers
from whichway.design.events import time_to_event
from whichway.design.options import TimeToEvent, expanded, parts_of
from whichway.design.terms import Term
from whichway.design.variables import Variable
from whichway_core import InputError, Ints, Kind, Mask, Phenotype
from whichway_core.errors import suggest

Effect = tuple[str, ...]
"""The columns of a main effect or an interaction."""


def build_designs(samples: pd.DataFrame, terms: Sequence[Term]) -> list[Design]:
    """The designs of these terms; a term with contrasts has several.

    Samples go in order of id, so the table's order has no effect.
    """
    order = order_by_id(samples.index.astype(str))
    typed: dict[tuple[str, bool], Variable] = {}
    designs = [design for term in terms for design in _Coder(samples, term, order, typed).designs()]
    name, uses = Counter(design.phenotype for design in designs).most_common(1)[0]
    if uses > 1:
        raise InputError(f"Two tests are named {name!r}. Give each analysis a name of its own.")
    return designs


class _Coder:
    """Codes one term. `typed` keeps the columns that earlier terms have used."""

    def __init__(
        self,
        samples: pd.DataFrame,
        term: Term,
        order: Ints,
        typed: dict[tuple[str, bool], Variable],
    ) -> None:
        self.samples, self.term, self.typed = samples, term, typed
        self.available = [str(name) for name in samples.columns]
        grouping = [term.groups] if isinstance(term.groups, str) else []
        for name in (*term.categorical, *term.numeric, *term.reference, *grouping):
            self._require(name)
        for name in term.reference:
            self._variable(name)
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
        """The phenotype as a whole and, given a reference, each other level against that."""
        y, covariates, dropped = self._variable(name), *self._covariates(tested=[name])
        whole = self._design(self.term.name, y, covariates, dropped)
        found = whole.record["levels"]
        if name in self.term.reference and found and y.levels and found[0] != y.levels[0]:
            raise InputError(
                f"{self.term.name!r}: no sample that can be tested has the reference level "
                f"{y.levels[0]!r}. Choose another reference."
            )
        yield whole
        if name in self.term.reference and whole.y.kind is Kind.CATEGORICAL:
            y = levels.among(y, np.isin(np.arange(len(self.inside)), whole.samples))
            for design in self._each_column([y], covariates, dropped):
                design.record["level_sizes"] = whole.record["level_sizes"]
                yield design

    def _interactions(self, effect: Effect) -> Iterator[Design]:
        covariates, dropped = self._covariates(tested=effect, within=effect)
        mains = [self._variable(name) for name in effect]
        complete = ~np.any([one.missing for one in (*mains, *covariates)], axis=0)
        mains = [levels.among(main, self.inside & complete) for main in mains]
        try:
            designs = list(self._each_column(mains, covariates, dropped))
        except InputError as error:
            raise InputError(
                f"The interaction {':'.join(effect)!r} cannot be tested, as when its main effects "
                f"determine it, or a combination of their levels has no samples. {error}"
            ) from None
        for design in designs:
            design.record["kind"], design.record["level_sizes"] = str(Kind.INTERACTION), None
            yield replace(design, y=Phenotype(design.y.values, Kind.INTERACTION))

    def _each_column(
        self, mains: list[Variable], covariates: list[Variable], dropped: dict[str, str]
    ) -> Iterator[Design]:
        """Test each column of an effect given its others: the coefficients of one model."""
        columns = _products(mains)
        for column, suffix, contrast in columns:
            others = [other for other, *_ in columns if other is not column]
            name = self.term.name + (suffix if len(columns) > 1 else "")
            design = self._design(name, column, [*covariates, *others], dropped)
            design.record["contrast"] = contrast
            yield design

    def _time_to_event(self, columns: TimeToEvent) -> Design:
        covariates, dropped = self._covariates(tested=[columns.time, columns.event])
        time, *needed = (self._variable(name) for name in columns.columns)
        design = self._design(self.term.name, time, covariates, dropped, needed)
        y = time_to_event(
            *(one.take(design.samples) for one in (time, *needed)),
            has_reference=columns.event in self.term.reference,
        )
        assert y.events is not None
        events = int(y.events.sum())
        design.record["kind"] = str(y.kind)
        design.record["level_sizes"] = {"events": events, "censored": len(y.events) - events}
        design.record["contrast"] = "log hazard ratio per unit of methylation"
        return replace(design, y=y)

    def _design(
        self,
        name: str,
        y: Variable,
        covariates: list[Variable],
        dropped: dict[str, str],
        needed: Sequence[Variable] = (),
    ) -> Design:
        term = self.term
        strata = self._variable(term.strata) if term.strata else None
        design = build_design(y, covariates, self.order, strata, needed)
        design.record["dropped_covariates"] |= dropped
        design.record["phenotype"] = (
            term.phenotype if isinstance(term.phenotype, str) else term.phenotype.event
        )
        design.record["subset"] = [levels.subset_text(*item) for item in term.subset.items()]
        return replace(design, phenotype=name, term=term)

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
                covariates += [column for column, *_ in _products(mains)]
        return covariates, dropped

    def _subset(self) -> Mask:
        inside = np.ones(len(self.samples), bool)
        for name, wanted in self.term.subset.items():
            inside &= levels.in_subset(self._variable(name), wanted)
        if not inside.any():
            rules = " and ".join(levels.subset_text(*item) for item in self.term.subset.items())
            raise InputError(f"{self.term.name!r}: the subset is empty, as no sample has {rules}.")
        return inside

    def _effect(self, entry: str) -> Effect:
        effect = tuple(parts_of(entry, self.available))
        if len(set(effect)) < len(effect):
            raise InputError(f"The interaction {entry!r} names a column twice.")
        return effect

    def _variable(self, name: str) -> Variable:
        term = self.term
        self._require(name)
        is_label = name in (*term.categorical, *term.reference, term.strata)
        if (name, is_label) not in self.typed:
            self.typed[name, is_label] = Variable.of(
                name, self.samples[name], categorical=is_label, numeric=name in term.numeric
            )
        variable = self.typed[name, is_label]
        if name in term.reference:
            return levels.with_reference(variable, term.reference[name])
        return variable

    def _require(self, name: str) -> None:
        if name not in self.samples.columns:
            raise InputError(f"The samples have no column {name!r}. {suggest(name, self.samples)}")


def _products(mains: list[Variable]) -> list[tuple[Variable, str, str]]:
    """An effect's columns, each with a suffix that tells it from the others, and its meaning."""
    columns = []
    for parts in product(*map(_parts, mains)):
        values, names, suffixes, meanings = zip(*parts, strict=True)
        variable = Variable(":".join(names), np.prod(values, axis=0))
        meaning = " × ".join(f"({text})" if len(parts) > 1 else text for text in meanings)
        columns.append((variable, "".join(suffixes), meaning))
    return columns


def _parts(main: Variable) -> list[tuple[object, str, str, str]]:
    """(values, name, suffix, meaning) of a measurement, or of each level but the first."""
    if main.levels is None:
        return [(main.values, main.name, "", f"per unit of {main.name}")]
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
