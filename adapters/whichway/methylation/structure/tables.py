"""The tables of patterns and of samples, in which a reader can check what was done."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from whichway.design.options import CELL_PREFIX
from whichway.methylation.scan import Scan
from whichway.methylation.structure.adjustment import Adjustment
from whichway_core import Floats

TYPES = dict.fromkeys(["phenotype", "factor", "explains", "breadth", "resembles", "action"], "str")
TYPES |= {"explains": "float", "breadth": "float"}


def structure_tables(scan: Scan, adjustments: Sequence[Adjustment]) -> dict[str, pd.DataFrame]:
    """Terms that share a factor or a grouping share its column among the samples'.

    `group` is the first term's that has any; other groupings are named after their term.
    """
    samples, rows = _flagged(scan, adjustments), list[tuple[object, ...]]()
    groups: dict[bytes, pd.Series[float]] = {}
    scores: dict[bytes, pd.Series[float]] = {}

    def shared(known: "dict[bytes, pd.Series[float]]", name: str, values: Floats) -> object:
        column = pd.Series(values, one.viewed, name=name).reindex(samples.index)
        return known.setdefault(column.to_numpy().tobytes(), column).name

    for one in adjustments:
        term = one.design.phenotype
        if grouping := one.choice.grouping:
            shared(groups, f"group_{term}" if groups else "group", grouping.codes + 1.0)
        if (found := one.factors) is None:
            continue
        for k, pattern in enumerate(found.scores.T):
            standard = (pattern - np.nanmean(pattern)) / np.nanstd(pattern)
            name = shared(scores, f"factor_{len(scores) + 1}", standard)
            sizes = found.explains[k].round(3), found.breadths[k].round(3)
            rows.append((term, name, *sizes, one.resembles[k], str(found.actions[k])))
    codes = pd.DataFrame(
        {"group": np.nan} | {one.name: one for one in groups.values()}, samples.index
    )
    cells = [] if scan.checked is None else [scan.checked.filter(regex=f"^{CELL_PREFIX}")]
    parts = [samples, codes.astype("Int64"), *(one.set_axis(samples.index) for one in cells)]
    tables = {"private/samples": pd.concat([*parts, *scores.values()], axis=1)}
    if any(one.factors for one in adjustments):
        tables["factors"] = pd.DataFrame(rows, columns=list(TYPES)).astype(TYPES)
    return tables


def _flagged(scan: Scan, adjustments: Sequence[Adjustment]) -> pd.DataFrame:
    ids, extreme = (
        scan.cohort.sample_ids,
        {one.design.phenotype: one.outliers for one in adjustments},
    )
    used, flags = np.zeros(len(ids), bool), np.full(len(ids), "", object)
    if scan.checked is not None:
        flags[:] = scan.checked["flag"]
    for design in scan.designs:
        used[np.setdiff1d(design.samples, extreme.get(design.phenotype, []))] = True
    for sample in {sample for samples in extreme.values() for sample in samples}:
        flags[sample] = "; ".join(filter(None, [flags[sample], "extreme at most sites"]))
    for one in adjustments:
        if repeats := one.choice.unlike:
            members = one.viewed[repeats.sizes[repeats.codes] > 1]
            flags[members[flags[members] == ""]] = "like another sample"
    return pd.DataFrame({"sample": ids, "used": used, "flag": flags})
