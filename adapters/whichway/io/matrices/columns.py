"""Where sites are rows: which columns are samples, signals or detection p-values."""

import re
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from whichway.data.notation import is_number, proves_decimal_comma, thousands_point, to_number
from whichway.data.site_ids import PROBE_PREFIX, looks_like_site
from whichway.io.errors import UndecidedError
from whichway.io.matrices.axes import Head, site_columns
from whichway.io.matrices.recipe import INTENSITY_OFFSET, Recipe
from whichway.io.text.spelling import ARRAY_ID, GEO_ID, grouped, loose_key
from whichway_core import InputError
from whichway_core.errors import examples

_GAP = r"[\s._:-]"
_P = rf"p{_GAP}*val(?:ue)?s?"
_UNIT = rf"(?:{_GAP}*(?:signal|intensity|counts?|reads))?"
_ROLES = {
    "detection": rf"det(?:ection|ect)?{_GAP}*(?:{_P}|p)|detection|{_P}",
    "unmethylated": rf"un{_GAP}?meth(?:ylated)?{_UNIT}|signal{_GAP}?a|numTs",
    "methylated": rf"meth(?:ylated)?{_UNIT}|signal{_GAP}?b|numCs",
    "total": rf"(?:total|cov(?:erage)?|depth){_UNIT}",
    "beta": rf"(?:av(?:g|e|erage){_GAP}?)?beta(?:{_GAP}?values?)?",
    "other": rf"intensity|(?:avg{_GAP})?nbeads(?:{_GAP}[ab])?|bead{_GAP}stderr{_GAP}[ab]",
}
_ANY_ROLE = "|".join(f"(?P<{role}>{words})" for role, words in _ROLES.items())
_ROLE_LAST = re.compile(rf"(?:(?P<owner>.*?){_GAP}+)??(?:{_ANY_ROLE})(?:\.+\d+)?", re.I)
_ROLE_FIRST = re.compile(rf"(?:{_ANY_ROLE}){_GAP}+(?P<owner>.+)", re.I)


class _Column(NamedTuple):
    """`owner` is the sample that its name speaks of, and `role` "value" or a key of `_ROLES`."""

    position: int
    role: str
    owner: str


def plan_columns(head: Head) -> tuple[Recipe, list[str], dict[str, Any]]:
    """How to read a row, the samples that it then has, and the source's `details`."""
    sites, options = site_columns(head), head.request.options
    every = [_role(head, position) for position in range(len(head.names)) if position not in sites]
    reasons = {c.position: head.why_not_data(c.position) for c in every if c.role == "value"}
    usable = [column for column in every if not reasons.get(column.position)]
    values, partners = _value_columns(head, usable)
    # In a table with statistics, the few columns not named like samples are statistics too.
    is_sample, is_archived = head.request.is_sample, re.compile(f"{ARRAY_ID}|{GEO_ID}").search
    regular = [c for c in values if is_archived(c.owner) or is_sample(c.owner)]
    if "a statistic" in reasons.values() and not partners and len(regular) >= 0.7 * len(values):
        values = regular
    if not values:
        raise InputError(
            f"{head.request.path} has no column of methylation values among "
            f"{examples(head.names, 5)}. Is it the matrix, rather than a manifest or sample table?"
        )
    detection = _detection_columns(head, values, partners, usable)
    recipe = Recipe(sites, np.array([c.position for c in values]), options)
    details: dict[str, Any] = {}
    if detected := sum(position >= 0 for position in detection):
        recipe = replace(recipe, detection=np.array(detection))
        details |= {"detection_p": options.detection_p, "samples_with_detection_p": detected}
    if partners:
        counts = _are_reads(head, sites, values[:20] + partners[:20], detected > 0)
        at = np.array([column.position for column in partners])
        recipe = replace(recipe, partners=at, counts=counts, totals=partners[0].role == "total")
        # Methylation never reaches 1,000, but in signals a comma may part thousands.
        cells = (cell for row in head.rows[:20] for cell in row)
        recipe = replace(recipe, decimal_comma=any(map(proves_decimal_comma, cells)))
        details["values"] = f"M / (M + U + {INTENSITY_OFFSET}) from intensities"
        if counts:
            details |= {"values": "M / (M + U) from reads", "min_depth": options.min_depth}
    used = set(recipe.columns.tolist())
    details["columns_left_out"] = {
        head.labels[c.position]: reasons.get(c.position) or "not a sample's value"
        for c in every
        if c.position not in used and (head.names[c.position] or head.column(c.position))
    }
    return recipe, [column.owner for column in values], details


def _role(head: Head, position: int) -> _Column:
    name = head.names[position]
    found = _ROLE_LAST.fullmatch(name) or _ROLE_FIRST.fullmatch(name)
    if found is None or name in head.request.sample_ids:
        return _Column(position, "value", name)
    role = next(role for role in _ROLES if found[role])
    owner = found["owner"] or ""
    # Alone, "pval" is a test's result; "Detection Pval" never is.
    is_statistic = role in ("detection", "total") and not owner and name[:3].lower() != "det"
    is_statistic = is_statistic and head.names.count(name) == 1 and f"{name}.1" not in head.names
    is_name = role == "beta" and found.re is _ROLE_FIRST and not head.request.is_sample(owner)
    return _Column(position, *(("value", name) if is_statistic or is_name else (role, owner)))


def _value_columns(head: Head, columns: list[_Column]) -> tuple[list[_Column], list[_Column]]:
    """The columns that stand for samples and, if they are signals, each one's partner."""
    by_role = grouped((column for column in columns if column.owner), lambda column: column.role)
    plain, methylated = by_role["value"], by_role["methylated"]
    if len(by_role["beta"]) >= len(plain) and by_role["beta"]:
        return by_role["beta"], []
    are_shares = any(head.has_fractions(column.position) for column in methylated[:20])
    are_counts = methylated and not are_shares and head.request.options.scale != "percent"
    partners = by_role["unmethylated"] or (by_role["total"] if are_counts else [])
    if not partners:  # Then "meth" and "beta" are just parts of samples' names.
        both = methylated + by_role["beta"]
        alike = [column for column in both if not plain or head.request.is_sample(column.owner)]
        named = [_Column(c.position, "value", head.names[c.position]) for c in methylated]
        return sorted(plain + (alike or named), key=lambda column: column.position), []
    owners = {loose_key(column.owner) for column in methylated}
    if any(loose_key(column.owner) in owners for column in plain):
        return plain, []
    waiting = grouped(partners, lambda column: loose_key(column.owner))
    twins = {c: rest.pop(0) for c in methylated if (rest := waiting.get(loose_key(c.owner)))}
    if single := [*(c for c in methylated if c not in twins), *chain(*waiting.values())]:
        raise InputError(
            f"{head.request.path}: the column {examples(head.names[c.position] for c in single)} "
            "lacks its partner. A sample needs a methylated signal, and an unmethylated or total."
        )
    return methylated, list(twins.values())


def _detection_columns(
    head: Head, values: list[_Column], partners: list[_Column], columns: list[_Column]
) -> list[int]:
    """Each sample's column of p-values, or -1: the one that names it, or else the next one."""
    found = [-1] * len(values)
    by_name = grouped(range(len(values)), lambda sample: loose_key(values[sample].owner))
    by_position = {c.position: at for side in (partners, values) for at, c in enumerate(side)}
    p_columns = [column for column in columns if column.role == "detection"]
    by_names = any(column.owner and loose_key(column.owner) in by_name for column in p_columns)
    for column in p_columns:
        samples = []
        if by_names and column.owner:
            samples = by_name.get(loose_key(column.owner), [])
            samples = sorted(samples, key=lambda sample: values[sample].owner != column.owner)
        elif len(p_columns) == 1 and len(values) > 1:
            continue  # One for the whole table summarises the samples.
        elif column.position - 1 in by_position:
            samples = [by_position[column.position - 1]]
        elif "det" in head.names[column.position].lower():
            raise InputError(
                f"{head.request.path}: column {column.position + 1:,}, "
                f"{head.names[column.position]!r}, neither names a sample nor follows one. Name "
                f"such columns as in '{values[0].owner} Detection Pval'."
            )
        if free := [sample for sample in samples if found[sample] < 0]:
            found[free[0]] = column.position
    return found


def _are_reads(head: Head, sites: tuple[int, ...], signals: list[_Column], detected: bool) -> bool:
    """Rather than intensities, whose offset would make depth look like methylation."""
    path, names = head.request.path, " ".join(head.names[c.position] for c in signals).lower()
    cells = [(c.role, cell) for c in signals for cell in head.column(c.position) if is_number(cell)]
    if doubtful := thousands_point([cell for _, cell in cells]):
        raise InputError(
            f"{path}: {doubtful!r} seems to have a thousands separator. Save it without."
        )
    said, has_totals = head.request.options.signals, signals[-1].role == "total"
    if said or re.search("count|reads|numcs", names):
        return has_totals or said != "intensities"
    if has_totals:  # At depths under 100, percentages would soon exceed their totals.
        if {role for role, cell in cells if to_number(cell) > 100} != {"total"}:
            return True
        doubt = f'{path} may hold percentages (scale = "percent") or counts of reads. If counts,'
        raise UndecidedError(doubt, "methylation", "signals", "reads")
    ids = head.column(sites[0])
    are_probes = any(re.match(PROBE_PREFIX, site) for site in ids)
    if len(sites) > 1 or (not are_probes and any(map(looks_like_site, ids))):
        return True  # The sites are positions.
    fractional = any(head.has_fractions(column.position) for column in signals)
    if are_probes == bool(detected or fractional or re.search("signal|intensity", names)):
        return not are_probes
    doubt = (
        f'{path} may hold counts of reads (signals = "reads") or an array\'s intensities, which '
        f"take an offset of {INTENSITY_OFFSET}. If they are intensities,"
    )
    raise UndecidedError(doubt, "methylation", "signals", "intensities")
