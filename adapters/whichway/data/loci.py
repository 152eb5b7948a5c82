"""Chromosomes, positions and genome builds, however a file spells them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated, cast

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import AfterValidator

from whichway.data.fields import Name
from whichway_core import InputError
from whichway_core.errors import suggest

# Illumina gives chromosome 0 to a probe that maps nowhere, and MULTI to one that maps often.
UNMAPPED = {"", "0", "*", ".", "-", "NA", "N/A", "#N/A", "NAN", "NULL", "MULTI"}
# NCBI numbers the human chromosomes from NC_000001 and the mouse's from NC_000067.
REFSEQ = {
    f"NC_{first + offset:06}": str(name)
    for first, autosomes in ((1, 22), (67, 19))
    for offset, name in enumerate([*range(1, autosomes + 1), "X", "Y"])
} | {"NC_012920": "M", "NC_005089": "M"}
BUILDS = {"ncbi36": "hg18", "grch37": "hg19", "grch38": "hg38", "grcm38": "mm10", "grcm39": "mm39"}
IDS_TO_JUDGE = 100
POSITION_IN_ID = (
    r"^(?P<chr>[^:]+:|(?i:chr)[0-9A-Za-z]+[_.-])"
    r"(?P<pos>[0-9]{1,12}|[0-9](?:\.[0-9]+)?e\+0?[0-9])(?:[_.:-](?P<end>[0-9]+))?(?::[+-])?$"
)


def chromosome(name: str) -> str | None:
    """One spelling for `1`, `chr1` and `NC_000001.11`; None for an unmapped probe."""
    bare = re.sub(r"(?i)^chr|(?<=\d)[.,]0+$", "", name.strip()).upper()
    bare = REFSEQ.get(bare.partition(".")[0], "M" if bare == "MT" else bare)
    if bare in UNMAPPED:
        return None
    return f"chr{bare.lstrip('0')}" if re.fullmatch(r"\d+|[XYMWZ]", bare) else name.strip()


def chromosomes(names: "pd.Series[str]") -> "pd.Series[str]":
    codes, spellings = pd.factorize(names)
    standard = pd.array([chromosome(name) for name in spellings], dtype="str")
    return pd.Series(standard.take(codes, allow_fill=True), index=names.index)


def positions(cells: "pd.Series[str]", where: str) -> "pd.Series[int]":
    """Whole numbers from text cells indexed by line; missing where blank."""
    text = pa.array(cells, pa.large_string())
    plain = pc.and_(pc.ascii_is_decimal(text), pc.less_equal(pc.binary_length(text), 12))
    numbers = _integers(pc.if_else(plain, text, None)).set_axis(cells.index)
    odd = cells[numbers.isna() & (cells != "")]
    digits = odd.map({cell: _digits(cell) for cell in odd.unique()})
    if len(wrong := odd[digits.isna()]):
        raise InputError(
            f"{where}, line {wrong.index[0]}: {wrong.iloc[0]!r} in column {cells.name!r} is not a "
            "position. Give whole numbers with all their digits."
        )
    return numbers.fillna(digits[digits != ""].astype("Int64")) if len(odd) else numbers


def _digits(cell: str) -> str | None:
    cell = unicodedata.normalize("NFKC", cell)  # Full-width digits, and no-break spaces.
    if cell.upper() in UNMAPPED:
        return ""
    if re.fullmatch(r"\d{1,12}|\d{1,3}([,. ']\d{3}){1,3}", cell, re.ASCII):
        return re.sub(r"\D", "", cell)
    # R's 1e+05 is exact. A spreadsheet's 1.23E+08 has lost digits, and is refused.
    if re.fullmatch(r"\d{1,12}[.,]0+|\d([.,]\d+)?e\+0?\d", cell):
        number = float(cell.replace(",", "."))
        return str(int(number)) if number.is_integer() else None
    return None


def _integers(digits: pa.Array) -> "pd.Series[int]":
    numbers = pc.round(digits.cast(pa.float64())).cast(pa.int64())
    return cast("pd.Series[int]", numbers.to_pandas(types_mapper=lambda _: pd.Int64Dtype()))


def loci_in_ids(sites: "pd.Series[str]") -> pd.DataFrame:
    """`chr` and `pos` of ids such as `chr1:910856` or `chr1.910856.910856`; else missing."""
    found = pc.extract_regex(pa.array(sites), POSITION_IN_ID)
    name, pos, end = (pc.struct_field(found, field) for field in ("chr", "pos", "end"))
    # A range does not say whether it counts from 0 or from 1.
    is_point = pc.or_(pc.equal(end, ""), pc.equal(end, pos))
    name, pos = (pc.if_else(is_point, field, None) for field in (name, pos))
    names = chromosomes(pd.Series(pc.utf8_slice_codeunits(name, 0, -1), dtype="str"))
    return pd.DataFrame({"chr": names, "pos": _integers(pos)}).set_axis(sites.index)


def are_positions(sites: "pd.Series[str]") -> bool:
    """Whether most of the first ids give their own position."""
    return bool(loci_in_ids(sites.head(IDS_TO_JUDGE))["pos"].notna().mean() > 0.5)


def build_named_in(texts: Iterable[str]) -> str | None:
    """The genome build in the first of these texts that names one."""
    pattern = rf"(?<![a-z])({'|'.join([*BUILDS, *BUILDS.values()])})(?!\d)"
    for text in texts:
        # The last, since a lifted-over file says "GRCh38 ... mapped to GRCh37".
        if named := re.findall(pattern, text.lower()):
            return str(BUILDS.get(named[-1], named[-1]))
    return None


def _known_build(name: str) -> str:
    if not (build := build_named_in([name, f"grch{name.lower().removeprefix('b')}"])):
        raise ValueError(f"{name!r} is not a genome build. {suggest(name, BUILDS.values())}")
    return build


Build = Annotated[Name, AfterValidator(_known_build)]
