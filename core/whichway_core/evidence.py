"""What a kind of evidence about direction is asked, and what it answers.

A relation between x and y has three explanations: x → y, y → x, and a common cause.

Evidence words its text with placeholders, which become "x" for one pair and "the site" in a scan:
{x} and {y}; the nouns {instrument_x} and {instrument_y}; and for an effect's unit, as in "change in
{y_scale}, {per_x}", those two and their mirror images.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Self

import numpy as np

from whichway_core.arrays import Array, Columns, Floats, Ints
from whichway_core.covariates import Covariates
from whichway_core.data import Block, Phenotype, Problem
from whichway_core.locus import Locus

X_TO_Y = "x_to_y"
Y_TO_X = "y_to_x"
BOTH = "both"

EFFECTS = {X_TO_Y: "causal_effect", Y_TO_X: "reverse_effect"}
EFFECT_PARTS = ("", "_low", "_high", "_unit")
"""The columns in which any kind of evidence may give an arrow's effect. The verdict keeps one."""


class Needs(Flag):
    """The inputs, beyond x and y, without which a kind of evidence is not asked."""

    NOTHING = 0

    INSTRUMENTS_X = auto()
    """Something that moves x, and could reach y only through x. In a scan: a nearby variant."""

    INSTRUMENTS_Y = auto()
    """The same for y. In a scan: a polygenic score or a randomised arm."""

    SUMMARY_STATISTICS = auto()
    """Published mQTLs and a GWAS. Such evidence is given `loci`, and no individual data."""


@dataclass(frozen=True, eq=False)
class Instrument:
    """Columns that together move one variable.

    Parameters
    ----------
    values
        (samples × columns), NaN where missing. Levels are 0/1 columns.
    linked
        (samples × columns) that go with the instrument and might act by a route of their own, as
        linked variants do.
    parts
        For an instrument that was chosen from genotypes: (samples × columns), its independent
        variants, by which it can be tested. One without them is taken on the user's word.
    """

    values: Floats
    linked: Floats | None = None
    parts: Floats | None = None


@dataclass(frozen=True, eq=False)
class Question:
    """Which way does the relation run between each row of `x` and the y of `problem`?

    Parameters
    ----------
    x, problem
        The sites, and the phenotype with its covariates and groups.
    instruments_x
        One for each row of `x`.
    instruments_y
        One for all rows.
    margins
        Where rows were picked for being significant: the share by which each one's association
        could shrink before it would not have been picked. Chance flatters those with little to
        spare.
    x_in_percent
        Whether x is a proportion, times 100.
    winners_curse
        Where a row is a sum of picked sites: the share of its association that picking them is
        expected to have added. Unlike other chance, this does not average out in a sum.
    term, phenotype
        In a scan: the term's name in the tables, and the sample column that it tests. A contrast
        or a subgroup has a name of its own.
    chromosomes, positions
        In a scan: each site's, as "chr7" and counted from 1; "" and 0 where not known. Its id
        is in `x.sites`.
    loci
        One for each row of `x`.
    own_variants
        With genotypes: for each row, (samples × columns) of all the nearby variants that may act
        on it directly, however weakly.
    """

    x: Block
    problem: Problem
    instruments_x: Sequence[Instrument] | None = None
    instruments_y: Instrument | None = None
    margins: Floats | None = None
    x_in_percent: bool = False
    winners_curse: Floats | None = None
    term: str = ""
    phenotype: str = ""
    chromosomes: Array | None = None
    positions: Ints | None = None
    loci: Sequence[Locus] | None = None
    own_variants: Sequence[Floats] | None = None

    @classmethod
    def of_loci(cls, loci: Sequence[Locus], sites: Array) -> Self:
        """About these sites, with no samples."""
        nobody, keys = np.empty(0), np.arange(len(loci), dtype=np.uint64)
        x = Block(np.empty((len(loci), 0)), sites, nobody, keys)
        return cls(x, Problem(Phenotype(nobody), Covariates(np.empty((0, 0)))), loci=loci)

    def offers(self, needs: Needs) -> bool:
        """Whether it holds every one of these inputs."""
        given = {Needs.INSTRUMENTS_X: self.instruments_x, Needs.INSTRUMENTS_Y: self.instruments_y}
        return all(given.get(need, self.loci) is not None for need in needs)


@dataclass(frozen=True, eq=False)
class Claims:
    """What one kind of evidence says of each row. Text is "" where there is nothing to say.

    Parameters
    ----------
    reason
        A short phrase: why the claim is made, or why none is. `About.terms` explains it.
    supports
        "x_to_y" or "y_to_x": this arrow survived a test that its other explanations would fail.
        It is called, and the reverse ruled out, unless other evidence objects.
    rules_out
        "x_to_y", "y_to_x" or "both": this does not explain the relation.
    p
        For evidence that is a test: the p-value of the row's claim, 1 where the test led to no
        claim, and NaN where there was no test. A claim then counts only if it survives a
        false-discovery rate over the rows that were tested.
    columns
        Anything else for the tables. A name that is taken gets the plugin's name before it.
    leans
        "x_to_y" or "y_to_x": the evidence favours this arrow, but something else could explain
        that, and `reason` says what. It rules nothing out.
    to_settle
        What would let this evidence decide, such as "about 3,000 samples".
    """

    reason: Array
    supports: Array | None = None
    rules_out: Array | None = None
    p: Floats | None = None
    columns: Columns = field(default_factory=dict)
    leans: Array | None = None
    to_settle: Array | None = None
