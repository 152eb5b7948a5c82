"""Regions: runs of neighbouring sites whose effects point the same way."""

from whichway.methylation.regions.search import find_regions

__all__ = ["find_regions"]
