"""Kernels that fit a random intercept to each row by restricted maximum likelihood.

The model and the search are set out in `scoring`. Each kernel fills a row of `found`, whose
columns are named below.
"""

import numpy as np

from whichway_builtins.association.linear_model.kernels import REDUNDANT, add_gram, factorise
from whichway_builtins.association.linear_model.least_squares import observed_gram
from whichway_builtins.association.linear_model.scoring import (
    LARGEST_RATIO,
    fit_line,
    next_ratio,
    read_line,
    step_of,
)
from whichway_builtins.numerics.lanes import (
    divide,
    if_above,
    load_doubles,
    multiply,
    multiply_add,
    repeat_double,
    root,
    store,
    subtract,
)
from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled

# γ; the whitened sums of squares of the residuals and of the tested columns; the last tested
# coefficient and its variance over σ²; the test's correction to σ², and its freedoms.
FOUND = RATIO, RESIDUAL, EXPLAINED, EFFECT, UNSCALED, CORRECTION, FREEDOM = range(7)
MOST_STEPS = 50
# Steps are shares of a contrast's variance. A fit with gaps extrapolates over its last step.
SETTLED, NEAR_ENOUGH, NEWTON_RANGE, STENCIL = 1e-5, 3e-2, 0.3, 5e-3


@compiled
def fit_complete(
    contrasts: Floats,
    pooled: Floats,
    eigenvalues: Floats,
    counts: Floats,
    ordinary: Floats,
    overlaps: Floats,
    between: Floats,
    size: float,
    found: Floats,
) -> None:
    """Rows without gaps, which share their contrasts.

    `contrasts` (rows × r) go with the first `eigenvalues`, and the `pooled` sums of `counts`
    squares with the rest. `ordinary` holds the least-squares coefficients of the k tested columns
    T; `overlaps` (k × r) is TᵀZZᵀ times the contrasts' directions, and `between` is TᵀZZᵀT.
    """
    single, tested, freedom = contrasts.shape[1], len(between), counts.sum()
    squares, weights = np.empty(len(counts)), np.empty(single)
    bordered, places = np.zeros((tested + 1, tested + 1)), np.empty(tested)
    for row in range(len(found)):
        for i in range(single):
            squares[i] = contrasts[row, i] * contrasts[row, i]
        for i in range(pooled.shape[1]):
            squares[single + i] = pooled[row, i]
        ratio, search = 0.0, (-1.0, np.inf, np.nan, np.nan)
        for _ in range(MOST_STEPS):
            residual = moment = first = second = 0.0
            for i in range(len(counts)):
                weight = 1 / (1 + ratio * eigenvalues[i])
                mu = eigenvalues[i] * weight
                residual += squares[i] * weight
                moment += squares[i] * weight * mu
                first += counts[i] * mu
                second += counts[i] * mu * mu
            unit = 1 / size + ratio
            line = fit_line(moment / residual * unit, first * unit, second * unit * unit, freedom)
            following, search = next_ratio(ratio, step_of(line) * unit, search)
            if not abs(following - ratio) > SETTLED * unit:
                break
            ratio = following

        for i in range(single):
            weights[i] = 1 / (1 + ratio * eigenvalues[i])
        sway = 0.0
        for j in range(tested):
            effect, growth, moved = ordinary[row, j], between[j, j], 0.0
            for i in range(single):
                pull = ratio * weights[i] * overlaps[j, i]
                effect -= pull * contrasts[row, i]
                growth -= pull * overlaps[j, i] * (1 + weights[i])
                moved += overlaps[j, i] * overlaps[j, i] * weights[i] * weights[i] * weights[i]
            for k in range(j + 1):
                shared = 0.0
                for i in range(single):
                    shared += weights[i] * overlaps[j, i] * overlaps[k, i]
                bordered[j, k] = (j == k) + ratio * (between[j, k] - ratio * shared)
            bordered[tested, j], places[j] = effect, growth / bordered[j, j] * unit
            sway += moved / bordered[j, j] * unit * unit
        found[row, RATIO], found[row, RESIDUAL] = ratio, residual
        found[row, EFFECT] = bordered[tested, tested - 1]
        found[row, UNSCALED] = bordered[tested - 1, tested - 1]
        factorise(bordered, 0.0)
        found[row, EXPLAINED] = 0.0
        for j in range(tested):
            found[row, EXPLAINED] += bordered[tested, j] ** 2
        found[row, CORRECTION], found[row, FREEDOM] = read_line(
            line, places, sway * (ratio > 0), tested, freedom
        )


@compiled
def fit_gappy(
    design: Floats,
    tested: int,
    codes: Ints,
    sizes: Ints,
    design_sums: Floats,
    sums: Floats,
    cross: Floats,
    gaps: Ints,
    starts: Ints,
    rows: Ints,
    size: float,
    found: Floats,
) -> None:
    """These `rows`, each on its own samples, starting from the γ in `found`.

    A row has the group `sums`, unit length, and the inner products `cross` with the orthonormal
    `design`. The sums that the line needs are slopes of the logs of Cholesky pivots, taken
    along the log of a typical contrast's variance.
    """
    width, groups = design.shape[1], len(sizes)
    scratch, gathered = np.empty((width, len(design))), np.empty((width + 1, groups))
    total, spare = np.empty((width + 1, width + 1)), np.empty((width + 1, width + 1))
    own_sizes, own_sums = sizes.copy(), design_sums.copy()
    kinds = min(groups, sizes.max())
    grams, class_sizes = np.empty((kinds, width + 1, width + 1)), np.empty(kinds)
    members, places = np.empty(kinds), np.empty(tested)
    near, shrinks, factors = np.empty(4), np.empty((kinds, 4)), np.empty((width + 1, width + 1, 4))
    # At three values of γ: the tested columns' log pivots, then the four values named here.
    trial = np.empty((3, tested + 4))
    log_det, log_residual, explained, effect = tested, tested + 1, tested + 2, tested + 3
    for row in rows:
        missing = gaps[starts[row] : starts[row + 1]]
        observed_gram(design, missing, scratch, total)
        total[width, width] = 1.0
        for j in range(width):
            total[width, j] = cross[row, j]
        redundant, redundant_tested = _fill_redundant(total, tested, spare)
        freedom = float(len(design) - len(missing) - width + redundant)
        rank = tested - redundant_tested

        for sample in missing:
            own_sizes[codes[sample]] -= 1
            for j in range(width):
                own_sums[codes[sample], j] -= design[sample, j]
        classes = _grams_by_size(
            own_sizes, own_sums, sums[row], gathered, grams, class_sizes, members
        )
        for sample in missing:
            own_sizes[codes[sample]] = sizes[codes[sample]]
            for j in range(width):
                own_sums[codes[sample], j] = design_sums[codes[sample], j]

        # Means in the gaps weakened the correlation within groups by the share that is missing.
        ratio = found[row, RATIO] if found[row, RATIO] > 0 else 0.0
        ratio /= max(1 - (1 + ratio) * len(missing) / len(design), 0.1)
        ratio = min(ratio, LARGEST_RATIO)
        search = (-1.0, np.inf, np.nan, np.nan)
        for _ in range(MOST_STEPS):
            unit = 1 / size + ratio
            for at in range(len(near)):
                near[at] = ratio + np.expm1((at - 1) * STENCIL) * unit
            _factorise_whitened(total, grams[:classes], class_sizes, near, shrinks, factors)
            for at in range(3):
                work = factors[:, :, at]
                trial[at, log_det] = trial[at, explained] = 0.0
                for k in range(classes):
                    trial[at, log_det] += members[k] * np.log1p(near[at] * class_sizes[k])
                volume = 1.0
                for j in range(width):
                    volume *= work[j, j]
                    if volume < 1e-100 or j == width - 1:  # A logarithm each would be slow.
                        trial[at, log_det] += 2 * np.log(volume)
                        volume = 1.0
                    if j >= width - tested:
                        trial[at, j - width + tested] = 2 * np.log(work[j, j])
                        trial[at, explained] += work[width, j] ** 2
                trial[at, log_residual] = 2 * np.log(work[width, width])
                trial[at, effect] = work[width, width - 1] / work[width - 1, width - 1]
            first = _slope(trial, log_det)
            second = first - _bend(trial, log_det)
            line = fit_line(-_slope(trial, log_residual), first, second, freedom)
            step = step_of(line)
            curvature = _bend(trial, log_det) + freedom * _bend(trial, log_residual)
            if abs(step) < NEWTON_RANGE and curvature > line[1] / 2 > 0:
                step = np.expm1(-(first + freedom * _slope(trial, log_residual)) / curvature)
                search = search[0], search[1], np.nan, np.nan  # Newton's step needs no secant.
            following, search = next_ratio(ratio, step * unit, search)
            last_step, ratio = np.log1p((following - ratio) / unit), following
            if not abs(last_step) > NEAR_ENOUGH:
                break

        sway = 0.0
        for j in range(tested):
            places[j] = -_slope(trial, j)
            sway += (_bend(trial, j) + places[j] - places[j] ** 2) / 2
        if 0 < ratio < LARGEST_RATIO:  # At an estimate within its bounds, the slope is 0.
            line = line[0], line[1], 0.0
        found[row, CORRECTION], found[row, FREEDOM] = read_line(
            line, places, sway * (ratio > 0), rank, freedom
        )
        found[row, RATIO] = ratio
        found[row, RESIDUAL] = np.exp(_after(trial, log_residual, last_step))
        found[row, EXPLAINED] = max(_after(trial, explained, last_step), 0.0)
        found[row, EFFECT] = _after(trial, effect, last_step)
        found[row, UNSCALED] = np.exp(-_after(trial, tested - 1, last_step))


@compiled
def _fill_redundant(gram: Floats, tested: int, work: Floats) -> tuple[int, int]:
    """Give each redundant column the pivot 1 at every γ. Count them, and the tested among them."""
    width, leverage, redundant, among_tested = len(gram) - 1, 0.0, 0, 0
    for j in range(width):
        leverage += 1 - gram[j, j]
    if leverage > 0.5:  # A column is lost only with samples whose leverages sum to 1.
        np.multiply(gram, 1.0, work)  # An assignment of arrays takes seconds to compile.
        factorise(work, REDUNDANT)
        for j in range(width):
            if np.isinf(work[j, j]):
                gram[j, j] += 1.0
                redundant += 1
                among_tested += j >= width - tested
    return redundant, among_tested


@compiled
def _grams_by_size(
    sizes: Ints,
    design_sums: Floats,
    sums: Floats,
    gathered: Floats,
    grams: Floats,
    class_sizes: Floats,
    members: Floats,
) -> int:
    """For each size of group, the Gram matrix of the group sums. Returns the number of sizes."""
    classes, size, width = 0, sizes.max(), design_sums.shape[1]
    while size > 0:
        count, smaller = 0, 0
        for group in range(len(sizes)):
            if sizes[group] == size:
                for j in range(width):
                    gathered[j, np.uintp(count)] = design_sums[group, j]
                gathered[width, count] = sums[group]
                count += 1
            elif sizes[group] < size:
                smaller = max(smaller, sizes[group])
        grams[classes] = 0.0
        add_gram(gathered, count, 1.0, grams[classes])
        class_sizes[classes], members[classes] = size, count
        classes, size = classes + 1, smaller
    return classes


@compiled
def _factorise_whitened(
    total: Floats, grams: Floats, sizes: Floats, ratios: Floats, shrinks: Floats, factors: Floats
) -> None:
    """The Gram matrix under the inverse covariance, as `factorise` leaves it, at four γ at once."""
    for k in range(len(grams)):
        for at in range(4):
            shrinks[k, at] = -ratios[at] / (1 + ratios[at] * sizes[k])
    width, zero = len(total), repeat_double(0.0)
    inverse = zero
    for j in range(width):
        for i in range(j, width):
            entry, taken = repeat_double(total[i, j]), zero
            for k in range(len(grams)):
                of_size = repeat_double(grams[k, i, j])
                entry = multiply_add(load_doubles(shrinks, 4 * k), of_size, entry)
            for k in range(j):
                own = load_doubles(factors, 4 * (i * width + k))
                taken = multiply_add(own, load_doubles(factors, 4 * (j * width + k)), taken)
            entry = subtract(entry, taken)
            if i == j:
                entry = if_above(entry, zero, root(entry), repeat_double(np.inf))
                inverse = divide(repeat_double(1.0), entry)
            store(factors, 4 * (i * width + j), entry if i == j else multiply(entry, inverse))


@compiled
def _slope(trial: Floats, j: int) -> float:
    return float(trial[2, j] - trial[0, j]) / (2 * STENCIL)


@compiled
def _bend(trial: Floats, j: int) -> float:
    return float(trial[2, j] - 2 * trial[1, j] + trial[0, j]) / STENCIL**2


@compiled
def _after(trial: Floats, j: int, step: float) -> float:
    return float(trial[1, j]) + step * (_slope(trial, j) + step * _bend(trial, j) / 2)
