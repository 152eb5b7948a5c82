"""Evidence from published mQTLs and a GWAS, which needs no genotypes of the cohort.

`rule` reads each locus, with the help of `colocalisation` and `second_mqtl`.
"""

from dataclasses import dataclass

from whichway_builtins.direction.summary_statistics import words
from whichway_builtins.direction.summary_statistics.rule import assess
from whichway_core import Claims, Needs, Question


@dataclass(frozen=True)
class SummaryStatistics:
    """Rules out, leans to or supports x → y, by whether the mQTLs of x move y in a GWAS."""

    name = words.TEST.name
    needs = Needs.SUMMARY_STATISTICS
    about = words.ABOUT

    def weigh(self, question: Question) -> Claims:
        assert question.loci is not None
        units = [words.CASE_UNIT if locus.case_share else words.UNIT for locus in question.loci]
        return words.TEST.claims([assess(locus) for locus in question.loci], units)
