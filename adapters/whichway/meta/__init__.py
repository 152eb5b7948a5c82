"""Meta-analysis: combining cohorts' results, which hold no individual data."""
