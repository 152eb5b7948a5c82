"""The points behind the top sites, for plots. They carry no sample ids."""

import numpy as np
import pandas as pd

from whichway.design.designs import Design
from whichway_core import Floats, Kind
from whichway_core.ranks import at_ranks, rank_basis

TOP_SITES = 12
COLUMNS = {"site": str, "phenotype": str, "y": float, "methylation": float}
PHENOTYPE_TERMS = 4


def points_of(site: str, values: Floats, design: Design) -> pd.DataFrame:
    """The phenotype against the site less its covariates' part, from a joint fit of both."""
    x, y = values[design.samples].astype(float), design.y.values
    observed = ~np.isnan(x)
    x, y = x[observed], y[observed]
    if design.covariates:
        if design.y.kind is Kind.CONTINUOUS:
            terms = np.column_stack(
                [y / y.std(), at_ranks(y, rank_basis(len(y))[:, :PHENOTYPE_TERMS])]
            )
        else:
            terms = 1.0 * (y[:, None] == np.unique(y)[1:])
        nuisance = design.covariates.smooth[observed]
        fit = nuisance @ np.linalg.lstsq(np.hstack([nuisance, terms]), x)[0][: nuisance.shape[1]]
        x = x - fit + fit.mean()
    # Sorted by value, so that rows of different sites cannot be matched up by position.
    order = np.lexsort((x, y))
    return pd.DataFrame(
        dict(zip(COLUMNS, (site, design.phenotype, y[order], x[order]), strict=True))
    )


def no_points() -> pd.DataFrame:
    return pd.DataFrame(columns=list(COLUMNS)).astype(COLUMNS)
