"""A panel's variants by name, and their correlations."""

import numpy as np
import pandas as pd

from whichway.io.genotypes import Panel

LISTED = ["chr", "pos", "name", "effect_allele", "other_allele"]


def variants_of(panel: Panel) -> pd.DataFrame:
    """The `LISTED` columns of those in the windows, with each one's `row` in its track."""
    tables = [one.listed().assign(row=np.arange(len(one.rows))) for one in panel.near.values()]
    return (
        pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*LISTED, "row"])
    )
