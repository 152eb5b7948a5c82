"""Each phenotype's results in numbers: what the terminal, the report and run.json say first."""

from typing import Any

import numpy as np
import pandas as pd

from whichway.methylation.directions import CALLS, control_errors
from whichway.results.inflation import inflated, inflation, pattern_inflation
from whichway.results.result import Result
from whichway.results.significance import p_columns
from whichway_core import Array


def findings(result: Result, phenotype: str) -> dict[str, Any]:
    settings = result.record["settings"]
    sites, genes, directions = (
        {str(name): column.values for name, column in dataset.sel(phenotype=phenotype).items()}
        for dataset in (result.sites, result.genes, result.directions)
    )
    tested = ~np.isnan(sites["log10_p"])
    significant = sites["q"] <= settings["alpha"]
    with np.errstate(divide="ignore"):
        log_p_linear = np.log(sites["p_linear"])
    linear = p_columns(log_p_linear[None], settings["adjust"])["q"][0] <= settings["alpha"]
    patterns = pattern_inflation(sites)
    is_control = phenotype in settings["negative_controls"]
    return {
        "sites_tested": int(tested.sum()),
        "sites_not_tested": _counts(sites["note"][~tested]),
        "sites_significant": int(significant.sum()),
        "sites_missed_by_linear": int(np.sum(significant & ~linear)),
        "sites_only_linear": int(np.sum(linear & ~significant)),
        "sites_on_floor": int(np.sum(sites["p_flag"] == "floor")) if "p_flag" in sites else 0,
        "patterns": _counts(sites["pattern"][significant]),
        "genes_tested": int(np.sum(genes["n_sites"] > 0)),
        "genes_significant": int(np.sum(genes["q"] <= settings["alpha"])),
        "lambda": inflation(sites["log10_p"] * np.log(10)),
        "lambda_linear": inflation(log_p_linear),
        "lambda_by_pattern": patterns,
        "inflated_patterns": inflated(patterns, int(tested.sum())),
        "calls": dict.fromkeys([*CALLS.values(), "undetermined"], 0) | _counts(directions["call"]),
        "undetermined_reasons": _counts(directions["reason"][directions["call"] == "undetermined"]),
        "negative_control": control_errors(directions["call"]) if is_control else None,
    }


def _counts(labels: Array) -> dict[str, int]:
    counts = pd.Series(labels, dtype=object).value_counts()
    return {str(label): int(count) for label, count in counts.items() if label}
