"""The patterns in a matrix: its principal components above the level of noise.

No phenotype enters here, so terms with the same samples and covariates share this work.
Matrices are (samples × sites), in single precision.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whichway.methylation.structure import limits
from whichway.methylation.structure.breadth import share_moved, varimax
from whichway.methylation.structure.whitening import Whitening
from whichway_core import Floats, Mask
from whichway_numerics.basis import extend_basis, orthonormal
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import without


@dataclass(frozen=True, eq=False)
class Pilot:
    """What a few sites tell: the samples' `whitening`, and rough `scores` of the patterns."""

    nuisance: Floats
    whitening: Whitening
    scores: Floats

    @classmethod
    def fit(cls, sites: Floats, nuisance: Floats, groups: Grouping | None) -> "Pilot":
        """Noise and patterns are each needed to measure the other, so they take turns.

        Parameters
        ----------
        sites
            Normal scores, in random order of sites, with NaN in their gaps.
        nuisance, groups
            The intercept and the covariates, and the samples that are not independent.
        """
        some = np.ascontiguousarray(sites[:, : limits.PILOT_SITES])
        pilot = cls(nuisance, Whitening(np.ones(len(sites)), groups), nuisance[:, :0])
        for _ in range(2):
            pilot = pilot.reweighed(filled := pilot._filled(some))
            variances, vectors = pilot.components(pilot.whitened(filled))
            clear = variances > noise_edge(pilot.freedom, some.shape[1])
            pilot = cls(nuisance, pilot.whitening, pilot.whitening.undo(vectors[:, clear]))
        return pilot.reweighed(some)

    @cached_property
    def known(self) -> Floats:
        return orthonormal(self.whitening.apply(self.nuisance))

    @cached_property
    def basis(self) -> Floats:
        return extend_basis(self.known, self.whitening.apply(self.scores))

    @property
    def freedom(self) -> int:
        return int(len(self.known) - self.known.shape[1])

    def reweighed(self, sites: Floats) -> "Pilot":
        whitening = self.whitening.refitted(without(self.whitened(sites), self.basis), self.basis)
        return Pilot(self.nuisance, whitening, self.scores)

    def whitened(self, sites: Floats) -> Floats:
        """The sites with their gaps filled, and with independent noise of variance 1."""
        whitened = self.whitening.apply(self._filled(sites))
        total = np.einsum("ij,ij->j", whitened, whitened)
        left = total - np.sum((self.basis.T.astype(np.float32) @ whitened) ** 2, axis=0)
        # Patterns that were chosen from these very sites take more than one freedom each.
        overfit = self.scores.shape[1] * len(sites) / min(sites.shape[1], limits.PILOT_SITES)
        freedom = len(sites) - self.basis.shape[1]
        freedom = max(freedom - overfit, freedom / 2, 1)
        usual = max(left.mean(), 1e-4 * total.mean(), 1e-12) / freedom  # Copies leave no noise.
        variances = (left + limits.PRIOR_FREEDOM * usual) / (freedom + limits.PRIOR_FREEDOM)
        whitened /= np.sqrt(np.maximum(variances, limits.QUIETEST**2 * usual), dtype=np.float32)
        return whitened

    def components(self, whitened: Floats) -> tuple[Floats, Floats]:
        """The variances and vectors of the strongest components beside the covariates."""
        n, sites = whitened.shape
        # Twice the factors, since the narrow patterns among them stay in the data.
        most = min(2 * limits.MOST_FACTORS, self.freedom // 2, sites // limits.FREEDOMS_PER_COLUMN)
        if n <= limits.LARGEST_EXACT:
            gram = without(without(whitened @ whitened.T, self.known).T, self.known)
            squares, vectors = np.linalg.eigh(gram)
        else:  # Subspace iteration, from the patterns found so far.
            start = np.hstack([self.basis[:, self.known.shape[1] :], whitened[:, :most]])
            vectors = without(start[:, :most].astype(np.float32), self.known)
            for _ in range(2):
                vectors = without(whitened @ np.linalg.qr(whitened.T @ vectors)[0], self.known)
            squares, turn = np.linalg.eigh(vectors.T @ vectors)
            vectors = vectors @ turn / np.sqrt(np.maximum(squares, 1e-12))
        strongest = slice(None, -1 - most, -1)
        return squares[strongest].astype(float) / sites, vectors[:, strongest].astype(float)

    def _filled(self, sites: Floats) -> Floats:
        """Gaps at their fitted values: at the mean, they would shrink gappy samples' scores."""
        gappy = np.flatnonzero(np.isnan(sites.sum(axis=0)))
        if not len(gappy):
            return sites
        basis = orthonormal(np.hstack([self.nuisance, self.scores])).astype(np.float32)
        some, filled = sites.take(gappy, axis=1), sites.copy()
        gaps = np.isnan(some)
        some[gaps] = 0
        for _ in range(2):
            np.copyto(some, basis @ (basis.T @ some), where=gaps)
        filled[:, gappy] = some
        return filled


@dataclass(frozen=True, eq=False)
class Patterns:
    """The `whitened` sites are about (samples × k) `scores` times (k × sites) `loadings`.

    The broad patterns come first, by strength, and then the `narrow` ones. A loading's `errors`
    have this (k × k) covariance. `faint` are the scores of the next components, within the noise.
    """

    scores: Floats
    loadings: Floats
    errors: Floats
    narrow: Mask
    faint: Floats
    whitened: Floats
    pilot: Pilot

    @classmethod
    def find(cls, whitened: Floats, pilot: Pilot, observed: Floats) -> "Patterns":
        """`observed` is the share of the samples that each site has."""
        variances, vectors = pilot.components(whitened)
        count = np.sum(variances > noise_edge(pilot.freedom, whitened.shape[1]))
        variances, faint = variances[:count], vectors[:, count:]
        scores = vectors[:, :count] * np.sqrt(variances)
        # Filled gaps add to a site's loadings and not to its noise, so all would seem moved.
        loadings = (scores / variances).T.astype(np.float32) @ whitened * observed
        ratio = pilot.freedom / whitened.shape[1]
        errors = np.diag((1 + ratio / _signal(variances, ratio)) ** 2 / variances)
        # Rotating the loadings leaves the scores free to correlate, as cell mix and smoking do.
        turn = varimax(loadings)
        is_narrow = _breadths(loadings, errors, turn) <= limits.NARROW
        broad = scores @ turn[:, ~is_narrow]
        by_strength = np.linalg.eigh(broad.T @ broad)[1][:, ::-1]
        turn = np.hstack([turn[:, ~is_narrow] @ by_strength, turn[:, is_narrow]])
        # Signs are arbitrary, so that of the largest loadings is made positive.
        turn *= np.where(np.sum((turn.T @ loadings) ** 3, axis=1) < 0, -1, 1)
        return cls(
            pilot.whitening.undo(scores @ turn),
            turn.T.astype(np.float32) @ loadings,
            turn.T @ errors @ turn,
            np.sort(is_narrow),
            pilot.whitening.undo(faint),
            whitened,
            pilot,
        )

    @cached_property
    def own_breadths(self) -> Floats:
        return self.breadths(np.eye(len(self.narrow)))

    def breadths(self, turn: Floats, at_least: bool = False) -> Floats:
        """The share of the sites that each of these combinations of the patterns moves."""
        return _breadths(self.loadings, self.errors, turn, at_least)

    def variances(self, scores: Floats) -> Floats:
        return np.asarray(np.sum(self.pilot.whitening.apply(scores) ** 2, axis=0))

    def reliabilities(self, scores: Floats) -> Floats:
        """How much of each of these combinations of `scores` is no error of measurement."""
        ratio = self.pilot.freedom / self.whitened.shape[1]
        signal = _signal(self.variances(scores), ratio)
        shares: Floats = (1 - ratio / signal**2) / (1 + ratio / signal)
        return np.maximum(shares, limits.MOSTLY)


def noise_edge(freedom: int, sites: int) -> float:
    """The variance that a pattern must pass, where noise has variance 1."""
    root = np.sqrt(freedom) + np.sqrt(sites)
    margin = limits.EDGE_MARGIN * root * (freedom**-0.5 + sites**-0.5) ** (1 / 3)
    return max(float(root**2 + margin) / sites, 1 + limits.WEAKEST)


def _signal(variances: Floats, ratio: float) -> Floats:
    """A component's true variance, given samples over sites: the spiked model's, inverted."""
    excess = np.maximum(variances - 1 - ratio, 2 * ratio**0.5)
    signal: Floats = (excess + np.sqrt(np.maximum(excess**2 - 4 * ratio, 0))) / 2
    return signal


def _breadths(loadings: Floats, errors: Floats, turn: Floats, at_least: bool = False) -> Floats:
    scaled = turn / np.sqrt(np.sum(turn * (errors @ turn), axis=0))
    return np.array([share_moved(t, at_least) for t in scaled.T.astype(np.float32) @ loadings])
