import numpy as np
import pytest

from whichway_builtins.direction.summary_statistics import colocalisation
from whichway_builtins.direction.summary_statistics.rule import MqtlReason, assess
from whichway_core.locus import Associations, Locus

# coloc 5.2.3's coloc.abf with sdY = 1, where the second study is "quant", and where it is "cc".
COLOC = {
    0.15: [1.187975414e-05, 1.668407473e-01, 1.202939367e-06, 1.607716134e-02, 8.170690087e-01],
    0.2: [1.491596632e-05, 2.094816894e-01, 1.141695085e-06, 1.525886463e-02, 7.752433883e-01],
}


def study(z, se, frequency=0.3):
    z = np.array(z, float)
    return Associations(z, np.full(len(z), se), np.broadcast_to(frequency, len(z)), z * se)


def locus(on_site, on_y, r=(1, 0), correlation=0.2, people=500):
    """The site is a cause if `on_y` is 0.4 times `on_site`."""
    count, linkage = len(on_site), np.outer(r, r) * 1.0  # They are linked through the first alone.
    np.fill_diagonal(linkage, 1)
    return Locus(
        correlation,
        0.03,
        None,
        len(r),
        study(on_site, 0.006),
        study(on_y, 0.003),
        np.arange(count).astype(str),
        1000 + np.arange(count),
        np.zeros(count, bool),
        lambda row: (linkage[row], people),
    )


@pytest.mark.parametrize("prior", COLOC)
def test_colocalisation_equals_coloc(prior):
    frequency = np.array([0.1, 0.3, 0.5, 0.2, 0.4])
    first = colocalisation.log_bayes_factors(study([2, 6, 6.5, -3, 0], 0.02, frequency), 0.15)
    second = colocalisation.log_bayes_factors(study([1, 4.5, 3, -2, 0.5], 0.004, frequency), prior)
    np.testing.assert_allclose(colocalisation.posteriors(first, second), COLOC[prior], rtol=1e-8)


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (locus([40, 20], [16, 8]), MqtlReason.TWO_MQTLS),
        (locus([-40, 20], [16, -8], correlation=-0.2), MqtlReason.TWO_MQTLS),
        (locus([40, 20], [16, -8]), MqtlReason.UNCONFIRMED),
        (locus([40, 20], [0, 0]), MqtlReason.NO_EFFECT),
        (locus([40, 20], [-16, -8]), MqtlReason.NEITHER),
        (locus([40, 20], [4, 2]), MqtlReason.NEITHER),
        (locus([7, 0], [2, 0]), MqtlReason.UNDECIDED),
        (locus([7, 0], [16, 0]), MqtlReason.TOO_STRONG),
        (locus([40, 20], [16, 8], correlation=0.03), MqtlReason.NO_TREND),
        (locus([3, 0, 40], [1, 0]), MqtlReason.NOT_IN_GWAS),
        # The second variant only echoes the lead: through linkage, or a small panel's error in it.
        (locus([40, 24], [16, 9.6], r=(1, 0.6)), MqtlReason.ONE_MQTL),
        (locus([100, 60], [40, 24], r=(1, 0.48), people=100), MqtlReason.ONE_MQTL),
        # With a panel of other people, every echo looks like a signal. Three may be real.
        (locus([40, *[20] * 6], [16, *[8] * 6], r=(1, *[0] * 6)), MqtlReason.OTHER_LINKAGE),
        (locus([40, 20, 20, 1], [16, 8, 8, 0], r=(1, 0, 0, 0)), MqtlReason.TWO_MQTLS),
        # Both only tag a stronger variant, which the GWAS lacks.
        (locus([32, 28, 40], [12.8, 11.2], r=(1, 0.4)), MqtlReason.ONE_MQTL),
        # Linkage that differs a little between two huge studies makes no second causal variant.
        (locus([100, 99], [39.6, 40], r=(1, 0.99)), MqtlReason.ONE_MQTL),
    ],
)
def test_each_kind_of_locus(case, reason):
    assert assess(case).reason is reason


def test_the_wald_ratio_has_smrs_standard_error():
    """SMR 1.4.2 gave 0.0519049 and 0.0119682 for these effects."""
    on_site, on_y = study([0.324685 / 0.0204727], 0.0204727), study([4.508746], 0.00373778)
    one = np.ones(1, int)
    figures = assess(Locus(0.1, 0.03, None, 1, on_site, on_y, one, 999 * one, one == 0)).figures
    assert figures["ratio"] == pytest.approx(0.0519049, rel=1e-5)
    assert (figures["effect_high"] - figures["effect"]) / 1.96 == pytest.approx(0.0119682, rel=1e-5)
