"""The study file: its sections and keys, and reading it with messages that give the line."""

import re
import tomllib
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from whichway.data.documents import validate
from whichway.data.fields import (
    BACKSLASH_FIX,
    InputPath,
    Many,
    Name,
    Names,
    OutputPath,
    PluginChoice,
    Section,
)
from whichway.engine.plan import Settings
from whichway.io.sources import Samples, Sources
from whichway_core import DEFAULT_SEED, InputError
from whichway_core.errors import suggest


class Association(Section):
    statistic: PluginChoice = "spectral"
    inference: PluginChoice | None = None
    adjust: Literal["fdr_bh", "fdr_by", "bonferroni", "holm"] = "fdr_bh"
    alpha: float = Field(default=0.05, gt=0, le=1)
    strata: Name | None = None


class Direction(Section):
    sites: Literal["significant", "all", "none"] = "significant"
    statistics: Many[PluginChoice] | None = None
    inference: PluginChoice | None = None
    intervals: int = Field(default=100, ge=0)
    negative_controls: Names = ()


class Output(Section):
    path: OutputPath = Field(default=Path("results"), validate_default=True)


class Study(Sources):
    plugins: Many[InputPath] = ()
    seed: int = Field(default=DEFAULT_SEED, ge=0, lt=2**63)
    scheduler: Name | None = None
    threads: Annotated[int, Field(ge=1)] | None = None
    samples: Samples
    association: Association = Association()
    direction: Direction = Direction()
    output: Output = Field(default_factory=dict, validate_default=True)

    @field_validator("samples")
    @classmethod
    def _has_phenotypes(cls, samples: Samples) -> Samples:
        if not samples.phenotypes:
            raise ValueError('name the columns to test, as in phenotypes = ["age"].')
        return samples

    @field_validator("scheduler")
    @classmethod
    def _is_address(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"(tcp|tls)://\S+:\d+", address):
            raise ValueError(
                'give a Dask scheduler\'s address, such as "tcp://host:8786", or leave the key '
                "out to run on this machine."
            )
        return address

    @property
    def columns(self) -> dict[str, tuple[str, str]]:
        strata = self.association.strata
        return super().columns | ({strata: ("association", "strata")} if strata else {})

    @property
    def labels(self) -> set[str]:
        return super().labels | set(filter(None, [self.association.strata]))

    def settings(self) -> Settings:
        return Settings(
            plugins=self.plugins,
            statistic=self.association.statistic,
            inference=self.association.inference,
            combiner=self.genes.combiner,
            adjust=self.association.adjust,
            alpha=self.association.alpha,
            seed=self.seed,
            direction_sites=self.direction.sites,
            direction_statistics=self.direction.statistics,
            direction_inference=self.direction.inference,
            intervals=self.direction.intervals,
            negative_controls=self.direction.negative_controls,
        )


def read_study(path: str | PathLike[str]) -> Study:
    """The study in this file, or in this folder's study.toml, with its paths resolved."""
    file = Path(path)
    if file.is_dir():
        file /= "study.toml"
    try:
        text = file.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise InputError(f"{file}: there is no such file. `whichway init` writes one.") from None
    except OSError as error:
        raise InputError(f"{file}: it cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{file}: a study is a TOML text file. Save it as UTF-8.") from None
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(_syntax_message(file, text, str(error))) from None
    study = validate(Study, table, file, text)
    for name in study.direction.negative_controls:
        if name not in study.samples.phenotypes:
            raise InputError(
                f"{study.place('direction', 'negative_controls')}: {name!r} is not one of the "
                f"phenotypes. {suggest(name, study.samples.phenotypes)}"
            )
    return study


def _syntax_message(file: Path, text: str, reason: str) -> str:
    at = re.search(r" \(at line (\d+), column \d+\)", reason)
    if at is None:
        return f"{file}: this is not valid TOML: {reason}. Close every quote and bracket."
    line = text.split("\n")[int(at[1]) - 1].strip()
    if "\\" in line:
        fix = f"A backslash starts an escape in TOML. {BACKSLASH_FIX}"
    elif re.search("[“”‘’]", line):
        fix = 'Replace the curly quotes with plain ones (").'
    elif re.search(r"=\s*\d+,\d", line):
        fix = "Write numbers with a decimal point."
    elif "overwrite" in reason or "twice" in reason:
        fix = "Give each section and key once."
    else:
        fix = 'A line is [section] or key = value; text needs quotes, as in ["age", "sex"].'
    return (
        f"{file}, line {at[1]}: {line[:120]} is not valid TOML ({reason.replace(at[0], '')}). {fix}"
    )
