"""Numerical building blocks that the core, the plugins and the adapter share."""
