"""The keys that say which sample columns enter the model, and how."""

from collections.abc import Sequence
from typing import Self

from pydantic import model_validator

from whichway.data.fields import Names, Section


class ModelOptions(Section):
    phenotypes: Names = ()
    covariates: Names = ()
    categorical: Names = ()
    numeric: Names = ()

    @model_validator(mode="after")
    def _one_kind_each(self) -> Self:
        if both := [name for name in self.categorical if name in self.numeric]:
            raise ValueError(f"{both[0]!r} is listed as both categorical and numeric.")
        return self

    def columns_among(self, available: Sequence[str]) -> dict[str, str]:
        """Each sample column that is named, with the key that first names it.

        `available` is the sample table's header, or empty before that is known.
        """
        named: dict[str, str] = {}
        for key in ("phenotypes", "covariates", "categorical", "numeric"):
            for name in getattr(self, key):
                named.setdefault(name, key)
        return named

    @property
    def labels(self) -> set[str]:
        """The columns that hold categories, even if these are written as numbers."""
        return set(self.categorical)
