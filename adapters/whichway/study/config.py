"""The study file: its sections and keys, and reading it with messages that give the line."""

import re
import tomllib
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from pydantic import Field, field_validator

from whichway.data.documents import validate
from whichway.data.fields import BACKSLASH_FIX, InputPath, Many, Name, OutputPath, Section
from whichway.engine.settings import GeneTest, Settings
from whichway.io.sources import Genes, Samples, Sources
from whichway_core import InputError


class StudyGenes(Genes, GeneTest):
    """Where the genes come from, and how they are tested."""


class OutputOptions(Section):
    path: OutputPath = Field(default=Path("results"), validate_default=True)


class Study(Settings, Sources):
    """The settings of an analysis, with the files that it reads and writes."""

    plugins: Many[InputPath] = ()
    scheduler: Name | None = None
    samples: Samples
    genes: StudyGenes = StudyGenes()
    output: OutputOptions = Field(default_factory=dict, validate_default=True)

    @field_validator("scheduler")
    @classmethod
    def _is_address(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"(tcp|tls)://\S+:\d+", address):
            raise ValueError(
                'give a Dask scheduler\'s address, such as "tcp://host:8786", or leave the key '
                "out to run on this machine."
            )
        return address

    def columns_among(self, available: Sequence[str]) -> dict[str, tuple[str, str]]:
        named = super().columns_among(available)
        for name, keys in self.other_columns(available):
            named.setdefault(name, keys)
        return named

    @property
    def labels(self) -> set[str]:
        strata = filter(None, [one.strata for one in (self.association, *self.analyses)])
        return super().labels.union(strata, *(one.labels for one in self.analyses))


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
    return validate(Study, table, file, text)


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
