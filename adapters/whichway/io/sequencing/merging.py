"""Merge one file of calls a sample into a matrix, by position and in flat memory.

Each file is read once and spooled, sorted, by chromosome. So only one file is open at a time, and
neither the order of its chromosomes nor that of its rows matters.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from whichway.data.arrays import sites_per_part
from whichway.data.matrix import Rows
from whichway.io.matrices.recipe import LOW_DEPTH
from whichway.io.matrices.source import LoadedPart, Request, Source
from whichway.io.matrices.transposing import Spool
from whichway.io.samples.ids import loose_key
from whichway.io.sequencing.calls import CALL, CallFile, choose_codes, inspect, read_calls
from whichway.io.text.files import open_lines
from whichway_core import Array, InputError

_LEVEL = np.dtype([("position", "<u4"), ("depth", "<u4"), ("beta", "<f8")])
_FIRST_MATE = re.compile(r"_R?1(_001)?$")
_MODIFICATIONS = {
    (): "5mC and 5hmC, which this format does not tell apart",
    ("C",): "5mC+5hmC",
    ("m", "h"): "5mC+5hmC",
    ("m",): "5mC",
    ("h",): "5hmC",
}
_TOOL_SUFFIX = re.compile(
    r"[._](gz|txt|tsv|cov|bed|bedmethyl|bedgraph|zero|bismark(_bt2|_hisat2|_mm2)?|deduplicated|pe"
    r"|CpG(_report)?|merged_CpG_evidence|sorted|pileup|val_1|trimmed)$",
    re.I,
)


def open_sequencing(paths: list[Path], request: Request) -> Source:
    files = [inspect(path) for path in paths]
    options = request.options
    codes = choose_codes(files[0], options)
    for file in files[1:]:
        if (other := choose_codes(file, options)) != codes:
            raise InputError(
                f"{files[0].path} holds {_MODIFICATIONS[codes]}, but {file.path} holds "
                f"{_MODIFICATIONS[other]}. Use files of one kind, or set modification."
            )
    largest = max(files, key=lambda file: file.path.stat().st_size)
    site_count = _estimated_rows(largest)
    samples = _sample_names(paths, request)
    return Source(
        " and ".join(sorted({file.kind for file in files})),
        samples,
        lambda: _merged_parts(files, codes, request),
        math.ceil(site_count / sites_per_part(len(files))),
        site_count,
        _preview(files[0], codes, request),
        sequential=True,
        rearranged=True,
        scale="beta",
        details={
            "values": "methylated reads / reads",
            "depths": True,
            "modification": _MODIFICATIONS[codes],
            "min_depth": options.min_depth,
            "merge_strands": options.merge_strands,
        },
    )


def _estimated_rows(file: CallFile) -> int:
    with open_lines(file.path) as lines:
        rows = lines.read(1 << 22).rstrip().count(b"\n") + 1
        return round(rows / lines.share_read)


def _preview(file: CallFile, codes: tuple[str, ...], request: Request) -> Rows:
    """The first sample's first calls, of any depth."""
    chromosome, calls = next(read_calls(file, codes, request.options), ("", np.empty(0, CALL)))
    levels, _ = _levels(calls, 1, file.path, chromosome)
    return Rows(
        _site_ids(chromosome, levels["position"]),
        levels["beta"][:, None],
        {},
        levels["depth"][:, None],
    )


def _sample_names(paths: list[Path], request: Request) -> list[str]:
    """File names without the suffixes that tools add; folder names if those are all the same."""
    known = set(map(loose_key, request.sample_ids))
    spellings = [_ever_shorter(path.name) for path in paths]
    # Bismark names a pair's files after the first mate's.
    paired = all(
        re.search(r"_pe\b|_val_1", each[0]) and _FIRST_MATE.search(each[-1]) for each in spellings
    )
    names = []
    for each in spellings:
        stem, without_mate = each[-1], _FIRST_MATE.sub("", each[-1])
        default = without_mate if paired or re.search(r"_R1_001$", stem) else stem
        candidates = (*each, default, *re.findall(r"^GSM\d+", stem))
        names.append(next((name for name in candidates if loose_key(name) in known), default))
    folders = [path.absolute().parent.name for path in paths]
    return folders if len(set(names)) == 1 < len(set(folders)) else names


def _ever_shorter(name: str) -> list[str]:
    shorter = _TOOL_SUFFIX.sub("", name)
    return [name] if shorter in ("", name) else [name, *_ever_shorter(shorter)]


def _merged_parts(
    files: list[CallFile], codes: tuple[str, ...], request: Request
) -> Iterator[LoadedPart]:
    with closing(Spool(request.spool)) as spool:
        segments: dict[str, Array] = defaultdict(lambda: np.zeros((len(files), 2), np.int64))
        dropped: Counter[str] = Counter()
        for sample, file in enumerate(files):
            for chromosome, calls in _by_chromosome(file, codes, request):
                levels, shallow = _levels(calls, request.options.min_depth, file.path, chromosome)
                segments[chromosome][sample] = spool.append(levels), len(levels)
                dropped[LOW_DEPTH] += shallow
        if not spool.size:
            raise InputError(
                f"No site in {request.path}{' or the other files' * (len(files) > 1)} has "
                f"min_depth = {request.options.min_depth} reads. Lower it."
            )
        for chromosome in sorted(segments, key=_karyotype_order):
            for positions, values, depths in _merge(spool, segments[chromosome]):
                yield LoadedPart(
                    Rows(_site_ids(chromosome, positions), values, dict(+dropped), depths)
                )
                dropped.clear()


def _by_chromosome(
    file: CallFile, codes: tuple[str, ...], request: Request
) -> Iterator[tuple[str, Array]]:
    with closing(Spool(request.spool)) as spool:
        runs = defaultdict(list)
        for chromosome, calls in read_calls(file, codes, request.options):
            runs[chromosome].append((spool.append(calls), len(calls)))
        for chromosome, places in runs.items():
            yield chromosome, np.concatenate([spool.read(*place, CALL) for place in places])


def _levels(calls: Array, min_depth: int, path: Path, chromosome: str) -> tuple[Array, int]:
    """One beta value a position, in order, and how many covered positions were too shallow."""
    if not len(calls):
        return np.empty(0, _LEVEL), 0
    keys = calls["position"].astype(np.int64) * 4 + calls["source"]
    if (keys[1:] <= keys[:-1]).any():
        order = np.argsort(keys, kind="stable")
        calls, keys = calls[order], keys[order]
        if (repeated := keys[1:] == keys[:-1]).any():
            raise InputError(
                f"{path} has several rows for {chromosome}:{calls['position'][repeated.argmax()]} "
                "(1-based). Were files joined end to end? Keep one row a position."
            )
    starts = np.flatnonzero(np.diff(keys // 4, prepend=-1))
    depth = np.add.reduceat(calls["depth"], starts)
    deep = depth >= max(1, min_depth)
    levels = np.empty(np.count_nonzero(deep), _LEVEL)
    levels["depth"] = depth[deep]
    levels["position"] = calls["position"][starts[deep]]
    levels["beta"] = np.add.reduceat(calls["methylated"], starts)[deep] / depth[deep]
    return levels, int(np.count_nonzero(depth)) - len(levels)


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
            used = levels[levels["position"] <= positions[-1]]
            rows = np.searchsorted(positions, used["position"])
            values[sample, rows], depths[sample, rows] = used["beta"], used["depth"]
            offsets[sample] += used.nbytes
            left[sample] -= len(used)
        yield positions, np.ascontiguousarray(values.T), np.ascontiguousarray(depths.T)


def _site_ids(chromosome: str, positions: Array) -> Array:
    return np.array([f"{chromosome}:{position}" for position in positions.tolist()], dtype=object)


def _karyotype_order(chromosome: str) -> tuple[float, str]:
    name = chromosome.removeprefix("chr")
    rank = int(name) if name.isdigit() else {"X": 1e3, "Y": 2e3, "M": 3e3}.get(name, math.inf)
    return rank, chromosome
