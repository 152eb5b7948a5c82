"""Which published studies were used, and how far they reached."""

from whichway_core import Fact

# About half of an array's sites have a published mQTL, so this many hits should have one.
HITS_FOR_ONE_MQTL = 10


class SummariesUsed(Fact):
    """`served` hits have a significant mQTL nearby, and `overlap` of those are in the GWAS.

    `contrast` is what was taken for cases − controls, if the GWAS is one of cases.
    """

    mqtl: str
    gwas: str
    panel: str
    window: int
    hits: int
    served: int
    overlap: float
    contrast: str
    paragraph = "direction"

    @property
    def method(self) -> str:
        linkage = ", and linkage from {panel}" if self.panel else ""
        return (
            "The mQTLs within {window} bases of each site came from {mqtl}, and their "
            f"effects on the phenotype from {{gwas}}{linkage}. Variants were matched on position "
            "and both alleles."
        )

    @property
    def note(self) -> str:
        cases = " Its cases − controls were taken to be {contrast}." * bool(self.contrast)
        return (
            "{served} of {hits:#hit} had a published mQTL, and the GWAS has {overlap:.0%} of the "
            f"variants listed for them.{cases}"
        ) * bool(self.served)

    @property
    def caution(self) -> str:
        return (
            "None of the {hits} hits has an mQTL nearby in {mqtl}. Check that the sites have "
            "positions, and that its ids and genome build are theirs."
        ) * (not self.served and self.hits >= HITS_FOR_ONE_MQTL)
