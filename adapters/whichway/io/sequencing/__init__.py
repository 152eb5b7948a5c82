"""Methylation calls from sequencing, one file a sample."""
