"""The samples' structure: groups, hidden factors and noise levels."""

from whichway.design.designs import Design
from whichway.methylation.scan import Scan


def allow_for_structure(scan: Scan, designs: list[Design]) -> list[Design]:
    return designs
