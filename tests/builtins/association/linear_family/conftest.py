import numpy as np
import pytest

from whichway_core import Block, Covariates, Kind, Phenotype


@pytest.fixture
def scored():
    """Call a statistic as a scan does: tuned on all the sites first, if it can be."""

    def call(statistic, x, y, covariates=None, kind=Kind.CONTINUOUS, **structure):
        y = y if isinstance(y, Phenotype) else Phenotype(np.asarray(y, float), kind)
        values = np.empty((len(y.values), 0)) if covariates is None else covariates
        design = y, Covariates(values, **structure)
        if hasattr(statistic, "tuned"):
            statistic = statistic.tuned(statistic.survey(*design)(Block.of(x)))
        return statistic.bind(*design)(Block.of(x)).columns()

    return call


@pytest.fixture
def with_gaps(rng):
    return lambda x, share: np.where(rng.random(x.shape) < share, np.nan, x)


@pytest.fixture
def assert_calibrated():
    """Within four standard errors of uniform, at the median and in the tail."""

    def check(log_p, level=0.01):
        for share in (0.5, level):
            error = np.sqrt(share * (1 - share) / len(log_p))
            assert abs(np.mean(log_p < np.log(share)) - share) < 4 * error

    return check
