"""How numbers and missing values are written in text."""

import re
from collections.abc import Collection

MISSING_WORDS = frozenset(
    {"", ".", "-", "--", "–", "—", "?", "na", "n/a", "n.a.", "nan", "-nan", "null", "<na>", "#n/a"}
    | {"#na"}  # The GWAS Catalog's.
)
"""In lower case."""

_NUMBER = re.compile(r"[+\-−]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.I | re.A)
_ALMOST_A_NUMBER = re.compile(r"[<>≤≥~=$€£'( ]*[+\-−]?\d[\d.,' \xa0\u202f]*(\s\w+|[%*)])?")
_FRACTION = re.compile(r"-?\d*[.,]0*[1-9]\d*(e-?\d+)?", re.I)
_THOUSANDS_OR_DECIMAL = re.compile(r"[+\-−]?[1-9]\d{0,2},\d{3}")


def is_number(cell: str) -> bool:
    """With a decimal point or a decimal comma."""
    return _NUMBER.fullmatch(cell) is not None


def is_fraction(cell: str) -> bool:
    """A number that is not whole, as measurements are and ids are not."""
    return _FRACTION.fullmatch(cell) is not None


def to_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-"))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_WORDS


def proves_decimal_comma(cell: str) -> bool:
    """True of 0,234 and 1,23 but not of 1,234."""
    return "," in cell and is_number(cell) and not _THOUSANDS_OR_DECIMAL.fullmatch(cell)


def is_almost_a_number(cell: str) -> bool:
    """Also with a unit, a bound or thousands separators: 41 kg, <5, 1,234.5."""
    return is_number(cell) or _ALMOST_A_NUMBER.fullmatch(cell) is not None


def thousands_point(cells: Collection[str], decimal_comma: bool = False) -> str | None:
    """A cell such as 1.234 that may be 1234, going by numbers such as 950 or 0,5 beside it."""
    dotted = [cell for cell in cells if "." in cell]
    whole = sorted(int(cell) for cell in cells if cell.isascii() and cell.isdigit())
    has_hundreds = bool(whole) and 100 <= whole[len(whole) // 2] <= whole[-1] < 1000
    pattern = r"-?[1-9]\d{0,2}\.\d{3}" if decimal_comma else r"[1-9]\d?\.\d{3}"
    if dotted and (decimal_comma or has_hundreds) and all(re.fullmatch(pattern, c) for c in dotted):
        return dotted[0]
    return None


def missing_words(codes: Collection[str | float]) -> frozenset[str]:
    """The usual spellings and the user's, in lower case."""
    return MISSING_WORDS | {str(code).strip().lower() for code in codes} if codes else MISSING_WORDS


def missing_numbers(codes: Collection[str | float]) -> tuple[float, ...]:
    """The codes that are numbers, so that -9 also stands for -9.0."""
    return tuple(to_number(text) for code in codes if is_number(text := str(code).strip()))
