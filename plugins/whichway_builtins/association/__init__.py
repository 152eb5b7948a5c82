"""Statistics that test whether a site and a phenotype are related."""

from whichway_builtins.association.linear import Linear
from whichway_builtins.association.moderated import Moderated
from whichway_builtins.association.robust import Robust
from whichway_builtins.association.spectral import RankTrend, Spectral
from whichway_builtins.association.survival import Cox, CoxRanks
from whichway_builtins.association.trajectory import Trajectory
from whichway_core import Statistic

STATISTICS: list[Statistic] = [
    Spectral(),
    RankTrend(),
    Linear(),
    Moderated(),
    Robust(),
    Trajectory(),
    Cox(),
    CoxRanks(),
]
