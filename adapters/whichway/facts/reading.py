"""What was done to the data as they were read."""

from whichway_core import Fact


class Reading(Fact):
    paragraph = "data"


class Undetected(Reading):
    limit: float
    method = "Values with a detection p-value above {limit:g} were set missing."


class TooFewReads(Reading):
    limit: int
    method = "Values from fewer than {limit:#read} were set missing."


class RepeatsSettled(Reading):
    count: int
    policy: str

    @property
    def method(self) -> str:
        return {
            "average": "Repeated people ({count}) had their methylation averaged.",
            "first": "Repeated people ({count}) kept only their first sample.",
            "drop": "Repeated people ({count}) were left out.",
        }.get(self.policy, "")


class SitesExcluded(Reading):
    count: int
    method = "A list of {count:#site} was excluded."


class SexChromosomes(Reading):
    policy: str

    @property
    def method(self) -> str:
        return {
            "keep": "Sites on the sex chromosomes were not excluded.",
            "drop": "Sites on the X and Y chromosomes were left out.",
            "drop_y": "Sites on the Y chromosome were left out.",
        }[self.policy]


class LinkedByDistance(Reading):
    flank: int
    method = "A site was linked to each gene within {flank} bases of it."


class LinkedByRegion(Reading):
    regions: list[str]
    method = "A site counted for a gene only in these parts of it: {regions}."


class LinkedByFile(Reading):
    method = "A site counted for each gene whose file held it."


class CandidatesOnly(Reading):
    count: int
    method = "Only the sites of {count:#candidate gene} were tested."
