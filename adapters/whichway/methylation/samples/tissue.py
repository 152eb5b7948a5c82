"""Which panel of cell types fits a matrix, if any, and its fractions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from whichway.design.options import CELL_PREFIX
from whichway.io.cell_panels import CellPanel
from whichway.methylation.samples.deconvolution import cell_fractions, tells_types_apart
from whichway_core import Floats
from whichway_numerics.residuals import centred

SAMPLES_TO_JUDGE = 64
WORST_MISFIT = 0.12
"""The mean distance of a sample's betas from its mixture's. Real blood has about 0.05; another
tissue is off by 0.2 or more, since most markers are extreme in one cell type alone."""
SHARE_THAT_MUST_FIT = 0.8
"""So a study of two tissues gets no fractions, and a few odd samples do not matter."""
LEAST_EXPLAINED = 0.2
"""Of how the samples differ at the markers. Fractions that explain less are mostly noise."""
LEAST_EPITHELIUM = 0.1
"""Blood fits the saliva panels too, as saliva without epithelial cells."""


@dataclass(frozen=True, eq=False)
class PanelFit:
    """How some samples fit a panel, at the `sites` of it that the matrix has.

    `roughness` is the misfit once each mixture is shifted and stretched to its sample. Panels are
    compared by it, since normalisation moves all betas, and should not decide the tissue.
    """

    panel: CellPanel
    sites: pd.Index
    misfit: float
    roughness: float
    explained: float
    epithelium: float

    @property
    def is_close(self) -> bool:
        return self.misfit <= WORST_MISFIT

    def fractions(self, betas: pd.DataFrame) -> pd.DataFrame:
        """A row for each column of the betas."""
        profiles = self.panel.profiles.loc[self.sites]
        found = cell_fractions(betas.loc[self.sites].to_numpy(), profiles.to_numpy())
        return pd.DataFrame(found, columns=profiles.columns)


def fit_panels(betas: pd.DataFrame, panels: list[CellPanel]) -> list[PanelFit]:
    """Those that the (sites × samples) betas have enough sites of, the closest first."""
    some = betas.iloc[:, :: -(-betas.shape[1] // SAMPLES_TO_JUDGE)]
    fits = (_fit(some, panel) for panel in panels)
    return sorted(filter(None, fits), key=lambda fit: fit.roughness)


def recognised(fits: list[PanelFit]) -> PanelFit | None:
    """The closest panel of blood, unless the samples hold epithelial cells."""
    close = [fit for fit in fits if fit.is_close and fit.explained >= LEAST_EXPLAINED]
    saliva = [fit for fit in close if fit.epithelium >= LEAST_EPITHELIUM]
    return next(iter(saliva or [fit for fit in close if fit.panel.tissue != "saliva"]), None)


def _fit(betas: pd.DataFrame, panel: CellPanel) -> PanelFit | None:
    sites = panel.profiles.index.intersection(betas.index).sort_values()
    values, profiles = betas.loc[sites].to_numpy(), panel.profiles.loc[sites].to_numpy()
    if not tells_types_apart(profiles):
        return None
    fractions = cell_fractions(values, profiles)
    if not (known := ~np.isnan(fractions[:, 0])).any():
        return None
    values, fractions = values[:, known], fractions[known]
    residuals = values - profiles @ fractions.T
    misfits = np.nanmean(np.abs(residuals), axis=0)
    means = dict(zip(panel.profiles.columns, fractions.mean(axis=0), strict=True))
    return PanelFit(
        panel,
        sites,
        float(np.quantile(misfits, SHARE_THAT_MUST_FIT)),
        _roughness(values.T, (values - residuals).T),
        1 - _scatter(residuals) / max(_scatter(values), 1e-12),
        means.get(f"{CELL_PREFIX}Epithelial", 0.0),
    )


def _roughness(samples: Floats, mixtures: Floats) -> float:
    ours, theirs, observed = centred(samples), centred(mixtures), ~np.isnan(samples)
    stretches = np.sum(ours * theirs, axis=1) / np.maximum(np.sum(theirs**2, axis=1), 1e-12)
    return float(np.abs(ours - stretches[:, None] * theirs)[observed].mean())


def _scatter(values: Floats) -> float:
    """Between samples, as a squared mean distance: stray values would swamp a variance."""
    return float(np.mean(np.abs(centred(values)))) ** 2
