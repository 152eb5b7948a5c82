"""The tables of patterns and of samples, in which a reader can check what was done."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from whichway.methylation.scan import Scan
from whichway.methylation.structure.adjustment import Adjustment
from whichway.methylation.structure.resemblance import SampleColumns
from whichway_core import Floats, Ints

COLUMNS = {
    "phenotype": "str",
    "factor": "str",
    "explains": "float",
    "breadth": "float",
    "resembles": "str",
    "action": "str",
}


class StructureTables:
    """Terms that share a factor or a grouping share its column among the samples'."""

    def __init__(self, scan: Scan, adjustments: Sequence[Adjustment]) -> None:
        self._scan, self._adjustments = scan, adjustments
        self._scores: dict[bytes, tuple[str, Floats]] = {}

    def factors(self) -> pd.DataFrame:
        rows, columns = list[tuple[object, ...]](), None
        for one in self._adjustments:
            if (found := one.factors) is None or not len(found.actions):
                continue
            design, columns = one.design, columns or SampleColumns(self._scan.cohort.samples)
            rows += zip(
                [design.phenotype] * len(found.actions),
                [self._name(scores, one.viewed) for scores in found.scores.T],
                found.explains.round(3),
                found.breadths.round(3),
                columns.resembling(
                    found.scores[one.places], design.samples, design.record["phenotype"]
                ),
                map(str, found.actions),
                strict=True,
            )
        return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)

    def samples(self) -> pd.DataFrame:
        """Call `factors` first, which names their columns."""
        scan, ids = self._scan, self._scan.cohort.sample_ids
        checked = pd.DataFrame({"flag": [""] * len(ids)}) if scan.checked is None else scan.checked
        extreme = {one.design.phenotype: one.outliers for one in self._adjustments}
        used, flags = np.zeros(len(ids), bool), checked["flag"].to_numpy(object, copy=True)
        for design in scan.designs:
            used[np.setdiff1d(design.samples, extreme.get(design.phenotype, []))] = True
        for sample in {sample for samples in extreme.values() for sample in samples}:
            flags[sample] = "; ".join(filter(None, [flags[sample], "extreme at most sites"]))
        cells = {str(name): one.to_numpy() for name, one in checked.filter(like="cell_").items()}
        columns = {"sample": ids, "used": used, "flag": flags, **self._groups(), **cells}
        return pd.DataFrame(columns | dict(self._scores.values()))

    def _name(self, scores: Floats, samples: Ints) -> str:
        if (key := scores.tobytes() + samples.tobytes()) not in self._scores:
            column = self._for_all((scores - np.nanmean(scores)) / np.nanstd(scores), samples)
            self._scores[key] = f"factor_{len(self._scores) + 1}", column
        return self._scores[key][0]

    def _groups(self) -> dict[str, object]:
        """`group` is the first term's that has any; other groupings are named after their term."""
        found: dict[bytes, tuple[str, Floats]] = {}
        for one in self._adjustments:
            if grouping := one.choice.grouping:
                codes = self._for_all(grouping.codes + 1.0, one.viewed)
                name = f"group_{one.design.phenotype}" if found else "group"
                found.setdefault(codes.tobytes(), (name, codes))
        columns = {"group": self._for_all(np.empty(0), np.empty(0, np.intp))} | dict(found.values())
        return {name: pd.Series(codes).astype("Int64") for name, codes in columns.items()}

    def _for_all(self, values: Floats, samples: Ints) -> Floats:
        column = np.full(len(self._scan.cohort.samples), np.nan)
        column[samples] = values
        return column
