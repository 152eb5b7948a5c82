"""Gene names in a table's cells: lists of them, stand-ins for none, and spreadsheet damage."""

import re
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway_core import InputError
from whichway_core.errors import examples

NO_GENE = {"", ".", "-", "--", "---", "?", "n/a", "#n/a", "<na>", "intergenic"}
NO_GENE_OR_A_NAME = {"na", "nan", "null", "none"}

_MONTH = r"(jan|feb|m[aä]r|mrz|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
DATE = re.compile(
    rf"\d{{1,2}}[-/. ]+{_MONTH}([-/. ]+\d{{2,4}})?"
    r"|(feb|mar|apr|sep|oct|nov|dec)[-/ ](\d\d|\d{4})"
    r"|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ t]\d\d?:.*)?",
    re.IGNORECASE,
)
SERIAL_DAY_ZERO = date(1899, 12, 30)
MONTHS_IN_GENE_NAMES = {2, 3, 4, 9, 10, 11, 12}


def split_lists(cells: "pd.Series[str]") -> "pd.Series[str]":
    """One entry for each item of cells such as `A;A;B`, under its cell's label."""
    lists = pc.split_pattern(pa.array(cells.str.replace(r"[,|]|///", ";", regex=True)), ";")
    items = pd.array(pc.utf8_trim_whitespace(pc.list_flatten(lists)), dtype="str")
    return pd.Series(items, index=cells.index[np.asarray(pc.list_parent_indices(lists))])


def clean_names(
    names: "pd.Series[str]",
    chromosomes: "pd.Series[str]",
    where: str,
    *,
    drop_dates: bool,
    has_blanks: bool = True,
) -> tuple["pd.Series[str]", list[str]]:
    """Names by line, missing where there is no gene, and notes on what was changed.

    `chromosomes` gives each line's chromosome, missing where unknown. `has_blanks` says that the
    file has a way to give no gene other than a word such as NA.
    """
    codes, distinct = pd.factorize(names)
    found = distinct.to_numpy(object)
    commonest_first = found[np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")].tolist()
    spelling = {name.lower(): name for name in reversed(commonest_first)}
    notes = []
    respelt = (name for name in commonest_first if spelling[name.lower()] != name)
    if recased := [name for name in respelt if name.lower() not in NO_GENE | NO_GENE_OR_A_NAME]:
        notes.append(f"Gene names in another letter case were merged: {examples(recased)}.")

    none = NO_GENE & spelling.keys()
    for word in sorted(NO_GENE_OR_A_NAME & spelling.keys()):
        # A real gene lies on one chromosome, in a table that marks "no gene" in another way.
        lines = names.index[names.str.lower() == word]
        if has_blanks and chromosomes[lines].nunique() <= 1:
            notes.append(f"{spelling[word]!r} is read as a gene's name, not as missing.")
        else:
            none.add(word)

    if dates := dates_among(commonest_first):
        if not drop_dates:
            first = names[names.isin(dates)].head(1)
            raise InputError(
                f"{where}, line {first.index[0]}: the gene name {first.iloc[0]!r} is a date "
                f"({len(dates)} such: {examples(dates)}). Spreadsheets do this to MARCH1, SEPT2 "
                "and the like, and the date does not tell MARCH1 from MARC1. Use the original "
                "file, or set drop_dates = true in [genes] to leave these genes out."
            )
        notes.append(f"Gene names that are dates were left out: {examples(dates)}.")
        none |= {name.lower() for name in dates}

    kept = [None if name.lower() in none else spelling[name.lower()] for name in found]
    return pd.Series(pd.array(kept, dtype="str").take(codes), index=names.index), notes


def dates_among(names: list[str]) -> list[str]:
    """Dates, and their serial numbers unless numbers are the rule, as with Entrez ids."""
    numbers = [name for name in names if name.isdecimal()]
    serials = filter(_is_serial, numbers) if 2 * len(numbers) <= len(names) else ()
    return [*filter(DATE.fullmatch, names), *serials]


def _is_serial(number: str) -> bool:
    if len(number) != 5:
        return False
    day = SERIAL_DAY_ZERO + timedelta(int(number))
    return 2000 <= day.year < 2050 and day.month in MONTHS_IN_GENE_NAMES and day.day <= 15
