"""From a locus to a claim. One mQTL can rule a site out, or lean; a call takes a second."""

from dataclasses import dataclass, field
from enum import StrEnum
from math import erfc, hypot, sqrt

import numpy as np

from whichway_builtins.direction.summary_statistics import colocalisation
from whichway_builtins.direction.summary_statistics.second_mqtl import panel_fits, second_mqtl
from whichway_core.locus import GENOME_WIDE_Z, PROBE_LENGTH, Locus

Z_ONE_SIDED = 2.326  # 1%
Z_TWO_SIDED = 2.576  # 1%
Z_INTERVAL = 1.96
LEAST_H4 = 0.8
# The z that a GWAS must expect at the lead mQTL to colocalise four times in five.
Z_TO_COLOCALISE = 5.5
# A variant in the probe with this share of the lead's z² could be the source of the signal.
PROBE_SHARE = 0.8


class MqtlReason(StrEnum):
    NO_MQTL = "no published mQTL nearby"
    NOT_IN_GWAS = "mQTL not in the GWAS"
    PROBE = "mQTL under the probe"
    NO_TREND = "no trend for an mQTL to test"
    NO_EFFECT = "mQTL lacks the predicted effect in the GWAS"
    NEITHER = "mQTL has an effect in the GWAS, but not the predicted one"
    UNDECIDED = "too little power in the GWAS"
    APART = "GWAS signal may be another variant's"
    TOO_STRONG = "mQTL acts too strongly on {y}"
    ONE_MQTL = "one mQTL has the predicted effect, but could act on both separately"
    NO_LINKAGE = "one mQTL has the predicted effect, and linkage to others is unknown"
    OTHER_LINKAGE = "one mQTL has the predicted effect, but the panel does not fit the others"
    UNCONFIRMED = "one mQTL has the predicted effect, but a second does not confirm it"
    TWO_MQTLS = "two mQTLs have the predicted effect"


LEANING = (
    MqtlReason.ONE_MQTL,
    MqtlReason.NO_LINKAGE,
    MqtlReason.OTHER_LINKAGE,
    MqtlReason.UNCONFIRMED,
)


@dataclass(frozen=True)
class Finding:
    """`p` is the claim's: 1 without a claim, and NaN without a test.

    `larger` is how many times as large a GWAS would have to be to decide.
    """

    reason: MqtlReason
    p: float = np.nan
    figures: dict[str, float | str] = field(default_factory=dict)
    larger: float = 0


def assess(locus: Locus) -> Finding:
    """Does the site cause y?"""
    if not abs(locus.correlation) >= Z_ONE_SIDED * locus.correlation_se:  # Or it is unknown.
        return Finding(MqtlReason.NO_TREND)
    strength = locus.mqtl.z**2
    if strength.max(initial=0) < GENOME_WIDE_Z**2:
        return Finding(MqtlReason.NO_MQTL)
    if strength[: locus.shared].max(initial=0) < GENOME_WIDE_Z**2:
        return Finding(MqtlReason.NOT_IN_GWAS)
    lead = int(strength[: locus.shared].argmax())
    wald, h4 = Wald.of(locus, lead), shared_variant(locus)
    figures: dict[str, float | str] = {"variant": locus.names[lead], "f": strength[lead]}
    figures |= {"h4": h4, "ratio": locus.gwas.beta[lead] / locus.mqtl.beta[lead]}
    in_probe = abs(locus.distances) <= PROBE_LENGTH
    if (strength[in_probe] >= PROBE_SHARE * strength[lead]).any():
        return Finding(MqtlReason.PROBE, figures=figures)

    figures |= wald.figures()
    if wald.z_shortfall > Z_ONE_SIDED:
        if abs(wald.z) > Z_TWO_SIDED:
            return Finding(MqtlReason.NEITHER, 1, figures)
        return Finding(MqtlReason.NO_EFFECT, _upper_tail(wald.z_shortfall), figures)
    if h4 <= LEAST_H4 or wald.z < Z_ONE_SIDED:
        reason = (
            MqtlReason.APART if abs(locus.gwas.z).max() > GENOME_WIDE_Z else MqtlReason.UNDECIDED
        )
        return Finding(reason, 1, figures, (Z_TO_COLOCALISE / wald.z_predicted) ** 2)
    if abs(wald.observed) >= wald.on_site:
        return Finding(MqtlReason.TOO_STRONG, 1, figures)

    p = _upper_tail(wald.z)
    second = second_mqtl(locus, lead, ~in_probe[: locus.shared])
    if second is None and np.sum(strength[: locus.shared] > GENOME_WIDE_Z**2) > 1:
        return Finding(MqtlReason.NO_LINKAGE, p, figures)
    if second is None or abs(second.on_site) < GENOME_WIDE_Z:
        return Finding(MqtlReason.ONE_MQTL, p, figures)
    if second.by_panel and not panel_fits(locus, lead, second):
        return Finding(MqtlReason.OTHER_LINKAGE, p, figures)
    agreement = second.on_y * np.sign(second.on_site * locus.correlation)
    figures |= {"second_variant": locus.names[second.row], "second_z": agreement}
    return Finding(
        MqtlReason.TWO_MQTLS if agreement > Z_ONE_SIDED else MqtlReason.UNCONFIRMED, p, figures
    )


def shared_variant(locus: Locus) -> float:
    """H4. The GWAS counts over its whole window, since a pair that is not listed is no zero."""
    prior = colocalisation.LOG_ODDS_SD if locus.case_share else colocalisation.EFFECT_SD
    of_site = colocalisation.log_bayes_factors(locus.mqtl, colocalisation.EFFECT_SD)
    of_y = colocalisation.log_bayes_factors(locus.gwas, prior)
    return float(colocalisation.posteriors(of_site[: locus.shared], of_y)[4])


@dataclass(frozen=True)
class Wald:
    """The lead mQTL, as correlations, for the allele that raises the site.

    `y_unit` turns standard deviations of y into the GWAS's scale.
    """

    on_site: float
    on_site_se: float
    observed: float
    observed_se: float
    slope: float
    slope_se: float
    y_unit: float

    @classmethod
    def of(cls, locus: Locus, lead: int) -> "Wald":
        mqtl, gwas, cases = locus.mqtl, locus.gwas, locus.case_share
        # A small shift of a site moves the log odds by the cohort's standardised difference.
        y_unit = 1 / sqrt(cases * (1 - cases)) if cases else 1
        observed_se = gwas.se[lead] / y_unit
        return cls(
            abs(mqtl.z[lead]) * mqtl.se[lead],
            mqtl.se[lead],
            np.sign(mqtl.z[lead]) * gwas.z[lead] * observed_se,
            observed_se,
            locus.correlation,
            locus.correlation_se,
            y_unit,
        )

    @property
    def z(self) -> float:
        """The GWAS's, positive if its sign is the predicted one."""
        return self.observed / self.observed_se * (1 if self.slope > 0 else -1)

    @property
    def z_predicted(self) -> float:
        return abs(self.slope) * self.on_site / self.observed_se

    @property
    def predicted_se(self) -> float:
        return hypot(self.slope * self.on_site_se, self.on_site * self.slope_se)

    @property
    def z_shortfall(self) -> float:
        return (self.z_predicted - self.z) / hypot(1, self.predicted_se / self.observed_se)

    def figures(self) -> dict[str, float]:
        effect = self.observed / self.on_site
        effect_se = hypot(self.observed_se, effect * self.on_site_se) / self.on_site
        estimates = {
            "effect": (effect * self.y_unit, effect_se * self.y_unit),
            "observed": (self.observed, self.observed_se),
            "predicted": (self.slope * self.on_site, self.predicted_se),
        }
        return {
            name + end: value + side * Z_INTERVAL * se
            for name, (value, se) in estimates.items()
            for end, side in (("", 0), ("_low", -1), ("_high", 1))
        }


def _upper_tail(z: float) -> float:
    return erfc(z / sqrt(2)) / 2
