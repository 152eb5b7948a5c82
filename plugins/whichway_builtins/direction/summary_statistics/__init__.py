"""Evidence from published mQTLs and a GWAS, which needs no genotypes of the cohort.

`rule` reads each locus, with the help of `colocalisation` and `second_mqtl`.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whichway_builtins.direction.summary_statistics import words
from whichway_builtins.direction.summary_statistics.rule import LEANING, Finding, MqtlReason, assess
from whichway_core import About, Array, Claims, Needs, Question
from whichway_core.evidence import X_TO_Y


@dataclass(frozen=True)
class SummaryStatistics:
    """Rules out, leans to or supports x → y, by whether the mQTLs of x move y in a GWAS."""

    name = words.NAME
    needs = Needs.SUMMARY_STATISTICS
    about: ClassVar[About] = words.ABOUT

    def weigh(self, question: Question) -> Claims:
        assert question.loci is not None
        findings = [assess(locus) for locus in question.loci]

        def arrow_for(*reasons: MqtlReason) -> Array:
            return np.array([X_TO_Y if one.reason in reasons else "" for one in findings], object)

        columns = {
            words.column_of(name): np.array(
                [one.figures.get(name, blank) for one in findings], kind
            )
            for names, blank, kind in ((words.TEXTS, "", object), (words.NUMBERS, np.nan, float))
            for name in names
        }
        units = [words.CASE_UNIT if locus.case_share else words.UNIT for locus in question.loci]
        return Claims(
            np.array([one.reason.value for one in findings], object),
            supports=arrow_for(MqtlReason.TWO_MQTLS),
            leans=arrow_for(*LEANING),
            rules_out=arrow_for(MqtlReason.NO_EFFECT),
            p=np.array([one.p for one in findings]),
            to_settle=np.array([_to_settle(one) for one in findings], object),
            columns=columns | {f"{words.EFFECT}_unit": np.array(units, object)},
        )


def _to_settle(finding: Finding) -> str:
    if finding.reason is MqtlReason.UNDECIDED and finding.larger > 1:
        return f"a GWAS about {float(f'{max(finding.larger, 2):.1g}'):,.0f} times as large"
    return words.REASONS[finding.reason][1]
