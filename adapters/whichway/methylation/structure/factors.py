"""Which patterns come out of one term's tests.

An exposure that is reported with error leaves a pattern that follows the phenotype just as a
confounder does, so no fit can tell the two apart. Three questions decide, in this order:

1. Does a known batch explain the pattern? Then it comes out.
2. Does it move few sites? Then it is a signature, and stays.
3. Is it all but the phenotype itself, or only noise without it? Then it stays; any other comes out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from whichway.methylation.structure import limits
from whichway.methylation.structure.patterns import Patterns, noise_edge
from whichway_core import Array, Floats, Ints, Mask
from whichway_numerics.basis import NEGLIGIBLE, gram_schmidt, orthonormal
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import without


class Action(StrEnum):
    BATCH = "removed: a batch"
    BROAD = "removed: broad"
    NARROW = "kept: narrow"
    PHENOTYPE = "kept: all but the phenotype"
    NO_ROOM = "kept: too few samples"


@dataclass(frozen=True, eq=False)
class Factors:
    """Patterns as (samples × k) `scores`, over all the samples in which they were found.

    Each `explains` a share of the phenotype, and those that are removed explain the share
    `together`. `closest` is what they would explain with those that all but are the phenotype.
    """

    scores: Floats
    breadths: Floats
    explains: Floats
    actions: Array
    together: float
    closest: float

    @property
    def removed(self) -> Mask:
        return _are_removed(self.actions)


class FactorChoice:
    """Patterns against a phenotype, given its covariates, where noise is white.

    Its samples are at these `places` among the patterns'. `nuisance` and `shapes` are its intercept
    and covariates, and the functions of it that a site may truly follow.
    """

    def __init__(self, patterns: Patterns, places: Ints, nuisance: Floats, shapes: Floats) -> None:
        self.patterns, self.places, self.nuisance, self.shapes = patterns, places, nuisance, shapes
        self.whitening = patterns.pilot.whitening.take(places)
        self.known = orthonormal(self.whitening.apply(nuisance))
        self.tested = orthonormal(self.whitening.apply(shapes), self.known, 1e-3)
        self.freedom = len(places) - self.known.shape[1]
        self.by_chance = self.tested.shape[1] / self.freedom

    def factors(self, batches: Sequence[Grouping], most: int, is_asked: bool) -> Factors:
        """At most so many come out; if the user asked for them, faint ones make up the number."""
        patterns = self.patterns
        scores, breadths, broad = patterns.scores, patterns.own_breadths, ~patterns.narrow
        closest = self.explained(scores[:, broad])
        # The phenotype's own pattern is the one that varies least once it is known.
        turn = np.eye(len(broad))
        turn[np.ix_(broad, broad)] = self.residual_axes(scores[:, broad])
        is_close = self.is_phenotype(scores[:, broad])
        raised = broad & self.are_raised_by_phenotype(scores @ turn)
        if raised.any():  # Only this tells it from a faint confounder: most sites do not move.
            raised &= patterns.breadths(turn, at_least=True) < limits.MOSTLY
        if is_close or raised.any():
            scores, breadths = scores @ turn, patterns.breadths(turn)
        explains = self.each_explains(scores)
        actions = np.where(broad, Action.BROAD, Action.NARROW).astype(object)
        actions[self._are_batches(scores[self.places], batches)] = Action.BATCH
        if is_close:
            actions[self.own_patterns(scores, actions == Action.BROAD)] = Action.PHENOTYPE
        actions[raised & (actions == Action.BROAD)] = Action.PHENOTYPE
        if is_asked:
            count = max(most - _are_removed(actions).sum(), 0)
            faint = patterns.faint[:, :count]
            scores = np.hstack([scores, faint])
            breadths = np.append(breadths, np.full(faint.shape[1], np.nan))
            explains = np.append(explains, self.each_explains(faint))
            actions = np.append(actions, [Action.BROAD] * faint.shape[1])
        by_need = np.argsort(actions != Action.BATCH, kind="stable")
        actions[by_need[_are_removed(actions[by_need])][most:]] = Action.NO_ROOM
        removed, hidden = _are_removed(actions), actions == Action.BROAD
        if hidden.any() and np.any(explains[~removed] > self.by_chance + limits.FOLLOWS):
            scores = scores.copy()
            scores[:, hidden] = self.protected(scores[:, hidden])
        return Factors(
            scores, breadths, explains, actions, self.explained(scores[:, removed]), closest
        )

    def _are_batches(self, scores: Floats, batches: Sequence[Grouping]) -> Mask:
        """Whether a batch explains most of what the phenotype leaves of each pattern."""
        found = np.zeros(scores.shape[1], bool)
        if not batches:
            return found
        model = orthonormal(np.hstack([self.nuisance, self.shapes]))
        before = np.sum(without(scores, model) ** 2, axis=0) / (len(model) - model.shape[1])
        for batch in batches:
            within = gram_schmidt(model[:, :0], batch.deviations(model), NEGLIGIBLE)[0]
            freedom = len(model) - len(batch.sizes) - within.any(axis=0).sum()
            if freedom > len(batch.sizes):
                after = np.sum(without(batch.deviations(scores), within) ** 2, axis=0) / freedom
                found |= after < (1 - limits.NESTED) * before
        return found

    def each_explains(self, scores: Floats) -> Floats:
        free = self._free(scores)
        shares: Floats = np.sum((self.tested.T @ free) ** 2, axis=0) / np.sum(free**2, axis=0)
        return shares

    def explained(self, scores: Floats, reliabilities: Floats | float = 1.0) -> float:
        """The squared canonical correlation with the shapes, beyond chance."""
        free = self._free(scores)
        fitted = self.tested.T @ free / np.sqrt(reliabilities)
        shares = fitted @ np.linalg.pinv(free.T @ free, 1e-9, hermitian=True) @ fitted.T
        left = 1 - np.linalg.eigvalsh(shares).max(initial=0)
        chance = self.freedom / max(self.freedom - scores.shape[1] - self.tested.shape[1] + 1, 1)
        return float(np.clip(1 - left * chance, 0, 1))

    def is_phenotype(self, scores: Floats) -> bool:
        """Whether a mix of these patterns, were it measured without error, all but is it."""
        share = self.explained(scores, self.patterns.reliabilities(scores))
        return share > limits.ALL_BUT or (share > limits.MOSTLY and self._parts_cases(scores))

    def are_raised_by_phenotype(self, scores: Floats) -> Mask:
        """The patterns that are mostly the phenotype, and would be within the noise without it."""
        patterns, explains = self.patterns, self.each_explains(scores)
        edge = noise_edge(patterns.pilot.freedom, patterns.whitened.shape[1])
        is_faint = patterns.variances(scores) * (1 - explains) < edge
        is_mostly = explains - self.by_chance > limits.MOSTLY * patterns.reliabilities(scores)
        return np.asarray(is_faint & is_mostly)

    def own_patterns(self, scores: Floats, among: Mask) -> Mask:
        """Those that stay in the data, where together they all but are the phenotype.

        If one pattern is, the others may be its confounders. If even they are most of it, as with
        age in the brain, it acts on everything, and only those that hardly follow it come out.
        """
        explains = self.each_explains(scores)
        own = among & (explains > limits.ALL_BUT * self.patterns.reliabilities(scores))
        own[np.argmax(explains * among)] |= among.any()
        if self.explained(scores[:, among & ~own]) > limits.MOSTLY:
            while self.explained(scores[:, among & ~own]) > 1 - limits.ALL_BUT:
                own[np.argmax(explains * (among & ~own))] = True
        return own

    def residual_axes(self, scores: Floats) -> Floats:
        residuals = without(self._free(scores), self.tested)
        axes: Floats = np.linalg.eigh(residuals.T @ residuals)[1][:, ::-1]
        return axes

    def protected(self, scores: Floats) -> Floats:
        """The factors, freed of any of the phenotype's own effects that leaked into them.

        They keep as much of each shape as most sites agree on, by robust regression of the sites'
        effects on their loadings (Wang, Zhao, Hastie and Owen 2017).
        """
        free = self._free(scores)
        rest, leaked = without(free, self.tested), self.tested.T @ free
        others = orthonormal(rest)
        sizes = others.T @ rest
        slopes = leaked @ np.linalg.pinv(sizes)
        padded = np.zeros((len(scores), len(slopes) + len(sizes)))
        padded[self.places] = self.whitening.weights(np.hstack([self.tested, others]))
        along = self.patterns.pilot.whitening.undo_weights(padded).astype(np.float32)
        effects, loadings = np.split(along.T @ self.patterns.whitened, [len(slopes)])
        change = _agreed_slopes(effects, loadings, slopes) - slopes
        # Where protection changes little, terms keep the same columns and share the tests' work.
        if np.max(_z_squared(change, slopes, loadings), initial=0) < limits.SAME_Z**2:
            return scores
        found = np.full(scores.shape, np.nan)
        found[self.places] = scores[self.places] + self.whitening.undo(self.tested @ change @ sizes)
        # With no majority of unmoved sites, the fit makes the factors into the phenotype.
        is_sound = self.explained(found) < max(
            self.explained(scores) + limits.FOLLOWS, limits.MOSTLY
        )
        return found if is_sound else scores

    def _parts_cases(self, scores: Floats) -> bool:
        """Whether a mix parts two levels cleanly, as purity does tumours however much it varies."""
        if len(np.unique(y := self.shapes[:, 0])) != 2:
            return False
        cases, columns = y == y.max(), scores[self.places]
        mix = columns @ np.linalg.lstsq(columns - columns.mean(axis=0), 1.0 * cases)[0]
        return bool(np.quantile(mix[cases], 0.02) > np.quantile(mix[~cases], 0.98))

    def _free(self, scores: Floats) -> Floats:
        return without(self.whitening.apply(scores[self.places]), self.known)


def _are_removed(actions: Array) -> Mask:
    return np.asarray((actions == Action.BROAD) | (actions == Action.BATCH))


def _agreed_slopes(effects: Floats, loadings: Floats, slopes: Floats) -> Floats:
    """The (shapes × factors) regression of effects on loadings, by Welsch's weights, from these."""
    own, crossed = loadings @ loadings.T, loadings @ effects.T
    for _ in range(limits.STEPS):
        left = effects - slopes.astype(np.float32) @ loadings
        # The weights start as wide as the residuals are, and narrow as the fit settles.
        noise = np.sqrt(1 + np.sum(slopes**2, axis=1, keepdims=True), dtype=np.float32)
        usual = np.median(np.abs(left[:, : limits.PILOT_SITES]), axis=1, keepdims=True)
        scale = np.maximum(usual, 1.5 * noise)
        weights = np.exp(-((left / scale) ** 2) / 2)
        left *= weights / weights.mean(axis=1, keepdims=True)
        # The loadings' noise would flatten the slopes. The sum loadings + slopesᵀ effects shares
        # none with the residuals, and so serves as their instrument.
        score = left @ loadings.T + left @ effects.T @ slopes
        step = score @ np.linalg.pinv(own + crossed @ slopes)
        slopes = slopes + step
        if np.max(_z_squared(step, slopes, loadings), initial=0) < (limits.SAME_Z / 10) ** 2:
            break
    return slopes


def _z_squared(change: Floats, slopes: Floats, loadings: Floats) -> Floats:
    """For each shape, the mean square by which this change of the slopes moves a site's z."""
    moved = change.astype(np.float32) @ loadings[:, : limits.PILOT_SITES]
    squares: Floats = np.mean(moved**2, axis=1) / (1 + np.sum(slopes**2, axis=1))
    return squares
