"""The sections `[mqtl]` and `[gwas]` of a study: published summary statistics."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, model_validator

from whichway.data.fields import InputPaths, Section, Text
from whichway.data.loci import Build


class SummaryColumns(Section):
    """The file's name for each column. None means "tell from the file", and "" "there is none"."""

    site: Text | None = None
    variant: Text | None = None
    chr: Text | None = None
    pos: Text | None = None
    effect_allele: Text | None = None
    other_allele: Text | None = None
    beta: Text | None = None
    odds_ratio: Text | None = None
    se: Text | None = None
    z: Text | None = None
    n: Text | None = None
    frequency: Text | None = None


class SummaryOptions(Section):
    """One study's file, or one for each chromosome. A path alone may stand for the table."""

    path: InputPaths
    n: Annotated[int, Field(ge=1)] | None = None
    build: Build | None = None
    columns: SummaryColumns = SummaryColumns()

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | Section) else {"path": value}


class MqtlOptions(SummaryOptions):
    linkage: InputPaths = ()
    window: int = Field(default=500_000, ge=1)


class GwasOptions(SummaryOptions):
    cases: Annotated[int, Field(ge=1)] | None = None
    mixed_strands: bool = False
