"""Transcripts' intervals from GTF, GFF3 and BED, as 1-based, inclusive coordinates.

GTF and GFF3 are 1-based and inclusive already. BED starts count from 0 and its ends are
exclusive, so a start gains 1 and an end stays.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal, TypeAlias
from urllib.parse import unquote

import pandas as pd

from whichway.data.loci import build_named_in, chromosomes
from whichway.data.site_ids import looks_like_site
from whichway.io.annotation.lines import numbered_lines
from whichway.io.annotation.names import clean_names
from whichway.io.text.files import is_text, suffix_of
from whichway.io.text.layout import split_line
from whichway_core import InputError

Format: TypeAlias = Literal["GTF", "GFF3", "BED"]
Span: TypeAlias = tuple[str, int, int, str, str, int]
SPAN_COLUMNS = ["chr", "start", "end", "strand", "gene", "line"]

GTF_ATTRIBUTE = re.compile(r'(\w+)\s+(?:"+([^"]*)"|([^;\s]+))')
GTF_IDS = re.compile(r"(?:^|[\s;\"])(?:gene|transcript)_id\s+([^;]*)")
GFF_GENE_NAMES = ("gene_name", "name", "gene", "gene_id", "id")
RECORDS_INSPECTED = 20


@dataclass(frozen=True, eq=False)
class Intervals:
    format: Format
    spans: pd.DataFrame
    """`chr start end strand gene line`, for each gene and each of its transcripts."""
    build: str | None
    notes: list[str]


def interval_format(path: Path) -> Format | None:
    """Which of the three the file is, by its first records or its name; None for a table."""
    if not is_text(path):
        return None
    head = [fields for _, fields in islice(_records(path), RECORDS_INSPECTED)]
    fields = head[0] if head else []
    if len(fields) >= 9 and _are_numbers(fields[3:5]) and fields[6] in ("+", "-", ".", "?"):
        return "GFF3" if re.match(r'"?[\w.-]+=', fields[8]) else "GTF"
    # One record would not do: a matrix's header with numbered samples has the same shape.
    if head and all(map(_is_bed_record, head)):
        return "BED"
    by_name: dict[str, Format] = {".gtf": "GTF", ".gff": "GFF3", ".gff3": "GFF3", ".bed": "BED"}
    return by_name.get(suffix_of(path))


def read_intervals(path: Path, form: Format, *, drop_dates: bool = False) -> Intervals:
    read = {"GTF": _gtf_spans, "GFF3": _gff_spans, "BED": _bed_spans}[form]
    spans = pd.DataFrame(read(path), columns=SPAN_COLUMNS)
    spans["chr"] = chromosomes(spans["chr"].astype("str"))
    if not spans["chr"].count():
        raise InputError(f"{path}: this {form} file has no gene or transcript on any chromosome.")
    by_line = spans.set_index("line")
    names, notes = clean_names(by_line["gene"], by_line["chr"], str(path), drop_dates=drop_dates)
    spans["gene"] = names.array
    if not names.count():
        raise InputError(f"{path}: this {form} file names no gene. In BED, column 4 has the names.")
    head = [line for _, line in islice(numbered_lines(path), 10)]
    build = build_named_in([*head, path.name])
    return Intervals(form, spans.dropna(ignore_index=True), build, notes)


def _records(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in numbered_lines(path):
        if line.startswith("##FASTA"):
            return
        if line.lstrip('"').startswith(("#", "track ", "track\t", "browser ")):
            continue
        if "\t" in line and line[0] != '"':
            yield number, [field.strip() for field in line.split("\t")]
        elif line.strip(',;"\t '):  # As a spreadsheet or a terminal left it.
            separator = "\t" if "\t" in line else next((c for c in line if c in ",;"), " ")
            separator = separator if separator in line.split(" ", 1)[0] else " "
            fields = split_line(line, separator)
            yield number, [*fields[:8], separator.join(fields[8:])] if fields[8:] else fields


def _is_bed_record(fields: list[str]) -> bool:
    has_bounds = len(fields) >= 3 and _are_numbers(fields[1:3])
    return has_bounds and int(fields[1]) <= int(fields[2]) and not looks_like_site(fields[0])


def _are_numbers(fields: list[str]) -> bool:
    return all(field.isdecimal() and len(field) <= 12 for field in fields)


def _bounds(path: Path, number: int, start: str, end: str) -> tuple[int, int]:
    if not _are_numbers([start, end]) or int(start) > int(end):
        raise InputError(
            f"{path}, line {number}: {start!r} and {end!r} are not a start and an end. They are "
            "whole numbers, the smaller first on either strand."
        )
    return int(start), int(end)


def _features(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, fields in _records(path):
        if len(fields) < 9:
            raise InputError(
                f"{path}, line {number}: GTF and GFF3 have 9 columns between tabs, but this line "
                f"has {len(fields)}. Fetch the file again if it was cut short."
            )
        yield number, fields


def _gtf_spans(path: Path) -> list[Span]:
    """Each gene's and transcript's extent, also where only its exons are listed."""
    spans: dict[tuple[str, ...], Span] = {}
    names = {}
    for number, fields in _features(path):
        start, end = _bounds(path, number, fields[3], fields[4])
        key = (fields[0], fields[6], *GTF_IDS.findall(fields[8]))
        if known := spans.get(key):
            if start < known[1] or end > known[2]:
                spans[key] = (known[0], min(start, known[1]), max(end, known[2]), *known[3:])
            continue
        found = {name: quoted or bare for name, quoted, bare in GTF_ATTRIBUTE.findall(fields[8])}
        if "gene_id" not in found:
            raise InputError(f"{path}, line {number}: there is no gene_id, which GTF requires.")
        if name := found.get("gene_name") or found.get("gene"):
            names[found["gene_id"]] = name
        spans[key] = (fields[0], start, end, fields[6], found["gene_id"], number)
    return [(*span[:4], names.get(span[4], span[4]), span[5]) for span in spans.values()]


def _gff_spans(path: Path) -> list[Span]:
    """Genes, their transcripts, and transcripts that have no gene."""
    genes: dict[str, str] = {}
    spans: list[Span] = []
    children: list[Span] = []
    for number, fields in _features(path):
        kind = fields[2].lower()
        is_gene = kind.endswith("gene") or kind == "gene_segment"
        if not (is_gene or kind.endswith(("rna", "transcript", "gene_segment"))):
            continue
        pairs = (pair.partition("=") for pair in fields[8].strip('"').split(";"))
        found = {name.strip().lower(): value.strip() for name, _, value in pairs}
        place = (fields[0], *_bounds(path, number, fields[3], fields[4]), fields[6])
        if parents := found.get("parent"):
            children += [(*place, parent, number) for parent in parents.split(",")]
        elif name := next(filter(None, map(found.get, GFF_GENE_NAMES)), None):
            genes[found.get("id", name)] = unquote(name)
            spans.append((*place, unquote(name), number))
    return spans + [(*span[:4], genes[span[4]], span[5]) for span in children if span[4] in genes]


def _bed_spans(path: Path) -> list[Span]:
    spans = []
    for count, (number, fields) in enumerate(_records(path)):
        if count == 0 and not any(field[:1].isdigit() for field in fields):
            continue  # A header, which BED does not have but people add.
        if len(fields) < 4:
            raise InputError(
                f"{path}, line {number}: a BED file needs chromosome, start, end and name, "
                f"between tabs, but this line has {len(fields)} column(s)."
            )
        start, end = _bounds(path, number, fields[1], fields[2])
        strand = fields[5] if len(fields) > 5 else "."
        spans.append((fields[0], start + 1, max(end, start + 1), strand, fields[3], number))
    return spans
