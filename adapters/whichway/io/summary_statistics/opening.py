"""A study's files of summary statistics. What is read from a large one is kept for the next run."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from whichway.data.summary_options import MqtlOptions, SummaryOptions
from whichway.io.genotypes import Stretches, genotype_files
from whichway.io.summary_statistics import layouts
from whichway.io.summary_statistics.besd import Besd
from whichway.io.summary_statistics.rows import ROWS, Selection, as_rows
from whichway.io.summary_statistics.text import TextFile, metadata_of
from whichway.io.text.files import reading
from whichway_core import InputError
from whichway_core.errors import examples

BESD_LISTS = (".esi", ".epi")
COMPANIONS = (*BESD_LISTS, ".yaml", ".tbi", ".csi", ".md5")
WORTH_A_CACHE = 5_000_000  # bytes; a smaller file is read within a second.
MOST_CACHED = 20
MOST_UNPLACED = 0.1  # A few rows without a position are left out, like any with a gap.
FEWEST_PEOPLE = 20  # A smaller n counts something else, such as cohorts.


@dataclass(frozen=True, eq=False)
class SummaryFiles:
    """One study, in one file or in one for each chromosome."""

    options: SummaryOptions
    files: list[TextFile | Besd]

    @classmethod
    def open(cls, options: SummaryOptions) -> Self:
        """Read the headers, and refuse what is unclear."""
        named = options.columns.model_dump(exclude_none=True)
        files = [_open(path, named) for path in _main(options.path)]
        for file in files:
            if isinstance(file, TextFile):
                layouts.require_usable(file.path, file.header, file.columns)
            elif not isinstance(options, MqtlOptions):
                raise InputError(f"{file.path} holds mQTLs, so it belongs in [mqtl].")
            if isinstance(options, MqtlOptions) and "site" not in file.columns:
                raise InputError(
                    f"{file.path} does not say which site a row is for. Is it a GWAS? If not, add "
                    f'columns = {{ site = "…" }}. Its columns are {examples(file.header, 12)}.'
                )
        study = cls(options, files)
        study._require_alleles(named.get("effect_allele"))
        return study

    def _require_alleles(self, named: str | None) -> None:
        if (self.start["other_allele"] != "").mean() > 0.5:
            return
        if self.files[0].columns["effect_allele"] in self.files[0].header:
            raise InputError(
                f"{self.name} gives one allele of each variant, and both are needed to match it. "
                'If it has the other, add columns = { other_allele = "…" }.'
            )
        if not named:
            raise InputError(
                f"{self.name} gives no alleles, so which one its effects are for is unclear. If "
                "the genotypes of this study, or linkage in [mqtl], are the very files that it was "
                'computed from, add columns = { effect_allele = "alt" }.'
            )

    @property
    def name(self) -> str:
        first, more = self.files[0].path, len(self.files) - 1
        return f"{first} and {more} more" if more else str(first)

    @property
    def build(self) -> str | None:
        """As stated, or else as its layout is published."""
        return self.options.build or self.files[0].build or self.files[0].layout.build

    @property
    def has_log_odds(self) -> bool:
        """Whether effects on case status are known to come from a logistic model."""
        return self.files[0].layout.log_odds or self.has_odds_ratios

    @property
    def has_odds_ratios(self) -> bool:
        columns = self.files[0].columns
        return "odds_ratio" in columns and "beta" not in columns

    @cached_property
    def start(self) -> pd.DataFrame:
        """The first rows, which show what the file can be matched by."""
        rows = self._finished(as_rows(islice(self.files[0].pieces(Selection()), 1)))
        if rows.empty:
            raise InputError(
                f"{self.name}: its first rows have no effects with standard errors, or z-scores. "
                "P-values cannot stand in for them."
            )
        return rows

    @property
    def has_positions(self) -> bool:
        return bool((self.start["pos"] == 0).mean() <= MOST_UNPLACED)

    @property
    def needs_directory(self) -> bool:
        """Whether many of its variants have only names, without positions or without alleles."""
        unmatchable = (self.start["pos"] == 0) | (self.start["other_allele"] == "")
        return bool(unmatchable.mean() > MOST_UNPLACED)

    def describe(self) -> str:
        """A line for `whichway check`."""
        file, build = self.files[0], f", {self.build}" if self.build else ""
        effect = file.columns["effect_allele"]
        return f"{self.name} ({file.layout.name}{build}): effects are those of the allele {effect}"

    def read(self, selection: Selection) -> pd.DataFrame:
        """The selected `ROWS`, with chromosomes spelt as the sites' are."""
        return self._finished(pa.concat_tables(_read(file, selection) for file in self.files))

    def _finished(self, table: pa.Table) -> pd.DataFrame:
        rows: pd.DataFrame = table.to_pandas()
        rows["chr"] = rows["chr"].map(Stretches({}).name_for).astype("category")
        rows["n"] = rows["n"].where(rows["n"] >= FEWEST_PEOPLE)
        stated = self.options.n or self.files[0].n
        rows["n"] = rows["n"].fillna(np.float32(stated or rows["n"].median()))
        rows["frequency"] = rows["frequency"].where(rows["frequency"].between(0, 1, "neither"))
        return rows


def holds_summaries(path: Path) -> TextFile | Besd | None:
    """The file, if it has variants with effects. They may still be unclear."""
    with suppress(InputError):
        file = _open(path, {})
        has = file.columns.keys()
        has_variants = "other_allele" in has or has >= {"ref", "alt"} or file.layout.marks
        if has_variants and has & {"se", "z", "beta", "odds_ratio"}:
            return file
    return None


def summary_files(studies: Iterable[SummaryOptions | None]) -> list[Path]:
    """Every file that is read for these studies."""
    found = []
    for study in filter(None, studies):
        for path in _main(study.path):
            lists = [path.with_suffix(one) for one in BESD_LISTS if path.suffix.lower() == ".besd"]
            found += [path, *filter(Path.exists, lists), *metadata_of(path)]
        found += genotype_files(study.linkage) if isinstance(study, MqtlOptions) else []
    return list(dict.fromkeys(found))


def _main(paths: Iterable[Path]) -> list[Path]:
    paths = [one.with_suffix(".besd") if one.suffix in BESD_LISTS else one for one in paths]
    return list(dict.fromkeys([one for one in paths if one.suffix not in COMPANIONS] or paths))


def _open(path: Path, named: dict[str, str]) -> TextFile | Besd:
    with reading(path):
        return Besd(path) if path.suffix.lower() == ".besd" else TextFile(path, named)


def _read(file: TextFile | Besd, selection: Selection) -> pa.Table:
    if isinstance(file, Besd) or file.path.stat().st_size < WORTH_A_CACHE:
        return as_rows(file.pieces(selection))
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "whichway"
    kept = folder / f"summaries-{_fingerprint(file, selection)}.parquet"
    with suppress(OSError, pa.ArrowException):
        os.utime(kept)
        return pq.read_table(kept, schema=ROWS, page_checksum_verification=True)
    table = as_rows(file.pieces(selection))
    with suppress(OSError):  # Without a cache, the next run is only slower.
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            pq.write_table(table, Path(scratch, kept.name), write_page_checksum=True)
            Path(scratch, kept.name).replace(kept)
        for old in sorted(folder.glob("summaries-*"), key=os.path.getmtime)[:-MOST_CACHED]:
            old.unlink()
    return table


def _fingerprint(file: TextFile, selection: Selection) -> str:
    """Changes with the file, with what is asked of it, and with the code that reads it."""
    stats = [one.stat() for one in (file.path, *sorted(Path(__file__).parent.glob("*.py")))]
    stamps = [(one.st_size, one.st_mtime_ns, one.st_ctime_ns) for one in stats]
    state = (file.path.resolve(), stamps, file.columns, selection.sites, selection.least_z)
    digest = hashlib.sha256(repr(state).encode())
    for windows in (selection.windows, selection.whatever_z):
        spans = windows and {name: one.tobytes() for name, one in windows.spans.items()}
        digest.update(repr(spans).encode())
    if selection.directory is not None:
        digest.update(pd.util.hash_pandas_object(selection.directory).to_numpy().tobytes())
    return digest.hexdigest()[:32]
