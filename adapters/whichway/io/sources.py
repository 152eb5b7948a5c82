"""The sections of a study that say where the data are, and how to read them."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from whichway.data.documents import Document
from whichway.data.fields import FileOrNames, InputPath, InputPaths, Many, Name, Text
from whichway.design.options import ModelOptions
from whichway.io.annotation.options import GeneOptions
from whichway.io.matrices.options import MatrixOptions


class Methylation(MatrixOptions):
    path: InputPaths
    exclude: FileOrNames = ()
    sex_chromosomes: Literal["keep", "drop", "drop_y"] = "keep"

    @property
    def options(self) -> MatrixOptions:
        """Without the lists of files and sites, which would travel with every part."""
        return MatrixOptions(**{key: getattr(self, key) for key in MatrixOptions.model_fields})


class Samples(ModelOptions):
    path: InputPath | None = None
    sheet: Name | None = None
    id: Name | None = None
    missing: Many[Text] = ()
    repeats: Literal["refuse", "first", "drop", "average"] = "refuse"
    person: Name | None = None
    min_matched: float = Field(default=0.5, ge=0, le=1)


class Genes(GeneOptions):
    path: InputPath | None = None
    positions: InputPath | None = None
    candidates: FileOrNames | None = None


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
    def labels(self) -> set[str]:
        """The columns that hold categories, even if these are written as numbers."""
        return self.samples.labels | set(filter(None, [self.samples.person]))
