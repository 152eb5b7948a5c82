"""Results as sentences, listings, plots and the report."""
