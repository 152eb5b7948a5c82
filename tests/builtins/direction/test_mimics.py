import numpy as np
import pytest
from scipy.special import expit

import whichway as ww

N = 500
SITES = {
    "on or off": lambda rng, z: (
        np.where(rng.random(N) < expit(z), 0.8, 0.2) + rng.normal(0, 0.06, N)
    ),
    "epimutation": lambda rng, z: expit(
        rng.normal(-3, 0.3, N) + (rng.random(N) < expit(2 * z - 2)) * rng.uniform(1, 4, N)
    ),
    "saturating": lambda rng, z: (
        np.tanh(1.5 * (z + 0.7 * rng.normal(size=N))) + rng.normal(0, 0.1, N)
    ),
}


@pytest.mark.parametrize("kind", SITES)
def test_a_site_that_follows_the_phenotype_is_seldom_called_its_cause(rng, kind):
    phenotypes = rng.normal(size=(30, N))
    calls = [ww.direction(SITES[kind](rng, z), z).call for z in phenotypes]
    assert calls.count("x_to_y") <= (8 if kind == "saturating" else 0)


def test_a_skewed_cause_with_gaussian_noise_is_still_called(rng):
    causes = rng.exponential(size=(20, N))
    calls = [ww.direction(x, 0.7 * x + rng.normal(0, 0.7, N)).call for x in causes]
    assert calls.count("x_to_y") >= 14
