"""Test whether two variables are related, in any shape, and which way the relation runs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from whichway.conformance import check_statistic as check_statistic
    from whichway.methylation.dataset import scan as scan
    from whichway.methylation.scan import Scan as Scan
    from whichway.pairs import combine as combine
    from whichway.pairs import describe as describe
    from whichway.pairs import direction as direction
    from whichway.pairs import infer as infer
    from whichway.pairs import measure as measure
    from whichway.pairs import pairwise as pairwise
    from whichway.pairs.estimate import Estimate as Estimate
    from whichway.present import plots as plots
    from whichway.results.meta_result import MetaResult as MetaResult
    from whichway.results.result import Result as Result
    from whichway.results.stored import open_results as open_results
    from whichway.study.load import load as load
    from whichway.study.load import load_genes as load_genes
    from whichway.study.meta import meta_analyse as meta_analyse
    from whichway.study.run import run as run
    from whichway_core import *  # noqa: F403

__version__ = "0.3.0"

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "whichway.conformance": "check_statistic",
    "whichway.methylation.dataset": "scan",
    "whichway.methylation.scan": "Scan",
    "whichway.results.result": "Result",
    "whichway.pairs": "Estimate combine describe direction infer measure pairwise",
    "whichway.study.load": "load load_genes",
    "whichway.study.meta": "meta_analyse",
    "whichway.results.meta_result": "MetaResult",
    "whichway.study.run": "run",
    "whichway.results.stored": "open_results",
    "whichway_core": "Fact Output Stage Claims Evidence Instrument Needs Question "
    "About Block Combiner Covariates GroupedP Inference InputError Kind "
    "PairStatistic Phenotype PluginError Problem Registry Scores Statistic Trait WhichwayError "
    "hookimpl statistic",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("whichway.present.plots")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'whichway' has no attribute {name!r}")
    return getattr(import_module(_HOME_OF[name]), name)


def __dir__() -> list[str]:
    return sorted([*_HOME_OF, "plots"])
