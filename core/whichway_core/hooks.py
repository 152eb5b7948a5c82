"""The hooks through which every plugin, built in or not, is offered."""

from collections.abc import Iterable

import pluggy

from whichway_core.protocols import Combiner, Evidence, Inference, Stage, Statistic

PROJECT = "whichway"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def whichway_statistics() -> Iterable[Statistic]:
    """Offer statistics."""
    return ()


@hookspec
def whichway_inferences() -> Iterable[Inference]:
    """Offer inference procedures."""
    return ()


@hookspec
def whichway_combiners() -> Iterable[Combiner]:
    """Offer p-value combiners."""
    return ()


@hookspec
def whichway_evidence() -> Iterable[Evidence]:
    """Offer kinds of evidence about direction."""
    return ()


@hookspec
def whichway_stages() -> Iterable[Stage]:
    """Offer stages of a scan."""
    return ()
