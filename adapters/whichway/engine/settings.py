"""Every option of an analysis, declared once. A study file and `ww.scan` both fill these in."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from whichway.data.documents import Document
from whichway.data.fields import InputPaths, Many, Name, PluginChoice, Section
from whichway.data.significance import Adjust
from whichway.data.summary_options import GwasOptions, MqtlOptions
from whichway.design.options import ModelKeys, ModelOptions, Outcome, columns_in, expanded
from whichway.design.terms import Term, name_of
from whichway.engine import defaults
from whichway.engine.direction_plan import DirectionOptions, GenotypeOptions
from whichway_core import DEFAULT_SEED


class TestKeys(Section):
    """What an analysis may set for itself. None leaves the choice to the design or the data."""

    statistic: PluginChoice | None = None
    inference: PluginChoice | None = None
    factors: Annotated[int, Field(ge=0)] | None = None
    strata: Name | None = None


class AssociationOptions(TestKeys):
    adjust: Adjust = "fdr_bh"
    alpha: float = Field(default=0.05, gt=0, le=1)


class Analysis(ModelKeys, TestKeys):
    """One more test in the same pass. It inherits each key that it does not give."""

    name: Name
    phenotype: Outcome
    sensitivity: bool = False


class GeneTest(Section):
    combiner: PluginChoice = defaults.COMBINER


class RegionOptions(Section):
    gap: int = Field(default=500, ge=0)


class SetOptions(Section):
    path: InputPaths


class Settings(Document):
    plugins: Many[Any] = ()
    stages: Many[PluginChoice] = ()
    seed: int = Field(default=DEFAULT_SEED, ge=0, lt=2**63)
    threads: Annotated[int, Field(ge=1)] | None = None
    samples: ModelOptions
    association: AssociationOptions = AssociationOptions()
    analyses: Many[Analysis] = ()
    genes: GeneTest = GeneTest()
    regions: RegionOptions = RegionOptions()
    sets: SetOptions | None = None
    direction: DirectionOptions = DirectionOptions()
    genotypes: GenotypeOptions | None = None
    mqtl: MqtlOptions | None = None
    gwas: dict[Name, GwasOptions] = {}  # noqa: RUF012  # pydantic copies it.

    @field_validator("analyses")
    @classmethod
    def _named_once(cls, analyses: tuple[Analysis, ...]) -> tuple[Analysis, ...]:
        names = [analysis.name for analysis in analyses]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two analyses are named {twice[0]!r}. Give each a name of its own.")
        return analyses

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not (self.samples.phenotypes or self.analyses):
            raise ValueError('name the columns to test in [samples], as in phenotypes = ["age"].')
        if not self.samples.phenotypes and all(one.sensitivity for one in self.analyses):
            raise ValueError(
                "every analysis is a sensitivity analysis. Name the main one in [samples], as in "
                'phenotypes = ["age"].'
            )
        return self

    def terms(self, available: Sequence[str]) -> list[Term]:
        """Every test, given the names of the sample columns."""
        entries: list[Any] = []
        for entry in self.samples.phenotypes:
            entries += expanded(entry, available) if isinstance(entry, str) else [entry]
        plain = [
            Analysis.model_construct(name=name_of(one), phenotype=one)
            for one in dict.fromkeys(entries)
        ]
        return [self._term(analysis) for analysis in (*plain, *self.analyses)]

    def _term(self, analysis: Analysis) -> Term:
        keys = {key: getattr(self.samples, key) for key in ModelKeys.model_fields}
        keys |= {key: getattr(self.association, key) for key in TestKeys.model_fields}
        own = analysis.model_fields_set
        if "statistic" in own:  # The study's inference goes with the study's statistic.
            keys["inference"] = None
        for key in own & keys.keys():
            value = getattr(analysis, key)
            keys[key] = keys[key] | value if key in ("subset", "reference") else value
        return Term(
            analysis.name,
            analysis.phenotype,
            ordered=self.samples.ordered,
            categorical=self.samples.categorical,
            numeric=self.samples.numeric,
            sensitivity=analysis.sensitivity,
            names_its_statistic="statistic" in own,
            **keys,
        )

    def other_columns(self, available: Sequence[str]) -> Iterator[tuple[str, tuple[str, str]]]:
        """(column, (section, key)) for each sample column that is named outside `[samples]`."""
        if self.association.strata:
            yield self.association.strata, ("association", "strata")
        for number, analysis in enumerate(self.analyses, start=1):
            named = [(name, "phenotype") for name in columns_in([analysis.phenotype], available)]
            named += [(analysis.strata, "strata")] if analysis.strata else []
            for name, key in (*named, *analysis.named_columns(available)):
                yield name, (f"analyses {number}", key)
        for names in self.direction.instruments.values():
            yield from ((name, ("direction", "instruments")) for name in names)
