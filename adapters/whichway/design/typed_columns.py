"""The sample table's columns, as each term reads them."""

import numpy as np
import pandas as pd

from whichway.design import levels
from whichway.design.designs import Design
from whichway.design.options import TimeToEvent
from whichway.design.terms import Term
from whichway.design.variables import Variable
from whichway_core import InputError, Kind
from whichway_core.errors import suggest


class TypedColumns:
    """Types each column once, however many terms use it."""

    def __init__(self, samples: pd.DataFrame) -> None:
        self.samples = samples
        self._typed: dict[tuple[str, bool], Variable] = {}

    def require(self, name: str) -> None:
        if name not in self.samples.columns:
            raise InputError(f"The samples have no column {name!r}. {suggest(name, self.samples)}")

    def variable(self, term: Term, name: str) -> Variable:
        """With the term's reference level, if it has one, first."""
        variable = self.in_order(term, name)
        if name in term.reference:
            return levels.with_reference(variable, term.reference[name])
        return variable

    def in_order(self, term: Term, name: str) -> Variable:
        """With its levels in their own order."""
        self.require(name)
        is_label = name in (*term.categorical, *term.reference, *term.ordered, term.strata)
        if (name, is_label) not in self._typed:
            self._typed[name, is_label] = Variable.of(
                name, self.samples[name], categorical=is_label, numeric=name in term.numeric
            )
        variable = self._typed[name, is_label]
        return levels.in_order(variable, term.ordered[name]) if name in term.ordered else variable

    def is_ordered(self, term: Term, name: str) -> bool:
        """By the study's word, or as an ordered factor of R or pandas."""
        return name in term.ordered or bool(getattr(self.samples[name].dtype, "ordered", False))

    def factor(self, design: Design) -> Variable | None:
        """The level of each of the design's samples, if its phenotype has levels or events."""
        phenotype, y = design.term.phenotype, design.y
        if isinstance(phenotype, TimeToEvent):
            return Variable(phenotype.event, 1.0 - np.asarray(y.events), ("events", "censored"))
        if y.kind is Kind.INTERACTION:
            return None
        variable = self.variable(design.term, phenotype).take(design.samples)
        return variable.as_levels() if variable.levels or y.kind is Kind.TWO_LEVEL else None
