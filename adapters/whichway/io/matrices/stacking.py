"""Several matrices of the same samples, such as one for each gene, read as one."""

import re
from collections import ChainMap, Counter
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from whichway.data.matrix import Rows
from whichway.data.selection import Change
from whichway.data.site_ids import looks_like_site
from whichway.io.matrices.source import Source, changed_parts
from whichway.io.text.spelling import counts_rows
from whichway_core import Array, InputError, Ints
from whichway_core.errors import examples

MOST_SITES_A_GENE = 2_000
"""The largest gene has about 1,500 probes. A longer file is a piece of the genome."""
_GENE = re.compile(r"[a-z][a-z0-9-]*(\.\d+)?", re.I)
_PIECE = re.compile(
    r"(chr(om(osome)?)?[0-9xymt]*|[a-z]|(part|piece|chunk|block|batch|split|file|subset|sheet|run"
    r"|plate|region|betas?|matrix|data|meth(ylation)?|sites|cpgs|probes|autosom\w+)-?\d*)",
    re.I,
)
"""What the pieces of one matrix are called."""


def stack(sources: dict[Path, Source], one_scale: bool) -> Source:
    """The sites of one file after another's. A sample that a file lacks is missing there."""
    links, genes = None, genes_named_by(list(sources))
    if genes and all(source.site_count <= MOST_SITES_A_GENE for source in sources.values()):
        sources, links = _by_gene(sources, genes)
    (first_file, first), *_ = sources.items()
    place_of: dict[tuple[str, int], int] = {}
    places = {}
    for file, source in sources.items():
        ids, both = pd.Series(source.samples), (first, source)
        numbered = any(counts_rows(s.details.get("sample_column", "id"), s.samples) for s in both)
        if ids.isin(first.samples).mean() < 0.5 or (numbered and list(ids) != list(first.samples)):
            raise InputError(
                f"{file} has other samples ({examples(source.samples)}) than {first_file} "
                f"({examples(first.samples)}). Several matrices must have the same sample ids."
            )
        if len({(s.preview.depths is None, one_scale or _are_beta(s.preview)) for s in both}) > 1:
            raise InputError(
                f"{file} and {first_file} seem to hold different kinds of value. Save them alike "
                "or, if they are, set `scale`."
            )
        keys = zip(ids, ids.groupby(ids).cumcount(), strict=True)  # An id may be repeated.
        places[source] = np.array([place_of.setdefault(key, len(place_of)) for key in keys])
    placed: dict[Source, Change] = {s: partial(_placed, places[s], len(place_of)) for s in places}
    left_out = dict(ChainMap(*(one.details.get("columns_left_out", {}) for one in placed)))
    return Source(
        f"{len(sources):,} files of {first.format}",
        [name for name, _ in place_of],
        changed_parts(placed),
        sum(source.site_count for source in placed),
        Rows.join([place(source.preview) for source, place in placed.items()]),
        first.details | {"columns_left_out": left_out},
        first.scale,
        genes=links,
        stream_length=first.stream_length and sum(source.part_count for source in placed),
    )


def genes_named_by(files: list[Path]) -> list[str] | None:
    """Each file's path, less the words that all start or end with, if those are like genes."""
    words = [re.split(r"[/_ ]|\.(?!\d)", file.absolute().as_posix()) for file in files]
    for _ in range(2):
        shared = len(list(takewhile(lambda each: len(set(each)) == 1, zip(*words, strict=False))))
        words = [own[shared:][::-1] for own in words]
    names = ["_".join(own) for own in words]
    is_gene = (_GENE.fullmatch(name) and not _PIECE.fullmatch(name) for name in names)
    return names if all(is_gene) else None


def _by_gene(
    sources: dict[Path, Source], genes: list[str]
) -> tuple[dict[Path, Source], pd.DataFrame]:
    """The sources, read into memory with each site once, and the table of `site` and `gene`.

    A probe in two files belongs to both genes. Ids such as CpG1, which start again in each file,
    gain their gene's name.
    """
    read = [Rows.join([part.read() for part in one.parts()]) for one in sources.values()]
    uses = Counter(site for rows in read for site in set(rows.sites))
    start_again = any(count > 1 and not looks_like_site(site) for site, count in uses.items())
    whole, links, seen = {}, [], dict[str, Array]()
    for (file, source), gene, rows in zip(sources.items(), genes, read, strict=True):
        ids = [f"{gene}_{s}" if start_again and not looks_like_site(s) else s for s in rows.sites]
        links += [(gene, site) for site in ids]
        # A site that comes again with other values stays, to be refused as a duplicate.
        own = dict(zip(ids, rows.values[:, np.argsort(source.samples)], strict=True))
        new = np.flatnonzero([not np.array_equal(seen.get(s, []), own[s], True) for s in ids])
        seen |= own
        rows = replace(rows.take(new), sites=np.array(ids, object)[new], dropped=rows.dropped)
        pieces = [rows] if len(new) else []
        whole[file] = replace(source, pieces=[*pieces], site_count=len(new), preview=rows)
    return whole, pd.DataFrame(links, columns=["gene", "site"], dtype="str")


def _are_beta(rows: Rows) -> bool:
    """Whole numbers may be codes for missing values, and do not tell."""
    return not (np.abs(rows.values[rows.values != rows.values.round()] - 0.5) > 1).any()


def _placed(places: Ints, width: int, rows: Rows) -> Rows:
    def spread(values: Array, gap: float) -> Array:
        wide = np.full((len(values), width), gap, values.dtype)
        wide[:, places[: values.shape[1]]] = values  # A preview may have only the first samples.
        return wide

    depths = None if rows.depths is None else spread(rows.depths, 0)
    return replace(rows, values=spread(rows.values, np.nan), depths=depths)
