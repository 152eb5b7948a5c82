"""Tables and GWAS VCFs. Only the columns that choose a row are read from every line."""

import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data.loci import build_named_in
from whichway.data.notation import MISSING_WORDS, proves_decimal_comma
from whichway.io.genotypes.contract import build_in_header
from whichway.io.summary_statistics import layouts
from whichway.io.summary_statistics.rows import Selection, site_keys
from whichway.io.text.cells import Cells, Dialect, as_numbers, split_cells
from whichway.io.text.files import open_lines, parsing
from whichway.io.text.layout import find_layout
from whichway_core import Floats, InputError, Mask

# Each block costs some milliseconds, whatever its size. The first serves as a sample of the file.
FIRST_BYTES, BLOCK_BYTES = 1 << 19, 1 << 24
NOT_CLUMPED = pa.array(sorted(MISSING_WORDS | {"false", "f", "0", "no"}))
VCF_FIELDS = ["ES", "SE", "EZ", "SS", "NC", "AF"]
VCF_FORMAT = 8  # The column that lists a row's fields. Their values are in the next.
# As in chr7:7222222:SNP, 8_2417589_G_C and 1:5:A:G.
PLACE_IN_ID = r"^(?P<chr>(?i:chr)?(?:\d\d?|[XY]))[:_-](?P<pos>\d{1,10})(?:[:_-]|$)"
ALLELES_IN_ID = r"\d[:_-](?P<ref>[ACGTacgt]+)[:_/-](?P<alt>[ACGTacgt]+)(?:_b3[78])?$"


class TextFile:
    """`build`, `n` and `cases` are what its header, or the metadata beside it, says."""

    def __init__(self, path: Path, named: Mapping[str, str]) -> None:
        self.path, about = path, _vcf_header(path)
        self.is_vcf, self.decimal_comma = bool(about), False
        if about:
            names = about.splitlines()[-1].lstrip("#").split("\t")
            if len(names) != VCF_FORMAT + 2 or "##FORMAT=<ID=ES," not in about:
                raise InputError(f"{path} is a VCF, but not one of a single GWAS's effects (ES).")
            self.dialect, self.first_line = Dialect(path, "\t", names), about.count("\n") + 1
            self.build = build_in_header(about, path)
        else:
            self.dialect = table = find_layout(path, [*layouts.EXPECTED, *named.values()], None)
            self.first_line = table.header_line + 1
            cells = (cell for row in table.head for cell in row.cells)
            self.decimal_comma = any(map(proves_decimal_comma, cells))
            about = "".join(one.read_text(errors="replace") for one in metadata_of(path))
            self.build = build_named_in([*re.findall(r"genome_assembly:.*", about), path.name])
        self.header = [*self.dialect.names, *(VCF_FIELDS if self.is_vcf else ())]
        try:
            self.layout, self.columns = layouts.recognise(self.header, named)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        self.cases = _total("case_count:|TotalCases=", about)
        self.n = _total("sample_size:|TotalCases=|TotalControls=", about)

    def pieces(self, selection: Selection) -> Iterator[pa.Table]:
        """The selected rows, a block of lines at a time."""
        with open_lines(self.path) as lines, ThreadPoolExecutor(1) as unpacker:
            lines.skip_to(self.first_line)

            def read(size: int) -> tuple[int, bytes]:
                return lines.number, lines.read(size)

            number, block = read(FIRST_BYTES)
            while block:
                following = unpacker.submit(read, BLOCK_BYTES)
                cells = split_cells(block, self.dialect, number)
                with parsing(self.path, "summary statistics"):
                    piece = _selected(SummaryLines(self, cells), selection)
                if piece is not None:
                    yield piece
                number, block = following.result()


def metadata_of(path: Path) -> list[Path]:
    """The file that the GWAS Catalog puts beside a study's table, if it is there."""
    stems = dict.fromkeys([path.name, path.name.removesuffix(".gz"), path.name.partition(".")[0]])
    return [one for stem in stems if (one := path.with_name(f"{stem}-meta.yaml")).exists()][:1]


def _vcf_header(path: Path) -> str:
    with open_lines(path) as lines:
        header = [lines.read()]
        while header[0].startswith(b"##fileformat=VCF") and header[-1].startswith(b"##"):
            header.append(lines.read())
    return b"".join(header).decode(errors="replace") if header[1:] else ""


def _total(keys: str, text: str) -> int | None:
    """Metadata may list several samples, such as one for each ancestry."""
    return sum(map(int, re.findall(rf"\b(?:{keys}) *(\d+)", text))) or None


@dataclass(frozen=True, eq=False)
class SummaryLines:
    """Some lines of a file, whose cells are read by role, and only when asked for."""

    file: TextFile
    cells: Cells

    def __len__(self) -> int:
        return len(self.cells.lines)

    def where(self, kept: Mask) -> "SummaryLines":
        parts = {name: getattr(self.cells, name)[kept] for name in ("starts", "ends", "lines")}
        return SummaryLines(self.file, replace(self.cells, **parts))

    def has(self, *roles: str) -> bool:
        return all(self.file.columns.get(role) in self.file.header for role in roles)

    def text(self, role: str) -> pa.Array:
        if not self.has(role):
            return pa.repeat("", len(self))
        column = self.file.header.index(name := self.file.columns[role])
        return self.cells.text(column) if name in self.file.dialect.names else self._vcf_field(name)

    def numbers(self, role: str) -> Floats:
        if not self.has(role):
            return np.full(len(self), np.nan)
        column = self.file.header.index(name := self.file.columns[role])
        if name in self.file.dialect.names:
            return self.cells.numbers(np.array([column]), None, self.file.decimal_comma)[:, 0]
        return as_numbers(self._vcf_field(name), None, self.cells.place)

    def _vcf_field(self, name: str) -> pa.Array:
        formats = self.cells.text(VCF_FORMAT).dictionary_encode()
        listed = [one.split(":") for one in formats.dictionary.to_pylist()]
        places = np.array([one.index(name) if name in one else -1 for one in listed], int)
        values, place = (
            pc.split_pattern(self.cells.text(VCF_FORMAT + 1), ":"),
            places[formats.indices],
        )
        edges = values.offsets.to_numpy()
        absent = (place < 0) | (place >= np.diff(edges))
        return values.values.take(pa.array(edges[:-1] + place, mask=absent)).fill_null("")


def _selected(rows: SummaryLines, selection: Selection) -> pa.Table | None:
    if selection.sites is not None:
        sites = rows.text("site").dictionary_encode()
        rows = rows.where(selection.has_sites(sites.dictionary.to_pandas())[sites.indices])
    if (keep := rows.file.layout.keep) and rows.has("keep"):
        rows = rows.where(np.asarray(pc.equal(pc.utf8_lower(rows.text("keep")), keep[1])))
    if not len(rows):
        return None
    places = _places(rows, selection)
    if selection.windows:
        inside = selection.windows.hold_rows(places)
        rows, places = rows.where(inside), places[inside].reset_index(drop=True)
    if not len(rows):
        return None
    with np.errstate(divide="ignore", invalid="ignore"):
        beta, se = rows.numbers("beta"), rows.numbers("se")
        beta = np.where(np.isnan(beta), np.log(rows.numbers("odds_ratio")), beta)
        z = np.where(se > 0, beta / se, rows.numbers("z"))
        z = np.where(beta * z < 0, -z, z)  # Some files give a z-score without its sign.
    kept = np.abs(z) >= selection.least_z
    if selection.whatever_z:
        kept |= selection.whatever_z.hold_rows(places)
    if not (kept := kept & np.isfinite(z)).any():
        return None
    rows, places, beta, z = rows.where(kept), places[kept], beta[kept], z[kept]
    cases, n = rows.numbers("cases"), rows.numbers("n")
    effect, other = _alleles(rows, selection)
    sites = rows.text("site").dictionary_encode()
    columns = {
        "site": pa.array(site_keys(sites.dictionary.to_pandas())).take(sites.indices),
        **dict(places.items()),
        "name": rows.text("variant"),
        "effect_allele": effect,
        "other_allele": other,
        "clumped": pc.invert(pc.is_in(pc.utf8_lower(rows.text("clumped")), NOT_CLUMPED)),
        "beta": beta,
        "z": z,
        "n": np.where(np.isnan(n), cases + rows.numbers("controls"), n),
        "cases": cases,
        "frequency": rows.numbers("frequency"),
    }
    return pa.table(columns)


def _places(rows: SummaryLines, selection: Selection) -> pd.DataFrame:
    """From the file's columns, or else the ids, or else the directory."""
    if rows.has("chr", "pos"):
        positions = np.nan_to_num(rows.numbers("pos")).astype(np.int64)
        return pd.DataFrame(
            {"chr": rows.text("chr").dictionary_encode().to_pandas(), "pos": positions}
        )
    chromosomes, digits = _in_ids(names := rows.text("variant"), PLACE_IN_ID)
    positions = digits.cast(pa.int64()).fill_null(0).to_numpy()
    places = pd.DataFrame(
        {"chr": chromosomes.fill_null("").dictionary_encode().to_pandas(), "pos": positions}
    )
    if selection.directory is not None and not places["pos"].all():
        places = places.astype({"chr": "str"}).mask(places["pos"] == 0, selection.look_up(names))
    return places


def _alleles(rows: SummaryLines, selection: Selection) -> tuple[pa.Array, pa.Array]:
    """The effect allele, and the other."""
    effect, other = (pc.utf8_upper(rows.text(role)) for role in ("effect_allele", "other_allele"))
    if rows.has("effect_allele", "other_allele"):
        return effect, other
    if rows.has("ref", "alt"):
        ref, alt = rows.text("ref"), rows.text("alt")
    else:
        names = rows.text("variant")
        ref, alt = (one.fill_null("") for one in _in_ids(names, ALLELES_IN_ID))
        if selection.directory is not None and not rows.has("effect_allele"):
            listed, lacking = selection.look_up(names), pc.equal(ref, "")
            ref = pc.if_else(lacking, pa.array(listed["other_allele"], pa.string()), ref)
            alt = pc.if_else(lacking, pa.array(listed["effect_allele"], pa.string()), alt)
    ref, alt = pc.utf8_upper(ref), pc.utf8_upper(alt)
    if not rows.has("effect_allele"):
        effect = alt if rows.file.columns["effect_allele"] == layouts.ALT else ref
    if_not_ref = pc.if_else(pc.equal(effect, alt), ref, "")
    return effect, pc.if_else(pc.equal(effect, ref), alt, if_not_ref)


def _in_ids(names: pa.Array, pattern: str) -> list[pa.Array]:
    """The pattern's groups, null where an id does not match."""
    return list(pc.extract_regex(names, pattern).flatten())
