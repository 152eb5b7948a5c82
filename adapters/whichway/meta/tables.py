"""A cohort's table from any tool, read into the columns of a scan's site table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import ndtri

from whichway.data.arrow import to_arrow
from whichway.data.notation import proves_decimal_comma
from whichway.data.p_values import as_log_p, as_p
from whichway.data.site_ids import looks_like_site, refuse_duplicate_sites
from whichway.design.effect_words import contrast_in
from whichway.io.text.cells import as_numbers
from whichway.io.text.spelling import names_an_index, present
from whichway.io.text.tables import find_column, read_header, read_table
from whichway.meta.source import UNNAMED, CohortResults, CohortTest
from whichway.results.inflation import judge_inflation
from whichway.results.term_table import StoredPiece, TermTable
from whichway_core import Columns, Floats, InputError
from whichway_core.errors import examples
from whichway_numerics.tails import log_p_of_f


def _layout(**roles: str) -> dict[str, list[str]]:
    return {role: names.split() for role, names in roles.items()}


_OUR_EFFECTS = _layout(effect="effect", se="se", p="p_linear", contrast="contrast")
# A table has the first layout whose columns it all has. Letter case, dots and dashes do not count.
LAYOUTS = {
    "whichway meta": _OUR_EFFECTS | _layout(cohorts="n_cohorts"),
    "whichway": _OUR_EFFECTS | _layout(log10_p="log10_p"),
    "limma": _layout(effect="logFC", t="t", p="P.Value", mean="AveExpr"),
    "meffil": _layout(effect="coefficient", se="coefficient.se", p="p.value"),
    "ewaff": _layout(effect="estimate", se="se", p="p.value"),
    "METAL": _layout(site="MarkerName", effect="Effect", se="StdErr"),
}
# What a layout leaves open goes by these names.
USUAL = _layout(
    site="site cpg cpg_id cpg_site probe probe_id IlmnID TargetID marker MarkerName id name",
    effect="effect effect_size estimate est beta coef coefficient logFC slope",
    se="se stderr std_error standard_error se_beta beta_se coefficient_se",
    t="t t_statistic t_value z z_value",
    p="p p_value pval Pr(>|t|) Pr(>|z|)",
    n="n n_samples sample_size TotalSampleSize N_for_probe",
    phenotype="phenotype",
    chr="chr chromosome",
    pos="pos position",
    genes="genes",
)
ROLES = tuple(USUAL)
TEXTS = ("site", "phenotype", "contrast", "chr", "genes")
NEEDED = {"site": "the sites' ids", "effect": "the effects", "se": "the standard errors"}
ROWS_TO_JUDGE_BY = 1000
# A test of effect / se gives about that z. Even a t on 3 degrees of freedom gives 0.85 of it.
MOST_MISMATCH = 1.5
MOST_ZEROS = 0.05


def read_cohort_table(name: str, path: Path, named: Mapping[str, str]) -> CohortResults:
    """`named` gives the columns of some roles; "" leaves a role without one."""
    expect = [*named.values(), *USUAL["effect"], *USUAL["se"], *USUAL["p"]]
    header = [one or f"column {at + 1}" for at, one in enumerate(read_header(path, expect=expect))]
    tool = next(
        (key for key, own in LAYOUTS.items() if all(present(header, n) for n in own.values())), ""
    )
    roles = USUAL | LAYOUTS.get(tool, {})
    if tool == "whichway":
        roles |= {one: [one] for one in header if one.startswith("z_")}
    wanted = [*header[:2], *named.values(), *(one for names in roles.values() for one in names)]
    cells = read_table(path, expect=expect, columns=wanted)
    chosen = _choose(cells, roles, named, name, path)
    cells = cells[(cells[chosen["site"]] != "") | (cells[chosen["effect"]] != "")]
    table = pd.DataFrame(
        {
            role: cells[column] if role in TEXTS else _numbers(cells[column], path)
            for role, column in chosen.items()
        }
    )
    table = table.assign(**_statistics(table, name, path))
    ids, tests, pieces = pd.Index(table["site"].unique(), name="site"), {}, {}
    for term, rows in table.groupby(table.get("phenotype", lambda _: UNNAMED), sort=False):
        refuse_duplicate_sites(rows["site"], str(path))
        whole = rows.set_index("site").reindex(ids).reset_index()
        columns = {
            key: to_arrow(column.fillna("").to_numpy(object) if key in TEXTS else column.to_numpy())
            for key, column in whole.items()
        }
        pieces[str(term)] = [StoredPiece.of(pa.table(columns))]
        n = None if rows["n"].isna().all() else int(rows["n"].max())
        *_, inflated = judge_inflation(TermTable(pieces), str(term), (), cast(Any, {"n": n or 0}))
        contrast = contrast_in(rows["contrast"].iloc[0]) if "contrast" in rows else None
        tests[str(term)] = CohortTest(
            str(term), {"table": tool}, n, contrast, is_inflated=bool(inflated)
        )
    return CohortResults(name, tests, TermTable(pieces), _scale(table), path)


def _choose(
    cells: pd.DataFrame,
    roles: Mapping[str, list[str]],
    named: Mapping[str, str],
    name: str,
    path: Path,
) -> dict[str, str]:
    """The column of each role that the table has."""
    found = {role: present(cells.columns, names) for role, names in roles.items()}
    head = cells.head(ROWS_TO_JUDGE_BY)
    with_ids = [
        one for one in head.columns if head[one].map(looks_like_site).astype(float).mean() > 0.5
    ]
    row_names = [
        one for one in head.columns if names_an_index(one) and not head[one].str.isdigit().all()
    ]
    usual = [one for one in found["site"] if one in with_ids]
    found["site"] = (usual or with_ids)[:1] or found["site"] or row_names[:1]
    for role, column in named.items():
        found[role] = [find_column(cells.columns, column, where=str(path))] if column else []
    if found["se"]:
        found["t"] = []
    for role, columns in found.items():
        option = f"Name the column with --column {name}:{role}=NAME."
        if len(columns) > 1:
            raise InputError(f"{path}: {role!r} could be {examples(columns)}. {option}")
        if role in NEEDED and not (columns or (role == "se" and found["t"])):
            raise InputError(
                f"{path}: no column seems to hold {NEEDED[role]}. A cohort's table needs a site, "
                f"one linear effect and its standard error; z-scores or an F-test will not do. "
                f"{option}"
            )
    return {role: columns[0] for role, columns in found.items() if columns}


def _numbers(cells: "pd.Series[str]", path: Path) -> Floats:
    if any(map(proves_decimal_comma, cells[cells.str.contains(",", regex=False)])):
        cells = cells.str.replace(",", ".", regex=False)
    return as_numbers(
        pa.array(cells, pa.string()),
        None,
        lambda row: f"{path}, line {cells.index[row]:,}, column {cells.name!r}",
    )


@np.errstate(invalid="ignore", divide="ignore")
def _statistics(table: pd.DataFrame, name: str, path: Path) -> Columns:
    """`se`, `n`, `p_linear` and `log10_p`, from what the table has."""
    blank = np.full(len(table), np.nan)
    effect, t, p, n = (np.asarray(table.get(role, blank)) for role in ("effect", "t", "p", "n"))
    se = np.asarray(table.get("se", effect / t))
    for problem, rows in (
        ("the standard error is negative", se < 0),
        ("the p-value is not between 0 and 1", (p < 0) | (p > 1)),
        ("there is no site's id", np.asarray(table["site"] == "")),
    ):
        if rows.any():
            raise InputError(f"{path}, line {table.index[rows][0]:,}: {problem}. Correct it.")
    t = effect / np.where(se > 0, se, np.nan)
    if np.sum((se == 0) & ~(p == 1) & (p > 0)) > MOST_ZEROS * len(se):
        raise InputError(
            f"{path}: many standard errors are rounded to 0. Write the table with more digits."
        )
    if np.isnan(t).all() and "log10_p" not in table:
        raise InputError(f"{path} has no site with an effect and a standard error.")
    log_p, has_n = as_log_p(t), n > 2
    log_p[has_n] = log_p_of_f(t[has_n] ** 2, np.ones(has_n.sum(), int), n[has_n] - 2)
    ratios = (-ndtri(p / 2) / np.abs(t))[(np.abs(t) > 0.5) & (np.abs(t) < 3) & (p > 0)]
    if len(ratios) > 10 and not 1 / MOST_MISMATCH < np.median(ratios) < MOST_MISMATCH:
        raise InputError(
            f"{path}: its p-values are not those of its effects and standard errors. Is one column "
            f"something else, such as an adjusted p-value or an odds ratio? Name the right one, as "
            f"in --column {name}:p=NAME, or delete the p-values."
        )
    log_p = np.where(p > 0, np.log(p), log_p)  # A p-value of 0 was rounded.
    log10_p = np.asarray(table.get("log10_p", log_p / np.log(10)))
    return {"se": se, "n": n, "p_linear": as_p(log_p), "log10_p": log10_p}


def _scale(table: pd.DataFrame) -> str | None:
    """From the sites' mean values, where they leave no doubt."""
    if "mean" not in table:
        return None
    low, high = table["mean"].min(), table["mean"].max()
    if low < -1:
        return "M"
    if low >= 0 and high <= 1 and len(table) > 10:
        return "beta"
    return "percent" if low >= 0 and 20 < high <= 100 else None
