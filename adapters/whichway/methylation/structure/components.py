"""Which things are linked, directly or through others."""

import numpy as np

from whichway_core import Ints


def components(first: Ints, second: Ints, count: int) -> Ints:
    """A code for each of `count` things, equal for those that these pairs connect."""
    if not len(first):  # As in most studies, which then need not wait for the import.
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first)), (first, second)), (count, count))
    codes: Ints = connected_components(graph, directed=False)[1].astype(np.intp)
    return codes
