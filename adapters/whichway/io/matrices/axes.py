"""Tell from a table's first rows whether sites are its rows or its columns, and which are ids."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from whichway.io.matrices.options import Orientation
from whichway.io.matrices.source import Request
from whichway.io.samples.ids import loose_key
from whichway.io.text.spelling import (
    is_almost_a_number,
    is_number,
    missing_words,
    name_key,
)
from whichway.io.text.tables import find_column
from whichway_core import InputError
from whichway_core.errors import examples

PROBE_ID = re.compile(r"(cg\d+|ch\.\w+\.\d+[FR]?|rs\d+)(_[A-Z]{2}\d+)?", re.I)
POSITION_ID = re.compile(r"(chr\w+[:._-]|(\d\d?|[XY]):)\d+([:._-]\S*)?", re.I)
_SITE_PREFIX = re.compile(r"(cg|ch|rs|nv|mu|rp)[\d.r-]", re.I)
_FRACTION = re.compile(r"-?\d*[.,]\d+(e-?\d+)?", re.I)
_SITE_NAMES = re.compile(r"(site|probe|cpg|target|ilmn|marker)s?(id|name)?s?|idref|id|name")
_SAMPLE_NAMES = re.compile(
    r"(sample|subject|participant|individual|patient|donor)s?(id|name)?|i?id|basename"
)
_CHROMOSOME_NAMES = ("chr", "chrom", "chromosome", "seqnames")
_INDEX_NAMES = re.compile(
    r"|column\d+|x\d?|v1|unnamed:\d+|index|level0|indexlevel\d|rownames|rn|row|no"
)
_ANNOTATION_NAMES = re.compile(
    r"chr|chrom|chromosome|seqnames|pos|position|start|end|width|strand|mapinfo|genomebuild"
    r"|coordinate\d*|chromosome\d\d|address[ab]?(id)?|probeid[ab]?|ucsc.*|gene.*|entrez.*"
)
_STATISTIC_NAMES = re.compile(
    r"intercept|[ftbpqz]|(adj)?[pq]val(ue)?|padj|fdr|logfc|aveexpr|se|sd|var|variance|min|max"
    r"|(row)?(mean|median|average|sum|total)s?(beta)?|deltabeta|diffscore"
)
_LEADING_COLUMNS = 50
_INSPECTED_ROWS = 40


def looks_like_site(name: str) -> bool:
    return bool(PROBE_ID.fullmatch(name) or POSITION_ID.fullmatch(name))


def names_samples(column: str) -> bool:
    return bool(_SAMPLE_NAMES.fullmatch(name_key(column)))


def names_an_index(column: str) -> bool:
    return bool(_INDEX_NAMES.fullmatch(name_key(column)))


@dataclass(frozen=True, eq=False)
class Head:
    """A table's column names and first rows, as text."""

    request: Request
    names: list[str]
    rows: list[list[str]]

    def column(self, position: int) -> list[str]:
        """Its cells that are not missing."""
        cells = (row[position] for row in self.rows[:_INSPECTED_ROWS] if position < len(row))
        return [cell for cell in cells if cell.lower() not in self._missing]

    def is_text(self, position: int) -> bool:
        """No number at all. A stray word among numbers is an error for later, with its line."""
        cells = self.column(position)
        return bool(cells) and not any(is_almost_a_number(cell.lstrip("<")) for cell in cells)

    def is_sample(self, name: str) -> bool:
        return bool(name) and bool(self._sample_keys) and loose_key(name) in self._sample_keys

    def why_not_data(self, position: int) -> str:
        """The reason to leave a column out by its name or content, or ""."""
        name = self.names[position]
        if name and name in self.request.sample_ids:
            return ""
        key = name_key(name)
        if names_an_index(name) and not (name and self.has_fractions(position)):
            return "row numbers" if name else "no name"
        if _ANNOTATION_NAMES.fullmatch(key) and not self.has_fractions(position):
            return "annotation"
        if _STATISTIC_NAMES.fullmatch(key) and (len(key) > 1 or self._has_statistics):
            return "a statistic"
        return "text" if self.is_text(position) and not self.is_sample(name) else ""

    def has_fractions(self, position: int) -> bool:
        return any(map(_FRACTION.fullmatch, self.column(position)))

    @cached_property
    def _has_statistics(self) -> bool:
        """Without these, columns named B or F are samples."""
        keys = map(name_key, self.names[:_LEADING_COLUMNS] + self.names[-_LEADING_COLUMNS:])
        return any(len(key) > 1 and _STATISTIC_NAMES.fullmatch(key) for key in keys)

    @cached_property
    def _sample_keys(self) -> frozenset[str]:
        return frozenset(map(loose_key, self.request.sample_ids))

    @cached_property
    def _missing(self) -> frozenset[str]:
        return missing_words(self.request.options.missing)

    @property
    def id_columns(self) -> list[int]:
        """Those near either edge that could hold ids."""
        every = range(len(self.names))
        edges = dict.fromkeys([*every[:_LEADING_COLUMNS], *every[-3:]])
        return [i for i in edges if self.column(i) and (i == 0 or not self.has_fractions(i))]


def orientation(head: Head) -> Orientation:
    """By ids that look like sites, or else by the side on which the samples' ids are."""
    options = head.request.options
    if options.sites_in or options.site_column:
        return options.sites_in or "rows"
    names = head.names[1:2000]
    if _share(list(map(looks_like_site, names))) > 0.5:
        return "columns"
    if any(_mostly_sites(head, column) for column in head.id_columns):
        return "rows"
    sides = names, head.column(sample_column(head))
    across, down = (_share(list(map(head.is_sample, side))) for side in sides)
    # The sites s1, s2 match the samples S1, S2, but only loosely.
    exact = [_share([name in head.request.sample_ids for name in side]) for side in sides]
    if max(exact) > 0.5 and min(across, down) > 0.5:
        across, down = exact
    if min(across, down) > 0.5 and not _SITE_NAMES.fullmatch(name_key(head.names[0])):
        raise InputError(
            f"{head.request.path} has sample ids both in its header and down its rows. Say where "
            'the sites are, with sites_in = "rows" or "columns".'
        )
    if down != across:
        return "columns" if down > across and across <= 0.5 else "rows"
    first = head.names[0]
    sample_ids_first = names_samples(first) and not _SITE_NAMES.fullmatch(name_key(first))
    return "columns" if sample_ids_first or any(map(looks_like_site, names)) else "rows"


def site_columns(head: Head) -> tuple[int, ...]:
    """The column of site ids, or those of a chromosome and a 1-based position."""
    path, chosen = head.request.path, head.request.options.site_column
    if chosen is not None:
        return (head.names.index(find_column(head.names, chosen, where=str(path))),)
    candidates = head.id_columns
    keys = {name_key(head.names[column]): column for column in reversed(candidates)}
    found = [column for column in candidates if _mostly_sites(head, column)]
    found += sorted(column for key, column in keys.items() if _SITE_NAMES.fullmatch(key))
    if found:
        return (found[0],)
    chromosome = next((keys[key] for key in _CHROMOSOME_NAMES if key in keys), None)
    if chromosome is not None:
        position = keys.get("pos", keys.get("position"))
        if position is None and "start" in keys and "end" in keys:
            same = head.column(keys["start"]) == head.column(keys["end"])
            position = keys["start"] if same else None
        if position is not None:
            return chromosome, position
    found = [column for column in candidates if head.is_text(column) and column != chromosome]
    if found and not head.is_sample(head.names[found[0]]):
        return (found[0],)
    if chromosome is None and not head.has_fractions(0):
        return (0,)
    raise InputError(
        f"{path} has no column of site ids among {examples(head.names, 4)}. Save it with its row "
        "names, or with the columns chr and pos (1-based), or name the column with site_column."
    )


def sample_column(head: Head) -> int:
    """Where samples are rows: the column with most of their ids, or else the likeliest."""

    def merit(column: int) -> tuple[float, ...]:
        cells = head.column(column)
        named = names_samples(head.names[column])
        worded = not all(map(is_number, cells))
        unnamed = names_an_index(head.names[column])
        plausible = named or worded or unnamed or (column == 0 and not head.has_fractions(0))
        distinct = len(set(cells)) > 0.7 * len(cells)
        known = len(set(filter(head.is_sample, cells))) / len(cells)
        return plausible, distinct, known > 0 and named, known, named, worded, -column

    return max(head.id_columns, key=merit, default=0)


def site_positions(head: Head) -> tuple[int, list[int], dict[str, str]]:
    """Where samples are rows: their id column, the sites' columns, and why others are left out."""
    ids = sample_column(head)
    if head.has_fractions(ids) and not any(map(head.is_sample, head.column(ids))):
        raise InputError(
            f"{head.request.path} has sites as columns but no column of sample ids. Save it with "
            "its row names."
        )
    site_like = list(map(looks_like_site, head.names))
    recognisable = _share(site_like[1:]) > 0.5
    kept, left_out = [], {}
    for column, name in enumerate(head.names):
        if column == ids:
            continue
        reason = "" if site_like[column] else head.why_not_data(column)
        if not reason and recognisable and not site_like[column] and not _SITE_PREFIX.match(name):
            reason = "not a site id"
        if reason:
            left_out[name or f"column {column + 1}"] = reason
        else:
            kept.append(column)
    if not kept:
        raise InputError(f"{head.request.path} has no column of values: {examples(head.names, 4)}.")
    return ids, kept, left_out


def _mostly_sites(head: Head, column: int) -> bool:
    return _share(list(map(looks_like_site, head.column(column)))) > 0.5


def _share(flags: Sequence[bool]) -> float:
    return sum(flags) / max(1, len(flags))
