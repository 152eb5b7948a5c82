"""The loops of the penalised splines; `splines` explains the method.

Four B-splines overlap at any value, so every matrix is a band: `band[k, j]` is the entry
(j, j − k). The kernels take all their memory as arguments, which keeps compiling them quick.
"""

import math

from whichway_core import Floats, Ints
from whichway_numerics.compiled import compiled

BAND = 4
# Blank columns on both sides of a factor spare its loops any test for the edges.
PAD = BAND - 1
ROUNDING = 1e-12


@compiled
def evaluate_basis(span: Floats, knots: Floats, starts: Ints, pieces: Floats) -> None:
    """De Boor's recurrence: the four cubic B-splines that are not zero at each value."""
    for row in range(len(span)):
        t = knots[row]
        for j in range(starts.shape[1] - 1):
            t1, t2, t3, t4, t5, t6 = t[j + 1], t[j + 2], t[j + 3], t[j + 4], t[j + 5], t[j + 6]
            for i in range(starts[row, j], starts[row, j + 1]):
                x = span[row, i]
                falling = (t4 - x) / (t4 - t3)
                left, right = falling * (t4 - x) / (t4 - t2), (1 - falling) * (x - t3) / (t5 - t3)
                middle = 1 - left - right
                first = left * (t4 - x) / (t4 - t1)
                shared = middle * (t5 - x) / (t5 - t2)
                last = right * (x - t3) / (t6 - t3)
                pieces[row, 0, i] = first
                pieces[row, 1, i] = left - first + shared
                pieces[row, 2, i] = middle - shared + right - last
                pieces[row, 3, i] = last


@compiled
def normal_equations(
    pieces: Floats, starts: Ints, precision: Floats, response: Floats, sums: Floats, total: Floats
) -> None:
    """Add the band of BᵀWB, and after it BᵀWy, to each row of `sums`. `total` gets yᵀWy."""
    for row in range(len(pieces)):
        out, yy = sums[row], 0.0
        for j in range(starts.shape[1] - 1):
            aa = ba = bb = ca = cb = cc = da = db = dc = dd = ya = yb = yc = yd = 0.0
            for i in range(starts[row, j], starts[row, j + 1]):
                a, b = pieces[row, 0, i], pieces[row, 1, i]
                c, d = pieces[row, 2, i], pieces[row, 3, i]
                w, y = precision[row, i], response[row, i]
                wa, wb, wc, wd = w * a, w * b, w * c, w * d
                aa, ba, ca, da, ya = aa + a * wa, ba + b * wa, ca + c * wa, da + d * wa, ya + y * wa
                bb, cb, db, yb = bb + b * wb, cb + c * wb, db + d * wb, yb + y * wb
                cc, dc, yc = cc + c * wc, dc + d * wc, yc + y * wc
                dd, yd, yy = dd + d * wd, yd + y * wd, yy + y * y * w
            by_column = (
                (aa, 0.0, 0.0, 0.0, ya),
                (bb, ba, 0.0, 0.0, yb),
                (cc, cb, ca, 0.0, yc),
                (dd, dc, db, da, yd),
            )
            for column in range(BAND):
                for k in range(BAND + 1):
                    out[k, j + column] += by_column[column][k]
        total[row] = yy


@compiled
def best_fits(
    sums: Floats,
    total: Floats,
    penalty: Floats,
    strengths: Floats,
    priors: Floats,
    n: int,
    factors: Floats,
    solved: Floats,
) -> None:
    """Each row's coefficients, in `solved[row, BAND]`, at the strength that it prefers.

    BᵀWB + strength · penalty = LDLᵀ is factorised for all strengths side by side. `factors[:, j]`
    holds 1/D, the three entries of L left of the diagonal, L⁻¹BᵀWy, and then the running
    determinant and explained sum of squares. `solved[row, :BAND]` gets the band of the inverse
    (Takahashi's recurrence), from which the effective number of parameters follows.
    """
    f, columns = factors, sums.shape[2]
    for row in range(len(sums)):
        g, p, out = sums[row], penalty[row], solved[row]
        for j in range(columns):
            at = j + PAD
            for s in range(len(strengths)):
                u3 = g[3, j]
                u2 = g[2, j] + strengths[s] * p[2, j] - u3 * f[1, at - 2, s]
                u1 = g[1, j] + strengths[s] * p[1, j] - u3 * f[2, at - 1, s] - u2 * f[1, at - 1, s]
                l1, l2, l3 = u1 * f[0, at - 1, s], u2 * f[0, at - 2, s], u3 * f[0, at - 3, s]
                pivot = g[0, j] + strengths[s] * p[0, j] - u1 * l1 - u2 * l2 - u3 * l3
                z = g[4, j] - l1 * f[4, at - 1, s] - l2 * f[4, at - 2, s] - l3 * f[4, at - 3, s]
                f[0, at, s], f[1, at, s], f[2, at, s], f[3, at, s] = 1 / pivot, l1, l2, l3
                f[4, at, s] = z
                f[5, at, s] = pivot * (f[5, at - 1, s] if j else 1.0)
                f[6, at, s] = f[6, at - 1, s] + z * z * f[0, at, s]

        best, least, end = 0, math.inf, columns + PAD - 1
        for s in range(len(strengths)):
            unexplained = abs(total[row] - f[6, end, s]) + ROUNDING * total[row]
            deviance = (n - 1) * math.log(unexplained) + math.log(f[5, end, s]) - priors[s]
            if deviance < least:
                best, least = s, deviance

        for j in range(columns - 1, -1, -1):
            at = j + PAD
            l1, l2, l3 = f[1, at + 1, best], f[2, at + 2, best], f[3, at + 3, best]
            later = l1 * out[4, j + 1] + l2 * out[4, j + 2] + l3 * out[4, j + 3]
            out[4, j] = f[4, at, best] * f[0, at, best] - later
            s1 = -(l1 * out[0, j + 1] + l2 * out[1, j + 2] + l3 * out[2, j + 3])
            s2 = -(l1 * out[1, j + 2] + l2 * out[0, j + 2] + l3 * out[1, j + 3])
            s3 = -(l1 * out[2, j + 3] + l2 * out[1, j + 3] + l3 * out[0, j + 3])
            out[1, j + 1], out[2, j + 2], out[3, j + 3] = s1, s2, s3
            out[0, j] = f[0, at, best] - l1 * s1 - l2 * s2 - l3 * s3


@compiled
def evaluate_fit(pieces: Floats, starts: Ints, solved: Floats, fitted: Floats) -> None:
    for row in range(len(pieces)):
        weights, p = solved[row, BAND], pieces[row]
        for j in range(starts.shape[1] - 1):
            a, b, c, d = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
            for i in range(starts[row, j], starts[row, j + 1]):
                fitted[row, i] = a * p[0, i] + b * p[1, i] + c * p[2, i] + d * p[3, i]
