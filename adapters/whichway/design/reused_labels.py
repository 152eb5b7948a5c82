"""Whether a column's labels name the same people throughout, or start again in each arm or centre.

Taking two people for one hides how alike each one's own samples are, which gives false hits.
"""

import re

import numpy as np
import pandas as pd

from whichway.design.groups import PERSON_COLUMN, SampleGroups, codes_of, letters_of, renumbered
from whichway_core import Floats, InputError, Ints, Mask

LIFELONG = re.compile(
    r"(?:sex|gender)(?:[fm]|(?:fe)?male)?|(?:is)?(?:fe)?male|[dy]ob|birth(?:year|date)"
    r"|(?:year|date)ofbirth"
)
# Sex differs under half of all reused labels; slips in typing explain far fewer.
MOST_SLIPS = 0.2
# Standard errors that make a likeness certain.
SURE = 3
# Strangers that share a slide have up to this share of the likeness of one person's samples.
STRANGERS = 0.1
# Enough for standard errors of a few percent; the cost grows with the square.
MOST_SAMPLES = 600


def told_apart(
    labels: SampleGroups, table: pd.DataFrame, residuals: Floats | None, may_ask: bool
) -> SampleGroups:
    """The people that the labels stand for.

    Parameters
    ----------
    labels, table
        The groups of a column that names people, and the sample table, over the same samples.
    residuals
        (samples × sites) methylation given the covariates, once the matrix has been read.
    may_ask
        Whether doubt stops the run. If not, the labels get the benefit of it.
    """
    if may_ask and PERSON_COLUMN.fullmatch(letters_of(labels.names[0])):
        labels = _by_lifelong_traits(labels, table)
    if residuals is None:
        return labels
    likeness = None
    for name, levels, parts in _divisions(labels, table):
        if not parts.members:  # No repeats are hidden, so no harm is done.
            continue
        likeness = likeness or _Likeness(labels.codes, residuals)
        (inside, inside_error), (across, error) = likeness.inside_and_across(levels)
        if np.isinf(error):  # Hardly any label is divided, as where one person gave up smoking.
            continue
        are_strangers = across < max(SURE * error, STRANGERS * inside)
        if are_strangers and inside - across > SURE * inside_error:
            if across + SURE * error < inside / 2:
                return parts
            if may_ask:
                raise _question(labels, f"its samples are less alike where {name!r} differs")
    return labels


def _divisions(labels: SampleGroups, table: pd.DataFrame) -> list[tuple[str, Ints, SampleGroups]]:
    """Each column that divides some labels, its levels, and the parts; the coarsest first."""
    found = []
    for name, column in table.items():
        levels = codes_of(column)
        if levels.max() < len(levels) / 2:
            codes = renumbered(labels.codes * len(levels) + levels)
            if codes.max() > labels.codes.max():
                names = (f"{labels.names[0]} within each {name!r}",)
                found.append((str(name), levels, SampleGroups(codes, labels.origin, names)))
    return sorted(found, key=lambda one: (len(one[2].sizes), one[1].max()))


def _by_lifelong_traits(labels: SampleGroups, table: pd.DataFrame) -> SampleGroups:
    traits = [name for name in table.columns if LIFELONG.fullmatch(letters_of(name))]

    def changing(groups: SampleGroups) -> list[str]:
        known = table[traits].replace("", None)
        counts = (known.groupby(groups.codes).nunique() > 1).sum()
        return list(counts.index[counts > max(MOST_SLIPS * np.sum(labels.sizes > 1), 1)])

    if not (traits and (changed := changing(labels))):
        return labels
    for _, _, parts in _divisions(labels, table.drop(columns=traits)):
        if not changing(parts):
            return parts
    raise _question(labels, f"{changed[0]!r} differs between samples with the same label")


def _question(labels: SampleGroups, doubt: str) -> InputError:
    column = labels.names[0]
    return InputError(
        f"Does each label in {column} stand for one person? It seems not: {doubt}. If people are "
        "numbered anew in each arm or centre, give each a label of their own. If every label is "
        f"one person, confirm it with groups = {column}."
    )


class _Likeness:
    """The mean products, over the sites, of the samples under some of the labels."""

    def __init__(self, labels: Ints, residuals: Floats) -> None:
        repeated = np.bincount(labels)[labels] > 1
        draw = np.random.default_rng(0).permutation(labels.max() + 1)  # Ids may go arm by arm.
        self.samples = np.lexsort([draw[labels], ~repeated])[:MOST_SAMPLES]
        self.labels, self.sites = labels[self.samples], residuals.shape[1]
        some = residuals[self.samples]
        products = (some @ some.T).astype(float)
        products /= products.diagonal().mean()
        self.strangers = 1.0 * (self.labels[:, None] != self.labels)
        self.pairs = np.nonzero(np.triu(self.strangers == 0, 1))
        self.own, self.others = products[self.pairs], products * self.strangers

    def inside_and_across(self, levels: Ints) -> list[tuple[float, float]]:
        """A label's likeness and its standard error: inside these levels, and across them.

        Each pair is set against strangers from the same two levels, so that a level's own effect
        counts for nothing.
        """
        levels = renumbered(levels[self.samples])
        members = np.eye(levels.max() + 1)[levels]
        sums, counts = (members.T @ part @ members for part in (self.others, self.strangers))
        first, second = (levels[side] for side in self.pairs)
        excess = self.own - (sums / np.maximum(counts, 1))[first, second]
        return [self._mean(excess, chosen) for chosen in (first == second, first != second)]

    def _mean(self, excess: Floats, chosen: Mask) -> tuple[float, float]:
        labels = renumbered(self.labels[self.pairs[0][chosen]])
        means = np.bincount(labels, excess[chosen]) / np.bincount(labels)
        if len(means) < 2:
            return 0.0, np.inf
        # A few labels may agree by chance, but no better than independent sites allow.
        variance = max(means.var(ddof=1) / len(means), 1 / (len(labels) * self.sites))
        return float(means.mean()), float(variance**0.5)
