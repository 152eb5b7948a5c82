"""The sections of a study that say where the data are, and how to read them."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Literal

from pydantic import Field

from whichway.data.documents import Document
from whichway.data.fields import (
    FileOrNames,
    InputPath,
    InputPaths,
    Many,
    Name,
    Names,
    PluginChoice,
    Section,
    Text,
)
from whichway.design.options import ModelOptions
from whichway.io.annotation.options import GeneOptions
from whichway.io.matrices.options import MatrixOptions


class Methylation(Section, MatrixOptions):  # type: ignore[misc]  # Both are frozen.
    path: InputPaths
    exclude: FileOrNames = ()
    sex_chromosomes: Literal["keep", "drop", "drop_y"] = "keep"
    missing: Many[str | float] = ()
    detection_p: float = Field(default=MatrixOptions.detection_p, ge=0, le=1)
    min_depth: int = Field(default=MatrixOptions.min_depth, ge=1)

    @property
    def options(self) -> MatrixOptions:
        return MatrixOptions(**{one.name: getattr(self, one.name) for one in fields(MatrixOptions)})


class Samples(ModelOptions):
    path: InputPath | None = None
    sheet: Name | None = None
    id: Name | None = None
    missing: Many[Text] = ()
    repeats: Literal["refuse", "first", "drop", "average"] = "refuse"
    person: Name | None = None
    min_matched: float = Field(default=0.5, ge=0, le=1)


class Genes(Section, GeneOptions):  # type: ignore[misc]
    path: InputPath | None = None
    positions: InputPath | None = None
    combiner: PluginChoice = "cauchy"
    candidates: FileOrNames | None = None
    flank: int | None = Field(default=None, ge=0, le=10_000_000)
    regions: Names = ()
    min_listed: float | None = Field(default=None, ge=0, le=1)


class Sources(Document):
    """The sections that say where the data are."""

    methylation: Methylation
    samples: Samples = Samples()
    genes: Genes = Genes()

    def columns_among(self, available: Sequence[str]) -> dict[str, tuple[str, str]]:
        """Each sample column that is named, with the section and key that first name it.

        `available` is the sample table's header, or empty before that is known.
        """
        keys = self.samples.columns_among(available)
        if self.samples.person:
            keys.setdefault(self.samples.person, "person")
        return {name: ("samples", key) for name, key in keys.items()}

    @property
    def columns(self) -> dict[str, tuple[str, str]]:
        return self.columns_among(())

    @property
    def labels(self) -> set[str]:
        """The columns that hold categories, even if these are written as numbers."""
        return self.samples.labels | set(filter(None, [self.samples.person]))
