"""PLINK 1 (bed, bim, fam) and PLINK 2 (pgen, pvar, psam)."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.data.loci import build_named_in
from whichway.io.genotypes import contract
from whichway.io.genotypes.contract import Codes, Listing
from whichway.io.genotypes.windows import Stretches
from whichway.io.text.files import missing_extra, parsing
from whichway_core import InputError, Ints

LINES_AT_A_TIME = 100_000
HEADER_BYTES = 1 << 20
BED_MAGIC = b"\x6c\x1b\x01"


class Bed:
    """Hard calls, through bed-reader."""

    steps = 1

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            if stream.read(len(BED_MAGIC)) != BED_MAGIC:
                raise InputError(
                    f"{path} is not a PLINK bed file of genotypes. If it is a very old one, write "
                    "it again with `plink --make-bed`."
                )
        self.path, self.bim = path, contract.beside(path, ".bim")
        self.people = _people(contract.beside(path, ".fam"))
        self.build = build_named_in([path.name])

    @contextmanager
    def listing(self, windows: Stretches, spread: int) -> Iterator[Listing]:
        """See `GenotypeFile`."""
        from bed_reader import open_bed

        people, size = len(self.people[0]), self.path.stat().st_size - len(BED_MAGIC)
        variants, spare = divmod(size, max((people + 3) // 4, 1))

        def pieces() -> Iterator[pd.DataFrame]:
            # Not bed-reader's own parser, which would hold gigabytes for an imputed genome.
            lines = 0
            with (
                parsing(self.bim, "a PLINK list of variants"),
                pd.read_csv(
                    self.bim,
                    sep=r"\s+",
                    header=None,
                    usecols=[0, 1, 3, 4, 5],
                    dtype={0: "category", 1: "str", 3: "int64", 4: "str", 5: "str"},
                    na_filter=False,
                    chunksize=LINES_AT_A_TIME,
                ) as chunks,
            ):
                for piece in chunks:
                    lines += len(piece)
                    yield piece.set_axis(["chr", "name", "pos", "alt", "ref"], axis=1)
            if spare or lines != variants:
                raise InputError(
                    f"{self.path} does not have the size that {lines:,} variants (in the bim file) "
                    f"of {people:,} people (in the fam file) need. Copy the three files again."
                )

        with open_bed(self.path, people, variants, num_threads=1) as bed:
            yield pieces(), lambda rows: bed.read(np.s_[:, rows], "int8", order="F").T


class Pgen:
    """Hard calls or dosages, through pgenlib."""

    steps = contract.STEPS

    def __init__(self, path: Path) -> None:
        try:
            import pgenlib  # noqa: F401
        except ImportError:
            raise missing_extra(path, "pgen") from None
        self.path, self.pvar = path, contract.beside(path, ".pvar", ".pvar.zst", ".bim")
        self.people = _people(contract.beside(path, ".psam", ".fam"))
        with parsing(self.pvar, "a PLINK list of variants"), pa.input_stream(self.pvar) as stream:
            self.build = contract.build_in_header(
                stream.read(HEADER_BYTES).decode(errors="replace"), path
            )

    @contextmanager
    def listing(self, windows: Stretches, spread: int) -> Iterator[Listing]:
        """See `GenotypeFile`."""
        import pgenlib

        people = len(self.people[0])
        with parsing(self.path, "PLINK 2 genotypes"):
            pvar = pgenlib.PvarReader(os.fsencode(self.pvar))
            pgen = pgenlib.PgenReader(os.fsencode(self.path), people, pvar=pvar)

        def alleles(row: int) -> list[str]:
            return [pvar.get_allele_code(row, at).decode() for at in range(pvar.get_allele_ct(row))]

        def pieces() -> Iterator[pd.DataFrame]:
            for start in range(0, count := pvar.get_variant_ct(), LINES_AT_A_TIME):
                rows = range(start, min(start + LINES_AT_A_TIME, count))
                piece = {
                    "chr": [pvar.get_variant_chrom(row).decode() for row in rows],
                    "name": [pvar.get_variant_id(row).decode() for row in rows],
                    "pos": [pvar.get_variant_pos(row) for row in rows],
                }
                yield contract.with_alleles(pd.DataFrame(piece), windows, alleles, start)

        def read(rows: Ints) -> Codes:
            dosages = np.empty((len(rows), people), np.float32)
            with parsing(self.path, "PLINK 2 genotypes"):
                pgen.read_dosages_list(rows.astype(np.uint32), dosages)
                # Those are dosages of the first other allele alone.
                for place, row in enumerate(rows.tolist()):
                    if pvar.get_allele_ct(row) > 2:
                        pgen.read(row, copies := np.empty(people, np.int8), allele_idx=0)
                        dosages[place] = 2 - copies
            return contract.as_codes(dosages)

        with pvar, pgen:
            yield pieces(), read


def _people(path: Path) -> list[list[str]]:
    """The ids of a fam or psam file: the person's, or that joined to the family's."""
    with parsing(path, "a PLINK list of people"):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        rows = [line.split() for line in lines if line.strip() and not line.startswith("#")]
        if any(line.startswith("#IID") for line in lines):
            return [[row[0] for row in rows]]
        return [[row[1] for row in rows], [f"{row[0]}_{row[1]}" for row in rows]]
