"""Handing rows of the matrix to plugins, and taking their columns back."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from hashlib import blake2b

import numpy as np
import pandas as pd

from whichway.data.matrix import Rows
from whichway.data.p_values import SMALLEST_P
from whichway.data.reordering import take_samples
from whichway_core import Array, Block, Columns, Ints, PluginError, Procedure, WhichwayError
from whichway_numerics.compiled import read_only


def as_block(rows: Rows, samples: Array, seed: int) -> Block:
    salt = blake2b(str(seed).encode(), digest_size=8).hexdigest()
    keys = pd.util.hash_array(rows.sites, hash_key=salt, categorize=False)
    return Block(rows.values, rows.sites, samples, keys)


def for_samples(block: Block, samples: Ints) -> Block:
    """The block's columns in a design's order, read-only so that no plugin changes the data."""
    unchanged = np.array_equal(samples, np.arange(block.values.shape[1]))
    values = block.values if unchanged else take_samples(block.values, samples)[0]
    return Block(read_only(values), block.sites, block.samples[samples], block.keys)


def apart_from(ours: Collection[str], columns: Columns, plugin: str) -> Columns:
    """A plugin's columns, with its name put before any that would stand in for one of ours."""
    renamed: Columns = {}
    for name, column in columns.items():
        free = name
        while free in ours or (free != name and free in columns):
            free = f"{plugin}_{free}"
        renamed[free] = column
    return renamed


@contextmanager
def blaming(plugins: str, place: str = "") -> Iterator[None]:
    """Report whatever goes wrong inside as a failure of these plugins."""
    try:
        yield
    except (MemoryError, WhichwayError) as error:
        if not isinstance(error, PluginError):
            raise
        raise PluginError(f"{plugins} failed{place}: {error}") from error
    except (Exception, SystemExit) as error:
        raise PluginError(f"{plugins} failed{place}: {type(error).__name__}: {error}") from error


def run_plugin(procedure: Procedure, block: Block, plugins: str, phenotype: str) -> Columns:
    """The procedure's flat columns. A failure is traced to its site by halving the block."""
    place = f" at site {str(block.sites[0])!r}, phenotype {phenotype!r}" if len(block) == 1 else ""
    try:
        with blaming(plugins, place):
            columns = checked_columns(procedure(block), len(block))
    except PluginError:
        if len(block) > 1:
            for half in (slice(len(block) // 2), slice(len(block) // 2, None)):
                run_plugin(procedure, block.take(half), plugins, phenotype)
        raise
    return {name: column for name, column in columns.items() if column.ndim == 1}


def checked_columns(columns: Columns, length: int) -> Columns:
    """What a procedure returned, as arrays, with any p-value as `log_p`."""
    checked = {}
    for name, column in columns.items():
        array = np.asarray(column)
        if array.shape[:1] != (length,):
            raise PluginError(f"its column {name!r} has shape {array.shape} for {length} sites.")
        checked[name] = array.astype(object) if array.dtype.kind in "UT" else array
    if "estimate" not in checked:
        raise PluginError("it gave no column 'estimate'.")
    if "p" in checked:
        p = checked.pop("p")
        log_p = np.log(np.maximum(p, SMALLEST_P, dtype=float))
        checked.setdefault("log_p", np.where(p < 0, np.inf, log_p))
    if "log_p" in checked and (checked["log_p"] > 1e-9).any():
        raise PluginError("it gave a p-value outside 0 to 1.")
    return checked
