"""A random intercept for each group: what one design's sites share."""

import numpy as np

from whichway_builtins.association.linear_model import reml
from whichway_builtins.association.linear_model.kernels import TILE_ROWS, products
from whichway_builtins.association.linear_model.least_squares import Centred
from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled, read_only
from whichway_numerics.groups import Grouping

NO_EIGENVALUE = 1e-9


def group_sums(groups: Grouping, rows: Floats, means: Floats | None = None) -> Floats:
    """(rows × groups) from (rows × samples), less any `means`. Gaps add nothing."""
    sums = np.zeros((len(rows), len(groups.sizes)))
    means = np.zeros(len(rows)) if means is None else means
    _add_up(read_only(rows), means, groups.codes.astype(np.uint32), sums)
    return sums


class RandomIntercept:
    """The mixed model on an orthonormal `design`, whose last `tested` columns are tested.

    With M the projection on the residuals, the contrasts come from the eigenvectors of ZᵀMZ. Among
    groups of one size, every direction that the design does not reach has that size as its
    eigenvalue. So only a few directions for each size are decomposed, however many the groups.
    """

    def __init__(self, design: Floats, tested: int, groups: Grouping) -> None:
        by_size = np.argsort(np.argsort(groups.sizes, kind="stable"))
        self.groups = groups = Grouping(by_size[groups.codes])
        self.design, self.tested = design, tested
        # The mean size, but not so far below the largest that a stencil could cross zero.
        self.typical_size = float(max(groups.sizes.mean(), 10 * reml.STENCIL * groups.sizes[-1]))
        self.design_sums = sums = groups.sums(design)
        sizes, starts, members = np.unique(groups.sizes, return_index=True, return_counts=True)
        crowded = members > design.shape[1]
        self.scarce = np.flatnonzero(np.repeat(~crowded, members))
        self.crowds = [
            (slice(start, start + count), np.linalg.qr(sums[start : start + count])[0].T.copy())
            for start, count in zip(starts[crowded], members[crowded], strict=True)
        ]
        reached = np.vstack([sums[self.scarce], *(basis @ sums[at] for at, basis in self.crowds)])
        own = np.append(groups.sizes[self.scarce], np.repeat(sizes[crowded], design.shape[1]))
        values, vectors = np.linalg.eigh(np.diag(own) - reached @ reached.T)
        kept = values > NO_EIGENVALUE * sizes[-1]
        values, vectors = values[kept], vectors[:, kept]
        self.rotation = np.vstack([vectors, -reached.T @ vectors]).T / np.sqrt(values)[:, None]
        self.rotation = np.ascontiguousarray(self.rotation)
        self.overlaps = np.ascontiguousarray(reached[:, -tested:].T @ vectors * np.sqrt(values))
        self.between = sums[:, -tested:].T @ sums[:, -tested:]
        self.eigenvalues = np.concatenate([values, sizes[crowded], [0.0]])
        counts = np.append(np.ones(len(values)), members[crowded] - design.shape[1])
        self.counts = np.append(counts, len(design) - design.shape[1] - counts.sum())

    def fit(self, rows: Centred, sums: Floats, cross: Floats, usable: Ints) -> Floats:
        """(rows × `reml.FOUND`), from the rows' group sums and products with the design.

        Of the rows with gaps, only the `usable` are fitted. With its mean in the gaps, such a row
        gives its search a start.
        """
        gappy = usable[np.diff(rows.starts)[usable] > 0]
        found = self._fit_complete(sums, cross, rows.total - _squares(cross))
        if len(gappy):
            groups, length = self.groups, np.sqrt(rows.total)[:, None]
            design = self.design, self.tested, groups.codes, groups.sizes, self.design_sums
            data = sums / length, cross / length, rows.gaps, rows.starts, gappy
            reml.fit_gappy(*design, *data, self.typical_size, found)
            found[gappy, reml.EFFECT] *= length[gappy, 0]
            found[gappy, reml.RESIDUAL] *= rows.total[gappy]
            found[gappy, reml.EXPLAINED] *= rows.total[gappy]
        return found

    def _fit_complete(self, sums: Floats, coefficients: Floats, residual: Floats) -> Floats:
        pooled = np.empty((len(sums), len(self.crowds) + 1))
        reached = [sums[:, self.scarce]]
        for column, (at, basis) in enumerate(self.crowds):
            reached.append(products(sums[:, at], basis))
            beyond = _squares(sums[:, at]) - _squares(reached[-1])
            pooled[:, column] = np.maximum(beyond, 0) / self.groups.sizes[at.start]
        contrasts = products(np.hstack([*reached, coefficients]), self.rotation)
        pooled[:, -1] = np.maximum(residual - _squares(contrasts) - pooled[:, :-1].sum(axis=1), 0)
        found = np.empty((len(sums), len(reml.FOUND)))
        ordinary = np.ascontiguousarray(coefficients[:, -self.tested :])
        spectrum = contrasts, pooled, self.eigenvalues, self.counts
        size = self.typical_size
        reml.fit_complete(*spectrum, ordinary, self.overlaps, self.between, size, found)
        return found


def _squares(rows: Floats) -> Floats:
    squares: Floats = np.einsum("rk,rk->r", rows, rows)
    return squares


@compiled
def _add_up(rows: Floats, means: Floats, codes: Ints, sums: Floats) -> None:
    """Rows take turns, so that no sum has to wait for its last addition."""
    for first in range(0, len(rows), TILE_ROWS):
        for sample in range(len(codes)):
            for turn in range(TILE_ROWS):
                row = np.uintp(first + turn)
                if first + turn < len(rows):
                    deviation = rows[row, sample] - means[row]
                    observed = deviation if deviation == deviation else 0.0
                    sums[row, codes[sample]] += observed
