"""A plugin's own words, which the report and the command line repeat."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from whichway_core.offers import offers


@dataclass(frozen=True)
class About:
    """What a plugin says of itself, as its optional attribute `about`.

    Parameters
    ----------
    description
        A sentence or two for the report's list of terms: how to read the plugin's result.
    methods
        Its words in the methods paragraph. A statistic or a combiner gives a noun phrase ("the
        Cauchy combination test"), an inference one that can follow "P-values came from" or
        "Intervals came from", and a kind of evidence whole sentences. `{name}` stands for the
        value of the option `name`.
    references
        The works that `methods` cites, each in full.
    columns
        The meaning of each column that the plugin adds to the tables.
    terms
        The meaning of each word that it writes in those columns, such as a reason.
    patterns
        For a statistic that names shapes in its detail `pattern`: the meaning of each. Where
        it also gives a standard normal detail `z_<pattern>`, a run measures its inflation.
    """

    description: str = ""
    methods: str = ""
    references: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    terms: Mapping[str, str] = field(default_factory=dict)
    patterns: Mapping[str, str] = field(default_factory=dict)


def about_of(plugin: object) -> About:
    """The plugin's `about` or, without one, the first line of its docstring."""
    about = offers(plugin).about
    if isinstance(about, About):
        return about
    return About((plugin.__doc__ or "").strip().partition("\n")[0])
