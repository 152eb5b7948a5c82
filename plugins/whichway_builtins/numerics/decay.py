"""The exponential as a polynomial, which vectorises on every processor, unlike the library's."""

from whichway_core.compiled import compiled_part

# exp(−40) is lost beside 1.
LARGEST_EXPONENT = 40.0


@compiled_part
def decay(x: float) -> float:
    """exp(−x) for x ≥ 0, to within 1e-14: the 64th power of a Taylor series for exp(−x/64)."""
    t = (x if x < LARGEST_EXPONENT else LARGEST_EXPONENT) * (-1 / 64)
    high = 1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040 + t * (1 / 40320))))
    power = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * high)))
    for _ in range(6):
        power *= power
    return power
