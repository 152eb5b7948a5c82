"""The spectral statistic of a block: each site takes the route that its ties and gaps need."""

from functools import cached_property, partial

import numpy as np

from whichway_builtins.association.spectral.evidence import PatternEvidence
from whichway_builtins.association.spectral.layered_table import LayeredTable
from whichway_builtins.association.spectral.layers import group_layers, whole_layer
from whichway_builtins.association.spectral.phenotype import AMPLE_FREEDOM, contrasts_of
from whichway_builtins.association.spectral.rank_error import RankError
from whichway_builtins.association.spectral.table import CoefficientTable
from whichway_builtins.association.spectral.tails import inflation
from whichway_builtins.numerics.ordering import Ordering, order_rows
from whichway_builtins.numerics.projection import projection_of
from whichway_core import Block, Covariates, Floats, Ints, Mask, Phenotype, Scores
from whichway_numerics.ranks import BASIS_COLUMNS

# Up to this share of gaps get random ranks, which is quickest and costs about as much power.
FEW_GAPS = 0.02
DOMINANT_VALUE = 0.25
FEWEST_OFF_MODE = 25
FEWEST_IN_SMALLEST_CLASS = 5


class SpectralScorer:
    """The spectral statistic, bound to a phenotype and its covariates."""

    def __init__(self, y: Phenotype, covariates: Covariates, straight: bool = False) -> None:
        self.y, self.covariates, self.straight = y, covariates, straight
        self.projection = projection_of(covariates) if covariates else None
        self.rank_error = RankError(covariates)
        self.n, self.fitted = covariates.smooth.shape
        contrasts = contrasts_of(y, covariates, straight)
        self.width, self.smallest_class = contrasts.columns.shape[1], contrasts.smallest_class
        self.evidence = PatternEvidence(self.width, contrasts.joint)
        if covariates.grouping:
            self.layered = LayeredTable(group_layers(contrasts, covariates, covariates.grouping))
        else:
            self.table = CoefficientTable(contrasts)
            self.scales = inflation(self.n, self.fitted - 1) ** -0.5

    @cached_property
    def layered(self) -> LayeredTable:
        """Independent samples need this only once a site has gaps or ties."""
        contrasts = contrasts_of(self.y, self.covariates, self.straight)
        return LayeredTable([whole_layer(contrasts, self.covariates)])

    def __call__(self, block: Block) -> Scores:
        return self.evidence(self.coefficients(block))

    def estimate(self, block: Block) -> Floats:
        """The statistic without its details, as a null needs it."""
        return self.evidence.estimate(self.coefficients(block))

    def coefficients(self, block: Block) -> Floats:
        """The (8 × k × sites) table, with NaN for what a site cannot measure."""
        ordering = block.shared("ordering", lambda: order_rows(block.values, block.keys))
        tied = self._keeps_its_ties(ordering)
        name = (self.covariates.fingerprint, tied.tobytes())
        pieces: list[tuple[Ints, Floats]] = []
        if len(rows := np.flatnonzero(tied)):
            some = ordering.take(rows)
            ties = block.shared(("ties", *name), partial(self._ties, some, block, rows))
            pieces.append((rows, self.layered(some, ties)))
        if len(rows := np.flatnonzero(~tied)):
            ranks, trust = block.shared(
                ("ranks", *name), lambda: self._adjusted(ordering.take(rows))
            )
            plain = (ranks.observed >= (1 - FEW_GAPS) * self.n) & (not self.covariates.grouping)
            for route, chosen in ((self._from_ranks, plain), (self._from_layers, ~plain)):
                if chosen.any():
                    piece = route(ranks.take(np.flatnonzero(chosen)))
                    pieces.append((rows[chosen], piece if trust is None else piece * trust[chosen]))
        if len(pieces) == 1:
            return pieces[0][1]
        table = np.empty((BASIS_COLUMNS, self.width, len(block)), np.float32)
        for sites, piece in pieces:
            table[:, :, sites] = piece
        return table

    def _from_layers(self, ordering: Ordering) -> Floats:
        return self.layered(ordering)

    def _from_ranks(self, ordering: Ordering) -> Floats:
        table = self.table(ordering.completed())
        table *= self.scales
        return table

    def _adjusted(self, ordering: Ordering) -> tuple[Ordering, Floats | None]:
        """The order of what the covariates leave of each site's scores, and how far to trust it."""
        if not self.projection:
            return ordering, None
        adjusted, squares = self.projection.reordered(ordering)
        return adjusted, self.rank_error.trust(squares, ordering.observed)

    def _ties(self, ordering: Ordering, block: Block, rows: Ints) -> tuple[Floats, Floats]:
        """Normal scores that equal values share, and what the covariates leave of them."""
        values = block.values if len(rows) == len(block) else block.values[rows]
        scores = ordering.shared_scores(values)
        if not self.projection:
            return scores, scores
        return scores, self.projection.residuals(scores.copy(), ordering)

    def _keeps_its_ties(self, ordering: Ordering) -> Mask:
        """Sites with a dominant value, and enough other samples for near-normal sums."""
        off_mode = ordering.observed - ordering.largest_tie
        keeps: Mask = (
            (ordering.largest_tie > DOMINANT_VALUE * ordering.observed)
            & (ordering.observed - self.fitted >= AMPLE_FREEDOM)
            & (off_mode >= FEWEST_OFF_MODE)
            & (off_mode * self.smallest_class >= FEWEST_IN_SMALLEST_CLASS)
        )
        return keeps
