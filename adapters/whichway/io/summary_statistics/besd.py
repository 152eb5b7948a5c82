"""SMR's BESD: effects in a binary file, with its variants in .esi and its sites in .epi."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.data.loci import build_named_in
from whichway.io.genotypes.contract import beside
from whichway.io.summary_statistics.layouts import SummaryLayout
from whichway.io.summary_statistics.rows import Selection, site_keys
from whichway.io.text.files import parsing
from whichway_core import Floats, InputError, Ints

# By the number that a file starts with: the bytes of its header, and whether it is sparse.
KINDS = {0: (4, False), 5: (64, False), 0x40400000: (4, True), 3: (64, True)}
VARIANT_COLUMNS = ["chr", "name", "cm", "pos", "effect_allele", "other_allele", "frequency"]
SITES_AT_A_TIME = 50


class Besd:
    """As `TextFile`. Sites are found through the file's own index, so the rest is not read."""

    layout = SummaryLayout("BESD", "")
    cases = None

    def __init__(self, path: Path) -> None:
        self.path, self.build = path, build_named_in([path.name])
        self.esi, self.epi = beside(path, ".esi"), beside(path, ".epi")
        self.columns = {"site": "probe", "chr": "chr", "pos": "bp", "effect_allele": "A1"}
        self.columns["se"] = "se"
        self.header = list(self.columns.values())
        start = np.fromfile(path, "<i4", 2)
        if len(start) < 2 or start[0] not in KINDS:
            raise InputError(f"{path} is not a BESD file. If damaged, copy it again.")
        self.start, self.is_sparse = KINDS[start[0]]
        self.n = int(start[1]) if self.start > start.itemsize and start[1] > 0 else None

    def pieces(self, selection: Selection) -> Iterator[pa.Table]:
        """The selected sites' rows, a few sites at a time. No other condition is applied."""
        with parsing(self.path, "BESD"):
            sites = pd.read_csv(self.epi, sep=r"\s+", header=None, usecols=[1], dtype="str")[1]
            wanted = np.flatnonzero(selection.has_sites(sites) | (selection.sites is None))
            if not len(wanted):
                return
            kinds = dict.fromkeys(["chr", "effect_allele", "other_allele"], "category")
            variants = pd.read_csv(
                self.esi, sep=r"\s+", names=VARIANT_COLUMNS, dtype=kinds | {"name": "str"}
            )
            for name in ("effect_allele", "other_allele"):
                variants[name] = variants[name].str.upper().fillna("")
            variants["pos"] = variants["pos"].fillna(0).astype(np.int64)
            keys, data = site_keys(sites), np.memmap(self.path, np.uint8, "r", self.start)
            for first in range(0, len(wanted), SITES_AT_A_TIME):
                some = wanted[first : first + SITES_AT_A_TIME]
                found = [self._site(data, at, len(sites), len(variants)) for at in some.tolist()]
                rows, beta, se = map(np.concatenate, zip(*found, strict=True))
                of = np.repeat(some, [len(one[0]) for one in found])
                piece = variants.take(rows).assign(site=keys.array.take(of), beta=beta, z=beta / se)
                yield pa.Table.from_pandas(piece.assign(n=np.nan, cases=np.nan, clumped=False))

    def _site(
        self, data: np.ndarray, site: int, sites: int, variants: int
    ) -> tuple[Ints, Floats, Floats]:
        """Its rows of .esi, effects and standard errors. A site's effects precede their errors."""
        if self.is_sparse:  # A count of values, where each run starts, their rows, the values.
            count, index = int(data[:8].view("<u8")[0]), 8 * (2 * sites + 2)
            size, edges = index + 8 * count, data[8:index].view("<i8")[2 * site : 2 * site + 3]
        else:
            count, index = 0, 0
            size, edges = 8 * sites * variants, variants * (2 * site + np.arange(3))
        if len(data) != size:
            raise InputError(
                f"{self.path} does not have the size that its .esi and .epi files need. Copy the "
                "three files again."
            )
        first, middle, last = edges
        numbers, values = data[index:].view("<u4"), data[index:].view("<f4")[count:]
        rows = numbers[first:middle].astype(np.int64) if self.is_sparse else np.arange(variants)
        known = values[middle:last] > 0  # −9 stands for a missing one.
        return rows[known], values[first:middle][known], values[middle:last][known]
