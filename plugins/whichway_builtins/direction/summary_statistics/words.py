"""The evidence of summary statistics in its own words."""

from whichway_builtins.direction.arrow_test import ArrowTest, with_ends
from whichway_builtins.direction.summary_statistics.rule import CLAIMING, LEAST_H4, MqtlReason
from whichway_core.evidence import X_TO_Y
from whichway_core.locus import PROBE_LENGTH

GIAMBARTOLOMEI = (
    "Giambartolomei C, Vukcevic D, Schadt EE, Franke L, Hingorani AD, Wallace C, Plagnol V (2014). "
    "Bayesian test for colocalisation between pairs of genetic association studies using summary "
    "statistics. PLoS Genetics 10, e1004383."
)
ZHU = (
    "Zhu Z, Zhang F, Hu H, et al. (2016). Integration of summary data from GWAS and eQTL studies "
    "predicts complex trait gene targets. Nature Genetics 48, 481–487."
)
UNIT = "standard deviations of {y}, per standard deviation of {x}"
CASE_UNIT = "log odds of being a case, per standard deviation of {x}"

MEANINGS = {
    MqtlReason.NO_MQTL: "The mQTL study lists no genome-wide significant variant near {x}.",
    MqtlReason.NOT_IN_GWAS: "None of the significant mQTLs could be matched to a variant of the "
    "GWAS.",
    MqtlReason.PROBE: f"The signal may come from a variant within {PROBE_LENGTH} bases of {{x}}, "
    "which can change the measurement without changing the methylation.",
    MqtlReason.NO_TREND: "The relation has no clear slope, so it predicts nothing of a GWAS.",
    MqtlReason.NO_EFFECT: "The mQTL moves {x}, but in the GWAS {y} does not follow. An effect of "
    "{x} is not what relates them, though a small one may remain.",
    MqtlReason.NEITHER: "The mQTL is associated with {y}, but too weakly or with the wrong sign "
    "for {x} to be the whole cause.",
    MqtlReason.UNDECIDED: "The GWAS can neither show the predicted effect of the mQTL nor exclude "
    "it.",
    MqtlReason.APART: "The GWAS has a signal near {x}, but it does not clearly colocalise with the "
    "mQTL.",
    MqtlReason.TOO_STRONG: "The mQTL moves {y} more than it could through {x}.",
    MqtlReason.ONE_MQTL: "The mQTL colocalises with the GWAS, with the predicted effect. So would "
    "one variant that acts on each by a route of its own, and there is no second mQTL to tell.",
    MqtlReason.NO_LINKAGE: "The lead mQTL colocalises with the GWAS, with the predicted effect. "
    "Without a panel that has it, no other can be shown to be a second signal.",
    MqtlReason.OTHER_LINKAGE: "The lead mQTL colocalises with the GWAS, with the predicted effect. "
    "But with the panel's linkage, no few variants explain the mQTL study, so a second signal may "
    "be an artefact.",
    MqtlReason.UNCONFIRMED: "The lead mQTL colocalises with the GWAS, with the predicted effect, "
    "but a second mQTL shows none. The GWAS is too small for it, or the lead acts by a route of "
    "its own.",
    MqtlReason.TWO_MQTLS: "Two separate mQTLs move {y} as they would if {x} were the cause. They "
    "would too if both acted through a shared mediator, such as a gene's expression.",
}
TO_SETTLE = {
    MqtlReason.NO_MQTL: "a larger mQTL study that covers {x}",
    MqtlReason.NOT_IN_GWAS: "a GWAS with more imputed variants",
    MqtlReason.PROBE: "{x} measured by sequencing",
    **dict.fromkeys([MqtlReason.NEITHER, MqtlReason.TOO_STRONG], "an experiment that edits {x}"),
    MqtlReason.UNDECIDED: "more samples",
    MqtlReason.APART: "a GWAS conditioned on its own lead variant",
    MqtlReason.ONE_MQTL: "a second mQTL, from a larger study",
    MqtlReason.NO_LINKAGE: "a reference panel that has the lead mQTL",
    MqtlReason.OTHER_LINKAGE: "a larger reference panel, of the mQTL study's ancestry",
    MqtlReason.UNCONFIRMED: "a larger GWAS",
}
FIGURES = {
    "variant": "The lead mQTL: the strongest near {x} that is in the GWAS too.",
    "second_variant": "The strongest mQTL that is a separate signal from the lead.",
    "f": "The strength of the lead mQTL: its z².",
    "h4": "The posterior probability that {x} and {y} share one causal variant.",
    "ratio": "The lead mQTL's effect in the GWAS over its effect on {x}, in the files' own units.",
    "second_z": "The second mQTL's z in the GWAS given the lead, positive if it agrees.",
} | with_ends(
    effect="The Wald ratio of the lead mQTL, in standard deviations.",
    observed="The correlation of the lead mQTL with {y}, from the GWAS, for the allele that raises "
    "{x}.",
    predicted="What that correlation would be if {x} were the cause.",
)
TEST = ArrowTest("summary_statistics", X_TO_Y, CLAIMING, MEANINGS, TO_SETTLE, FIGURES)
ABOUT = TEST.about(
    "If {x} causes {y}, a variant that moves {x} in a published mQTL study must move "
    "{y} in a GWAS, by an amount that the cohort's slope predicts. A call cannot exclude a shared "
    "mediator, such as a gene's expression, that moves both.",
    "With published summary statistics, an effect of {x} on {y} was ruled out where the "
    "Wald ratio of the lead cis-mQTL (p < 5e-8) fell short of the cohort's standardised slope "
    "(one-sided p < 0.01) and was compatible with none. It was favoured where the two studies "
    f"colocalised (H4 > {LEAST_H4}) and the ratio agreed with the slope, and supported where a "
    "second, separate mQTL also agreed (one-sided p < 0.01).",
    ZHU,
    GIAMBARTOLOMEI,
)
