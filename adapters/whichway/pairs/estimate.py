"""What a pair call returns."""

import math
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

from whichway_core.errors import suggest


class Estimate(Mapping[str, Any]):
    """Named results, as attributes or as keys. `n` pairs were used and `n_dropped` were not.

    `p`, `low` and `high` are NaN as attributes where the inference does not give them.
    """

    def __init__(self, title: str, details: dict[str, Any]) -> None:
        self.title = title
        self.details = details

    def __getitem__(self, name: str) -> Any:
        return self.details[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.details)

    def __len__(self) -> int:
        return len(self.details)

    def __getattr__(self, name: str) -> Any:
        details = vars(self).get("details", {})
        if name in details:
            return details[name]
        if name in ("p", "log10_p", "low", "high"):
            return math.nan
        raise AttributeError(f"There is no detail {name!r}. {suggest(name, details)}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.details]

    def __repr__(self) -> str:
        width = max(map(len, self.details))
        return "\n".join([self.title, *(f"  {n:<{width}}  {text}" for n, text in self._lines())])

    def _repr_html_(self) -> str:
        rows = (
            f"<tr><th>{escape(n)}</th><td>{escape(text)}</td></tr>" for n, text in self._lines()
        )
        return f"<table><caption>{escape(self.title)}</caption>{''.join(rows)}</table>"

    def _lines(self) -> list[tuple[str, str]]:
        texts = {n: f"{v:.4g}" if isinstance(v, float) else str(v) for n, v in self.details.items()}
        if "call" in texts:  # `score` always picks a side, and a reader would take it for evidence.
            texts.pop("score", None)
        return [(name, text) for name, text in texts.items() if text]
