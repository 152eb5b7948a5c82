"""Choose each site's own variants among those near it, or say why it has no instrument.

They are chosen one by one, by their association with the site *given* the phenotype. The choice
then says nothing of the variants and the phenotype, which is what the evidence goes on to test.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from whichway.genetics.summaries import NO_POSITION
from whichway.io.genotypes import Track, Variants
from whichway.methylation.directions.hits import Hits
from whichway.methylation.directions.inquiry import Inquiry
from whichway.methylation.directions.nearby import Nearby
from whichway.methylation.directions.screening import LINKED, are_linked, screen
from whichway_core import Floats, Instrument, Ints, Mask
from whichway_core.locus import LEAST_F, PROBE_LENGTH
from whichway_numerics.basis import NEGLIGIBLE, extend_basis, gram_schmidt
from whichway_numerics.residuals import centred, unit_residuals

NOTABLE_F = 10  # Many have one by chance, but to allow for it does no harm.
MOST_OWN = 5
SAME_SIGNAL = 0.9  # r², beyond which a variant adds only rounding and errors of typing
OUTLYING = 4  # standard deviations
LINKED_TRIED = 50
LINKED_KEPT = 5
GENOTYPES_AT_ONCE = 32_000_000
SITES_AT_ONCE = 100


class Lack(StrEnum):
    """Why a site has no instrument."""

    POSITION = NO_POSITION
    BUILD = "genotypes in another genome build"
    NEARBY = "no variant nearby"
    MISSING = "too many missing genotypes"
    RARE = "only rare variants nearby"
    WEAK = "weak variant"
    PROBE = "variant under the probe"


@dataclass(frozen=True, eq=False)
class VariantChoice:
    """A site's `instrument`, or else what it lacks. `name`, `distance` and `f` are the lead's.

    `own` is (samples × few): every variant that may act on the site, whether fit to serve or not.
    """

    instrument: Instrument | None = None
    lack: str = ""
    name: str = ""
    distance: float = np.nan
    f: float = np.nan
    others: str = ""
    own: Floats | None = None


def choose_variants(
    nearby: Nearby | None, inquiry: Inquiry, values: Floats, hits: Hits
) -> Iterator[tuple[int, VariantChoice]]:
    """Each row of the hits' (sites × samples) values with its choice, along the genome."""
    if nearby is None or nearby.other_build:
        yield from enumerate([VariantChoice(lack=Lack.BUILD if nearby else "")] * len(values))
        return
    search = VariantSearch(inquiry)
    for name in sorted(set(hits.chromosomes)):
        rows = np.flatnonzero(hits.chromosomes == name)
        if not (track := nearby.panel.near.get(name)):
            lacking = VariantChoice(lack=Lack.NEARBY if name else Lack.POSITION)
            yield from ((row, lacking) for row in rows.tolist())
            continue
        rows = rows[np.argsort(hits.positions[rows], kind="stable")]
        positions = hits.positions[rows]
        spans = track.positions.searchsorted(
            positions[:, None] + [-nearby.window, nearby.window + 1]
        )
        while len(rows):  # A run of sites at a time, whose variants can be read together.
            fitting = spans[:, 1].searchsorted(
                spans[0, 0] + GENOTYPES_AT_ONCE // track.people, "right"
            )
            some, rows = np.split(rows, [np.clip(fitting, 1, SITES_AT_ONCE)])
            theirs, spans = np.split(spans, [len(some)])
            found = search.choose(track, theirs, values[some], hits.positions[some])
            yield from zip(some.tolist(), found, strict=True)


class VariantSearch:
    """The search for one phenotype, whose `samples` are positions in the sample table."""

    def __init__(self, inquiry: Inquiry) -> None:
        self.samples, y = inquiry.design.samples, inquiry.genetic.y.values
        self.covariates = inquiry.genetic.covariates.smooth
        self.phenotype = unit_residuals(y, self.covariates)
        self.basis = extend_basis(self.covariates, y[:, None])
        self.freedom = len(y) - self.basis.shape[1]

    def choose(
        self, track: Track, spans: Ints, values: Floats, positions: Ints
    ) -> Iterator[VariantChoice]:
        """For each of some neighbouring sites, given the first and the end of its variants."""
        first, stop = spans[0, 0], spans[-1, 1]
        variants = track.variants(slice(first, stop))
        # One outlying sample would otherwise choose whichever rare variant it carries.
        filled = centred(values)
        limits = OUTLYING * filled.std(axis=1, keepdims=True)
        sites = unit_residuals(np.clip(filled, -limits, limits), self.basis)
        spans = spans - first
        everywhere = np.vstack([spans, [0, stop - first]])
        screened = screen(variants, self.samples, np.vstack([sites, self.phenotype]), everywhere)
        selections, of_y = {}, np.abs(screened.scores[-1])
        for row, span in enumerate(spans):
            near = np.arange(*span)
            if len(near := near[screened.usable[near]]):
                scores = screened.scores[row, near]
                selections[row] = ForwardSelection(self, variants, near, sites[row], scores)
        going = [row for row, one in selections.items() if one.step()]
        while going:
            latest = np.array([selections[row].chosen[-1] for row in going])
            linkage = screen(variants, self.samples, latest, spans[going]).scores
            going = [row for row, r in zip(going, linkage, strict=True) if selections[row].step(r)]
        for row, span in enumerate(spans):
            if row in selections:
                yield selections[row].choice(values[row], track, first, positions[row], of_y)
            elif span[0] == span[1]:
                yield VariantChoice(lack=Lack.NEARBY)
            else:
                is_rare = screened.well_called[slice(*span)].any()
                yield VariantChoice(lack=Lack.RARE if is_rare else Lack.MISSING)


class ForwardSelection:
    """Of one site's variants among the usable ones `near` it.

    `scores` are their correlations with the site, and `unshared` the share of each one's variance
    that the variants so far leave. `chosen` holds what each of those added, at length 1.
    """

    def __init__(
        self, search: VariantSearch, variants: Variants, near: Ints, site: Floats, scores: Floats
    ) -> None:
        self.search, self.variants, self.near, self.site = search, variants, near, site
        self.scores, self.unshared = scores.astype(float), np.ones(len(near))
        self.picks: list[int] = []
        self.chosen: list[Floats] = []
        self.f: list[float] = []

    def step(self, linkage: Floats | None = None) -> bool:
        """Add the best variant, given all variants' `linkage` with the last. Is another wanted?"""
        if linkage is not None:
            self.scores -= linkage[self.near] * (self.chosen[-1] @ self.site)
            self.unshared -= linkage[self.near] ** 2
        gains = self.scores**2 / np.where(self.unshared > 1 - SAME_SIGNAL, self.unshared, np.inf)
        pick = int(self.near[gains.argmax()])
        (variant,), site, freedom = self._among_genotyped(np.array([pick]))
        for earlier in self.chosen:
            variant, site = _given(earlier, variant, site)
        f = _f(variant, site, freedom - len(self.chosen))
        if self.picks and (f <= NOTABLE_F or not gains.any()):
            return False
        self.picks.append(pick)
        self.chosen.append(variant)
        self.f.append(f)
        return self.f[0] > LEAST_F and len(self.picks) < MOST_OWN

    def choice(
        self, values: Floats, track: Track, first: int, position: int, with_phenotype: Floats
    ) -> VariantChoice:
        """The strong variants as an instrument, unless they are artefacts of the probe.

        The variants start at row `first` of the track.
        """
        picks = np.array(self.picks)
        names = np.array([track.name(first + pick) for pick in self.picks], object)
        dosages = self.variants.dosages(picks, self.search.samples).T
        own = dosages if self.f[0] > NOTABLE_F else None
        distance = float(track.positions[first + picks[0]] - position)
        found = VariantChoice(name=names[0], distance=distance, f=self.f[0], own=own)
        if self.f[0] <= LEAST_F:
            return replace(found, lack=Lack.WEAK)
        on_probe = self.near[np.abs(track.positions[first + self.near] - position) <= PROBE_LENGTH]
        serves = np.array(self.f) > LEAST_F
        serves[1:] &= self._move_the_site(dosages, values)[1:]
        for rank in np.flatnonzero(serves & bool(len(on_probe))):
            (pick, *probes), site, freedom = self._among_genotyped(np.r_[picks[rank], on_probe])
            serves[rank] = not any(_could_be_the_source(one, pick, site, freedom) for one in probes)
        if not serves[0]:
            return replace(found, lack=Lack.PROBE)
        # Whoever has the lead variant takes part, with the mean in the others' gaps.
        columns = np.column_stack([dosages[:, 0], centred(dosages.T[serves][1:]).T])
        instrument = Instrument(columns, self._linked(with_phenotype), parts=columns)
        return replace(found, instrument=instrument, others=";".join(names[serves][1:]))

    def _move_the_site(self, dosages: Floats, values: Floats) -> Mask:
        """Which picks add to the earlier ones with the phenotype left out.

        A variant of the phenotype alone goes with the site too, once the phenotype is held fixed.
        """
        adjusted = unit_residuals(np.vstack([values, dosages.T]), self.search.covariates).T
        added, _ = gram_schmidt(adjusted[:, :0], adjusted[:, 1:], NEGLIGIBLE)
        notable: Mask = self.search.freedom * (adjusted[:, 0] @ added) ** 2 > NOTABLE_F
        return notable

    def _among_genotyped(self, picks: Ints) -> tuple[list[Floats], Floats, float]:
        """These variants and the site, adjusted and at length 1, with the degrees of freedom.

        Only those who have the first variant count, or it would seem weaker than it is.
        """
        dosages = self.variants.dosages(picks, self.search.samples)
        known = ~np.isnan(dosages[0])
        rows = [_unit(row * known) for row in unit_residuals(dosages, self.search.basis)]
        return rows, _unit(self.site * known), self.search.freedom * float(known.mean())

    def _linked(self, with_phenotype: Floats) -> Floats:
        """(samples × few) variants that are linked to the lead, and closer to the phenotype."""
        closer = self.near[with_phenotype[self.near] > with_phenotype[self.picks[0]]]
        tried = closer[np.argsort(-with_phenotype[closer], kind="stable")[:LINKED_TRIED]]
        dosages = self.variants.dosages(np.r_[self.picks[0], tried], self.search.samples)
        linked: Floats = dosages[1:][are_linked(dosages, 0)[1:]][:LINKED_KEPT].T
        return linked


def _could_be_the_source(probe: Floats, lead: Floats, site: Floats, freedom: float) -> bool:
    """Whether a variant under the probe may be what the lead variant's signal comes from.

    Such a variant changes what is measured, not the methylation.
    """

    lead_f, probe_f = (
        _f(*_given(held, one, site), freedom - 1) for held, one in ((probe, lead), (lead, probe))
    )
    takes_it_over = _f(probe, site, freedom) > NOTABLE_F >= lead_f
    adds_to_it = (probe @ lead) ** 2 > LINKED and probe_f > NOTABLE_F
    return bool(takes_it_over or adds_to_it)


def _given(held: Floats, variant: Floats, site: Floats) -> tuple[Floats, Floats]:
    """What a held variant leaves of another and of the site. All are at length 1."""
    return _unit(variant - held * (variant @ held)), _unit(site - held * (site @ held))


def _unit(column: Floats) -> Floats:
    length = np.linalg.norm(column)
    unit: Floats = column / length if length > 1e-6 else 0 * column
    return unit


def _f(first: Floats, second: Floats, freedom: float) -> float:
    """The F statistic of two columns of length 1."""
    r2 = float(first @ second) ** 2
    return (freedom - 1) * r2 / max(1 - r2, 1e-12)
