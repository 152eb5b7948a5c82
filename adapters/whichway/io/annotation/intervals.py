"""Transcripts' intervals from GTF, GFF3 and BED, as 1-based, inclusive coordinates.

GTF and GFF3 are 1-based and inclusive already. BED starts count from 0 and its ends are
exclusive, so a start gains 1 and an end stays.
"""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Literal, TypeAlias
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.loci import build_named_in, chromosomes, positions
from whichway.data.site_ids import looks_like_site
from whichway.io.annotation.lists import text_lines
from whichway.io.annotation.names import clean_names
from whichway.io.text.cells import Dialect, separator_in, split_cells
from whichway.io.text.files import is_text, suffix_of
from whichway_core import InputError

Format: TypeAlias = Literal["GTF", "GFF3", "BED"]

_SUFFIXES: dict[str, Format] = {".gtf": "GTF", ".gff": "GFF3", ".gff3": "GFF3", ".bed": "BED"}
_HEAD_BYTES = 1 << 16
_GFF = ["chr", "source", "kind", "start", "end", "score", "strand", "frame", "attributes"]
_BED = ["chr", "start", "end", "gene", "score", "strand"]
_TRANSCRIPT = ["chr", "strand", "id", "transcript"]
_SPAN = ["chr", "start", "end", "strand", "gene"]
_WHOLE = re.compile(r"\d{1,12}(\.0+)?|\d(\.\d+)?[eE]\+\d+")
_HAS_NUMBER = r'[\t,; ]"?\d[\d.eE+]*"?[\t,; ]'
_NO_RECORD = r'^(?:"?(?:#|track[ \t]|browser )|[,;" \t]*$)'


def interval_format(path: Path) -> Format | None:
    """Which of the three the file is, by its first records or its name; None for a table."""
    if not is_text(path):
        return None
    lines = islice(next(_record_lines(path, _HEAD_BYTES, titled=False), ()), 20)
    head = [[cell.strip('" ') for cell in line.split(separator_in(line), 8)] for line in lines]
    cells = head[0] if head else []
    if len(cells) == 9 and "".join(cells[3:5]).isdecimal() and cells[6] in ("+", "-", ".", "?"):
        return "GFF3" if re.match(r"[\w.-]+=", cells[8]) else "GTF"
    # One record would not do: a matrix's header with numbered samples has the same shape.
    if head and all(map(_is_bed_record, head)):
        return "BED"
    return _SUFFIXES.get(suffix_of(path))


def read_intervals(
    path: Path, form: Format, *, drop_dates: bool = False
) -> tuple[pd.DataFrame, str | None, list[str]]:
    """`chr start end strand gene line` of each gene and transcript; the build; and notes."""
    if next(_record_lines(path, _HEAD_BYTES), None) is None:
        raise InputError(f"{path}: this {form} file has no records.")
    read = {"GTF": _gtf_spans, "GFF3": _gff_spans, "BED": _bed_spans}[form]
    spans = read(path)[_SPAN].assign(chr=lambda table: chromosomes(table["chr"]))
    by_line = spans["chr"][~spans.index.duplicated()]
    names, notes = clean_names(spans["gene"], by_line, str(path), drop_dates=drop_dates)
    spans = spans.assign(gene=names.array).reset_index(names="line").dropna(ignore_index=True)
    if spans.empty:
        raise InputError(f"{path}: this {form} file names no gene on any chromosome.")
    return spans, build_named_in([*next(text_lines(path, _HEAD_BYTES))[:10], path.name]), notes


def _record_lines(
    path: Path, size: int = 1 << 22, titled: bool = True
) -> Iterator["pd.Series[str]"]:
    """If `titled`, without the titles or header that these formats do not have but people add."""
    for block, lines in enumerate(text_lines(path, size)):
        is_sequence = lines.str.startswith("##FASTA").cummax()
        lines = lines[~is_sequence & ~lines.str.contains(_NO_RECORD)]
        if titled and not block:
            lines = lines[lines.str.contains(_HAS_NUMBER).cummax()]
        if len(lines):
            is_spaced = separator_in(lines.iloc[0]) == " "  # The attributes keep their spaces.
            yield lines.str.replace(" +", "\t", n=8, regex=True) if is_spaced else lines
        if is_sequence.any():
            return


def _is_bed_record(cells: list[str]) -> bool:
    has_bounds = len(cells) >= 3 and all(map(_WHOLE.fullmatch, cells[1:3]))
    return has_bounds and float(cells[1]) <= float(cells[2]) and not looks_like_site(cells[0])


def _records(path: Path, columns: list[str]) -> Iterator[pd.DataFrame]:
    """Blocks of records, indexed by line, with `start` and `end` as numbers."""
    fewest, rule = 9, "GTF and GFF3 have 9 columns between tabs"
    if columns is _BED:
        fewest, rule = 4, "a BED file needs chromosome, start, end and name"
    for lines in _record_lines(path):
        mark = separator_in(lines.iloc[0])
        widths = pc.count_substring(pa.array(lines), mark).to_numpy() + 1
        if (short := widths < fewest).any():
            raise InputError(f"{path}, line {lines.index[short][0]}: {rule}. Is it cut short?")
        dialect = Dialect(path, mark, columns[:fewest] + [""] * (widths.max() - fewest))
        cut = split_cells(lines.str.cat(sep="\n").encode(), dialect, first := lines.index[0])
        texts = {name: cut.text(at) for at, name in enumerate(columns[: widths.max()])}
        cells = pa.table(texts).to_pandas().set_axis(lines.index[cut.lines - first])
        cells = cells.assign(**dict.fromkeys(columns[widths.max() :], ""))
        start, end = (positions(cells[name], str(path)) for name in ("start", "end"))
        if (wrong := (start > end).fillna(True)).any():
            line = cells.index[wrong][0]
            raise InputError(
                f"{path}, line {line}: {cells.at[line, 'start']!r} and {cells.at[line, 'end']!r} "
                "are not a start and an end. The smaller comes first on either strand."
            )
        yield cells.assign(start=start.astype(int), end=end.astype(int))


def _attribute(features: pd.DataFrame, names: list[str], pattern: str) -> "pd.Series[str]":
    """The value of the first of these attributes that each feature has."""
    found = pa.nulls(len(features), pa.large_string())
    for name in names:
        match = pc.extract_regex(pa.array(features["attributes"]), pattern.format(name))
        found = pc.coalesce(found, pc.struct_field(match, 0))
    return pd.Series(pd.array(found, dtype="str"), features.index).str.strip('" ')


def _gtf_spans(path: Path) -> pd.DataFrame:
    """Each gene's and transcript's extent, also where only its exons are listed."""
    pattern = r'(?:^|;) *{} +(?P<value>"+[^";][^"]*|[^;\s]+)'
    extent = {"start": "min", "end": "max", "line": "first"}
    pieces = []
    for features in _records(path, _GFF):
        features["id"] = _attribute(features, ["gene_id"], pattern)
        if len(lacking := features.index[features["id"].isna()]):
            raise InputError(f"{path}, line {lacking[0]}: there is no gene_id, which GTF requires.")
        features["transcript"] = _attribute(features, ["transcript_id"], pattern).fillna("")
        groups = features.reset_index(names="line").groupby(_TRANSCRIPT, sort=False, as_index=False)
        spans = groups.agg(extent | {"attributes": "first"})
        spans["gene"] = _attribute(spans, ["gene_name", "gene"], pattern)
        pieces.append(spans.drop(columns="attributes"))
    spans = pd.concat(pieces)
    names = spans[spans["gene"] != ""].groupby("id")["gene"].last()
    spans = spans.groupby(_TRANSCRIPT, sort=False, as_index=False).agg(extent).set_index("line")
    return spans.assign(gene=spans["id"].map(names).fillna(spans["id"]))


def _gff_spans(path: Path) -> pd.DataFrame:
    """Genes, their transcripts, and transcripts that have no gene."""
    pattern = r"(?i)(?:^|;) *{} *=(?P<value>[^;]+)"
    wanted = r"(?i)(?:gene|gene_segment|rna|transcript)$"
    spans = pd.concat(each[each["kind"].str.contains(wanted)] for each in _records(path, _GFF))
    names = _attribute(spans, ["gene_name", "name", "gene", "gene_id", "id"], pattern)
    spans = spans.assign(
        gene=names.map(unquote, na_action="ignore"),
        id=_attribute(spans, ["id"], pattern).fillna(names),
    )
    parents = _attribute(spans, ["parent"], pattern)
    genes = spans[parents.isna()]
    named = genes.groupby("id")["gene"].last()
    children = spans.assign(id=parents.str.split(",")).explode("id").astype({"id": "str"})
    spans = pd.concat([genes, children.assign(gene=children["id"].map(named).array)])
    return spans.dropna(subset="gene").astype({"gene": "str"})


def _bed_spans(path: Path) -> pd.DataFrame:
    spans = pd.concat(_records(path, _BED))
    return spans.assign(start=spans["start"] + 1, end=spans["end"].clip(lower=spans["start"] + 1))
