"""The stage that asks the matrix whether people have slopes of their own over their visits.

A random intercept takes such slopes for evidence of a common one. Allowing for them costs power
and the test of any shape, so it is done only where some site shows them.
"""

from dataclasses import replace

import numpy as np

from whichway.design.designs import Design
from whichway.design.groups import Origin, renumbered
from whichway.facts.structure import Grouped
from whichway.methylation.first_pass import draw_sites
from whichway.methylation.scan import Scan
from whichway_core import Floats, Ints, Kind, Output
from whichway_numerics.basis import NEGLIGIBLE, orthonormal
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import centred, without
from whichway_numerics.tails import log_p_of_f

# With two visits, a person's own slope is no different from noise. Larger groups are no people.
FEWEST_VISITS, MOST_VISITS = 3, 30
MOST_SITES, MOST_SAMPLES, SHUFFLES = 3000, 1000, 50
# In standard deviations: of a site, beyond which a value is wild, and of the shuffles' evidence.
WILD, SURE = 3, 5


def find_own_slopes(scan: Scan) -> Output:
    in_batches = {
        fact.term
        for fact in scan.facts
        if isinstance(fact, Grouped) and fact.groups["source"] == Origin.BATCHES
    }

    def with_slopes(design: Design) -> Design:
        if design.phenotype in in_batches or not (people := _people_followed(design)):
            return design
        chosen = _most_telling(people, design.y.values)
        some = np.flatnonzero(np.isin(people.codes, chosen))
        values = draw_sites(scan).of(design.samples[some])[:MOST_SITES]
        model = np.column_stack([design.y.values, design.covariates.plain])[some]
        people, seed = Grouping(renumbered(people.codes[some])), scan.plan.settings.seed
        return replace(design, has_own_slopes=_show_own_slopes(values, model, people, seed))

    designs = list(map(with_slopes, scan.designs))
    scan.draws.clear()  # No later stage needs them.
    return Output(scan=replace(scan, designs=designs))


def _people_followed(design: Design) -> Grouping | None:
    """The design's groups, if they could be people over whose visits the phenotype changes."""
    people = design.covariates.grouping
    if not people or design.y.kind not in (Kind.CONTINUOUS, Kind.TWO_LEVEL):
        return None
    is_followed = np.sum(people.sizes >= FEWEST_VISITS) > 1 and people.sizes.mean() <= MOST_VISITS
    return people if is_followed and not people.constant_within(design.y.values) else None


def _most_telling(people: Grouping, y: Floats) -> Ints:
    """People with enough visits over which the phenotype changes; in a small study, everyone.

    They are drawn at random, since ids are often in order of arm or centre.
    """
    changes = people.sums(people.deviations(y[:, None]) ** 2)[:, 0] > NEGLIGIBLE**2 * y.var()
    draw = np.random.default_rng(0).random(len(changes))
    order = np.lexsort([draw, people.sizes < FEWEST_VISITS, ~changes])
    return order[: np.sum(people.sizes[order].cumsum() < MOST_SAMPLES) + 1]


@np.errstate(invalid="ignore", divide="ignore")
def _show_own_slopes(values: Floats, model: Floats, people: Grouping, seed: int) -> bool:
    """Each site's F-test of a slope for each person, against the same with their visits shuffled.

    Shuffles allow for sites that are alike or far from normal. The log p-values' 4-norm lets a few
    sites with very different slopes count, as well as many with a little difference. `model` holds
    the phenotype, then the covariates.
    """
    from scipy.sparse import csr_array

    codes, model = people.codes, people.deviations(model)
    y, seen, rows = model[:, 0], np.isfinite(values.T), centred(values).T
    means = people.sums(rows) / np.maximum(people.sums(seen), 1)
    errors = without(seen * (rows - means[codes]), orthonormal(model))
    errors = np.clip(errors / (errors.std(axis=0) + np.finfo(np.float32).tiny), -WILD, WILD)
    errors = people.deviations(errors).astype(np.float32)
    lengths = np.sqrt(np.bincount(codes, y**2))
    changes = lengths > NEGLIGIBLE * y.std()
    slopes, total = int(changes.sum()), np.sum(errors**2, axis=0)
    freedom = float(len(codes) - len(changes) - slopes)
    if slopes < 2 or freedom < 1 or not total.any():
        return False
    order = np.argsort(codes)
    units = np.where(changes[codes], y / lengths[codes], 0)[order].astype(np.float32)

    def evidence(visits: Floats) -> float:
        lines = csr_array((units, (codes[order], np.lexsort([visits, codes]))))
        own = np.sum((lines @ errors) ** 2, axis=0, dtype=float)
        f = np.nan_to_num(own / slopes / np.maximum(total - own, NEGLIGIBLE) * freedom)
        log_p = log_p_of_f(f, np.full(len(f), slopes), np.full(len(f), freedom))
        return float(np.linalg.norm(log_p, 4))

    found, shuffled = evidence(np.argsort(order).astype(float)), []
    for visits in np.random.default_rng(seed).random((SHUFFLES, len(y))):
        shuffled.append(evidence(visits))
        if shuffled[-1] >= found:
            return False
    return bool(found > np.mean(shuffled) + SURE * np.std(shuffled))
