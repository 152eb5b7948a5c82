"""Several matrices of the same samples, such as one for each gene, read as one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from whichway.data.matrix import Part, Rows
from whichway.io.matrices.source import LoadedPart, Source
from whichway.io.text.spelling import names_an_index
from whichway_core import Array, InputError, Ints
from whichway_core.errors import examples


@dataclass(frozen=True, eq=False)
class PlacedPart:
    """Puts a file's samples at `places` among all the `width` samples; the others are missing."""

    part: Part
    places: Ints
    width: int

    def read(self, rows: Ints | None = None) -> Rows:
        read = self.part.read(rows)
        depths = None if read.depths is None else self._spread(read.depths, 0)
        return replace(read, values=self._spread(read.values, np.nan), depths=depths)

    def _spread(self, values: Array, gap: float) -> Array:
        placed = np.full((len(values), self.width), gap, values.dtype)
        placed[:, self.places[: values.shape[1]]] = values
        return placed


def stack(files: Sequence[Path], sources: Sequence[Source]) -> Source:
    """The sites of one file after another's, with the samples joined by id."""
    place_of: dict[tuple[str, int], int] = {}
    places, first = [], sources[0]
    for file, source in zip(files, sources, strict=True):
        if len({_reading(source), _reading(first)}) > 1:
            raise InputError(
                f"{file} and {files[0]} differ in their kind of value or of sample id. Save them "
                "alike, or run them apart."
            )
        if 2 * len({*source.samples} & {*first.samples}) < len({*source.samples}):
            raise InputError(
                f"{file} has other samples ({examples(source.samples)}) than {files[0]} "
                f"({examples(first.samples)}). Several matrices must have the same sample ids."
            )
        # A repeated id is told apart by its turn.
        ids = pd.Series(source.samples)
        keys = zip(ids, ids.groupby(ids).cumcount(), strict=True)
        places.append(np.array([place_of.setdefault(key, len(place_of)) for key in keys]))

    def parts() -> Iterator[Part]:
        for source, at in zip(sources, places, strict=True):
            yield from (PlacedPart(part, at, len(place_of)) for part in source.parts())

    previews = (
        PlacedPart(LoadedPart(s.preview), at, len(place_of))
        for s, at in zip(sources, places, strict=True)
    )
    return Source(
        f"{len(files):,} files of {first.format}",
        [name for name, _ in place_of],
        parts,
        sum(source.part_count for source in sources),
        sum(source.site_count for source in sources),
        Rows.join([preview.read() for preview in previews]),
        first.sites_in,
        sequential=any(source.sequential for source in sources),
        rearranged=any(source.rearranged for source in sources),
        scale=first.scale,
        left_out={name: why for source in sources for name, why in source.left_out.items()},
        details=first.details,
    )


def _reading(source: Source) -> tuple[object, ...]:
    ids_are_unnamed = names_an_index(source.details.get("sample_column", "id"))
    return source.details.get("values"), source.scale, ids_are_unnamed
