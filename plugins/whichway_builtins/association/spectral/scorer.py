"""The spectral statistic of a block: each site takes the route that its ties and gaps need."""

import numpy as np

from whichway_builtins.association.spectral.evidence import Evidence
from whichway_builtins.association.spectral.irregular import irregular_table
from whichway_builtins.association.spectral.phenotype import (
    AMPLE_FREEDOM,
    contrasts_of,
    predicted_variance,
)
from whichway_builtins.association.spectral.projection import Projection
from whichway_builtins.association.spectral.table import CoefficientTable, row_scales
from whichway_builtins.numerics.ordering import Ordering, order_rows
from whichway_core import Block, Covariates, Ints, Mask, Phenotype, Scores
from whichway_core.adjust import Regression

FEW_GAPS = 0.05
DOMINANT_VALUE = 0.25
FEWEST_OFF_MODE = 25
FEWEST_IN_SMALLEST_CLASS = 5
IRREGULAR_CELLS = 32_000


class SpectralScorer:
    def __init__(self, y: Phenotype, covariates: Covariates) -> None:
        self.covariates = covariates
        self.projection = Projection(covariates.smooth)
        self.contrasts = contrasts_of(y, covariates)
        columns = self.contrasts.columns
        variances = predicted_variance(columns[None], Regression(self.contrasts.nuisance))[0]
        self.table = CoefficientTable(columns, variances)
        self.evidence = Evidence(len(columns), self.contrasts.joint)
        self.n, width = covariates.smooth.shape
        self.row_scales = row_scales(np.array([self.n]), width).astype(np.float32)

    def __call__(self, block: Block) -> Scores:
        ordering = block.shared("ordering", lambda: order_rows(block.values, block.keys))
        table = self.table(
            block.shared(
                ("residual ordering", self.covariates.fingerprint),
                lambda: self._residual_order(ordering),
            )
        )
        table *= self.row_scales
        tied = self._keeps_its_ties(ordering)
        gappy = ~tied & (ordering.observed < (1 - FEW_GAPS) * self.n)
        for route, is_tied in ((tied, True), (gappy, False)):
            rows = np.flatnonzero(route)
            step = max(IRREGULAR_CELLS // self.n, 1)
            for some in (rows[start : start + step] for start in range(0, len(rows), step)):
                scores = block.shared("scores", ordering.scores)[some]
                table[some] = irregular_table(block.values[some], scores, is_tied, self.contrasts)
        return self.evidence(table)

    def _residual_order(self, ordering: Ordering) -> Ints:
        if self.covariates:
            ordering = order_rows(self.projection.residuals(ordering), ordering.keys)
        return ordering.completed()

    def _keeps_its_ties(self, ordering: Ordering) -> Mask:
        """Sites with a dominant value, and enough other samples for near-normal sums."""
        off_mode = ordering.observed - ordering.largest_tie
        keeps: Mask = (
            (ordering.largest_tie > DOMINANT_VALUE * ordering.observed)
            & (ordering.observed - self.covariates.smooth.shape[1] >= AMPLE_FREEDOM)
            & (off_mode >= FEWEST_OFF_MODE)
            & (off_mode * self.contrasts.smallest_class >= FEWEST_IN_SMALLEST_CLASS)
        )
        return keeps
