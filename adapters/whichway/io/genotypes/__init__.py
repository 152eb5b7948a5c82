"""Genotypes, from PLINK bed, VCF, pgen or BGEN files, of which only a few variants are read.

`opening` joins the files' people to the samples, and `panel` serves the variants near some
sites. Each format has a file of its own, and meets the contract in `contract`.
"""

from whichway.io.genotypes.opening import Genotypes, genotype_files, open_genotypes, open_reference
from whichway.io.genotypes.panel import Panel, Track, Variants
from whichway.io.genotypes.windows import Stretches

__all__ = [
    "Genotypes",
    "Panel",
    "Stretches",
    "Track",
    "Variants",
    "genotype_files",
    "open_genotypes",
    "open_reference",
]
