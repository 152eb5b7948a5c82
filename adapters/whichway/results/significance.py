"""From log p-values to the columns that the site and gene tables share."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from whichway_core import Columns, Floats

# A p-value is never printed as 0; `log10_p` carries on below this.
SMALLEST_P = 1e-307


def as_p(log_p: Floats) -> Floats:
    p: Floats = np.exp(np.maximum(log_p, np.log(SMALLEST_P)))
    return p


def p_columns(log_p: Floats, adjust: str, threads: int = 1) -> Columns:
    """`p`, `log10_p` and `q` for (phenotypes × tests); untested entries do not count."""
    from statsmodels.stats.multitest import multipletests

    p, log10_p, q = (np.empty(log_p.shape) for _ in range(3))

    def fill(row: int) -> None:
        p[row], log10_p[row], q[row] = as_p(log_p[row]), log_p[row] / np.log(10), np.nan
        if (tested := ~np.isnan(p[row])).any():
            q[row, tested] = multipletests(p[row, tested], method=adjust)[1]

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(len(log_p))))
    return {"p": p, "log10_p": log10_p, "q": q}
