"""The templates, and the filters that they use. Whatever they are given stays text."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from whichway.data.phrases import counted, few, joined
from whichway.present.wording import for_readers


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    made.filters |= {
        "counted": counted,
        "few": few,
        "for_readers": for_readers,
        "joined": joined,
        "thousands": "{:,}".format,
        "fixed": lambda value: "–" if value is None else f"{value:.2f}",
        "percent": lambda value: "–" if value is None else f"{value:.1%}",
    }
    return made


def source(name: str) -> str:
    """A style sheet or a script, as it stands."""
    return PackageLoader(__package__).get_source(environment(), name)[0]
