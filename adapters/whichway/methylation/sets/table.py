"""One term's rows of the table of sets."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from whichway.data.p_values import as_z
from whichway.data.significance import p_columns
from whichway.design.designs import Design
from whichway.methylation.scan import Scan
from whichway.methylation.sets.collection import Collection
from whichway.methylation.sets.enrichment import Ranking
from whichway.methylation.sets.null import null_scores
from whichway_core import Array, Columns, Floats, Mask

FEWEST_MEMBERS = 3
MOST_LEADING = 10


def set_columns(scan: Scan, design: Design, collections: Sequence[Collection]) -> Columns:
    squares = as_z(scan.tested.sites.column(design.phenotype, "log10_p") * np.log(10)) ** 2
    is_hit = np.isin(np.arange(len(squares)), scan.tested.hits(design.phenotype))
    pieces = [
        _columns(one, null, squares, is_hit)
        for one, null in zip(collections, null_scores(scan, design, collections), strict=True)
    ]
    found = {name: np.concatenate([one[name] for one in pieces]) for name in pieces[0]}
    tests = p_columns(found.pop("log_p"), scan.plan.settings.association.adjust)
    return {"set": found.pop("set"), "size": found.pop("size"), **tests, **found}


def _columns(collection: Collection, null: Array, squares: Floats, is_hit: Mask) -> Columns:
    """Only the units that have a tested site count as members."""
    members = (collection.members.multiply(null[:, 0] > 0).tocsr() > 0).astype(np.float32)
    sizes, file = np.diff(members.indptr).astype(np.int64), collection.file
    log_p, leading = np.full(len(sizes), np.nan), np.full(len(sizes), "", object)
    if null[:, 0].any():
        ranking = Ranking(collection, null, squares, is_hit)
        leading = _listed(members[:, ranking.leaders], collection.units[ranking.leaders])
        log_p = np.where(sizes >= FEWEST_MEMBERS, np.log(ranking.p_values(members)), np.nan)
    return {
        "set": collection.sets,
        "size": sizes,
        "log_p": log_p,
        "leading": leading,
        "description": np.array(
            [file.descriptions.get(one, "") for one in collection.sets], object
        ),
        "source": np.full(len(sizes), file.path.name, object),
    }


def _listed(table: sparse.csr_array, names: Array) -> Array:
    """For each row, the names of its first columns."""
    table.sort_indices()
    rows = np.split(table.indices, table.indptr[1:-1])
    return np.array([";".join(names[columns[:MOST_LEADING]]) for columns in rows], object)
