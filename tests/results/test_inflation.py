import numpy as np
import pytest
from scipy.stats import chi2

from whichway.results.inflation import inflation, z_inflation


@pytest.mark.parametrize("sites", [200, 201])
def test_lambda_is_the_median_chi_squared_over_its_expectation(rng, sites):
    z = np.append(1.2 * rng.normal(size=sites), np.nan)
    expected = np.nanmedian(np.abs(z)) ** 2 / chi2(1).median()
    assert z_inflation(z) == pytest.approx(expected)
    assert inflation(chi2(1).logsf(z**2)) == pytest.approx(expected, rel=1e-4)
