"""Readers for the files that methylation researchers have, one folder for each kind."""
