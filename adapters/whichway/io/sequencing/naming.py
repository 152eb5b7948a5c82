"""Which sample each file of calls belongs to."""

import re
from collections.abc import Collection
from pathlib import Path

from whichway.io.text.spelling import loose_key

_TOOL_SUFFIX = re.compile(
    r"[._](gz|txt|[ct]sv|cov|bed|bedmethyl|bedgraph|zero|bismark(_bt2|_hisat2|_mm2)?|deduplicated"
    r"|(my)?CpG|(CpG|CX|GpC|cytosine)_report|merged_CpG_evidence|sorted|pileup|val_1|trimmed|bam"
    r"|markDups?|dedup|multiple|methylKit|dss|biscuit|mergecg|combined|hap[12]|model|count|modkit"
    r"|pe|wf_mods|NOMe|CH[GH]|GpC)$",
    re.I,
)
_FIRST_MATE = re.compile(r"_R?1(_001)?$")
_ILLUMINA_RUN = re.compile(r"(_S\d+)?(_L00\d)?_R1_001$")
# Tools write several files for a sample. The later its name stands here, the less a file is wanted.
_SECOND_CHOICES = [
    r"\.zero\.",
    r"merged_CpG",
    r"_report\.txt|\.methylKit",
    r"(CX|cytosine)_report\.txt",
    r"\.bedGraph(\.gz)?$",
    r"[._](hap[12]|CH[GH]|GpC)[._]",
]


def files_by_sample(paths: list[Path], sample_ids: Collection[str]) -> list[tuple[str, Path]]:
    """Each sample's name and file. Files that are equally good for one sample are all kept."""
    names = _sample_names(paths, sample_ids)
    ranks = [
        max(rank for rank, mark in enumerate(["", *_SECOND_CHOICES]) if re.search(mark, path.name))
        for path in paths
    ]
    files = list(zip(names, paths, ranks, strict=True))
    best = {(name, path.parent): rank for name, path, rank in sorted(files, key=lambda f: -f[2])}
    return [(name, path) for name, path, rank in files if rank == best[name, path.parent]]


def _sample_names(paths: list[Path], sample_ids: Collection[str]) -> list[str]:
    """File names without the suffixes that tools add; folder names if those are all the same."""
    known = set(map(loose_key, sample_ids))
    spellings = [_ever_shorter(path.name) for path in paths]
    # Bismark names a pair's files after the first mate's.
    paired = all(
        re.search(r"_pe\b|_val_1", each[0]) and _FIRST_MATE.search(each[-1]) for each in spellings
    )
    names = []
    for each in spellings:
        stem = each[-1]
        default = _FIRST_MATE.sub("", stem) if paired or _ILLUMINA_RUN.search(stem) else stem
        shorter = (re.sub(r"_L00\d$", "", default), _ILLUMINA_RUN.sub("", stem))
        candidates = (*each, default, *shorter, *re.findall(r"^GSM\d+", stem))
        names.append(next((name for name in candidates if loose_key(name) in known), default))
    folders = [path.absolute().parent.name for path in paths]
    return folders if len(set(names)) == 1 < len(set(folders)) else names


def _ever_shorter(name: str) -> list[str]:
    shorter = _TOOL_SUFFIX.sub("", name)
    return [name] if shorter in ("", name) else [name, *_ever_shorter(shorter)]
