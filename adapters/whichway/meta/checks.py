"""Signs, in the records and in the numbers, that two cohorts should not be pooled as they are."""

import shlex
from itertools import combinations

import numpy as np
from scipy.special import bdtrc, erf, ndtri

from whichway.data.p_values import SMALLEST_P
from whichway.data.phrases import few
from whichway.design.effect_words import MINUS
from whichway.meta.effects import normal_se
from whichway.meta.readings import Readings
from whichway.meta.source import PER_UNIT
from whichway.meta.terms import Member, SharedTerm, question
from whichway_core import Floats, InputError

# Independent cohorts' effects differ by at least their standard errors. As shares of that:
SAME_DATA, SHARED_PEOPLE = 0.3, 0.7
CHANCE = 1e-9
MEDIAN_Z = 0.6745
# One sample's standard error, in one cohort over that in another.
OTHER_UNITS = 3.0
# The same, where sizes are unknown. M-values vary at least 5.8 times as much as betas.
OTHER_SCALE = 5.0
FEWEST_SITES, MANY_SITES = 5, 200
# A cohort's sign at a site counts from this z on (p = 0.01), and its coding is shown by so many
# such sites, if they outnumber the others as many times over.
CLEAR_Z, CLEAR_SITES = 2.58, 3
# Among ten sites or more, only a choice by significance leaves no p-value above this.
BEST_ONLY_P, BEST_ONLY_SITES = 0.1, 10
MOST_CAUTIONS = 3
SIZES = {True: "for their sizes", False: "(their sizes are not known)"}

Unlike = tuple[int, int, float, bool]
"""Two members, the ratio of their standard errors, and whether it allows for their sizes."""


def refuse_shared_files(term: SharedTerm) -> None:
    """Two runs on one matrix, by its checksum, that together used more samples than it has."""
    runs = [one for one in term.members if one.source.record.get("files")]
    for first, second in combinations(runs, 2):
        ours, theirs = (one.source.record["files"][0]["sha256"] for one in (first, second))
        used = (first.test.n or 0) + (second.test.n or 0)
        if ours == theirs and used > first.source.record["inputs"]["matrix"]["samples"]:
            raise _same_people(term, first, second, "were run on the same samples of one matrix")


def _same_people(term: SharedTerm, first: Member, second: Member, why: str) -> InputError:
    return InputError(
        f"{first.source.name} and {second.source.name} {why}, so pooling them would count the same "
        f"people twice for {term.name!r}. Give each cohort once."
    )


def compare_cohorts(term: SharedTerm, sample: Readings) -> list[Unlike]:
    """Refuse or add cautions, from a few thousand sites. Gives the pairs with unlike errors."""
    close, unlike = [], []
    effect, se, n = sample.effect, sample.se, _sizes(sample)
    for (i, first), (j, second) in combinations(enumerate(term.members), 2):
        differences = _finite((effect[i] - effect[j]) / np.hypot(se[i], se[j]))
        has_sizes = not np.isnan(n[i] + n[j]).all()
        ratios = _finite(np.log(se[i] / se[j] * (np.sqrt(n[i] / n[j]) if has_sizes else 1)))
        # A few correlated sites can all agree by chance, so their standard errors must agree too.
        is_sure = len(differences) >= MANY_SITES or _are_within(
            ratios * (first.test.n or MANY_SITES) ** 0.5, SAME_DATA
        )
        if _are_equal(sample.p_linear[i], sample.p_linear[j]) or (
            is_sure and _are_within(differences, SAME_DATA)
        ):
            raise _same_people(term, first, second, "agree more closely than two cohorts could")
        pair = f"{first.source.name} and {second.source.name}"
        if _are_within(differences, SHARED_PEOPLE):
            close.append(pair)
        if len(ratios) >= FEWEST_SITES and (ratio := np.exp(abs(np.median(ratios)))) > OTHER_UNITS:
            unknown = [one.source.name for one in (first, second) if not one.source.scale]
            # The phenotype's own spread differs by chance, the more so in small cohorts.
            chance = np.sqrt(np.nanmedian(1 / n[i] + 1 / n[j])) if has_sizes else np.nan
            if unknown and ratio > np.nan_to_num(OTHER_UNITS * np.exp(2 * chance), nan=OTHER_SCALE):
                options = " ".join(f"--scale {shlex.quote(name)}=…" for name in unknown)
                raise InputError(
                    f"For {term.name!r}, the standard errors of {pair} differ {ratio:.0f}-fold "
                    f"{SIZES[has_sizes]}, and the scale is not recorded. Is one of M-values or "
                    f"percentages? Find out, and give it as beta, percent or M: {options}. Check "
                    "the phenotype's units too."
                )
            # Levels have no units, so only few cases or unlike people can be the cause.
            if unknown or MINUS not in term.contrast or PER_UNIT in term.contrast:
                unlike.append((i, j, float(np.exp(np.median(ratios))), has_sizes))
    if close:
        term.cautions.append(
            f"These agree more closely than separate cohorts should: {few(close, MOST_CAUTIONS)}. "
            "If they share people, the pooled p-values are too small."
        )
    return unlike


@np.errstate(invalid="ignore", divide="ignore")
def check_units(term: SharedTerm, unlike: list[Unlike], strongest: Readings) -> None:
    """Other units would scale the effects as they do the errors; another size or design would not.

    So the effects decide, at the sites that the more precise cohort shows clearly. Where these are
    too few, the errors alone count only if the cohorts' sizes are known.
    """
    scaled, effect, se = [], strongest.effect, strongest.se
    for i, j, ratio, has_sizes in unlike:
        noisy, precise, fold = (i, j, ratio) if ratio > 1 else (j, i, 1 / ratio)
        clear = np.abs(effect[precise] / se[precise]) > CLEAR_Z
        x, y = (np.nan_to_num(effect[at] / se[noisy])[clear] for at in (precise, noisy))
        is_decided = (fold - 1) * np.sqrt(x @ x) > 2 * CLEAR_Z
        if abs(x @ y) / (x @ x) > np.sqrt(fold) if is_decided else has_sizes:
            names = " and ".join(term.members[at].source.name for at in (i, j))
            scaled.append(f"{names}, {fold:.0f}-fold {SIZES[has_sizes]}")
    if scaled:
        term.cautions.append(
            f"Standard errors differ between {'; '.join(scaled[:MOST_CAUTIONS])}. If "
            f"{term.name!r} is in other units there, the pooled effects mean nothing, though "
            "the p-value for any shape holds."
        )


def _sizes(sample: Readings) -> Floats:
    """`n` or, for a table without it, the degrees of freedom that turn its t into its p-value."""
    n = sample.n.copy()
    for at in np.flatnonzero(np.isnan(n).all(axis=1)):
        z, t = -ndtri(sample.p_linear[at] / 2), np.abs(sample.effect[at] / sample.se[at])
        # The Cornish–Fisher expansion: t ≈ z + (z³ + z) / (4 df).
        inverses = _finite((4 * (t - z) / (z**3 + z))[(z > 0.5) & (z < 3)])
        if len(inverses) >= FEWEST_SITES:
            low, middle, high = np.quantile(inverses, [0.25, 0.5, 0.75])
            is_t = low > high / 2 > 1e-6  # Not a normal test, and not hidden by rounding.
            # Chance alone gives log se a variance of 1 / (2 df). Errors that vary less were
            # moderated, as by limma, and most of their degrees of freedom are the prior's.
            is_own = np.nanvar(np.log(sample.se[at])) > 0.75 * middle / 2
            n[at] = 1 / middle if is_t and is_own else np.nan
    return n


def check_completeness(term: SharedTerm, sites: int) -> None:
    """A table of a cohort's best sites holds its flukes, and hides how many were tried."""
    cut = []
    for member in term.members:
        if member.source.record:  # A scan's table has all its sites.
            continue
        log10_p = member.source.sites.column(member.term, "log10_p")
        if BEST_ONLY_SITES <= len(log10_p) < sites and np.nanmax(log10_p) < np.log10(BEST_ONLY_P):
            cut.append(member.source.name)
    problem = f"Only the most significant sites seem to be listed by {few(cut)}"
    advice = "Ask for every site: limma's topTable needs number = Inf."
    if len(cut) == len(term.members):
        raise InputError(f"{problem}, so pooling would give false hits. {advice}")
    if cut:
        term.cautions.append(f"{problem}, so the pooled effects there are too large. {advice}")


def check_signs(term: SharedTerm, strongest: Readings) -> None:
    """Set each cohort's signs against the earlier cohorts', at sites that show something.

    Those whose contrast is known come first. A table that then proves reversed is asked about.
    """
    z = strongest.effect / normal_se(strongest.effect, strongest.se, strongest.p_linear)
    signs = np.where(np.abs(z) > CLEAR_Z, np.sign(z), 0)
    order = np.argsort([one.is_stated + 2 * one.is_assumed for one in term.members], kind="stable")
    confirmed, unsure = [], []
    for place, at in enumerate(order[1:], start=1):
        member, products = term.members[at], signs[at] * signs[order[:place]].sum(axis=0)
        same, reverse = int(np.sum(products > 0)), int(np.sum(products < 0))
        if reverse >= CLEAR_SITES * max(same, 1):
            earlier = few([term.members[one].source.name for one in order[:place]], MOST_CAUTIONS)
            problem = (
                f"For {term.name!r}, {member.source.name} has the opposite sign to {earlier} at "
                f"{reverse} of the {same + reverse} sites where both are clear. Is the phenotype "
                "coded the other way round, or with another reference level?"
            )
            if member.is_assumed:
                raise InputError(f"{problem} {question(member.label)}")
            term.cautions.append(
                problem if member.is_stated else f"{problem} {question(member.label)}"
            )
        elif member.is_assumed and same >= CLEAR_SITES * max(reverse, 1):
            confirmed.append(f"{member.source.name} at {same} of {same + reverse}")
        elif member.is_assumed and not term.contrast.startswith(PER_UNIT):
            unsure.append(member)
    if confirmed:
        term.notes.append(
            "Where no contrast is recorded, the signs agree with the other cohorts' at the sites "
            f"where both are clear: {few(confirmed)}."
        )
    if unsure:
        term.cautions.append(
            f"No reference level is recorded for {few([one.source.name for one in unsure])}, and "
            f"too few sites are clear to show it. The effects were taken to be {term.contrast}: "
            f"ask the cohort. {question(unsure[0].label)}"
        )


def _finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]


def _are_equal(ours: Floats, theirs: Floats) -> bool:
    """Whether most of the p-values are, which no change of units or of coding would hide."""
    telling = (ours > SMALLEST_P * 2) & (ours < 1) & ~np.isnan(theirs)
    return bool(np.isclose(ours[telling], theirs[telling], 1e-5, 0).sum() > telling.sum() / 2)


def _are_within(differences: Floats, share: float) -> bool:
    """Whether standardised differences have under this share of their spread, beyond chance."""
    small = int(np.sum(np.abs(differences) < share * MEDIAN_Z))
    by_chance = bdtrc(small - 1, len(differences), erf(share * MEDIAN_Z / np.sqrt(2)))
    return bool(small > len(differences) / 2 and by_chance < CHANCE)
