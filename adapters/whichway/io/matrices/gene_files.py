"""One matrix for each gene, whose file names give the genes."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from whichway.data.matrix import Rows
from whichway.data.site_ids import looks_like_site
from whichway.io.matrices.source import Source

MOST_SITES_A_GENE = 2_000
"""The largest gene has about 1,500 probes. A longer file is a piece of the genome."""
_GENE = re.compile(r"[a-z][a-z0-9-]*(\.\d+)?", re.I)
_PIECE = re.compile(
    r"(chr(om(osome)?)?[0-9xymt]*|[a-z]|(part|piece|chunk|block|batch|split|file|subset|sheet|run"
    r"|plate|region|betas?|matrix|data|meth(ylation)?|sites|cpgs|probes|autosom\w+)-?\d*)",
    re.I,
)
"""What the pieces of one matrix are called."""


def genes_named_by(files: list[Path]) -> list[str] | None:
    """Each file's path, less the words that all start or end with, if those are like genes."""
    words = [re.split(r"[/_ ]|\.(?!\d)", file.absolute().as_posix()) for file in files]
    for _ in range(2):
        shared = len(list(takewhile(lambda each: len(set(each)) == 1, zip(*words, strict=False))))
        words = [own[shared:][::-1] for own in words]
    names = ["_".join(own) for own in words]
    is_gene = (_GENE.fullmatch(name) and not _PIECE.fullmatch(name) for name in names)
    return names if all(is_gene) else None


def by_gene(sources: dict[Path, Source]) -> tuple[dict[Path, Source], pd.DataFrame | None]:
    """The sources, with each site once, and the table of `site` and `gene`, if they are genes.

    A probe in two files belongs to both genes. Ids such as CpG1, which start again in each file,
    gain their gene's name.
    """
    genes = genes_named_by(list(sources))
    if genes is None or any(one.site_count > MOST_SITES_A_GENE for one in sources.values()):
        return sources, None
    read = [Rows.join([part.read() for part in one.parts()]) for one in sources.values()]
    uses = Counter(site for rows in read for site in set(rows.sites))
    if any(count > 1 and not looks_like_site(site) for site, count in uses.items()):
        read = [_prefixed(rows, gene) for rows, gene in zip(read, genes, strict=True)]
    links = pd.DataFrame({"gene": genes, "site": [rows.sites for rows in read]}).explode("site")
    seen: dict[str, np.ndarray] = {}
    whole = {}
    for (file, source), rows in zip(sources.items(), read, strict=True):
        # One that comes with other values stays, to be refused as a duplicate.
        own = dict(zip(rows.sites, rows.values[:, np.argsort(source.samples)], strict=True))
        is_copy = [np.array_equal(seen.get(site, []), own[site], True) for site in rows.sites]
        seen |= own
        new = replace(rows.take(np.flatnonzero(np.logical_not(is_copy))), dropped=rows.dropped)
        whole[file] = replace(
            source,
            parts=([new] if len(new.sites) else []).__iter__,
            known_part_count=1,
            site_count=len(new.sites),
            preview=new,
        )
    return whole, links.astype("str").reset_index(drop=True)


def _prefixed(rows: Rows, gene: str) -> Rows:
    ids = [site if looks_like_site(site) else f"{gene}_{site}" for site in rows.sites]
    return replace(rows, sites=np.array(ids, object))
