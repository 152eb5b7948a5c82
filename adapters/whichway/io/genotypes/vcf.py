"""VCF and BCF. They are read in order, so the wanted variants are set aside in a scratch file."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from whichway.io.genotypes import contract
from whichway.io.genotypes.contract import Codes, Listing
from whichway.io.genotypes.windows import Stretches
from whichway.io.text.files import parsing
from whichway_core import Floats, InputError, Ints, Mask

# A smaller file is read through even if it has an index, which gives a more even spread.
WORTH_AN_INDEX = 100_000_000
USUAL_CHROMOSOME = 130_000_000
# The most informative first: dosages, each haplotype's dosage, probabilities, calls.
FIELDS = ("DS", "HDS", "GP", "GT")
# Imputation servers use FILTER to say where a variant came from. That is no failure.
LABELS = frozenset({".", "GENOTYPED", "GENOTYPED_ONLY", "TYPED", "TYPED_ONLY", "IMPUTED"})


class Vcf:
    """Dosages where a person has them, or else their calls, through cyvcf2."""

    steps = contract.STEPS

    def __init__(self, path: Path) -> None:
        self.path = path
        with parsing(path, "VCF"), closing(self._open()) as file:
            names, header = list(file.samples), file.raw_header
        self.people, self.build = contract.spellings(names), contract.build_in_header(header, path)

    @contextmanager
    def listing(self, windows: Stretches, spread: int) -> Iterator[Listing]:
        """See `GenotypeFile`."""
        indexed = any(Path(f"{self.path}{suffix}").exists() for suffix in (".tbi", ".csi"))
        large = self.path.stat().st_size > WORTH_AN_INDEX
        width = len(self.people[0])
        places: list[tuple[str, int, str, str, str, int]] = []
        fields: set[str] = set()
        with TemporaryFile() as scratch:
            with parsing(self.path, "VCF"), closing(self._open()) as file:
                find = _through_index if indexed and large else _in_order
                for ordinal, variant in find(file, windows, spread):
                    scratch.write(contract.as_codes(_dosages(variant, width)).tobytes())
                    fields.update(variant.FORMAT)
                    labels = variant.ID or ".", variant.REF, ",".join(variant.ALT)
                    places.append((variant.CHROM, variant.POS, *labels, ordinal))
            if places and fields.isdisjoint(FIELDS):
                raise InputError(
                    f"{self.path} holds no genotypes: its variants have none of the fields "
                    f"{', '.join(FIELDS)}. Give a file with calls or dosages."
                )

            def read(rows: Ints) -> Codes:
                codes = np.empty((len(rows), width), np.int8)
                for row, target in zip(rows, codes, strict=True):
                    scratch.seek(int(row) * width)
                    scratch.readinto(target.data)
                return codes

            columns = ["chr", "pos", "name", "ref", "alt", "ordinal"]
            yield [pd.DataFrame(places, columns=columns)], read

    def _open(self) -> Any:
        try:
            from cyvcf2 import VCF
        except ImportError:
            raise InputError(
                f"Reading {self.path} needs cyvcf2: pip install cyvcf2. On Windows, which it does "
                "not support, convert the file with `plink2 --make-bed`."
            ) from None
        return VCF(str(self.path))


def _in_order(file: Any, windows: Stretches, spread: int) -> Iterator[tuple[int, Any]]:
    for ordinal, variant in enumerate(file):
        if _is_near(variant, windows) or contract.is_spread(np.array([ordinal]), spread)[0]:
            yield ordinal, variant


def _through_index(file: Any, windows: Stretches, spread: int) -> Iterator[tuple[int, Any]]:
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


def _is_near(variant: Any, windows: Stretches) -> bool:
    return bool(windows.hold(windows.name_for(variant.CHROM), np.array([variant.POS]))[0])


def _dosages(variant: Any, people: int) -> Floats:
    """For each person, from the first of the `FIELDS` that they have. NaN if a filter failed."""
    dosages, fields = np.full(people, np.nan), variant.FORMAT
    if "PASS" not in variant.FILTERS and not LABELS.issuperset(variant.FILTERS):
        return dosages
    calls, haploid = dosages, np.zeros(people, bool)
    if "GT" in fields:
        alleles = variant.genotype.array()[:, :-1]  # The last column is the phase.
        # −1 is a missing allele, and −2 pads a haploid call.
        ploidy = (alleles >= 0).sum(axis=1)
        calls = 2 * (alleles > 0).sum(axis=1) / np.maximum(ploidy, 1)
        calls[(alleles == -1).any(axis=1)] = np.nan
        haploid = (ploidy == 1) & ~np.isnan(calls)
    for field in FIELDS[:-1]:
        if field in fields and np.isnan(dosages).any():
            found = _from_field(field, variant.format(field), len(variant.ALT) + 1, haploid)
            dosages = np.where(np.isnan(dosages), found, dosages)
    return np.where(np.isnan(dosages), calls, dosages)


def _from_field(field: str, values: Floats, alleles: int, haploid: Mask) -> Floats:
    given = np.isfinite(values).sum(axis=1)
    if field == "GP":
        return contract.from_probabilities(values, alleles, given == alleles)
    total: Floats = np.where(given > 0, np.nansum(values, axis=1), np.nan)
    single = given == alleles - 1 if field == "HDS" else haploid
    # Some writers have doubled the dosage of a single copy already.
    return total if (total[single] > 1.01).any() else total * (1 + single)
