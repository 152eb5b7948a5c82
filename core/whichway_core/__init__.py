"""Hooks, protocols and traits that whichway's plugins and adapters share."""

from whichway_core.about import About
from whichway_core.arrays import Array, Columns, Floats, Ints, Mask
from whichway_core.covariates import Covariates
from whichway_core.data import DEFAULT_SEED, Block, GroupedP, Kind, Phenotype, Problem, Scores
from whichway_core.errors import InputError, PluginError, WhichwayError
from whichway_core.evidence import Claims, Instrument, Needs, Question
from whichway_core.hooks import hookimpl
from whichway_core.pair_statistic import PairStatistic, statistic
from whichway_core.protocols import (
    Combiner,
    Evidence,
    Inference,
    Procedure,
    Scorer,
    Stage,
    Statistic,
)
from whichway_core.registry import Registry
from whichway_core.stage import Fact, Output
from whichway_core.traits import Trait

__all__ = [
    "DEFAULT_SEED",
    "About",
    "Array",
    "Block",
    "Claims",
    "Columns",
    "Combiner",
    "Covariates",
    "Evidence",
    "Fact",
    "Floats",
    "GroupedP",
    "Inference",
    "InputError",
    "Instrument",
    "Ints",
    "Kind",
    "Mask",
    "Needs",
    "Output",
    "PairStatistic",
    "Phenotype",
    "PluginError",
    "Problem",
    "Procedure",
    "Question",
    "Registry",
    "Scorer",
    "Scores",
    "Stage",
    "Statistic",
    "Trait",
    "WhichwayError",
    "hookimpl",
    "statistic",
]
