"""A digest of everything that goes into a kernel's machine code."""

import inspect
from collections.abc import Iterator
from functools import partial
from hashlib import blake2b
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# The compiler's own, and what it replaces with code of its own.
_LIBRARIES = {"builtins", "llvmlite", "math", "numba", "numpy"}


def fingerprint(*values: Any) -> str:
    """Changes with the code of these functions, of all that they call, and with their constants.

    It is the same in every process, wherever the source lies.
    """
    return blake2b(repr(list(_parts(values, (), set()))).encode(), digest_size=8).hexdigest()


def _parts(value: Any, names: tuple[str, ...], seen: set[FunctionType]) -> Iterator[object]:
    """`names` are those that the code at hand uses, which may be attributes of a module."""
    value, inner = inspect.unwrap(value), list[Any]()
    if isinstance(value, ModuleType):
        if value.__name__.partition(".")[0] not in _LIBRARIES:
            found = (vars(value)[name] for name in names if name in vars(value))
            inner = [one for one in found if not isinstance(one, ModuleType)]
        yield value.__name__
    elif isinstance(value, FunctionType):
        if value not in seen and value.__module__.partition(".")[0] not in _LIBRARIES:
            seen.add(value)
            names = tuple(_names(value.__code__))
            inner = [value.__code__, value.__defaults__]
            inner += [cell.cell_contents for cell in value.__closure__ or ()]
            inner += [value.__globals__[name] for name in names if name in value.__globals__]
        yield value.__name__
    elif isinstance(value, CodeType):
        inner = list(value.co_consts)
        yield value.co_code, value.co_names, value.co_varnames
    elif isinstance(value, partial):
        inner = [value.func, value.args, value.keywords]
    elif isinstance(value, dict):
        inner = list(value.items())
    elif isinstance(value, set | frozenset):
        inner = sorted(value, key=repr)
    elif isinstance(value, tuple | list):
        inner = list(value)
    elif isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, value.tobytes()
    else:
        yield repr(value), getattr(value, "_fields", None)  # A named tuple's class has fields.
    yield len(inner)
    for one in inner:
        yield from _parts(one, names, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
