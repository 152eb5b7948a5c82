"""Methylation that belongs to someone else, by the sites that nearby variants govern.

At each such site, a sample's value is more or less likely under each genotype. Over the sites,
that sets its own genotypes against a stranger's, and against each other person's in the study.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from whichway.io.genotypes import Genotypes, Panel, Stretches
from whichway_core import Floats, Ints, Mask
from whichway_numerics.residuals import centred

SITES_TRIED = 300
"""The most variable of those drawn: a strong variant makes its site so."""
REACH = 100_000
NEAREST_VARIANTS = 50
"""Within `REACH` bases. The strongest variants are near, and an imputed genome has hundreds."""
CHANCE_OF_A_FALSE_VARIANT = 0.001
"""At each site, over all its variants."""
APART = 50_000
"""Nearer sites share their errors, and would count twice."""
FEWEST_GENOTYPED = 30
COPIES = np.arange(3)
SAMPLES_AT_A_TIME = 512
TAIL_FREEDOM = 4
"""Of the t distribution that errors are taken to follow, so that outliers prove little."""
STRAY_SHARE = 0.01
"""Of values that say nothing of their genotype, as where that was miscalled."""
LIKE_A_STRANGER = 1 / 3
"""A sample must misfit its genotypes by this share of how it misfits other people's. A noisy
array fits none well, but its own far better."""
FALSE_ALARMS = 0.01
"""The chance that a study without mix-ups loses a sample. A likelihood ratio passes k with a
chance of at most 1/k, so the limit is the number of samples over this."""


def of_someone_else(
    betas: Floats, loci: pd.DataFrame, genotypes: Genotypes, samples: Ints
) -> Mask | None:
    """Which of these samples do not fit their genotypes, if any site tells.

    `betas` is (sites × `samples`), and `loci` has each site's `chr`, `pos` and `autosomal`.
    """
    autosomal = np.flatnonzero(loci["autosomal"] & loci["pos"].notna())
    spreads = np.linalg.norm(centred(betas[autosomal]), axis=1)
    tried = loci.iloc[autosomal[np.argsort(-spreads, kind="stable")[:SITES_TRIED]]]
    if tried.empty or not (pairs := list(_governed(betas, tried, genotypes, samples))):
        return None
    fits = np.hstack([_log_fits(values, copies) for values, copies in pairs])
    held = np.hstack([1.0 * (copies[:, None] == COPIES) for _, copies in pairs])
    starts = range(0, len(fits), SAMPLES_AT_A_TIME)
    blocks = (fits[at : at + SAMPLES_AT_A_TIME] @ held.T for at in starts)
    others = np.concatenate([special.logsumexp(block, axis=1) for block in blocks])
    # A stranger's fit is 1. Strangers and the study's own people are taken to be equally likely.
    anyone = np.logaddexp(0, others - np.log(len(fits))) - np.log(2)
    own, typical = np.sum(fits * held, axis=1), fits @ held.mean(axis=0)
    is_unlikely = anyone - own > np.log(len(fits) / FALSE_ALARMS)
    return np.asarray(is_unlikely & (own < LIKE_A_STRANGER * typical))


def _governed(
    betas: Floats, tried: pd.DataFrame, genotypes: Genotypes, samples: Ints
) -> Iterator[tuple[Floats, Floats]]:
    """The values of each site that has a strong variant, and that variant's copies."""
    windows = Stretches.around(tried["chr"].to_numpy(object), tried["pos"].to_numpy(int), REACH)
    with Panel.open(genotypes, windows, 0) as panel:
        for name, track in panel.near.items():
            found = []
            positions = tried["pos"][tried["chr"] == name].sort_values()
            for row, position in zip(positions.index.tolist(), positions.tolist(), strict=True):
                distances = np.abs(track.positions - position)
                nearest = np.argsort(distances, kind="stable")[:NEAREST_VARIANTS]
                if len(near := np.sort(nearest[distances[nearest] <= REACH])):
                    dosages = track.variants(near).dosages(slice(None), samples)
                    p, best = _best_variant(betas[row], dosages)
                    if p < CHANCE_OF_A_FALSE_VARIANT:
                        found.append((p, position, row, dosages[best]))
            taken: list[int] = []
            for _, position, row, dosage in sorted(found, key=lambda one: one[:2]):
                if all(abs(position - other) > APART for other in taken):
                    taken.append(position)
                    yield betas[row].astype(float), np.rint(dosage)


def _best_variant(values: Floats, dosages: Floats) -> tuple[float, int]:
    """Its p-value, allowing for the others, and its row."""
    known = ~np.isnan(values) & ~np.isnan(dosages).all(axis=0)
    if (n := int(known.sum())) < FEWEST_GENOTYPED:
        return 1.0, 0
    site, variants = centred(values[known]), centred(dosages[:, known])
    shares = (variants @ site) ** 2 / np.maximum(np.sum(variants**2, axis=1) * (site @ site), 1e-12)
    p = special.betainc((n - 2) / 2, 0.5, max(1 - float(shares.max()), 0))
    return float(p * len(dosages)), int(shares.argmax())


def _log_fits(values: Floats, copies: Floats) -> Floats:
    """(samples × 3): how much likelier each value is with 0, 1 or 2 copies than for a stranger.

    Each is judged by the line through the other samples. A gap gives 0.
    """
    known, fits = ~np.isnan(values + copies), np.zeros((len(values), len(COPIES)))
    copies = copies[known]
    x, y = centred(copies), centred(values[known])
    if (squares := x @ x) == 0:
        return fits
    # A lone carrier alone sets the slope, so its error is unknown.
    free = 1 - 1 / len(x) - x**2 / squares
    errors = (y - x * (x @ y) / squares) / np.where(free > 1e-6, free, np.inf)
    slopes = (x @ y - x * errors) / squares
    scale = max(np.median(np.abs(errors)) / special.stdtrit(TAIL_FREEDOM, 0.75), 1e-3)
    distances = (errors[:, None] + slopes[:, None] * (copies[:, None] - COPIES)) / scale
    densities = (1 + distances**2 / TAIL_FREEDOM) ** (-(TAIL_FREEDOM + 1) / 2)
    strangers = densities @ np.mean(copies[:, None] == COPIES, axis=0)
    fits[known] = np.log((1 - STRAY_SHARE) * densities / strangers[:, None] + STRAY_SHARE)
    return fits
