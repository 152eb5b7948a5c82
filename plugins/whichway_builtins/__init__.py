"""The built-in plugins, offered through the same hooks as anyone else's."""

from whichway_builtins import association
from whichway_builtins.combiners.cauchy import Cauchy
from whichway_builtins.combiners.ordered import Bonferroni, Simes
from whichway_builtins.direction.instruments import InstrumentsOfX, InstrumentsOfY
from whichway_builtins.direction.noise_evidence import NoiseShape
from whichway_builtins.direction.noise_shape.location_scale import LocationScale
from whichway_builtins.direction.noise_shape.model_check import ModelCheck
from whichway_builtins.direction.summary_statistics import SummaryStatistics
from whichway_builtins.dmi.statistics import Dmi, DmiDelta, MutualInformation
from whichway_builtins.inference.analytic import Analytic
from whichway_builtins.inference.bootstrap import Bootstrap
from whichway_builtins.inference.permutation import Permutation
from whichway_builtins.inference.split import Split
from whichway_builtins.lingam.t_entropy import TEntropy
from whichway_builtins.lingam.t_kernel import TKernel
from whichway_builtins.lingam.t_skew import TSkew
from whichway_builtins.lingam.t_tanh import TTanh
from whichway_core import Combiner, Evidence, Inference, Statistic, hookimpl


@hookimpl
def whichway_statistics() -> list[Statistic]:
    return [
        *association.STATISTICS,
        MutualInformation(),
        Dmi(),
        DmiDelta(),
        TKernel(),
        TSkew(),
        TTanh(),
        TEntropy(),
        LocationScale(),
    ]


@hookimpl
def whichway_inferences() -> list[Inference]:
    return [
        Permutation(),
        Bootstrap(),
        Split(),
        Analytic(),
        ModelCheck(),
    ]


@hookimpl
def whichway_combiners() -> list[Combiner]:
    return [Cauchy(), Bonferroni(), Simes()]


@hookimpl
def whichway_evidence() -> list[Evidence]:
    return [NoiseShape(), InstrumentsOfX(), InstrumentsOfY(), SummaryStatistics()]
