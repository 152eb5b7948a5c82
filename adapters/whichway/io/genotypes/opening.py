"""Open genotype files, and join their people to the samples by id."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from whichway.io.genotypes.bgen import Bgen
from whichway.io.genotypes.contract import GenotypeFile
from whichway.io.genotypes.plink import Bed, Pgen
from whichway.io.genotypes.vcf import Vcf
from whichway.io.samples.ids import locate_samples, match_ids
from whichway.io.text.files import reading
from whichway_core import InputError, Ints
from whichway_core.errors import examples, suggest

FORMATS: dict[str, Callable[[Path], GenotypeFile]] = {
    ".bed": Bed,
    ".pgen": Pgen,
    ".bgen": Bgen,
    **dict.fromkeys([".vcf", ".vcf.gz", ".vcf.bgz", ".bcf"], Vcf),
}
LISTS = {
    ".bed": (".bim", ".fam"),
    ".pgen": (".pvar", ".pvar.zst", ".psam", ".bim", ".fam"),
    ".bgen": (".sample",),
}
COMPANIONS = (*chain(*LISTS.values()), ".bgi", ".tbi", ".csi", ".log")


@dataclass(frozen=True, eq=False)
class Genotypes:
    """In `files[f]`, sample i is the person `columns[f][i]`, or −1 if they are not there."""

    files: list[GenotypeFile]
    columns: list[Ints]

    @property
    def people(self) -> Ints:
        """A code for each sample's person, shared by their samples; −1 without genotypes."""
        columns = np.array(self.columns)
        codes = np.unique(columns, axis=1, return_inverse=True)[1].ravel()
        return np.where((columns >= 0).any(axis=0), codes, -1)

    def describe(self) -> str:
        """A line for `whichway check`."""
        names = examples(file.path.name for file in self.files)
        build = f" ({', '.join(sorted(self.builds))})" if self.builds else ""
        people = self.people
        return f"Genotypes from {names}{build}: {np.sum(people >= 0):,} of {len(people):,} samples"

    @property
    def builds(self) -> set[str]:
        """The genome builds that the files' headers or names give."""
        return {file.build for file in self.files if file.build}


def open_genotypes(
    paths: Sequence[Path], samples: pd.DataFrame, id_column: str | None = None
) -> Genotypes:
    """Read who is in the files. No genotype is read yet.

    Parameters
    ----------
    paths
        One file, or one for each chromosome. Indexes and other companions are passed over.
    samples
        The sample table, indexed by sample id.
    id_column
        The column that holds each sample's id in the genotype files; by default its own id.

    Returns
    -------
    The files, with each sample's place in them.
    """
    if id_column is not None and id_column not in samples.columns:
        raise InputError(
            f"[genotypes] id: the samples have no column {id_column!r}. "
            f"{suggest(id_column, samples.columns)}"
        )
    files = _open_all(paths)
    ids = _as_ids(samples.index.to_series() if id_column is None else samples[id_column])
    return Genotypes(files, [_join(file, ids, samples) for file in files])


def open_reference(paths: Sequence[Path]) -> Genotypes:
    """A reference panel: everyone in the files, joined to no sample table."""
    files = _open_all(paths)
    return Genotypes(files, [np.arange(len(file.people[0])) for file in files])


def genotype_files(paths: Sequence[Path]) -> list[Path]:
    """These files, and those beside them that say which variants and people they hold."""
    companions = [
        path.with_suffix(suffix) for path in paths for suffix in LISTS.get(path.suffix.lower(), ())
    ]
    return list(dict.fromkeys([*paths, *filter(Path.exists, companions)]))


def _open_all(paths: Sequence[Path]) -> list[GenotypeFile]:
    main = [path for path in paths if not path.name.lower().endswith(COMPANIONS)]
    sample_files = [path for path in paths if path.suffix.lower() == ".sample"]
    return [_open(path, sample_files) for path in dict.fromkeys(main or paths)]


def _open(path: Path, sample_files: Sequence[Path]) -> GenotypeFile:
    for suffix, reader in FORMATS.items():
        if path.name.lower().endswith(suffix):
            with reading(path):
                path.stat()
                return Bgen(path, sample_files) if reader is Bgen else reader(path)
    raise InputError(f"{path} is not a genotype file. Name one that ends in {', '.join(FORMATS)}.")


def _as_ids(column: "pd.Series[str]") -> list[str]:
    return ["" if pd.isna(value) else str(value) for value in column]


def _join(file: GenotypeFile, ids: list[str], samples: pd.DataFrame) -> Ints:
    """Each sample's place in the file, under the spelling of its ids that matches the most."""
    people = max(file.people, key=lambda spelt: len(match_ids(ids, spelt)))
    places, named = np.full(len(ids), -1), np.flatnonzero([bool(name) for name in ids])
    try:
        places[named] = locate_samples([ids[row] for row in named], people, str(file.path))
    except InputError as error:
        if len(set(people)) < len(people):
            raise
        raise InputError(f"{error} {_advice(people, samples)}") from None
    return places


def _advice(people: list[str], samples: pd.DataFrame) -> str:
    known = set(people)
    for name, column in samples.items():
        ids = set(_as_ids(column))
        # Numbers such as ages would match people who are numbered 1, 2, …
        if not pd.api.types.is_numeric_dtype(column) and len(ids & known) > len(ids) / 2:
            return f'The column {name!r} has these ids: add id = "{name}" to [genotypes].'
    return 'Or, if a column of the samples has these ids, name it in [genotypes] as id = "…".'
