"""Counts and lists as English, for every layer that writes a sentence."""

from collections.abc import Iterable, Mapping, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())


def joined(names: Iterable[str]) -> str:
    *first, last = list(names) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def few(names: Sequence[str], most: int = 8) -> str:
    """The first names, and how many more there are."""
    return joined(names if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"])
