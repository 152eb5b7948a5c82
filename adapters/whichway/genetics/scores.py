"""A GWAS's significant variants, as weights for a cohort's genotypes."""

import numpy as np
import pandas as pd

from whichway.data.summary_options import GwasOptions
from whichway.genetics.alleles import match_alleles
from whichway.genetics.linkage import variants_of
from whichway.io.genotypes import Panel
from whichway.io.summary_statistics import Selection, SummaryFiles
from whichway_core.locus import GENOME_WIDE_Z


def significant_variants(options: GwasOptions) -> pd.DataFrame:
    """The genome-wide significant `ROWS` that have a position."""
    rows = SummaryFiles.open(options).read(Selection(least_z=GENOME_WIDE_Z))
    return rows[rows["pos"] > 0].reset_index(drop=True)


def weights_in(panel: Panel, variants: pd.DataFrame, options: GwasOptions) -> pd.DataFrame:
    """Those of the `variants` that the panel has near, by position.

    `row` is the variant's place in `panel.near[chr]`. `z`, and `beta` (NaN in a GWAS of z-scores
    alone), are for the allele that its dosages count. There are also `pos`, `name` and `n`.
    """
    listed, names = variants_of(panel), ("the genotypes", str(options.path[0]))
    found = match_alleles(listed, variants, names, mixed_strands=options.mixed_strands)
    ours, theirs = listed.take(found.left), variants.take(found.right)
    turned = {name: found.signs * theirs[name].to_numpy(np.float64) for name in ("beta", "z")}
    weights = ours[["chr", "pos", "name", "row"]].assign(**turned, n=theirs["n"].to_numpy())
    return weights.reset_index(drop=True)
