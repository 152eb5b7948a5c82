"""VCF and BCF. They are read in order, so the wanted variants are set aside in a scratch file."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from whichway.data.loci import build_named_in
from whichway.io.genotypes.contract import STEPS, Codes, Listing, as_codes, is_spread
from whichway.io.genotypes.windows import Windows
from whichway.io.text.files import parsing
from whichway_core import InputError, Ints

# A smaller file is read through even if it has an index, which gives a more even spread.
WORTH_AN_INDEX = 100_000_000
USUAL_CHROMOSOME = 130_000_000
# Names of reference genomes, and the lengths of chromosome 1, that headers give for a build.
HEADER_BUILDS = {
    "hg19": r"hs37d5|human_g1k_v37|assembly=b37|assembly19|length=249250621\b",
    "hg38": r"hs38|assembly38|length=248956422\b",
}


class Vcf:
    """Dosages (DS) where a variant has them, or else its calls, through cyvcf2."""

    steps = STEPS

    def __init__(self, path: Path) -> None:
        self.path = path
        with parsing(path, "VCF"), closing(self._open()) as file:
            names, header = list(file.samples), file.raw_header
        # PLINK writes a person as family_person, or as their id twice.
        self.people = [names, [re.sub(r"^(.+)_\1$|^[^_]+_(.+)", r"\1\2", name) for name in names]]
        lines = re.findall(r"^##(?:reference|contig)=.*", header, re.MULTILINE)
        known = [b for b, signs in HEADER_BUILDS.items() if re.search(signs, "\n".join(lines))]
        self.build = build_named_in([*known, *lines, path.name])

    @contextmanager
    def listing(self, windows: Windows, spread: int) -> Iterator[Listing]:
        """See `GenotypeFile`."""
        indexed = any(Path(f"{self.path}{suffix}").exists() for suffix in (".tbi", ".csi"))
        large = self.path.stat().st_size > WORTH_AN_INDEX
        width = len(self.people[0])
        places: list[tuple[str, int, str, int, int]] = []
        with TemporaryFile() as scratch:
            with parsing(self.path, "VCF"), closing(self._open()) as file:
                find = _through_index if indexed and large else _in_order
                for ordinal, variant in find(file, windows, spread):
                    scratch.write(_codes(variant, width).tobytes())
                    name = variant.ID or "."
                    places.append((variant.CHROM, variant.POS, name, len(places), ordinal))

            def read(rows: Ints) -> Codes:
                codes = np.empty((len(rows), width), np.int8)
                for row, target in zip(rows, codes, strict=True):
                    scratch.seek(int(row) * width)
                    scratch.readinto(target.data)
                return codes

            table = pd.DataFrame(places, columns=["chr", "pos", "name", "row", "ordinal"])
            yield Listing([table], read)

    def _open(self) -> Any:
        try:
            from cyvcf2 import VCF
        except ImportError:
            raise InputError(
                f"Reading {self.path} needs cyvcf2: pip install cyvcf2. On Windows, which it does "
                "not support, convert the file with `plink2 --make-bed`."
            ) from None
        return VCF(str(self.path))


def _in_order(file: Any, windows: Windows, spread: int) -> Iterator[tuple[int, Any]]:
    for ordinal, variant in enumerate(file):
        if _is_near(variant, windows) or is_spread(np.array([ordinal]), spread)[0]:
            yield ordinal, variant


def _through_index(file: Any, windows: Windows, spread: int) -> Iterator[tuple[int, Any]]:
    """The windows, and for the spread the first variant after each of many even steps."""

    def starting(spelling: str, first: int, last: int | str = "") -> Iterator[Any]:
        # A long deletion can overlap a stretch without starting in it.
        return (one for one in file(f"{spelling}:{first}-{last}") if first <= one.POS)

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no intervals found")
        present = [spelling for spelling in file.seqnames if next(starting(spelling, 1), None)]
        step = max(USUAL_CHROMOSOME * min(len(present), 24) // spread, 1)
        for spelling in present:
            start, spread_at = 1, set()
            while variant := next(starting(spelling, start), None):
                start = variant.POS + step
                spread_at.add(variant.POS)
                if not _is_near(variant, windows):
                    yield 0, variant
            for first, last in windows.spans.get(windows.name_for(spelling), ()):
                for variant in starting(spelling, first, last):
                    yield (0 if variant.POS in spread_at else -1), variant


def _is_near(variant: Any, windows: Windows) -> bool:
    return bool(windows.hold(windows.name_for(variant.CHROM), np.array([variant.POS]))[0])


def _codes(variant: Any, people: int) -> Codes:
    """Copies of any allele but the reference. A variant that failed a filter is all missing."""
    if variant.FILTER is None and "DS" in variant.FORMAT and len(variant.ALT) == 1:
        return as_codes(variant.format("DS")[:, 0])
    if variant.FILTER is not None or "GT" not in variant.FORMAT:
        return np.full(people, -1, np.int8)
    alleles = variant.genotype.array()[:, :-1]  # The last column is the phase.
    # −1 is a missing allele, and −2 pads a haploid call, whose one copy counts double.
    present = np.maximum((alleles >= 0).sum(axis=1), 1)
    return as_codes(np.where((alleles == -1).any(axis=1), -1, 2 * (alleles > 0).sum(1) / present))
