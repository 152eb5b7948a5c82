"""Merge one file of calls a sample into a matrix, by position and in flat memory.

Each file is read once and spooled, sorted, by chromosome. So only a few are open at a time, and
neither the order of its chromosomes nor that of its rows matters.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from whichway.data.arrays import sites_per_part
from whichway.data.matrix import Rows
from whichway.io.matrices.options import MatrixOptions
from whichway.io.matrices.recipe import LOW_DEPTH
from whichway.io.matrices.source import Request, Source
from whichway.io.matrices.transposing import Spool
from whichway.io.sequencing.calls import CALL, CODES, choose_codes, first_ids, read_calls, site_ids
from whichway.io.sequencing.layouts import CallFile, inspect
from whichway.io.sequencing.naming import files_by_sample
from whichway_core import Array, InputError

_LEVEL = np.dtype([("position", "<u4"), ("depth", "<u4"), ("beta", "<f8")])
_MOST_THREADS = 4
"""Each holds one chromosome of one file."""
_MODIFICATIONS = {codes: name for name, codes in CODES.items()}
_MODIFICATIONS |= {("C",): "5mC+5hmC", (): "5mC and 5hmC, which this format does not tell apart"}


def open_sequencing(paths: list[Path], request: Request) -> Source:
    samples, chosen = zip(*files_by_sample(paths, request.sample_ids), strict=True)
    files = [inspect(path) for path in chosen]
    options = request.options
    codes = choose_codes(files[0], options)
    for file in files[1:]:
        if (other := choose_codes(file, options)) != codes:
            raise InputError(
                f"{files[0].path} holds {_MODIFICATIONS[codes]}, but {file.path} holds "
                f"{_MODIFICATIONS[other]}. Use files of one kind, or set modification."
            )
    largest = max(files, key=lambda file: file.path.stat().st_size)
    sites, count = first_ids(largest, codes, options)
    # The preview needs no values, since their scale is known.
    preview = Rows(sites, np.empty((len(sites), 0)), depths=np.empty((len(sites), 0), np.uint32))
    details = {
        "values": "methylated reads / reads",
        "depths": True,
        "files_left_out": len(paths) - len(files),
        "modification": _MODIFICATIONS[codes],
        "min_depth": options.min_depth,
        "merge_strands": options.merge_strands,
    }
    kind = " and ".join(sorted({file.layout.name for file in files}))
    parts = partial(_merged, files, codes, request)
    return Source(kind, list(samples), parts, count, preview, details, "beta")


def _merged(files: list[CallFile], codes: tuple[str, ...], request: Request) -> Iterator[Rows]:
    def spooled(file: CallFile) -> list[tuple[str, int, int, int]]:
        found = []
        with closing(Spool(request.spool)) as by_run:
            runs = defaultdict(list)
            for name, calls in read_calls(file, codes, request.options):
                runs[name].append((by_run.append(calls), len(calls)))
            for name, places in runs.items():
                calls = np.frombuffer(b"".join(by_run.read(*at, CALL).data for at in places), CALL)
                levels, shallow = _levels(calls, request.options, f"{file.path}: {name}")
                found.append((name, spool.append(levels), len(levels), shallow))
        return found

    with closing(Spool(request.spool)) as spool:
        segments: dict[str, Array] = defaultdict(lambda: np.zeros((len(files), 2), np.int64))
        dropped: Counter[str] = Counter()
        with ThreadPoolExecutor(min(request.threads, _MOST_THREADS)) as pool:
            for sample, found in enumerate(pool.map(spooled, files)):
                for chromosome, offset, count, shallow in found:
                    segments[chromosome][sample] = offset, count
                    dropped[LOW_DEPTH] += shallow
        if not spool.size:
            raise InputError(
                f"No site in {request.path}{' or the other files' * (len(files) > 1)} has "
                f"min_depth = {request.options.min_depth} reads. Lower it."
            )
        for chromosome in sorted(segments, key=_karyotype_order):
            for positions, values, depths in _merge(spool, segments[chromosome]):
                yield Rows(site_ids(chromosome, positions), values, dict(+dropped), depths)
                dropped.clear()


def _levels(calls: Array, options: MatrixOptions, where: str) -> tuple[Array, int]:
    """One beta value a position, in order, and how many covered positions were too shallow."""
    keys, methylated, depth = _in_order(calls, where)
    if (keys & 1).any():  # The rows of two modifications count the same reads.
        keys, methylated, depth = _pooled(keys & ~1, methylated, depth, np.maximum)
    # Only one strand has the cytosine. The other's few reads hold an error or a variant.
    if len(twins := np.flatnonzero(keys[1:] >> 2 == keys[:-1] >> 2)):
        lesser = twins + (depth[twins] >= depth[twins + 1])
        keys, methylated, depth = (np.delete(each, lesser) for each in (keys, methylated, depth))
    positions = keys >> 2
    if options.merge_strands:
        positions -= (keys & 2 > 0) & (positions > 1)
        positions, methylated, depth = _pooled(positions, methylated, depth, np.add)
    deep = depth >= max(1, options.min_depth)
    levels = np.empty(np.count_nonzero(deep), _LEVEL)
    levels["position"], levels["depth"] = positions[deep], depth[deep]
    levels["beta"] = methylated[deep] / depth[deep]
    return levels, int(np.count_nonzero(depth)) - len(levels)


def _in_order(calls: Array, where: str) -> tuple[Array, Array, Array]:
    """A position counts once: by its shortest motif, such as CG, where several cover it."""
    if (np.diff(calls["key"]) <= 0).any():
        calls = calls.take(np.lexsort((calls["motif"], calls["key"])))
        calls = calls.compress(np.append(True, calls[1:] != calls[:-1]))
        is_same_place = np.diff(calls["key"]) == 0
        if (repeated := is_same_place & (np.diff(calls["motif"]) == 0)).any():
            raise InputError(
                f"{where}:{calls['key'][repeated.argmax()] >> 2} (1-based) has several rows. Were "
                "files joined end to end? Keep one row a position."
            )
        calls = calls.compress(np.append(True, ~is_same_place))
    return calls["key"].copy(), calls["methylated"], calls["depth"]


def _pooled(keys: Array, methylated: Array, depth: Array, pool: np.ufunc) -> tuple[Array, ...]:
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    return keys[starts], np.add.reduceat(methylated, starts), pool.reduceat(depth, starts)


def _merge(spool: Spool, segments: Array) -> Iterator[tuple[Array, Array, Array]]:
    """`segments` holds each sample's offset and count of levels on one chromosome."""
    offsets, left = segments.T.copy()
    step = sites_per_part(len(segments))
    while left.any():
        # The next `step` positions of the union are among the next `step` of each sample.
        ahead = {
            sample: spool.read(int(offsets[sample]), min(step, int(left[sample])), _LEVEL)
            for sample in np.flatnonzero(left)
        }
        positions = np.sort(np.concatenate([levels["position"] for levels in ahead.values()]))
        positions = positions[np.append(True, positions[1:] != positions[:-1])][:step]
        values = np.full((len(segments), len(positions)), np.nan)
        depths = np.zeros(values.shape, np.uint32)
        for sample, levels in ahead.items():
            used = levels[: np.searchsorted(levels["position"], positions[-1], "right")]
            rows = np.searchsorted(positions, used["position"])
            values[sample, rows], depths[sample, rows] = used["beta"], used["depth"]
            offsets[sample] += used.nbytes
            left[sample] -= len(used)
        yield positions, np.ascontiguousarray(values.T), np.ascontiguousarray(depths.T)


def _karyotype_order(chromosome: str) -> tuple[float, str]:
    name = chromosome.removeprefix("chr")
    rank = int(name) if name.isdigit() else {"X": 1e3, "Y": 2e3, "M": 3e3}.get(name, math.inf)
    return rank, chromosome
