"""The binned, compiled estimator against a literal one."""

import numpy as np
import pytest
from scipy import ndimage

from whichway_builtins.dmi import fourier_density as fourier
from whichway_builtins.dmi.fourier_kernels import SKIRT_GAIN, SKIRT_PEAK

N = 400


def partners_of(curve, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, N))
    return (curve(x) + noise)[x.argsort()].argsort().argsort()


def literal_mi(partners):
    grid = fourier.grid_for(N)
    harmonics = np.arange(1 - len(grid.crowding), len(grid.crowding))
    t = 2 * np.pi * harmonics / grid.period
    a, b = grid.z, grid.z[partners]
    r = np.mean(a * b)
    wave_a, wave_b = np.exp(1j * np.outer(a, t)), np.exp(1j * np.outer(b, t))
    start = np.exp(-(t[:, None] ** 2 + t**2 + 2 * r * np.outer(t, t)) / 2)
    departure = wave_a.T @ wave_b / N - start
    power, noise = start**2 + abs(departure) ** 2, 4 * (N - 1) / N**2
    peak = (np.vstack([grid.crowding[:0:-1], grid.crowding]) + fourier.Filter().rarity) / N
    seeds = (start**2 >= noise) | (abs(departure) ** 2 >= peak)
    kept = ndimage.binary_propagation(seeds, mask=power >= noise)
    gain = kept * N / (2 * (N - 1)) * (1 + np.sqrt(np.maximum(1 - noise / power, 0)))
    strong = abs(departure) ** 2 >= SKIRT_PEAK * peak
    skirt = ndimage.maximum_filter(strong, 2 * fourier.Filter().skirt + 1, mode="constant")
    gain = np.maximum(gain, SKIRT_GAIN * skirt)

    margins = np.exp(-(a**2 + b**2) / 2) / (2 * np.pi)
    gaussian = np.exp(-(a**2 + b**2 - 2 * r * a * b) / (2 - 2 * r**2)) / (2 * np.pi)
    rest = np.einsum("ij,ij->i", wave_a.conj() @ (gain * departure), wave_b.conj()).real
    bump = gain.sum() / (N * grid.period**2)
    density = gaussian / np.sqrt(1 - r**2) + rest / grid.period**2 - fourier.OWN_SHARE * bump
    return np.log(np.maximum(density, bump / 2) / margins).mean()


@pytest.mark.parametrize(
    "curve", [np.zeros_like, np.negative, np.square, lambda x: 2 * np.sin(3 * x)]
)
def test_matches_the_literal_estimator(curve):
    partners = partners_of(curve)
    fast = fourier.mutual_information(partners[None])[0][0]
    assert fast == pytest.approx(literal_mi(partners), abs=0.002, rel=0.02)


def test_a_held_out_term_ignores_the_rest_of_its_half():
    partners, half = partners_of(np.square), np.arange(N) % 2 == 0
    shuffled, others = partners.copy(), np.flatnonzero(half)[1:]
    shuffled[others] = np.random.default_rng(1).permutation(partners[others])
    terms = fourier.held_out_information(np.stack([partners, shuffled]), half)
    assert terms[0, 0] == terms[1, 0]
    assert terms[0, ~half].mean() > terms[1, ~half].mean() + 0.2
