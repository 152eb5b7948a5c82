"""One site for each locus, so that the sites of one gene cannot make a pattern."""

import numpy as np
import pandas as pd

from whichway.data.arrow import to_arrow
from whichway.data.links import GeneSource
from whichway.methylation.structure import limits
from whichway_core import Array, Mask


def first_of_each_locus(sites: Array, genes: GeneSource | None) -> Mask:
    """The sites that share no gene and no 10 kb with an earlier one, as far as that is known."""
    is_first = np.ones(len(sites), bool)
    if genes is None or not len(sites):
        return is_first
    table = genes.annotate(to_arrow(sites))
    table = table.assign(row=pd.Index(sites).get_indexer(pd.Index(table["site"].astype(str))))
    table = table[table["row"] >= 0].sort_values("row", kind="stable")
    loci = [table[["row", "gene"]].astype({"gene": object}).replace("", None)]
    if "chr" in table and "pos" in table:
        loci.append(table[["row", "chr"]].assign(window=table["pos"] // limits.LOCUS_BASES))
    for members in loci:
        members = members.dropna().drop_duplicates()
        is_first[members["row"][members.drop(columns="row").duplicated()]] = False
    return is_first
