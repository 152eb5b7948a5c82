"""The stage that asks the matrix whether people have slopes of their own over their visits.

A random intercept takes such slopes for evidence of a common one. Allowing for them costs power
and the test of any shape, so it is done only where some site shows them.
"""

from dataclasses import replace

import numpy as np

from whichway.design.designs import Design
from whichway.design.groups import Origin
from whichway.facts.structure import StructureFound
from whichway.methylation.first_pass import draw_sites
from whichway.methylation.scan import Scan
from whichway_core import Floats, Kind, Output
from whichway_numerics.basis import NEGLIGIBLE, orthonormal
from whichway_numerics.groups import Grouping
from whichway_numerics.residuals import centred, without
from whichway_numerics.tails import log_p_of_f

# With two visits, a person's own slope is no different from noise. Larger groups are no people.
FEWEST_VISITS, MOST_VISITS = 3, 30
MOST_SITES, SHUFFLES = 3000, 50
# In standard deviations: of a site, beyond which a value is wild, and of the shuffles' evidence.
WILD, SURE = 3, 5


def find_own_slopes(scan: Scan) -> Output:
    groups = {
        one.term: one.found["groups"] for one in scan.facts if isinstance(one, StructureFound)
    }
    in_batches = {term for term, one in groups.items() if one and one["source"] == Origin.BATCHES}
    designs = []
    for design in scan.designs:
        found = False
        if design.phenotype not in in_batches and (people := _people_followed(design)):
            values = draw_sites(scan).of(design.samples)[:MOST_SITES]
            found = _show_own_slopes(values, design, people, scan.plan.settings.seed)
        designs.append(replace(design, has_own_slopes=True) if found else design)
    return Output(scan=replace(scan, designs=designs))


def _people_followed(design: Design) -> Grouping | None:
    """The design's groups, if they could be people over whose visits the phenotype changes."""
    people = design.covariates.grouping
    if not people or design.y.kind not in (Kind.CONTINUOUS, Kind.TWO_LEVEL):
        return None
    is_followed = np.sum(people.sizes >= FEWEST_VISITS) > 1 and people.sizes.mean() <= MOST_VISITS
    return people if is_followed and not people.constant_within(design.y.values) else None


@np.errstate(invalid="ignore", divide="ignore")
def _show_own_slopes(values: Floats, design: Design, people: Grouping, seed: int) -> bool:
    """Each site's F-test of a slope for each person, against the same with their visits shuffled.

    Shuffles allow for sites that are alike or far from normal. The log p-values' 4-norm lets a few
    sites with very different slopes count, as well as many with a little difference.
    """
    from scipy.sparse import csr_array

    codes, y = people.codes, people.deviations(design.y.values[:, None])[:, 0]
    seen = np.isfinite(values.T)
    rows = centred(values).T
    rows = seen * (rows - (people.sums(rows) / np.maximum(people.sums(1.0 * seen), 1))[codes])
    common = orthonormal(np.column_stack([y, people.deviations(design.covariates.plain)]))
    errors = without(rows, common)
    errors = people.deviations(np.clip(np.nan_to_num(errors / errors.std(axis=0)), -WILD, WILD))
    lengths = np.sqrt(np.bincount(codes, y**2))
    changes = lengths > NEGLIGIBLE * y.std()
    slopes, total = int(changes.sum()), np.sum(errors**2, axis=0)
    freedom = float(len(codes) - len(changes) - slopes)
    if slopes < 2 or freedom < 1 or not total.any():
        return False
    order, units = np.argsort(codes), np.where(changes[codes], y / lengths[codes], 0)

    def evidence(visits: Floats) -> float:
        lines = csr_array((units[order], (codes[order], np.lexsort([visits, codes]))))
        own = np.sum((lines @ errors) ** 2, axis=0)
        f = np.nan_to_num(own / slopes / np.maximum(total - own, NEGLIGIBLE) * freedom)
        log_p = log_p_of_f(f, np.full(len(f), slopes), np.full(len(f), freedom))
        return float(np.linalg.norm(log_p, 4))

    shuffled = [evidence(one) for one in np.random.default_rng(seed).random((SHUFFLES, len(y)))]
    found = evidence(np.argsort(order).astype(float))
    return bool(found > np.mean(shuffled) + SURE * np.std(shuffled))
