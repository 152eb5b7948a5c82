"""Each hit's mQTLs beside a GWAS, for the same alleles and in standard deviations."""

from functools import partial

import numpy as np
import pandas as pd

from whichway.genetics.mqtls import Mqtls, match_gwas, windows_around
from whichway.genetics.studies import standard_errors
from whichway.io.genotypes import Track
from whichway.io.summary_statistics import SummaryFiles
from whichway_core import Floats, Ints
from whichway_core.locus import Associations, Locus
from whichway_numerics.residuals import centred

# For a variant whose frequency no file gives. It only scales the prior of colocalisation.
USUAL_FREQUENCY = 0.25
NONE = np.empty(0, int)
# With fewer copies of the rarer allele, or more gaps, a panel says too little of a variant.
PANEL_COPIES = 5
PANEL_GAPS = 0.1
# A few thousand people fix a correlation as well as it carries over to another study.
MOST_PEOPLE = 5_000


def loci_of(
    mqtls: Mqtls, gwas: SummaryFiles, hits: pd.DataFrame, case_share: float | None
) -> tuple[list[Locus], float]:
    """`hits` has `site chr pos correlation correlation_se`. Also gives `Matches.overlap`."""
    studies, variant = mqtls.studies, mqtls.rows["variant"].to_numpy()
    reach, served = studies.options.window, hits[hits["site"].isin(mqtls.of_site)]
    used = np.unique(np.concatenate([NONE, *(variant[mqtls.of_site[s]] for s in served["site"])]))
    theirs, found = match_gwas(
        studies.mqtl, mqtls.variants.take(used), gwas, windows_around(served, reach), mqtls.listed
    )
    left, right, signs = used[found.left], found.right, np.ones(len(theirs))
    signs[right] = found.signs
    ours, other = (one["frequency"].to_numpy(float, copy=True) for one in (mqtls.variants, theirs))
    other = np.where(signs > 0, other, 1 - other)
    ours[left] = np.where(np.isnan(ours[left]), other[right], ours[left])
    other[right] = np.where(np.isnan(other[right]), ours[left], other[right])
    of_site = _associations(studies.mqtl, mqtls.rows, ours[variant])
    of_y = _associations(gwas, theirs, other, signs, of_cases=case_share is not None)
    is_usable, partner = np.isfinite(of_y.se), np.full(len(mqtls.variants), -1)
    partner[left] = np.where(is_usable[right], right, -1)

    by_chromosome = theirs.groupby("chr", observed=True).indices
    places = {name: theirs["pos"].to_numpy()[rows] for name, rows in by_chromosome.items()}
    positions, clumped = (mqtls.rows[name].to_numpy() for name in ("pos", "clumped"))
    panel_rows, panel_signs = mqtls.in_panel

    def locus(site: str, chromosome: str, position: int, r: float, se: float) -> Locus:
        rows = mqtls.of_site.get(site, NONE)
        rows = rows[np.argsort(partner[variant[rows]] < 0, kind="stable")]
        shared = variant[rows][partner[variant[rows]] >= 0]
        edges = places.get(chromosome, NONE).searchsorted([position - reach, position + reach + 1])
        window = np.asarray(by_chromosome.get(chromosome, NONE))[slice(*edges)]
        rivals = window[is_usable[window] & ~np.isin(window, partner[shared], kind="table")]
        track = mqtls.panel.near.get(chromosome) if mqtls.panel else None
        return Locus(
            r,
            se,
            case_share,
            len(shared),
            _take(of_site, rows),
            _take(of_y, np.r_[partner[shared], rivals]),
            mqtls.rows["name"].array.take(rows),
            positions[rows] - position,
            clumped[rows],
            partial(_linkage, track, panel_rows[shared], panel_signs[shared]) if track else None,
        )

    columns = hits[["site", "chr", "pos", "correlation", "correlation_se"]]
    return [locus(*hit) for hit in columns.itertuples(index=False)], found.overlap


def _associations(
    study: SummaryFiles,
    rows: pd.DataFrame,
    frequency: Floats,
    signs: Floats | int = 1,
    *,
    of_cases: bool = False,
) -> Associations:
    errors = standard_errors(study, rows.assign(frequency=frequency), of_cases=of_cases)
    z, beta = (signs * rows[name].to_numpy(float) for name in ("z", "beta"))
    return Associations(z, errors, np.nan_to_num(frequency, nan=USUAL_FREQUENCY), beta)


def _take(study: Associations, rows: Ints) -> Associations:
    return Associations(*(column[rows] for column in vars(study).values()))


def _linkage(track: Track, rows: Ints, signs: Ints, lead: int) -> tuple[Floats, int]:
    """`Locus.linkage`, given the variants' rows in a track, and signs that turn them, or 0."""
    people = track.people
    r, present = np.full(len(rows), np.nan), np.flatnonzero(signs)
    if not signs[lead]:
        return r, people
    variants = track.variants(rows[present])
    step = -(-people // MOST_PEOPLE)
    codes = variants.codes[:, ::step]
    gaps = np.flatnonzero(codes.min(axis=1) < 0)
    missing, dosages = codes[gaps] < 0, codes.astype(np.float32)
    dosages -= dosages.mean(axis=1, keepdims=True)
    dosages[gaps] = centred(np.where(missing, np.nan, dosages[gaps]))
    sizes = np.einsum("ij,ij->i", dosages, dosages)
    usable = sizes >= PANEL_COPIES * variants.steps**2
    usable[gaps] &= missing.mean(axis=1) <= PANEL_GAPS
    scales = np.where(usable, signs[present], np.nan) / np.sqrt(np.maximum(sizes, 1))
    at = int(present.searchsorted(lead))
    r[present] = dosages @ dosages[at] * scales * scales[at]
    return r, codes.shape[1]
