"""The loops of the Fourier density estimator; `fourier_density` explains the method.

Coefficients are (rows × 2K × 2K): cosines of K harmonics, then sines, on each axis.
"""

import math

import numpy as np

from whichway_core import Array, Floats, Ints
from whichway_numerics.compiled import compiled

# exp() below this is far under the noise of any coefficient, and slow once it underflows.
NEGLIGIBLE_EXPONENT = -12.0
LEAST_LOG = -60.0
SKIRT_GAIN = 0.7
# A skirt around a peak that chance made would add much false information.
SKIRT_PEAK = 1.4


@compiled
def bin_points(
    first: Ints, second: Ints, node: Ints, past: Floats, z: Floats, counts: Floats, r: Floats
) -> None:
    """Share each point among its four grid nodes, and find each row's correlation."""
    for row in range(second.shape[0]):
        products = squares = 0.0
        for i in range(second.shape[1]):
            a, b = first[i], second[row, i]
            j, k, u, v = node[a], node[b], past[a], past[b]
            both = u * v
            counts[row, j, k] += np.float32(1) - u - v + both
            counts[row, j, k + np.uint32(1)] += v - both
            counts[row, j + np.uint32(1), k] += u - both
            counts[row, j + np.uint32(1), k + np.uint32(1)] += both
            products += z[a] * z[b]
            squares += z[a] * z[a] + z[b] * z[b]
        r[row] = 2 * products / squares


@compiled
def filter_coefficients(
    sums: Floats,
    r: Floats,
    step: float,
    n: int,
    peak: Floats,
    skirt: int,
    work: Floats,
    queue: Array,
    filtered: Floats,
    total_gain: Floats,
) -> None:
    """Filter the characteristic function's departure from a Gaussian's with correlation r.

    The half plane of frequencies is laid out as K × (2K − 1), with the origin at (0, K − 1).
    """
    size = sums.shape[1] // 2
    mid, width = size - 1, 2 * size - 1
    real, imaginary, power, gain = work[0], work[1], work[2], work[3]
    noise = 4 * (n - 1) / (n * n)
    for row in range(sums.shape[0]):
        queued = 0
        for j in range(size):
            for column in range(width):
                k, sign = abs(column - mid), (1.0 if column >= mid else -1.0)
                exponent = -0.5 * step * step * (j * j + k * k + 2 * r[row] * j * k * sign)
                gauss = math.exp(exponent) if exponent > NEGLIGIBLE_EXPONENT else 0.0
                re = (sums[row, j, k] - sign * sums[row, size + j, size + k]) * (1 / n) - gauss
                im = (sums[row, size + j, k] + sign * sums[row, j, size + k]) * (1 / n)
                real[j, column], imaginary[j, column] = re, im
                power[j, column] = gauss * gauss + re * re + im * im
                gain[j, column] = 0
                if gauss * gauss >= noise or re * re + im * im >= peak[j, column]:
                    gain[j, column] = 1
                    queue[queued, 0], queue[queued, 1] = j, column
                    queued += 1

        # Flood outwards from those frequencies, over all that stand above the noise.
        done = 0
        while done < queued:
            j, column = queue[done, 0], queue[done, 1]
            done += 1
            root = math.sqrt(abs(1 - noise / power[j, column]))
            gain[j, column] = n / (2 * (n - 1)) * (1 + root)
            for side in range(4):
                p, q = j + (side == 0) - (side == 1), column + (side == 2) - (side == 3)
                if 0 <= p < size and 0 <= q < width and gain[p, q] == 0 and power[p, q] >= noise:
                    gain[p, q] = 1
                    queue[queued, 0], queue[queued, 1] = p, q
                    queued += 1

        for done in range(queued):  # Each strong peak's skirt.
            j, column = queue[done, 0], queue[done, 1]
            if real[j, column] ** 2 + imaginary[j, column] ** 2 < SKIRT_PEAK * peak[j, column]:
                continue
            for p in range(max(j - skirt, 0), min(j + skirt + 1, size)):
                for q in range(max(column - skirt, 0), min(column + skirt + 1, width)):
                    if gain[p, q] == 0:
                        queue[queued, 0], queue[queued, 1] = p, q
                        queued += 1
                    if gain[p, q] < SKIRT_GAIN:
                        gain[p, q] = SKIRT_GAIN

        for done in range(queued):
            j, column = queue[done, 0], queue[done, 1]
            k, sign = abs(column - mid), (1.0 if column >= mid else -1.0)
            # Off the first line, a frequency also stands for its mirror image.
            weight = gain[j, column] * (2.0 if j > 0 else 1.0)
            total_gain[row] += weight
            re, im = weight * real[j, column], weight * imaginary[j, column]
            filtered[row, j, k] += re
            filtered[row, size + j, size + k] -= sign * re
            filtered[row, size + j, k] += im
            filtered[row, j, size + k] += sign * im


@compiled
def read_points(
    first: Ints,
    second: Ints,
    node: Ints,
    past: Floats,
    z: Floats,
    surface: Floats,
    r: Floats,
    departure: Floats,
    log_gaussian: Floats,
) -> None:
    """At each point: the interpolated surface, and the Gaussian's log density."""
    for row in range(second.shape[0]):
        rest = 1 - r[row] * r[row]
        offset = math.log(2 * math.pi * math.sqrt(rest))
        slope, precision = r[row], 1 / rest
        for i in range(second.shape[1]):
            a, b = first[i], second[row, i]
            j, k, u, v = node[a], node[b], past[a], past[b]
            j1, k1 = j + np.uint32(1), k + np.uint32(1)
            near = surface[row, j, k] + v * (surface[row, j, k1] - surface[row, j, k])
            far = surface[row, j1, k] + v * (surface[row, j1, k1] - surface[row, j1, k])
            departure[row, i] = near + u * (far - near)
            error = z[b] - slope * z[a]
            exponent = -0.5 * (z[a] * z[a] + error * error * precision) - offset
            log_gaussian[row, i] = exponent if exponent > LEAST_LOG else LEAST_LOG
