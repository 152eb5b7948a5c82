"""Collecting results into (phenotypes × sites) columns as they arrive."""

from whichway_core import Array, Columns, Ints
from whichway_core.arrays import blank_column


class Grid:
    """Cells that get no result stay blank. It grows when sites pass the expected `capacity`."""

    def __init__(self, phenotypes: int, capacity: int) -> None:
        self.shape = (phenotypes, capacity)
        self.columns: Columns = {}

    def reserve(self, capacity: int) -> None:
        self.shape = (self.shape[0], capacity)
        for name, column in self.columns.items():
            self.columns[name] = self._blank(column)
            self.columns[name][:, : column.shape[1]] = column

    def put(self, phenotype: int, sites: Ints, columns: Columns) -> None:
        """`sites` are increasing positions."""
        if len(sites) and sites[-1] >= self.shape[1]:
            self.reserve(int(1.25 * sites[-1]) + 1)
        consecutive = len(sites) and sites[-1] - sites[0] == len(sites) - 1
        place = slice(sites[0], sites[-1] + 1) if consecutive else sites
        for name, column in columns.items():
            if name not in self.columns:
                self.columns[name] = self._blank(column)
            self.columns[name][phenotype, place] = column

    def first(self, sites: int) -> Columns:
        return {name: column[:, :sites] for name, column in self.columns.items()}

    def _blank(self, like: Array) -> Array:
        return blank_column(like.ravel()[:0], self.shape[0] * self.shape[1]).reshape(self.shape)
