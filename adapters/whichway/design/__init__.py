"""From sample columns and named terms to each test's samples and covariates."""
