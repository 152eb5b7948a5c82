"""The tests of sets of genes or sites."""

from whichway_core import Fact


class SetsTested(Fact):
    count: int
    file: str
    of_genes: bool
    draws: int
    paragraph = "sets"

    @property
    def method(self) -> str:
        scored = (
            "Each gene was scored by its sites' squared z-scores, and ranked among genes with as "
            "many sites"
            if self.of_genes
            else "Each site was ranked by its p-value among sites that vary as much"
        )
        return (
            f"Enrichment was tested in {{count:#set}} of {{file}}. {scored}; a set's sum of log "
            "ranks was compared with those of {draws} random phenotypes, through a gamma "
            "distribution with their first three moments. Where there were significant sites, the "
            "set's number of members with one was tested too, against a negative binomial with "
            "the same draws' dispersion, and the smaller p-value was doubled."
        )


class SetsForeseen(Fact):
    file: str
    layout: str
    paragraph = "sets"
    note = "{file}: {layout}"


class FewMembersFound(Fact):
    file: str
    found: int
    listed: int
    note = "Only {found} of the {listed} names in {file} are in this study."
