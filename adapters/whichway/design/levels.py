"""Choosing samples by their levels, and setting the level that others are compared with."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from whichway.design.options import Range
from whichway.design.variables import Variable
from whichway_core import InputError, Mask
from whichway_core.errors import examples, suggest


def code_of(variable: Variable, level: str, key: str) -> float:
    """The value that stands for this level, which the study's `key` names."""
    if variable.levels is None:
        spellings = {f"{value:.15g}": value for value in np.unique(variable.values)}
        spellings.pop("nan", None)
    else:
        spellings = {name: float(code) for code, name in enumerate(variable.levels)}
    if level in spellings:
        return float(spellings[level])
    alike = [name for name in spellings if _plain(name) == _plain(level)]
    if len(alike) != 1:
        # Suggesting "50" for ">50" would lead the user to the wrong samples.
        advice = (
            f"For a range, write {variable.name} = {{ min = …, max = … }}; both ends are included."
            if key == "subset" and variable.levels is None and isinstance(_plain(level), str)
            else suggest(level, spellings)
        )
        raise InputError(f"{key}: {variable.name!r} has no level {level!r}. {advice}")
    return float(spellings[alike[0]])


def _plain(level: str) -> str | float:
    try:
        return float({"true": "1", "false": "0"}.get(level.casefold(), level))
    except ValueError:
        return level.casefold()


def in_subset(variable: Variable, wanted: Range | Sequence[str]) -> Mask:
    """A sample without a value is outside."""
    if not isinstance(wanted, Range):
        return np.isin(variable.values, [code_of(variable, level, "subset") for level in wanted])
    if variable.levels is not None:
        raise InputError(
            f"subset: a range needs numbers, but {variable.name!r} holds "
            f"{examples(variable.levels)}. List the levels to keep."
        )
    low = -np.inf if wanted.min is None else wanted.min
    high = np.inf if wanted.max is None else wanted.max
    return (variable.values >= low) & (variable.values <= high)


def subset_text(variable: Variable, wanted: Range | Sequence[str]) -> str:
    """The rule in words. Values that could name people are only counted."""
    name = variable.name
    if not isinstance(wanted, Range):
        if not variable.could_name_people():
            return f"{name} = {' or '.join(wanted)}"
        # Of the chosen rows, so that two lists of one length can be told apart.
        checksum = crc32(in_subset(variable, wanted).tobytes()) % 2**16
        return f"{name} in a list of {len(wanted):,} (checksum {checksum:04x})"
    if wanted.min is None or wanted.max is None:
        return f"{name} ≥ {wanted.min:g}" if wanted.max is None else f"{name} ≤ {wanted.max:g}"
    return f"{name} from {wanted.min:g} to {wanted.max:g}"


def with_reference(variable: Variable, level: str) -> Variable:
    """The same labels, with this level first."""
    first = code_of(variable, level, "reference")
    return _sorted(variable, [code != first for code in range(len(variable.levels or ()))])


def in_order(variable: Variable, order: Sequence[str]) -> Variable:
    """The same labels in this order, which may also list some that nobody has."""
    levels = variable.levels or ()
    listed = [level if level in levels else _plain(level) for level in order]
    keys = [level if level in listed else _plain(level) for level in levels]
    if left := [one for one, key in zip(levels, keys, strict=True) if key not in listed]:
        raise InputError(
            f"ordered: {variable.name!r} also holds {examples(left)}. List every level or, if "
            "one stands for a missing value, list that in `missing`."
        )
    return _sorted(variable, [listed.index(key) for key in keys])


def _sorted(variable: Variable, ranks: Sequence[int]) -> Variable:
    """With its levels in order of their ranks."""
    assert variable.levels is not None
    order, old = np.argsort(ranks, kind="stable"), np.nan_to_num(variable.values, nan=-1)
    codes = np.append(np.argsort(order), np.nan)[old.astype(int)]
    return Variable(variable.name, codes, tuple(variable.levels[code] for code in order))
