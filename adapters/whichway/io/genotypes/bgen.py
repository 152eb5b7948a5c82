"""BGEN, with its ids inside or in a sample file beside it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whichway.data.loci import build_named_in
from whichway.io.genotypes.contract import STEPS, Codes, Listing, as_codes, beside, numbered
from whichway.io.genotypes.windows import Windows
from whichway.io.text.files import missing_extra, parsing
from whichway_core import Ints


class Bgen:
    """Dosages, through the bgen library."""

    steps = STEPS

    def __init__(self, path: Path) -> None:
        self.path, self.build = path, build_named_in([path.name])
        with parsing(path, "BGEN"), self._open() as file:
            self.people = [list(file.samples)] if file.header.has_sample_ids else []
        if not self.people:
            with parsing(path, "BGEN"), self._open(beside(path, ".sample")) as file:
                self.people = [list(file.samples)]

    @contextmanager
    def listing(self, windows: Windows, spread: int) -> Iterator[Listing]:
        """See `GenotypeFile`."""
        with self._open() as file:

            def read(rows: Ints) -> Codes:
                codes = np.full((len(rows), len(self.people[0])), -1, np.int8)
                with parsing(self.path, "BGEN"):
                    for place, row in enumerate(rows):
                        if len((variant := file[int(row)]).alleles) == 2:
                            codes[place] = as_codes(variant.alt_dosage)
                return codes

            with parsing(self.path, "BGEN"):
                places = {"chr": file.chroms(), "name": file.rsids(), "pos": file.positions()}
            yield Listing(numbered([pd.DataFrame(places)]), read)

    def _open(self, samples: Path | str = "") -> Any:
        try:
            from bgen import BgenReader
        except ImportError:
            raise missing_extra(self.path, "bgen") from None
        return BgenReader(str(self.path), str(samples), delay_parsing=True)
