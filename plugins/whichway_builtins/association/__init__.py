"""Statistics that test whether a site and a phenotype are related."""

from whichway_builtins.association.linear import Linear
from whichway_builtins.association.spectral import Spectral
from whichway_core import Statistic

STATISTICS: list[Statistic] = [Spectral(), Linear()]
