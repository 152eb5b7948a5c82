"""Mutual information and directed mutual information."""
