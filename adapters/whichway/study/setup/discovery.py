"""Tell which of a user's files are the matrix, the samples, the genes and summary statistics."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd

from whichway.data.documents import validate
from whichway.data.matrix import PART_CELLS
from whichway.data.site_ids import looks_like_site
from whichway.io.annotation import columns
from whichway.io.annotation.intervals import interval_format
from whichway.io.annotation.opening import Glimpse, open_annotation
from whichway.io.annotation.options import GeneOptions
from whichway.io.errors import UndecidedError
from whichway.io.opening import OpenedMatrix
from whichway.io.samples.joining import match_table
from whichway.io.samples.sample_table import SampleTable
from whichway.io.sequencing.layouts import calls_among, has_calls_suffix, holds_calls, inspect
from whichway.io.sources import Sources
from whichway.io.summary_statistics import holds_summaries
from whichway.io.text.files import STATISTICAL, container_of, open_lines, reading, suffix_of
from whichway.io.text.loaded import LOADED
from whichway.io.text.spelling import names_an_index, present
from whichway.io.text.tables import read_header
from whichway.study.inputs import open_matrix_and_table
from whichway.study.sites import glimpse
from whichway_core import InputError
from whichway_core.errors import examples

Role: TypeAlias = Literal["calls", "intervals", "genes", "positions", "mqtl", "gwas", "other"]

DATA_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".tab", ".dat", ".xlsx", ".xls", ".ods", ".parquet", ".rds"),
    *(".nc", ".nc4", ".zarr", ".gtf", ".gff", ".gff3", ".idat", ".rdata", ".rda"),
    *STATISTICAL,
}
# What the programs for association studies call their output.
SUMMARY_SUFFIXES = {
    *(".besd", ".vcf", ".bgz", ".ma", ".regenie", ".stats", ".tbl"),
    *(".linear", ".logistic", ".hybrid", ".firth"),
}
HEAD_BYTES = 1 << 18
LARGEST_SAMPLE_TABLE = 50_000_000
ABOUT_SAMPLES = re.compile(r"sample|pheno|target|covar|clinic|meta", re.IGNORECASE)
NOT_METHYLATION = re.compile(r"det(ection)?[._-]?p|p[._-]?val|bead", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class MatchedFiles:
    """A matrix's files or pattern, and its table. `guesses` settle what was unclear."""

    methylation: list[Path]
    matrix: OpenedMatrix
    table: SampleTable
    id_column: str
    matched: pd.DataFrame
    guesses: dict[str, UndecidedError]


@dataclass(frozen=True, eq=False)
class Found(MatchedFiles):
    """`passed_over` gives each other file that might serve."""

    first: Glimpse
    genes: Path | None
    positions: Path | None
    passed_over: list[Path]
    mqtl: list[Path]
    gwas: list[Path]


def discover(
    paths: Sequence[Path], methylation: Path | None, samples: Path | None, genes: Path | None
) -> Found:
    named = {path.resolve() for path in (methylation, samples, genes) if path}
    roles: dict[Role, list[Path]] = defaultdict(list)
    faults = []
    for file in (file for path in paths for file in _data_files(path)):
        try:
            if file.resolve() not in named:
                roles[_role(file)].append(file)
        except InputError as fault:
            faults.append(fault)
    others = sorted(roles["other"], key=_likeliest_matrix_first)
    # An annotated matrix has a gene column too, and so may a sample table.
    annotations = [*roles["genes"], *roles["positions"]]
    matrices = [*_patterns(roles["calls"]), *others, *annotations]
    possible = [*others, *(file for file in annotations if ABOUT_SAMPLES.search(file.name))]
    small = (file for file in possible if file.is_file() and _size(file) < LARGEST_SAMPLE_TABLE)
    tables = [samples] if samples else [*sorted(small, key=_likeliest_table_first), None]
    cohort = _pair([methylation] if methylation else matrices, tables, faults, paths)
    cohort = cohort if methylation else _with_other_sites(cohort, others)
    used = (*cohort.methylation, cohort.table.path)
    gene_files = [file for file in (*roles["genes"], *roles["intervals"]) if file not in used]
    placed = [file for file in (*roles["positions"], *roles["genes"]) if file not in used]
    first = glimpse(cohort.matrix, PART_CELLS)
    genes, positions = _annotation_files([genes] if genes else gene_files, placed, first)
    rest = [f for f in (*others, *gene_files) if f not in (*used, genes, positions)]
    return Found(
        **vars(cohort),
        first=first,
        genes=genes,
        positions=positions,
        passed_over=rest,
        mqtl=roles["mqtl"],
        gwas=roles["gwas"],
    )


def _with_other_sites(cohort: MatchedFiles, others: list[Path]) -> MatchedFiles:
    """Add the matrices that are laid out alike and hold other sites, such as one for each gene."""
    first, files = cohort.matrix, list(cohort.methylation)
    seen, layout = set(first.preview.sites), ("orientation", "sample_column", "scale")
    for file in others:
        is_used = file in (*files, cohort.table.path)
        if is_used or suffix_of(file) != suffix_of(files[0]) or NOT_METHYLATION.search(file.name):
            continue
        with suppress(InputError):
            other = _joined([file], cohort.table.study.samples.path)
            if not other or any(other.matrix.record.get(k) != first.record.get(k) for k in layout):
                continue
            # The ids must look like sites, or a table of cell fractions would pass.
            sites, gene = other.matrix.preview.sites, file.name.partition(".")[0]
            are_sites = all(_names_a_site(site) or site.startswith(f"{gene}_") for site in sites)
            if are_sites and seen.isdisjoint(sites):
                files.append(file)
                seen.update(sites)
    with suppress(InputError):
        if files[1:]:
            return _joined(sorted(files), cohort.table.study.samples.path) or cohort
    return cohort


def _names_a_site(name: str) -> bool:
    return looks_like_site(name) or bool(re.search(r"(?i)cpg[\s._#-]*\d", name))


def _annotation_files(
    gene_files: list[Path], placed: list[Path], matrix: Glimpse
) -> tuple[Path | None, Path | None]:
    """The first that fit the matrix; or else the first gene file, for `check` to explain."""
    choices: list[tuple[Path | None, Path | None]] = []
    for genes in gene_files:
        needs_positions = interval_format(genes) and not matrix.ids_are_positions
        choices += [(genes, other) for other in placed] if needs_positions else [(genes, None)]
    if not gene_files:
        choices = [(None, positions) for positions in placed]
    elif len(choices) == 1:
        return choices[0]
    for choice in choices:
        with suppress(InputError):
            open_annotation(*choice, GeneOptions(), matrix)
            return choice
    return next(iter(gene_files), None), None


def _data_files(path: Path) -> list[Path]:
    """A folder's data files, with the sequencing files of the folders in it."""
    with reading(path):
        if not path.is_dir() or suffix_of(path) == ".zarr":
            path.stat()
            return [path]
        entries = sorted(entry for entry in path.iterdir() if entry.name[0] not in ".~")
    own = [e for e in entries if suffix_of(e) in DATA_SUFFIXES or has_calls_suffix(e)]
    # FinnGen's summary statistics have no suffix but .gz.
    named = (e for e in entries if suffix_of(e) in SUMMARY_SUFFIXES or e.suffix == ".gz")
    own += [e for e in named if e not in own and holds_summaries(e)]
    for folder in entries:
        with suppress(OSError, InputError):
            if folder.is_dir() and folder not in own:
                own += calls_among(sorted(folder.glob("[!.]*")))
    return own


def _is_binary(file: Path) -> bool:
    return file.is_dir() or container_of(file) in ("netcdf", *LOADED)


def _role(file: Path) -> Role:
    if file.suffix != ".besd" and _is_binary(file):
        return "other"
    if summaries := holds_summaries(file):
        return "mqtl" if "site" in summaries.columns else "gwas"
    if container_of(file) != "workbook" and holds_calls(file):
        with suppress(InputError):  # A BED file of genes has the suffix, but no calls.
            inspect(file)
            return "calls"
    if interval_format(file):
        return "intervals"
    header = read_header(file, expect=[*columns.SITE, *columns.GENE])
    if present(header, columns.GENE) and (
        present(header, (*columns.SITE, *columns.POS)) or not header[0] or len(header) == 2
    ):
        return "genes"
    return "positions" if present(header, columns.CHR) else "other"


def _patterns(calls: list[Path]) -> list[Path]:
    """One for each folder and suffix, or for folders of one file each; the fullest first."""
    sizes: Counter[Path] = Counter()
    for file in calls:
        suffix = suffix_of(file) + ".gz" * file.name.endswith(".gz")
        sizes[file.parent / f"*{file.name[-len(suffix) :]}"] += 1
    lone = [pattern for pattern, size in sizes.items() if size == 1]
    sizes.update(pattern.parent.parent / "*" / pattern.name for pattern in lone)
    return [pattern for pattern, _ in sizes.most_common()]


def _size(file: Path) -> float:
    return file.stat().st_size if file.is_file() else float("inf")


def _likeliest_matrix_first(file: Path) -> tuple[bool, bool, bool, float]:
    is_quality = bool(NOT_METHYLATION.search(file.name))
    return not _may_name_sites(file), is_quality, "beta" not in file.name.lower(), -_size(file)


def _may_name_sites(file: Path) -> bool:
    if _is_binary(file):
        return True
    with open_lines(file) as lines:
        start = lines.read(HEAD_BYTES)[:HEAD_BYTES].decode(errors="replace")
    return any(map(_names_a_site, re.findall(r"[\w.:]+", start)))


def _likeliest_table_first(file: Path) -> tuple[bool, bool, float]:
    is_matrix = not _is_binary(file) and _may_name_sites(file)
    return not ABOUT_SAMPLES.search(file.name), is_matrix, _size(file)


def _pair(
    matrices: list[Path],
    tables: Sequence[Path | None],
    faults: list[InputError],
    where: Sequence[Path],
) -> MatchedFiles:
    """The first matrix and table that share their sample ids; None is the matrix's own table."""
    tried, doubtful = [], None
    for methylation in matrices:
        # A file is both matrix and table only if the user says so.
        for samples in [table for table in tables if table != methylation] or tables:
            try:
                cohort = _joined([methylation], samples)
                if cohort and not any(map(rests_on_row_numbers, cohort.guesses.values())):
                    return cohort
                doubtful = doubtful or cohort
            except InputError as fault:
                tried.append(fault)
    if doubtful:
        return doubtful
    if len(matrices) == len(tables) == len(tried) == 1:
        raise tried[0]
    files = f"among {examples((path.name for path in matrices), 8)}" if matrices else "there"
    reason = "".join(f" {fault}" for fault in [*tried[:1], *faults[:1]])
    raise InputError(
        f"{', '.join(map(str, where))}: found no methylation matrix with a sample table {files}. "
        f"Name them with --methylation and --samples.{reason}"
    )


def rests_on_row_numbers(guess: UndecidedError) -> bool:
    """Whether it takes row numbers for ids. That could join the wrong people, so init asks."""
    return names_an_index(guess.likeliest)


def _joined(methylation: list[Path], samples: Path | None) -> MatchedFiles | None:
    """Where a run would refuse, take the likeliest reading and try again."""
    keys: dict[str, dict[str, object]] = {
        "methylation": {"path": methylation},
        "samples": {"path": samples},
    }
    guesses: dict[str, UndecidedError] = {}
    while True:
        try:
            matrix, table = open_matrix_and_table(validate(Sources, keys))
            if table is None:
                return None
            id_column, pairs = match_table(table, matrix)
            break
        except UndecidedError as guess:
            if guess.key in guesses:
                raise
            guesses[guess.key], keys[guess.section][guess.key] = guess, guess.likeliest
    matched = table.typed(id_column, pairs.values())
    return MatchedFiles(methylation, matrix, table, id_column, matched, guesses)
