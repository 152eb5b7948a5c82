"""Methylation matrices, and the Zarr store."""
