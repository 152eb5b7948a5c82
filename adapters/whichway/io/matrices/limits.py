"""Sizes past which input is refused, far above any real study's."""

from whichway_core import InputError

LIMITS = {"samples": 200_000, "sites": 200_000_000, "columns": 3_000_000, "files": 20_000}
_HINTS = {
    "samples": 'If its columns are sites, set sites_in = "columns".',
    "sites": "Split it, by chromosome for example.",
    "columns": "Save it with sites as rows.",
    "files": "Does the pattern match more than it should?",
}


def require_within_limits(name: object, **counts: int) -> None:
    for kind, count in counts.items():
        if count > LIMITS[kind]:
            raise InputError(
                f"{name} has about {count:,} {kind}, and the limit is {LIMITS[kind]:,}. "
                f"{_HINTS[kind]}"
            )
