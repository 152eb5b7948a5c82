"""One phenotype's pooled site table."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from whichway.data.arrow import to_arrow
from whichway.data.p_values import as_p
from whichway.data.significance import Adjust, p_columns, q_values
from whichway.meta import checks
from whichway.meta.effects import normal_se, null_weights, pool_effects
from whichway.meta.readings import Readings, pattern_names, read_cohorts, sites_to_compare
from whichway.meta.shapes import pool_shapes
from whichway.meta.sites import SharedSites
from whichway.meta.terms import SharedTerm
from whichway.results.meta_result import LABELS, REPLICATES
from whichway_core import Columns, Combiner, Floats, Ints, Mask

CELLS_AT_ONCE = 2**20
SITES_FOR_SIGNS = 1000
OTHER_TESTS = ("p_linear", "p_random", "p_any")
COLUMNS = """site phenotype n n_cohorts p log10_p q pattern replication lead_cohort
    effect se effect_low effect_high contrast p_linear q_linear
    effect_random se_random random_low random_high p_random q_random
    cochran_q p_heterogeneity i2 tau2 signs p_any q_any"""


def pool_sites(
    term: SharedTerm, sites: SharedSites, combiner: Combiner, alpha: float, adjust: Adjust
) -> pa.Table:
    """Refuses cohorts whose numbers show that they do not belong together."""
    length = len(sites.ids)
    checks.check_completeness(term, length)
    sample = read_cohorts(term, sites, sites_to_compare(term, sites))
    with np.errstate(invalid="ignore", divide="ignore"):
        unlike = checks.compare_cohorts(term, sample)
        weights = _cohort_weights(term, sample, share_units=not unlike)
    blocks = defaultdict(list)
    for chosen in np.array_split(np.arange(length), 1 + length * len(weights) // CELLS_AT_ONCE):
        own = read_cohorts(term, sites, chosen)
        for name, column in _pool_block(term, sites, own, weights, combiner).items():
            blocks[name].append(column)
    found = {name: np.concatenate(blocks.pop(name)) for name in list(blocks)}
    strongest = np.argsort(found["log_p_any"], kind="stable")[:SITES_FOR_SIGNS]
    found |= p_columns(found.pop("log_p"), adjust) | {"p_any": as_p(found.pop("log_p_any"))}
    found |= {f"q{name[1:]}": q_values(found[name], adjust) for name in OTHER_TESTS}
    shown = found["q_any"] <= alpha
    best = read_cohorts(term, sites, strongest[shown[strongest]])
    checks.check_units(term, unlike, best)
    checks.check_signs(term, best)
    is_judged = (found["q"] <= alpha) | (found["q_linear"] <= alpha)
    # These are no hits, and the label says why.
    is_judged |= shown & (found["replication"] != LABELS.index(REPLICATES))
    cohorts = [member.source.name for member in term.members]
    columns = found | {
        "site": sites.ids,
        "phenotype": pa.repeat(term.name, length),
        "n": pa.array(np.nan_to_num(found["n"]).astype(np.int32), mask=np.isnan(found["n"])),
        "contrast": pa.repeat(term.comparison, length),
        "pattern": _words(pattern_names(term), found["pattern"], is_judged),
        "replication": _words(list(LABELS), found["replication"], is_judged),
        "lead_cohort": _words(cohorts, found["lead_cohort"], is_judged),
        "signs": pa.array(found["signs"]).cast(pa.string()),
    }
    places = sites.links.places(np.arange(length))
    return pa.table({name: to_arrow(columns[name]) for name in COLUMNS.split()} | places)


def _pool_block(
    term: SharedTerm, sites: SharedSites, own: Readings, weights: Floats, combiner: Combiner
) -> Columns:
    tested = ~np.isnan(own.log_p)
    sizes = np.array([[member.test.n or np.nan] for member in term.members])
    weights = weights[:, None] * np.sqrt(np.nan_to_num(own.n / sizes, nan=1))
    signs = np.full((own.n.shape[1], len(sites.rows)), ord("?"), np.uint8)
    for member, effect in zip(term.members, own.effect, strict=True):
        column = signs[:, list(sites.rows).index(member.source)]
        column[effect > 0], column[effect < 0], column[effect == 0] = b"+-0"
    return {
        "n": np.sum(own.n, axis=0, where=tested),
        "n_cohorts": tested.sum(axis=0, dtype=np.int32),
        "signs": signs.view(f"S{signs.shape[1]}")[:, 0],
        **pool_shapes(own.log_p, own.patterns, weights, combiner),
        **pool_effects(own.effect, own.se, own.p_linear, own.n),
    }


def _cohort_weights(term: SharedTerm, sample: Readings, *, share_units: bool) -> Floats:
    """The weight of each cohort's z-scores: its typical precision, against the fullest cohort's.

    That is √n for like cohorts, and less for few cases, relatives or a narrow range of the
    phenotype. It is one number, since a dead probe is precise and would outweigh live ones.
    """
    sizes = np.array([member.test.n or np.nan for member in term.members])
    logs = np.log(null_weights(sample.se, normal_se(sample.effect, sample.se, sample.p_linear)))
    ratios = logs - logs[np.argmax(np.isfinite(logs).sum(axis=1))]
    known = [row[np.isfinite(row)] for row in ratios]
    weights: Floats = np.exp([np.median(row) if len(row) else np.nan for row in known])
    if (not share_units or np.isnan(weights).any()) and not np.isnan(sizes).any():
        weights = np.sqrt(sizes)
    return np.nan_to_num(weights, nan=1)


def _words(words: list[str], positions: Ints, wanted: Mask) -> pa.Array:
    """Blank where they are not wanted, and at −1."""
    return pa.array(["", *words], pa.string()).take(np.where(wanted, positions + 1, 0))
