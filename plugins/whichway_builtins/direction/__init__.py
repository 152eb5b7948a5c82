"""Kinds of evidence about direction."""
