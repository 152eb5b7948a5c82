"""Tables that a library loads whole: Parquet, R's `.rds`, and files of SPSS, Stata and SAS."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whichway.design.column_types import CODE_AND_LABEL, may_mean_missing
from whichway.io.text.files import STATISTICAL, container_of, missing_extra, parsing, suffix_of
from whichway_core import InputError

LOADED = {"parquet": "Parquet", "rds": "R data", "statistical": "SPSS, Stata or SAS data"}
_SURVEY_CODE = re.compile(r"[789]|9+\d|([5-8])\1+|9+\.\d+")
_LIMIT = re.compile(r"[<>≤≥+]|\b(more|less|over|under|above|below|older|younger|higher|lower)\b")


def load_frame(path: Path) -> pd.DataFrame:
    """The file's table, with any row names as its first column."""
    if container_of(path) == "statistical":
        return _read_statistical(path)
    with parsing(path, "Parquet"):
        frame = _read_rds(path) if container_of(path) == "rds" else pd.read_parquet(path)
    return with_row_names(frame)


def with_row_names(frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        return frame
    names = [name or "" for name in frame.index.names]
    return frame.reset_index(names=names, allow_duplicates=True)


def cell_texts(column: "pd.Series[Any]") -> "pd.Series[str]":
    """Stripped cells, "" where missing; whole numbers lose their `.0`, since they may be ids."""
    text = column.astype(object).astype("str").where(column.notna(), "")
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text.str.strip()


def with_levels(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """As `cell_texts`, but a factor stays one, and its levels keep their order."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return cell_texts(column)
    levels = [*cell_texts(pd.Series(column.cat.categories)), ""]
    texts = np.array(levels)[column.cat.codes]
    factor = pd.Categorical(texts, list(dict.fromkeys(levels)), column.cat.ordered)
    return pd.Series(factor, column.index)


def _read_rds(path: Path) -> pd.DataFrame:
    try:
        import rdata
    except ImportError:
        raise missing_extra(path, "rds") from None
    import xarray as xr

    def data_frame(columns: dict[str, Any], attributes: Any) -> Any:
        """R's scale() leaves a column as a matrix with one column."""
        flat = {n: np.ravel(c) if np.shape(c)[1:] == (1,) else c for n, c in columns.items()}
        return classes["data.frame"](flat, attributes)

    classes = rdata.conversion.DEFAULT_CLASS_MAP
    constructors: Any = {**classes, "data.frame": data_frame}
    advice = "In R, save a matrix or data frame, as in saveRDS(getBeta(x), ...)."
    with parsing(path, "R data", advice), warnings.catch_warnings(action="ignore"):
        loaded = rdata.read_rds(path, default_encoding="utf-8", constructor_dict=constructors)
    if isinstance(loaded, pd.DataFrame):
        return loaded
    if isinstance(loaded, xr.DataArray) and loaded.ndim == len(loaded.coords) == 2:
        return pd.DataFrame(loaded.to_pandas()).rename_axis(index=None)
    if isinstance(loaded, xr.DataArray | np.ndarray) and loaded.ndim == 2:
        raise InputError(f"{path} holds a matrix that lacks row or column names. Set its dimnames.")
    raise InputError(f"{path} holds neither a matrix nor a data frame. {advice}")


def _read_statistical(path: Path) -> pd.DataFrame:
    """A column whose values all have labels is a factor, in the order of its codes."""
    program, reader = STATISTICAL[suffix_of(path)]
    try:
        import pyreadstat
    except ImportError:
        raise missing_extra(f"the {program} file {path}", "readstat") from None
    with parsing(path, f"a file of {program}"):
        frame, about = getattr(pyreadstat, reader)(str(path))
    for name, labels in about.variable_value_labels.items():
        if frame[name].dropna().isin(labels).all():
            order = sorted(labels, key=lambda code: (isinstance(code, str), code))
            levels = dict.fromkeys(labels[code] for code in order)
            frame[name] = pd.Categorical(frame[name].map(labels), list(levels))
        elif codes := _non_answers(frame[name], labels):
            frame[name] = frame[name].astype(object).replace(codes)
    return pd.DataFrame(frame)


def _non_answers(column: "pd.Series[Any]", labels: dict[Any, str]) -> dict[Any, str]:
    """What replaces each labelled code that is no measurement, in a column of measurements.

    A label in known words makes it missing. In any other words, a code that lies apart from the
    measurements, as 98 or -8 do, is written with its label, so that a study which uses the column
    is asked about it. The ends of a scale, and "99 or more", are measurements.
    """
    codes = {code: "" for code, label in labels.items() if may_mean_missing(label)}
    if column.infer_objects().dtype.kind not in "fiu":
        return codes
    measured = column[~column.isin(labels)].dropna()
    low, high = measured.min(), measured.max()
    for code, label in labels.items():
        if isinstance(code, str):  # Stata's .a to .z are missing already.
            continue
        text = f"{code:.15g}"
        is_apart = code < min(0, low - 1) or (code > high + 1 and _SURVEY_CODE.fullmatch(text))
        is_limit = text in re.findall(r"-?\d+", label) and _LIMIT.search(label)
        # A zero that is "not applicable", as for a non-smoker's cigarettes, may well be a zero.
        if code == 0 if code in codes else is_apart and not is_limit:
            codes[code] = f"{text}{CODE_AND_LABEL}{label}"
    return codes
