"""Tell what a column of text cells holds: numbers, dates or levels, with gaps."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from whichway.data import notation
from whichway_core import InputError
from whichway_core.errors import examples

ROUNDED_LABEL = re.compile(r"\d([.,]\d{1,5})?E\+1\d", re.I)
"""How Excel saves a slide's 12-digit number."""
SAMPLES_PER_BATCH_DATE = 5
MOST_LEVELS = 50
"""Of a phenotype or an instrument. A column with more holds ids or batches."""
DECIMAL_COMMA = "decimal_comma"
"""In a column's `attrs`: whether its table writes other numbers with a decimal comma."""

_ABSENT = re.compile(
    r"not? (available|reported|recorded|collected|provided|given|measured|data)|unavailable"
    r"|missing( data| value)?|n\.a|#(null!|value!|div/0!|ref!|num!|name\?|nv)|<null>|'?-{2,}"
)
_PERHAPS_ABSENT = re.compile(
    r"unknown|unk|(refus(ed?|al)|declined?)( to \w+)?|n/[dk]|n\.d\.?|inapplicable"
    r"|(do|does|did|can|could) ?(not|n?.t) (know|remember|recall|say|answer|apply)"
    r"|(prefer(s|red)? not( to)?|(do|did) ?(not|n.t) (want|wish) to) \w+"
    r"|no (answer|response|information)|not (asked|ascertained)"
    r"|(un|not )(sure|answered|disclosed|recorded|reported)"
    r"|(un|not )(applicable|known|specified|determined|done|evaluated|assessed|stated|tested)"
)
CODE_AND_LABEL = " = "
"""Joins the two in a cell, where a file labels a number that may be no measurement."""
_GENOTYPE = re.compile(r"(([^\W\d])\2)+|(\w+)[/|]\3")
_SHORT_WORDS = frozenset({"m", "f", "y", "n", "no", "ex", "ja", "si", "sí", "wt", "ko"})
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_TIME = r"\d\d?:\d\d(?::\d\d)?"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?([-/. ])(?:\d\d?|[a-z]{3,9})\2(?:\d\d){1,2}"
    rf"|[a-z]{{3,9}} \d\d?, \d{{4}}|\d\d?{_MONTH}(?:\d\d){{1,2}}|\d\d?-{_MONTH}"
    rf"|(?:19|20)\d\d-(?:0\d|1[012])|{_MONTH}[- ](?:\d\d){{1,2}}|{_TIME}(?: ?[ap]m)?)"
    rf"(?:[ T:]{_TIME}.*)?",
    re.I,
)
_DATE_FORMATS = (
    "%Y-%m-%d",
    *(f"{first}-{year}" for first in ("%d-%m", "%m-%d", "%d-%b", "%d-%B") for year in ("%Y", "%y")),
    *("%b-%d-%Y", "%B-%d-%Y", "%d%b%Y", "%d%b%y", "%Y-%m", "%b-%Y"),
)


def typed_column(
    cells: "pd.Series[Any]",
    *,
    where: str = "",
    missing: Collection[str | float] = (),
    categorical: bool = False,
    numeric: bool = False,
) -> "pd.Series[Any]":
    """Give a column its type, or refuse it where it has more than one reading.

    Parameters
    ----------
    cells
        Text, "" where empty. If it is a pandas category, its levels keep their order. Messages
        take the column from its name and the line from its index.
    where
        The file, for messages.
    missing
        The user's codes for a missing value.
    categorical, numeric
        What the user has declared the column to be.

    Returns
    -------
    Float64 with NaN for numbers and for dates (in days), and otherwise a category.
    """
    order = list(cells.cat.categories) if isinstance(cells.dtype, pd.CategoricalDtype) else []
    is_ordered = bool(order) and cells.cat.ordered
    cells = cells.astype("str")
    counts = Counter(cells[~is_absent(cells, missing)].tolist())
    is_factor = bool(order) and not numeric and 2 * len(counts) <= len(cells)
    if not categorical and not is_factor:
        numbers = _numbers(cells, counts, where, numeric)
        if numbers is not None:
            return cells.map(numbers).astype(np.float64)
    _require_clear_levels(cells, counts, where, categorical)
    level_of = _levels(cells, counts, where, categorical)
    in_order = [cell for cell in order if cell in counts] or sorted(counts, key=_level_key)
    levels = dict.fromkeys(level_of[cell] for cell in in_order)
    return cells.map(level_of).astype(pd.CategoricalDtype(list(levels), is_ordered))


def is_absent(cells: "pd.Series[Any]", missing: Collection[str | float]) -> "pd.Series[bool]":
    """Which cells stand for a missing value, in a usual spelling or by the user's codes."""
    distinct = set(cells.tolist())
    words, codes = notation.missing_words(missing), notation.missing_numbers(missing)
    if "+" in distinct:
        words -= {"-"}  # Here it is a test result.

    def absent(cell: str) -> bool:
        if notation.is_number(cell):
            return notation.to_number(cell) in codes
        code, is_labelled, label = cell.partition(CODE_AND_LABEL)
        if is_labelled and notation.is_number(code) and (absent(code) or absent(label)):
            return True
        return cell.lower() in words or bool(_ABSENT.fullmatch(_phrase(cell)))

    return cells.isin([cell for cell in distinct if absent(cell.strip())])


def may_mean_missing(label: str) -> bool:
    """Whether a label is a non-answer, such as `unknown`, `9. Refused` or `Don't know/not sure`."""
    text = re.sub(r"^\W*\d+\W+", "", label)
    return any(
        all(_ABSENT.fullmatch(part) or _PERHAPS_ABSENT.fullmatch(part) for part in parts)
        for parts in ([_phrase(text)], map(_phrase, re.split(r"[/,;]| or ", text)))
    )


def missing_fix(cell: str) -> str:
    """How to declare this cell missing, as part of a message."""
    code = cell if re.fullmatch(r"-?\d+(\.\d+)?", cell) else f'"{cell}"'
    return f"add missing = [{code}] (in Python, make it NaN)"


def _phrase(cell: str) -> str:
    """`[Not Available]` and `not_available` as `not available`."""
    return " ".join(cell.strip("[]() ").replace("_", " ").lower().split())


def _refuse(cells: "pd.Series[str]", cell: str, where: str, fault: str) -> NoReturn:
    column = "" if cells.name is None or repr(cells.name) in where else f"column {cells.name!r}"
    line = f"{cells.index.name or 'line'} {cells.index[cells == cell][0]}"
    raise InputError(f"{', '.join(filter(None, [where, column, line]))}: {cell!r} {fault}")


def _numbers(
    cells: "pd.Series[str]", counts: Counter[str], where: str, declared: bool
) -> dict[str, float] | None:
    """Each cell's number, or None if the column holds levels."""
    numbers = {c: notation.to_number(c) for c in counts if notation.is_number(c.strip())}
    strays = [cell for cell in counts if cell not in numbers]
    if not strays:
        _require_clear_numbers(cells, numbers, where)
        return numbers
    if 2 * sum(bool(_DATE.fullmatch(cell)) for cell in counts) > len(counts):
        return _days(cells, counts, where, declared)
    # Numbers beside a few words are a damaged measurement, not categories.
    almost = [cell for cell in counts if notation.is_almost_a_number(cell.strip())]
    if 2 * sum(counts[cell] for cell in almost) >= counts.total() or 2 * len(almost) > len(counts):
        fault = (
            "is not a number. Correct this non-numeric value or, if it stands for a missing one, "
            f"{missing_fix(strays[0])}. If the column holds categories, list it under categorical."
        )
        _refuse(cells, strays[0], where, fault)
    return None


def _require_clear_numbers(cells: "pd.Series[str]", numbers: dict[str, float], where: str) -> None:
    commas = [cell for cell in numbers if "," in cell]
    points = [cell for cell in numbers if "." in cell]
    if commas and points:
        rare, usual = sorted((commas, points), key=len)
        fix = "Use one decimal mark, and no thousands separators."
        _refuse(cells, rare[0], where, f"stands among numbers written like {usual[0]!r}. {fix}")
    proven = any(notation.proves_decimal_comma(cell.strip()) for cell in commas)
    dotted = notation.thousands_point(numbers, cells.attrs.get(DECIMAL_COMMA, False))
    if cell := commas[0] if commas and not proven else dotted:
        fault = (
            f"could be {re.sub('[.,]', '', cell)} or {cell.replace(',', '.')}. Write the column "
            "without thousands separators, or give this number a fourth decimal, 0."
        )
        _refuse(cells, cell, where, fault)
    for cell, number in numbers.items():
        if np.isinf(number):
            fault = f"is infinite. Correct it, or {missing_fix(cell)}."
            _refuse(cells, cell, where, fault)


def _days(
    cells: "pd.Series[str]", counts: Counter[str], where: str, declared: bool
) -> dict[str, float] | None:
    """Days since 1970. Dates that many samples share, such as those of scans, are levels."""
    if not declared and counts.total() >= SAMPLES_PER_BATCH_DATE * len(counts):
        return None
    first = next(filter(_DATE.fullmatch, counts))
    if re.fullmatch(rf"{_TIME}.*|\d\d?-{_MONTH}|{_MONTH}[- ]\d\d", first, re.I):
        fault = (
            "is a time or part of a date. Write the column as numbers, such as hours or days, or "
            "list it under categorical to make each value a level."
        )
        _refuse(cells, first, where, fault)
    if not declared:
        fault = (
            "is a date. List the column under numeric to count it in days, or under categorical "
            "to make each date a level."
        )
        _refuse(cells, first, where, fault)
    found = {cell: _DATE.fullmatch(cell) for cell in counts}
    dates = pd.Series({c: re.sub(r"\W+", "-", m[1]) if m else "" for c, m in found.items()})
    # Only slashes and dashes are written with the month first.
    formats = [one for one in _DATE_FORMATS if "." not in first[:3] or not one.startswith("%m")]
    readings = [pd.to_datetime(dates, format=one, errors="coerce") for one in formats]
    best = max(readings, key=lambda reading: reading.count())
    if best.isna().any():
        fault = f"is not a date like {first!r}. Correct it, or list it under missing."
        _refuse(cells, str(best.isna().idxmax()), where, fault)
    if any(other.notna().all() and (other != best).any() for other in readings):
        _refuse(cells, first, where, "may have its day or its month first. Write YYYY-MM-DD.")
    return dict(zip(counts, (best - pd.Timestamp(0)).dt.days, strict=True))


def _require_clear_levels(
    cells: "pd.Series[str]", counts: Counter[str], where: str, declared: bool
) -> None:
    are_numbers = all(map(notation.is_number, counts))
    for cell in counts:
        if are_numbers and ROUNDED_LABEL.fullmatch(cell):
            fault = (
                "is a long label that a spreadsheet has rounded, so others may now equal it. "
                "Use the original file, or save the column as text."
            )
            _refuse(cells, cell, where, fault)
        if re.fullmatch(r"-9+" if are_numbers else r"-9+|999+", _spelling(cell)):
            fix = f"Rename the level, or {missing_fix(cell)}."
            _refuse(cells, cell, where, f"is a usual code for a missing value. {fix}")
        if not declared and may_mean_missing(cell):
            fault = (
                f"may stand for a missing value. If it does, {missing_fix(cell)}; to keep it "
                "as a level, list the column under categorical."
            )
            _refuse(cells, cell, where, fault)


def _spelling(cell: str) -> str:
    """1 and 1.0 are one level, but codes such as 1.1 and 1.10, or 01 and 1, are not."""
    text = "".join(unicodedata.normalize("NFKC", cell).split()).removesuffix(".")
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def _level_key(cell: str) -> tuple[float, str, str]:
    """Numbers sort by value and words by letter."""
    text = _spelling(cell)
    return notation.to_number(text) if notation.is_number(text) else np.inf, text.casefold(), text


def _levels(
    cells: "pd.Series[str]", counts: Counter[str], where: str, declared: bool
) -> dict[str, str]:
    """Each cell's level, in its commonest spelling. Male and male are one; Aa and aa are not."""
    alike = defaultdict(list)
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        alike[_spelling(cell).casefold()].append(cell)
    level_of = {}
    for folded, variants in alike.items():
        case_tells = len(alike) == 1 or bool(_GENOTYPE.fullmatch(folded))
        merge = not _GENOTYPE.fullmatch(folded) and _are_one_word(folded, variants)
        if not (merge or case_tells or declared) and len(set(map(_spelling, variants))) > 1:
            fault = (
                f"differs from {examples(variants[:-1])} only in letter case. Spell them alike if "
                "they are one level; if they are not, list the column under categorical."
            )
            _refuse(cells, variants[-1], where, fault)
        commonest: dict[str, str] = {}
        for cell in variants:
            spelling = folded if merge else _spelling(cell)
            level_of[cell] = commonest.setdefault(spelling, " ".join(cell.split()))
    return level_of


def _are_one_word(folded: str, variants: list[str]) -> bool:
    """Long enough to be a word, and capitalised only as words are."""
    words = (word for cell in variants for word in re.findall(r"[^\W\d_]+", cell))
    is_word = folded in _SHORT_WORDS or sum(map(str.isalpha, folded)) >= 3
    return is_word and all(word.islower() or word.isupper() or word.istitle() for word in words)
