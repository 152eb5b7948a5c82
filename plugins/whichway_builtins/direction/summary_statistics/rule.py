"""From a locus to a claim. One mQTL can rule a site out, or lean; a call takes a second."""

from enum import StrEnum
from math import erfc, hypot, sqrt

import numpy as np

from whichway_builtins.direction.arrow_test import Z_ONE_SIDED, Z_TWO_SIDED, Assessment, intervals
from whichway_builtins.direction.summary_statistics import colocalisation
from whichway_builtins.direction.summary_statistics.second_mqtl import panel_fits, second_mqtl
from whichway_core import Mask
from whichway_core.locus import GENOME_WIDE_Z, PROBE_LENGTH, Locus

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


CLAIMING = {
    "supports": (MqtlReason.TWO_MQTLS,),
    "leans": (
        MqtlReason.ONE_MQTL,
        MqtlReason.NO_LINKAGE,
        MqtlReason.OTHER_LINKAGE,
        MqtlReason.UNCONFIRMED,
    ),
    "rules_out": (MqtlReason.NO_EFFECT,),
}


def assess(locus: Locus) -> Assessment:
    """Does the site cause y?"""
    if not abs(locus.correlation) >= Z_ONE_SIDED * locus.correlation_se:  # Or it is unknown.
        return Assessment(MqtlReason.NO_TREND)
    strength = locus.mqtl.z**2
    if strength.max(initial=0) < GENOME_WIDE_Z**2:
        return Assessment(MqtlReason.NO_MQTL)
    if strength[: locus.shared].max(initial=0) < GENOME_WIDE_Z**2:
        return Assessment(MqtlReason.NOT_IN_GWAS)
    lead = int(strength[: locus.shared].argmax())
    h4 = colocalisation.shared_variant(locus)
    figures: dict[str, float | str] = {"variant": locus.names[lead], "f": strength[lead]}
    figures |= {"h4": h4, "ratio": locus.gwas.beta[lead] / locus.mqtl.beta[lead]}
    in_probe = abs(locus.distances) <= PROBE_LENGTH
    if (strength[in_probe] >= PROBE_SHARE * strength[lead]).any():
        return Assessment(MqtlReason.PROBE, figures=figures)

    # The lead's correlations with the site and with y, for the allele that raises the site. A small
    # shift of a site moves the log odds of being a case by the cohort's standardised difference.
    slope, cases, on_site_se = locus.correlation, locus.case_share, locus.mqtl.se[lead]
    y_unit = 1 / sqrt(cases * (1 - cases)) if cases else 1
    on_site, se = abs(locus.mqtl.z[lead]) * on_site_se, locus.gwas.se[lead] / y_unit
    observed = np.sign(locus.mqtl.z[lead]) * locus.gwas.z[lead] * se
    ratio, predicted_se = (
        observed / on_site,
        hypot(slope * on_site_se, on_site * locus.correlation_se),
    )
    figures |= intervals(
        Z_INTERVAL,
        effect=(ratio * y_unit, hypot(se, ratio * on_site_se) / on_site * y_unit),
        observed=(observed, se),
        predicted=(slope * on_site, predicted_se),
    )
    z, z_predicted = np.sign(slope) * observed / se, abs(slope) * on_site / se
    if (z_shortfall := (z_predicted - z) / hypot(1, predicted_se / se)) > Z_ONE_SIDED:
        if abs(z) > Z_TWO_SIDED:
            return Assessment(MqtlReason.NEITHER, 1, figures)
        return Assessment(MqtlReason.NO_EFFECT, _upper_tail(z_shortfall), figures)
    if h4 <= LEAST_H4 or z < Z_ONE_SIDED:
        if abs(locus.gwas.z).max() > GENOME_WIDE_Z:
            return Assessment(MqtlReason.APART, 1, figures)
        larger = (Z_TO_COLOCALISE / z_predicted) ** 2
        wanted = f"a GWAS about {float(f'{max(larger, 2):.1g}'):,.0f} times as large"
        return Assessment(MqtlReason.UNDECIDED, 1, figures, wanted if larger > 1 else "")
    if abs(observed) >= on_site:
        return Assessment(MqtlReason.TOO_STRONG, 1, figures)
    reason, of_second = _grade(locus, lead, ~in_probe[: locus.shared])
    return Assessment(reason, _upper_tail(z), figures | of_second)


def _grade(locus: Locus, lead: int, eligible: Mask) -> tuple[MqtlReason, dict[str, float | str]]:
    """Whether a second mQTL confirms the lead, with its figures."""
    second = second_mqtl(locus, lead, eligible)
    if second is None and np.sum(abs(locus.mqtl.z[: locus.shared]) > GENOME_WIDE_Z) > 1:
        return MqtlReason.NO_LINKAGE, {}
    if second is None or abs(second.on_site) < GENOME_WIDE_Z:
        return MqtlReason.ONE_MQTL, {}
    if second.by_panel and not panel_fits(locus, lead, second):
        return MqtlReason.OTHER_LINKAGE, {}
    agreement = second.on_y * np.sign(second.on_site * locus.correlation)
    reason = MqtlReason.TWO_MQTLS if agreement > Z_ONE_SIDED else MqtlReason.UNCONFIRMED
    return reason, {"second_variant": locus.names[second.row], "second_z": agreement}


def _upper_tail(z: float) -> float:
    return erfc(z / sqrt(2)) / 2
