"""The search for regions."""

from whichway_core import Fact


class RegionsSought(Fact):
    gap: int
    adjust: str
    paragraph = "regions"
    method = (
        "Regions were sought in sliding windows of 2 to 256 sites, each within {gap} bases of the "
        "next. In each stretch, the window with the strongest sum of signed effects was tested "
        "under its sites' own correlation (compare Suderman et al. 2018), through the sum of their "
        "standardised residuals. Its q-value controls the {rate} rate over every window tried, "
        "with equal shares for up to four classes of length."
    )
    references = (
        "Suderman M, Staley JR, French R, Arathimos R, Simpkin A, Tilling K (2018). dmrff: "
        "identifying differentially methylated regions efficiently with power and control. bioRxiv "
        "508556.",
    )

    @property
    def rate(self) -> str:
        return "false-discovery" if self.adjust == "fdr_bh" else "family-wise error"


class RegionsNeedReference(Fact):
    note = (
        "No regions were sought: they add up signed effects, which three or more levels have only "
        "against a reference level. Give one as `reference`."
    )
