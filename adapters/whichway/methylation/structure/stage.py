"""The stage that adds the samples' structure to each design's covariates."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from whichway.design.designs import FEWEST_FREEDOMS, Design
from whichway.design.groups import Grouping, Source, groupings_in, phenotype_columns
from whichway.methylation.scan import Scan
from whichway.methylation.structure import words
from whichway.methylation.structure.factors import protected_factors
from whichway.methylation.structure.first_pass import draw_sites
from whichway.methylation.structure.grouping import NESTED, choose_groups, share_between
from whichway.methylation.structure.noise import noise_levels
from whichway.methylation.structure.outliers import outlier_columns
from whichway.methylation.structure.resemblance import SampleColumns
from whichway.methylation.structure.shapes import phenotype_shapes
from whichway.methylation.structure.views import FEWEST_SITES, DrawView, most_factors, views_of
from whichway_core import Covariates, Floats, InputError, Ints

GROUPS_PER_FACTOR = 3
FOLLOWS_GROUPS = 0.2
FREEDOMS_PER_FACTOR = 4
FEWEST_FREE_FOR_NOISE = 15
SITES_PER_FACTOR = 4


def allow_for_structure(scan: Scan, designs: list[Design]) -> list[Design]:
    """Find what the samples share, and put it into each design's covariates.

    Parameters
    ----------
    scan
        Its cohort's whole matrix is read once more, in part.
    designs
        Those whose term has `factors = 0` and `groups = false` are left as they are.

    Returns
    -------
    The designs in the same order, with `structure`, `missing_share` and notes in their records.
    """
    wanted = [one for one in designs if one.term.factors != 0 or one.term.groups is not False]
    if not wanted:
        return designs
    finder = _Finder(scan.cohort.samples)
    for design in wanted:  # Mistakes show before the matrix is read.
        _refuse_too_many_factors(design)
        if isinstance(design.term.groups, str):
            choose_groups(design, scan.cohort.samples, [], None)
    found: dict[str, Design] = {}
    for view, viewed in views_of(draw_sites(scan), wanted, scan.passes.runner.threads):
        found |= {design.phenotype: finder.structured(design, view) for design in viewed}
    words.write_methods(scan.journal, [found[design.phenotype] for design in wanted])
    return [found.get(design.phenotype, design) for design in designs]


def foresee_structure(samples: pd.DataFrame, design: Design, sites: int | None = None) -> list[str]:
    """What `allow_for_structure` will do, as far as the sample table tells.

    Parameters
    ----------
    samples, design
        The cohort's sample table, and one of its designs.
    sites
        About how many sites the whole matrix has, if that is known.

    Returns
    -------
    Sentences for `whichway check`. What the run would refuse is refused here too.
    """
    _refuse_too_many_factors(design)
    term = design.term
    choice = choose_groups(design, samples, groupings_in(samples), None)
    return [
        words.groups_foreseen(design, choice),
        *words.choice_notes(design, choice),
        *words.choice_cautions(design, choice),
        words.factors_foreseen(term.factors, most_factors(len(design.samples)), sites),
    ]


def _freedom(design: Design) -> int:
    """The degrees of freedom that the covariates and the phenotype leave."""
    used = design.covariates.plain.shape[1] + phenotype_columns(design).shape[1]
    return int(len(design.samples) - used)


def _refuse_too_many_factors(design: Design) -> None:
    most = max(min(_freedom(design) // 2, _freedom(design) - FEWEST_FREEDOMS), 0)
    if (design.term.factors or 0) > most:
        raise InputError(
            f"{design.phenotype!r}: {len(design.samples):,} samples and their covariates leave "
            f"room for {most} hidden factors at most, not {design.term.factors}. Leave `factors` "
            "out to have their number chosen."
        )


class _Finder:
    """Holds what all terms need of the sample table."""

    def __init__(self, samples: pd.DataFrame) -> None:
        self.samples = samples
        self.groupings = groupings_in(samples)
        self._distinct: dict[bytes, Covariates] = {}

    @cached_property
    def columns(self) -> SampleColumns:
        return SampleColumns(self.samples)

    def structured(self, design: Design, view: DrawView) -> Design:
        choice = choose_groups(design, self.samples, self.groupings, view)
        places = view.places(design)
        grouping = choice.grouping and choice.grouping.take(places)
        found = words.Structure(
            sites=view.site_count,
            groups=words.groups_record(grouping) if grouping else None,
            factors=0,
            phenotype_explained=0.0,
            kept_pattern=None,
            resemblances=[],
            noise_levels=0,
            outliers=0,
        )
        covariates = replace(design.covariates, groups=grouping.codes if grouping else None)
        asked = design.term.factors
        if asked != 0 and view.site_count >= (SITES_PER_FACTOR * asked if asked else FEWEST_SITES):
            codes = choice.grouping.codes if choice.grouping else None
            covariates = self._with_patterns(
                replace(design, covariates=covariates), view, codes, found
            )
        record = design.record
        record["structure"] = found
        record["missing_share"] = float(view.missing_shares[places].mean())
        record["notes"] += [
            *words.structure_notes(design, found),
            *words.choice_notes(design, choice),
        ]
        record["cautions"] += words.choice_cautions(design, choice)
        # One object for equal covariates, so that their bases are worked out once.
        return replace(
            design, covariates=self._distinct.setdefault(covariates.fingerprint, covariates)
        )

    def _with_patterns(
        self, design: Design, view: DrawView, groups: Ints | None, found: words.Structure
    ) -> Covariates:
        """The covariates with outliers, factors and noise levels, which `found` then describes."""
        places, asked, given = view.places(design), design.term.factors, design.covariates
        shapes = phenotype_shapes(design)
        outliers = outlier_columns(view.deviations[places], design)
        nuisance = np.hstack([given.plain, outliers])
        freedom = _freedom(design) - outliers.shape[1]
        most = min(most_factors(len(places)), freedom // FREEDOMS_PER_FACTOR)
        factors = protected_factors(
            view.patterns(groups, asked), places, nuisance, shapes, asked or most
        )
        hidden = _affordable(_standardised(factors.columns), design)
        noise: Floats = np.empty((len(places), 0))
        if freedom - hidden.shape[1] >= FEWEST_FREE_FOR_NOISE:
            nuisance = np.hstack([nuisance, hidden])
            noise = _standardised(noise_levels(view.noise(groups, asked), places, nuisance, shapes))
        found["factors"], found["noise_levels"] = hidden.shape[1], noise.shape[1]
        found["outliers"] = outliers.shape[1]
        found["phenotype_explained"] = round(factors.explained, 2)
        found["kept_pattern"] = factors.kept and round(factors.kept, 2)
        if hidden.size:
            tested = design.record["phenotype"]
            found["resemblances"] = self.columns.resembling(hidden, design.samples, tested)
        return Covariates(
            np.hstack([given.values, hidden, outliers]),
            hidden.shape[1] + outliers.shape[1],
            noise if noise.size else None,
            given.groups,
        )


def _affordable(factors: Floats, design: Design) -> Floats:
    """Leave a phenotype that differs only between groups some freedom between them.

    Each factor that follows the groups takes one degree; the random effect covers the weaker ones.
    """
    if design.covariates.groups is None:
        return factors
    grouping = Grouping(design.covariates.groups, Source.NAMED, ())
    if share_between(grouping, design) <= NESTED:
        return factors
    columns = np.hstack([design.covariates.plain, factors])
    within = np.sum(grouping.deviations(columns) ** 2, axis=0) / np.sum(columns**2, axis=0)
    follows = within < 1 - FOLLOWS_GROUPS
    fits = np.cumsum(follows) <= 1 + len(grouping.sizes) // GROUPS_PER_FACTOR
    return factors[:, (fits | ~follows)[design.covariates.plain.shape[1] :]]


def _standardised(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    scaled: Floats = centred / centred.std(axis=0)
    return scaled
