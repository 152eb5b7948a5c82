"""BGEN, with its ids inside or in a sample file beside it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whichway.data.loci import build_named_in
from whichway.io.genotypes import contract
from whichway.io.genotypes.contract import Codes, Listing
from whichway.io.genotypes.windows import Stretches
from whichway.io.text.files import missing_extra, parsing
from whichway_core import Floats, InputError, Ints


class Bgen:
    """Dosages, through the bgen library."""

    steps = contract.STEPS

    def __init__(self, path: Path, listed: Sequence[Path] = ()) -> None:
        """`listed` are the sample files that the study names. One may serve every chromosome."""
        self.path, self.build = path, build_named_in([path.name])
        with parsing(path, "BGEN"), self._open() as file:
            ids, has_ids = list(file.samples), file.header.has_sample_ids
        self.people = contract.spellings(ids) if has_ids else []
        sample_file = listed[0] if len(listed) == 1 else path.with_suffix(".sample")
        if sample_file.exists() or not has_ids:
            self.people += _people(contract.beside(sample_file, sample_file.suffix))
        if len(self.people[-1]) != len(ids):
            raise InputError(
                f"{sample_file} lists {len(self.people[-1]):,} people, but {path} holds "
                f"{len(ids):,}. Use the sample file that came with it."
            )

    @contextmanager
    def listing(self, windows: Stretches, spread: int) -> Iterator[Listing]:
        """See `GenotypeFile`."""
        with self._open() as file:

            def read(rows: Ints) -> Codes:
                codes = np.full((len(rows), len(self.people[0])), -1, np.int8)
                with parsing(self.path, "BGEN"):
                    for place, row in enumerate(rows):
                        codes[place] = contract.as_codes(_dosages(file[int(row)]))
                return codes

            with parsing(self.path, "BGEN"):
                places = {"chr": file.chroms(), "name": file.rsids(), "pos": file.positions()}
                table = contract.with_alleles(
                    pd.DataFrame(places), windows, lambda at: file[at].alleles
                )
            yield [table], read

    def _open(self) -> Any:
        try:
            from bgen import BgenReader
        except ImportError:
            raise missing_extra(self.path, "bgen") from None
        return BgenReader(str(self.path), delay_parsing=True)


def _dosages(variant: Any) -> Floats:
    alleles, ploidy = len(variant.alleles), variant.ploidy
    if alleles == 2 and (ploidy == 2).all():
        return np.asarray(variant.alt_dosage)
    chances = variant.probabilities
    if not variant.is_phased:
        return contract.from_probabilities(chances, alleles, ploidy == 1)
    of_ref = chances[:, ::alleles]  # One column for each haplotype.
    return np.where(np.isnan(of_ref[:, 0]), np.nan, 2 - 2 * np.nansum(of_ref, axis=1) / ploidy)


def _people(path: Path) -> list[list[str]]:
    """The person's id first. ID_1 is the family's, so it serves only if no two people share it."""
    with parsing(path, "a BGEN sample file"):
        text = path.read_text(encoding="utf-8-sig")
        header, _, *rows = (line.split() for line in text.splitlines() if line.strip())
        first = [row[0] for row in rows]
        if [name.upper() for name in header[1:2]] != ["ID_2"]:
            return contract.spellings(first)
        ways = [[row[1] for row in rows], [f"{row[0]}_{row[1]}" for row in rows]]
        return [*ways, first] if len(set(first)) == len(first) else ways
