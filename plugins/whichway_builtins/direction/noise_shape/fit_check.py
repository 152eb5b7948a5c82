"""The test of a model's fit: is its noise independent of the cause?"""

import numpy as np

from whichway_builtins.direction.noise_shape.independence import spectral_log_p
from whichway_core import Floats

# No model is exact, so with enough samples every one would fail. Checking no more than this many
# sets a fixed tolerance.
MOST_CHECKED = 2_000


def fit_log_p(noise: Floats) -> Floats:
    """Natural-log p-values for (… × n) noise, given in the order of the cause."""
    n = noise.shape[-1]
    checked = min(n, MOST_CHECKED)
    thinned = noise[..., (2 * np.arange(checked) + 1) * n // (2 * checked)].reshape(-1, checked)
    return spectral_log_p(thinned, np.arange(checked, dtype=float)[None, :]).reshape(
        noise.shape[:-1]
    )
