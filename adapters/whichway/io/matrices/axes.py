"""Tell from a table's first rows whether sites are its rows or its columns, and which are ids."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from whichway.data.notation import is_almost_a_number, is_fraction, missing_words
from whichway.data.site_ids import PROBE_PREFIX, looks_like_site
from whichway.design.variables import names_a_measure
from whichway.io.errors import UndecidedError
from whichway.io.matrices.options import Orientation
from whichway.io.matrices.source import Request
from whichway.io.text import spelling
from whichway.io.text.spelling import name_key, names_an_index, names_samples
from whichway.io.text.tables import find_column, labels_of
from whichway_core import InputError, Ints
from whichway_core.errors import examples

_SITE_NAMES = re.compile(r"(site|probe|cpg|target|ilmn|marker)s?(id|name)?s?|idref|id|name")
_CHROMOSOME_NAMES = ("chr", "chrom", "chromosome", "seqnames")
_POS = ("pos", "position")
_ANNOTATION_NAMES = re.compile(
    r"chr|chrom|chromosome|seqnames|pos|position|start|end|width|strand|mapinfo|genomebuild"
    r"|coordinate\d*|chromosome\d\d|address[ab]?(id)?|probeid[ab]?|ucsc.*|entrez.*"
    r"|gene(id|name|symbol|region|group|type|start|end)?s?"
)
_STATISTIC_NAMES = re.compile(
    r"intercept|(adj)?[pq]val(ue)?|padj|fdr|logfc|aveexpr|se|sd|var|variance|min|max"
    r"|(row)?(mean|median|average|sum|total)s?(beta)?|deltabeta|diffscore"
)
_EDGE_COLUMNS = 50
HEAD_ROWS = 40


@dataclass(frozen=True, eq=False)
class Head:
    """A table's column names and first rows, as text."""

    request: Request
    names: Sequence[str]
    rows: list[list[str]]

    def column(self, position: int) -> list[str]:
        """Its cells that are not missing."""
        cells = (row[position] for row in self.rows[:HEAD_ROWS] if position < len(row))
        missing = missing_words(self.request.options.missing)
        return [cell for cell in cells if cell.lower() not in missing]

    @cached_property
    def labels(self) -> list[str]:
        return labels_of(self.names)

    def find(self, label: str) -> int:
        return self.labels.index(find_column(self.labels, label, where=str(self.request.path)))

    def is_text(self, position: int) -> bool:
        """No number at all. A stray word among numbers is refused when its line is read."""
        cells = self.column(position)
        return bool(cells) and not any(is_almost_a_number(cell.lstrip("<")) for cell in cells)

    def why_not_data(self, position: int) -> str:
        """The reason to leave a column out by its name or content, or ""."""
        name = self.names[position]
        if name and name in self.request.sample_ids:
            return ""
        key = name_key(name)
        if not name or (names_an_index(name) and self.could_be_ids(position, 1)):
            return "row numbers" if name else "no name"
        if _ANNOTATION_NAMES.fullmatch(key) and not self.has_fractions(position):
            return "annotation"
        if _STATISTIC_NAMES.fullmatch(key):
            return "a statistic"
        return "text" if self.is_text(position) and not self.request.is_sample(name) else ""

    def has_fractions(self, position: int) -> bool:
        return any(map(is_fraction, self.column(position)))

    def may_number_rows(self, position: int) -> bool:
        return spelling.may_number_rows(self.names[position], self.column(position))

    def could_be_ids(self, position: int, least_distinct: float = 0) -> bool:
        cells = self.column(position)
        varied = len(set(cells)) >= max(1, least_distinct * len(cells))
        return varied and not self.has_fractions(position)

    @cached_property
    def edges(self) -> list[int]:
        """The columns near either end, where ids and annotation stand."""
        every = range(len(self.names))
        return list(dict.fromkeys([*every[:_EDGE_COLUMNS], *every[-_EDGE_COLUMNS:]]))


def orientation(head: Head) -> Orientation:
    """By ids that look like sites, or else by the side on which the samples' ids are."""
    options, names = head.request.options, head.names[1:2000]
    if options.sites_in or options.site_column:
        return options.sites_in or "rows"
    if options.sample_column or _share(looks_like_site, names) > 0.5:
        return "columns"
    if any(_share(looks_like_site, head.column(column)) > 0.5 for column in head.edges):
        return "rows"
    ids = min(_sample_columns(head), key=head.may_number_rows, default=0)
    sides = names, head.column(ids)
    across, down = (_share(head.request.is_sample, side) for side in sides)
    # The sites s1, s2 match the samples S1, S2, but only loosely.
    exact = [_share(head.request.sample_ids.__contains__, side) for side in sides]
    if max(exact) > 0.5 and min(across, down) > 0.5:
        across, down = exact
    starts_with_sites = _SITE_NAMES.fullmatch(name_key(head.names[0]))
    if min(across, down) > 0.5 and not starts_with_sites:
        doubt = "has sample ids both in its header and down its rows. If the sites are its rows,"
        raise UndecidedError(f"{head.request.path} {doubt}", "methylation", "sites_in", "rows")
    if down != across:
        return "columns" if down > across and across <= 0.5 else "rows"
    starts_with_samples = names_samples(head.names[0]) and not starts_with_sites
    return "columns" if starts_with_samples or any(map(looks_like_site, names)) else "rows"


def site_columns(head: Head) -> tuple[int, ...]:
    """The column of site ids, or those of a chromosome and a 1-based position."""
    if chosen := head.request.options.site_column:
        return (head.find(chosen),)
    # Positions with thousands separators look like fractions.
    candidates = [c for c in head.edges if head.could_be_ids(c) or name_key(head.names[c]) in _POS]
    keys = {name_key(head.names[column]): column for column in reversed(candidates)}
    found = [column for column in head.edges if _share(looks_like_site, head.column(column)) > 0.5]
    found += sorted(column for key, column in keys.items() if _SITE_NAMES.fullmatch(key))
    if found:
        return (found[0],)
    chromosome = next((keys[key] for key in _CHROMOSOME_NAMES if key in keys), None)
    if {"start", "end"} <= set(keys) and head.column(keys["start"]) == head.column(keys["end"]):
        keys.setdefault("position", keys["start"])
    if chromosome is not None and (position := keys.get("pos", keys.get("position"))) is not None:
        return chromosome, position
    found = [column for column in candidates if head.is_text(column) and column != chromosome]
    if found and not head.request.is_sample(head.names[found[0]]):
        return (found[0],)
    if chromosome is None and not head.has_fractions(0):
        return (0,)
    raise InputError(
        f"{head.request.path} has no column of site ids among {examples(head.names, 4)}. Save it "
        "with its row names, or with the columns chr and pos (1-based), or name the column with "
        "site_column."
    )


def _sample_columns(head: Head) -> dict[int, tuple[bool, float]]:
    """Where samples are rows: the columns that may hold their ids, the likeliest first.

    Each comes with whether it is named as ids are, here or in the sample table, and with the share
    of its cells that the table has.
    """
    found, theirs, edges = {}, head.request.id_names, set(head.edges)
    for column, name in enumerate(head.names):
        if looks_like_site(name):
            continue
        shared = name_key(name) in theirs and head.could_be_ids(column, 0.9 * (len(theirs) > 1))
        named = shared or (names_samples(name) and bool(head.column(column)))
        could_be = column in edges and head.could_be_ids(column, 0.3)
        if named or (could_be and not names_a_measure(name)):
            found[column] = named, _share(head.request.is_sample, head.column(column))
    most = max((known for _, known in found.values()), default=0)

    def merit(column: int) -> tuple[float, ...]:
        (named, known), cells = found[column], head.column(column)
        likely = named or (spelling.are_unique_labels(cells) and not head.may_number_rows(column))
        return known > 0, likely, 2 * known >= most, named, known, head.is_text(column)

    return {column: found[column] for column in sorted(found, key=merit, reverse=True)}


def sample_column(head: Head) -> int:
    """The one that the study names, or else the only one that can be meant."""
    if chosen := head.request.options.sample_column:
        return head.find(chosen)
    if not (found := _sample_columns(head)):
        raise InputError(
            f"{head.request.path} has sites as columns but no column of sample ids. Save it with "
            "its row names, or name the column with sample_column."
        )
    best, *rivals = found
    named, known = found[best]
    if head.is_text(best) or (known and head.request.id_names == {name_key(head.names[best])}):
        return best
    if head.may_number_rows(best):
        rivals = [c for c in rivals if any(found[c]) or head.could_be_ids(c, 0.9)]
    else:  # Numbers can match by chance, so only a column's name rules a rival out.
        alike = (c for c in rivals if found[c][0] >= named and 2 * found[c][1] >= known)
        rivals = [column for column in alike if not head.is_text(column)]
    if rivals := [column for column in rivals if head.column(column) != head.column(best)]:
        labels = [head.labels[column] for column in (best, *rivals)]
        doubt = (
            f"{head.request.path}: the sample ids could be in {examples(labels)}, and row numbers "
            f"would match by chance. If {labels[0]!r} holds the ids,"
        )
        raise UndecidedError(doubt, "methylation", "sample_column", labels[0])
    return best


def site_positions(head: Head) -> tuple[int, Ints, dict[str, Any]]:
    """Where samples are rows: their id column, the sites' columns, and the source's `details`."""
    ids = sample_column(head)
    site_like = list(map(looks_like_site, head.names))
    recognisable = _share(bool, site_like[1:]) > 0.5
    kept, left_out = [], {}
    for column, name in enumerate(head.names):
        reason = "" if site_like[column] else head.why_not_data(column)
        if not site_like[column] and not re.match(f"{PROBE_PREFIX}|.*(?i:cpg)", name):
            reason = reason or "not a site id" * (recognisable or names_samples(name))
        if reason and column != ids:
            left_out[head.labels[column]] = reason
        elif column != ids:
            kept.append(column)
    if not kept:
        raise InputError(f"{head.request.path} has no column of values: {examples(head.names, 4)}.")
    details = {"orientation": "sites in columns", "sample_column": head.labels[ids]}
    return ids, np.array(kept), {**details, "columns_left_out": left_out}


def _share(test: Callable[[Any], bool], items: Sequence[Any]) -> float:
    return sum(map(test, items)) / max(1, len(items))
