"""Choose an instrument for each site among the variants near it, or say why there is none.

The variant is chosen by its association with the site *given* the phenotype. The choice then says
nothing of the variant and the phenotype, which is what the evidence goes on to test.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from whichway.io.genotypes import Panel, Variants
from whichway.io.genotypes.panel import Track
from whichway.methylation.directions.linear import filled, unit_residuals
from whichway.methylation.directions.screening import VariantScores, screen
from whichway_core import Array, Floats, Instrument, Ints, Problem
from whichway_numerics.basis import extend_basis

LEAST_F = 20
PROBE_LENGTH = 50
NOTABLE_F = 10
LINKED = 0.05  # r²
OUTLYING = 4  # standard deviations
RIVALS_TRIED = 50
RIVALS_KEPT = 5
GENOTYPES_AT_ONCE = 32_000_000
SITES_AT_ONCE = 100


class Lack(StrEnum):
    """Why a site has no instrument."""

    POSITION = "no position for the site"
    BUILD = "genotypes in another genome build"
    NEARBY = "no variant nearby"
    MISSING = "too many missing genotypes"
    RARE = "only rare variants nearby"
    WEAK = "weak variant"
    PROBE = "variant under the probe"


@dataclass(frozen=True, eq=False)
class VariantChoice:
    """A site's best variant: an `instrument`, or else what it lacks."""

    instrument: Instrument | None = None
    lack: str = ""
    name: str = ""
    distance: float = np.nan
    f: float = np.nan


class Search:
    """The search for one phenotype, whose `samples` are positions in the sample table."""

    def __init__(self, panel: Panel, window: int, samples: Ints, problem: Problem) -> None:
        self.panel, self.window, self.samples = panel, window, samples
        covariates, y = problem.covariates.smooth, problem.y.values
        self.phenotype = unit_residuals(y, covariates)
        self.basis = extend_basis(covariates, y[:, None])
        self.freedom = len(samples) - self.basis.shape[1]

    def choices(
        self, values: Floats, chromosomes: Array, positions: Ints
    ) -> Iterator[tuple[int, VariantChoice]]:
        """Each row of (sites × samples) values with its choice, in the order of the genome."""
        for name in sorted(set(chromosomes)):
            rows = np.flatnonzero(chromosomes == name)
            if name not in self.panel.near:
                lacking = VariantChoice(lack=Lack.NEARBY if name else Lack.POSITION)
                yield from ((row, lacking) for row in rows.tolist())
                continue
            track, rows = self.panel.near[name], rows[np.argsort(positions[rows], kind="stable")]
            for some, spans in self._stretches(track, positions[rows]):
                found = self._choose_all(track, spans, values[rows[some]], positions[rows[some]])
                yield from zip(rows[some], found, strict=True)

    def _stretches(self, track: Track, positions: Ints) -> Iterator[tuple[slice, Ints]]:
        """Runs of sites whose variants can be read together, with each site's span of them."""
        firsts = track.positions.searchsorted(positions - self.window)
        stops = track.positions.searchsorted(positions + self.window, "right")
        most, start = GENOTYPES_AT_ONCE // track.people, 0
        while start < len(positions):
            fitting = stops.searchsorted(firsts[start] + most, "right")
            some = slice(start, int(np.clip(fitting, start + 1, start + SITES_AT_ONCE)))
            yield some, np.column_stack([firsts[some], stops[some]])
            start = some.stop

    def _choose_all(
        self, track: Track, spans: Ints, values: Floats, positions: Ints
    ) -> Iterator[VariantChoice]:
        first, stop = spans[0, 0], spans[-1, 1]
        variants = track.variants(slice(first, stop))
        # One outlying sample would otherwise choose whichever rare variant it carries.
        centred = filled(values)
        limits = OUTLYING * centred.std(axis=1, keepdims=True)
        sites = unit_residuals(np.clip(centred, -limits, limits), self.basis)
        spans = np.vstack([spans, [first, stop]]) - first
        screened = screen(variants, self.samples, np.vstack([sites, self.phenotype]), spans)
        for row, position in enumerate(positions):
            near = np.arange(*spans[row])
            if not len(near):
                yield VariantChoice(lack=Lack.NEARBY)
            elif not screened.usable[near].any():
                yield VariantChoice(
                    lack=Lack.RARE if screened.well_called[near].any() else Lack.MISSING
                )
            else:
                near = near[screened.usable[near]]
                best = near[screened.scores[row, near].argmax()]
                yield self._vet(variants, screened, near, best, sites[row], position)

    def _vet(
        self,
        variants: Variants,
        screened: VariantScores,
        near: Ints,
        best: int,
        site: Floats,
        position: int,
    ) -> VariantChoice:
        """The best variant as an instrument, if it is strong and not an artefact of the probe."""
        on_probe = near[np.abs(variants.positions[near] - position) <= PROBE_LENGTH]
        dosages = variants.dosages(np.r_[best, on_probe], self.samples)
        # Only the genotyped count, or a variant would seem weaker in a partly genotyped cohort.
        known = ~np.isnan(dosages[0])
        lead, *probes = (_unit(row * known) for row in unit_residuals(dosages, self.basis))
        site, freedom = _unit(site * known), self.freedom * float(known.mean())
        f = _f(lead, site, freedom)
        facts = (variants.names[best], float(variants.positions[best] - position), f)
        if f <= LEAST_F:
            return VariantChoice(None, Lack.WEAK, *facts)
        if any(_could_be_the_source(probe, lead, site, freedom) for probe in probes):
            return VariantChoice(None, Lack.PROBE, *facts)
        rivals = self._rivals(variants, screened.scores[-1], near, best)
        return VariantChoice(Instrument(dosages[:1].T, rivals), "", *facts)

    def _rivals(self, variants: Variants, scores: Floats, near: Ints, best: int) -> Floats:
        """(samples × few) variants that are linked to the best, and closer to the phenotype."""
        closer = near[scores[near] > scores[best]]
        tried = closer[np.argsort(-scores[closer], kind="stable")[:RIVALS_TRIED]]
        dosages = variants.dosages(np.r_[best, tried], self.samples)
        centred = filled(dosages)
        sizes = np.einsum("ij,ij->i", centred, centred)
        linked = (centred[1:] @ centred[0]) ** 2 > LINKED * sizes[1:] * sizes[0]
        rivals: Floats = dosages[1:][linked][:RIVALS_KEPT].T
        return rivals


def _could_be_the_source(probe: Floats, lead: Floats, site: Floats, freedom: float) -> bool:
    """Whether a variant under the probe may be what the lead variant's signal comes from.

    Such a variant changes what is measured, not the methylation.
    """

    def f_given(column: Floats, held: Floats) -> float:
        first, second = (_unit(one - held * (one @ held)) for one in (column, site))
        return _f(first, second, freedom - 1)

    takes_it_over = _f(probe, site, freedom) > NOTABLE_F and f_given(lead, probe) <= NOTABLE_F
    adds_to_it = (probe @ lead) ** 2 > LINKED and f_given(probe, lead) > NOTABLE_F
    return bool(takes_it_over or adds_to_it)


def _unit(column: Floats) -> Floats:
    length = np.linalg.norm(column)
    unit: Floats = column / length if length > 1e-6 else 0 * column
    return unit


def _f(first: Floats, second: Floats, freedom: float) -> float:
    """The F statistic of two columns of length 1."""
    r2 = float(first @ second) ** 2
    return (freedom - 1) * r2 / max(1 - r2, 1e-12)
