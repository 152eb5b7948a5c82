"""One list of sites for all cohorts, whatever their arrays, with positions and genes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data import site_ids
from whichway.data.links import GeneSource, Links, link_sites
from whichway.data.loci import POSITION_IN_ID, chromosomes
from whichway.data.phrases import counted, few
from whichway.meta.source import CohortResults
from whichway_core import InputError, Ints
from whichway_core.errors import examples

# By chance, about 2% of one build's CpG positions are CpGs in another.
FEWEST_SHARED_POSITIONS = 0.1
# Manifests of one build may differ by a base or two, and at a few probes.
SAME_PLACE, MOST_MOVED = 2, 0.1
IDS_TO_JUDGE_BY = 1000


@dataclass(frozen=True, eq=False)
class SharedSites:
    """Site i of `ids` is row `rows[cohort][i]` of a cohort's table, or −1 where that lacks it."""

    ids: pa.Array
    rows: dict[CohortResults, Ints]
    links: Links


def share_sites(sources: Sequence[CohortResults], notes: list[str]) -> SharedSites:
    """Every site of any cohort, in order of first appearance.

    Where only some cohorts have EPIC v2's suffixes, these are dropped, and of replicate probes
    one is kept: the one with the most samples, and then the first by id.
    """
    samples = {source: _sample_of_ids(source) for source in sources}
    suffixed = [one for one in sources if site_ids.are_suffixed(site_ids.keys(samples[one]))]
    to_strip = suffixed if len(suffixed) < len(sources) else []
    by_position = [one for one in sources if samples[one].str.match(POSITION_IN_ID).mean() > 0.5]
    _refuse_other_builds(by_position)
    ids = keys = pa.array([], pa.string())
    rows: dict[CohortResults, Ints] = {}
    previous: tuple[pa.Array, Ints] | None = None
    for source in sources:
        own = _ids(source)
        if previous and source not in to_strip and own.equals(previous[0]):
            rows[source] = previous[1]
            continue
        kept, names = (
            _without_suffixes(source, own, notes)
            if source in to_strip
            else (np.arange(len(own)), own)
        )
        own_keys = _keys(source, names)
        found = pc.index_in(own_keys, keys).fill_null(-1).to_numpy().astype(np.int32)
        new = np.flatnonzero(found < 0)
        found[new] = len(ids) + np.arange(len(new))
        ids, keys = (
            pa.concat_arrays([a, b.take(new)]) for a, b in ((ids, names), (keys, own_keys))
        )
        rows[source] = np.full(len(own), -1, np.int32)
        rows[source][kept] = found
        previous = None if source in to_strip else (own, rows[source])
    if len(sources) > 1:
        _refuse_strangers(rows, len(ids), samples, by_position)
    links = _links(ids, rows, notes)
    # Cohorts with the same sites share one array.
    inverses = {id(own): _inverse(own, len(ids)) for own in rows.values()}
    return SharedSites(ids, {source: inverses[id(own)] for source, own in rows.items()}, links)


def _inverse(sites: Ints, length: int) -> Ints:
    """From each row's site, or −1, to each site's row, or −1."""
    rows = np.full(length + 1, -1, np.int32)
    rows[sites] = np.arange(len(sites))
    return rows[:-1]


def _text(column: "pa.ChunkedArray | pd.Series[str]") -> pa.Array:
    cells = pa.array(column) if isinstance(column, pd.Series) else column
    cells = cells.cast(pa.string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _ids(source: CohortResults) -> pa.Array:
    return _text(source.read(["site"])["site"])


def _sample_of_ids(source: CohortResults) -> "pd.Series[str]":
    ids = source.read(["site"])["site"]
    rows = np.arange(0, len(ids), max(len(ids) // IDS_TO_JUDGE_BY, 1))
    return site_ids.id_series(ids.take(rows))


def _keys(source: CohortResults, ids: pa.Array) -> pa.Array:
    keys = _text(site_ids.keys(site_ids.id_series(ids)))
    if not keys.equals(ids) and len(pc.unique(keys)) < len(keys):
        twice = site_ids.id_series(ids)[site_ids.id_series(keys).duplicated(keep=False)]
        raise InputError(
            f"{source.name} has sites whose ids cannot be told apart: {examples(twice)}."
        )
    return keys


def _without_suffixes(
    source: CohortResults, ids: pa.Array, notes: list[str]
) -> tuple[Ints, pa.Array]:
    """The rows that are kept, and their ids. The choice must not depend on a probe's result."""
    stems = pc.replace_substring_regex(ids, f"(?i){site_ids.REPLICATE_SUFFIX}", "")
    codes = stems.dictionary_encode().indices.to_numpy()
    is_replicate = np.bincount(codes)[codes] > 1
    rows = np.flatnonzero(is_replicate)
    table = pa.table({"n": source.read(["n"])["n"].take(rows), "id": ids.take(rows)})
    rows = rows[pc.sort_indices(table, [("n", "descending"), ("id", "ascending")]).to_numpy()]
    is_replicate[rows[np.unique(codes[rows], return_index=True)[1]]] = False
    kept, lost = np.flatnonzero(~is_replicate), int(is_replicate.sum())
    notes.append(
        f"The probes of {source.name} were matched without their suffixes"
        + (f", leaving out {counted(lost, 'replicate probe')}." if lost else ".")
    )
    return kept, stems.take(kept)


def _refuse_other_builds(by_position: Sequence[CohortResults]) -> None:
    builds = {source.build: source.name for source in by_position if source.build}
    if len(builds) > 1:
        which = ", ".join(f"{build} in {name}" for build, name in builds.items())
        raise InputError(
            f"The sites are positions in different genome builds ({which}), so equal ids are "
            "different sites. Run every cohort on one build."
        )


def _refuse_strangers(
    rows: dict[CohortResults, Ints],
    sites: int,
    samples: dict[CohortResults, "pd.Series[str]"],
    by_position: Sequence[CohortResults],
) -> None:
    """A cohort that shares next to none of its sites with the rest names them in another way."""
    cohorts = np.zeros(sites, np.int32)
    for own in rows.values():
        cohorts[own[own >= 0]] += 1
    for source, own in rows.items():
        counts = cohorts[own[own >= 0]]
        shared = int(np.sum(counts > 1))
        possible = min(len(counts), sites - len(counts) + shared)
        if shared <= (FEWEST_SHARED_POSITIONS * possible if source in by_position else 0):
            other = next(one for one in rows if one is not source)
            raise InputError(
                f"{source.name} shares {shared:,} of its {counted(len(counts), 'site')} with the "
                f"other cohorts: it has {examples(samples[source].head(2))}, and {other.name} has "
                f"{examples(samples[other].head(2))}. Cohorts need the same kind of id and, for "
                "positions, the same genome build, strand and start (0 or 1)."
            )


def _links(ids: pa.Array, rows: dict[CohortResults, Ints], notes: list[str]) -> Links:
    """A site has the genes that any cohort gives it.

    A link has the weight that the first cohort gives it, or else the mean weight.
    """
    pairs, weighted, known = [], [], pa.nulls(len(ids), pa.string())
    for source, own in rows.items():
        if (links := source.weights()) is not None:
            sites = own[pc.index_in(links["site"], _ids(source)).to_numpy()]
            weighted.append(links.set_column(0, "site", pa.array(sites)).filter(sites >= 0))
        if "genes" in source.sites:
            genes, sites = _text(source.read(["genes"])["genes"]).filter(own >= 0), own[own >= 0]
            # Most cohorts repeat the first one's genes, which would only fill the memory.
            is_new = pc.not_equal(genes, known.take(sites)).fill_null(True)
            if not pc.any(is_new).as_py():
                continue
            lists = pc.split_pattern(genes.filter(is_new), ";")
            of_gene = pa.array(sites).filter(is_new).take(pc.list_parent_indices(lists))
            pairs.append(pa.table({"site": of_gene, "gene": lists.flatten()}))
            at = _inverse(sites, len(ids))
            known = pc.coalesce(known, genes.take(pa.array(at, mask=at < 0)))
    every = pa.table({"site": np.arange(len(ids), dtype=np.int32), "gene": pa.repeat("", len(ids))})
    long = pa.concat_tables([*weighted, *pairs, every], promote_options="permissive")
    sites = long["site"].to_numpy()
    frame = long.set_column(0, "site", ids.take(sites)).to_pandas()
    if weighted:
        frame["weight"] = frame["weight"].fillna(frame["weight"].mean())
    for name, column in _places(len(ids), rows, notes).items():
        frame[name] = column[sites]
    return link_sites(GeneSource("the cohorts' genes", lambda _: frame), [ids], "the cohorts")


def _places(count: int, rows: dict[CohortResults, Ints], notes: list[str]) -> dict[str, Any]:
    """Each site's `chr` and `pos`, from the first cohort that has it in the first one's build."""
    names, places = np.full(count, None), np.full(count, np.nan)
    used: list[CohortResults] = []
    elsewhere = []
    for source in (one for one in rows if "chr" in one.sites and "pos" in one.sites):
        own = rows[source]
        table, sites = source.read(["chr", "pos"]).filter(own >= 0), own[own >= 0]
        positions, held = table["pos"].to_numpy().astype(float), places[sites]
        distances = np.abs(positions - held)[~np.isnan(positions + held)]
        has_moved = np.sum(distances > SAME_PLACE) > MOST_MOVED * len(distances)
        if has_moved or len({one.build for one in (*used, source)} - {None}) > 1:
            elsewhere.append(source.name)
            continue
        used.append(source)
        new = np.flatnonzero(np.isnan(held) & ~np.isnan(positions))
        codes, spelt = pd.factorize(chromosomes(table["chr"].take(new).to_pandas()))
        names[sites[new]], places[sites[new]] = np.array([*spelt, None])[codes], positions[new]
    if elsewhere:
        notes.append(
            f"The positions of {few(elsewhere)} are of another genome build, and were not used: "
            f"probes were matched by id, and positions are as in {used[0].name}."
        )
    return {"chr": pd.Categorical(names), "pos": places} if used else {}
