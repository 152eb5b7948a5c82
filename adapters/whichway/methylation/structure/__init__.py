"""The samples' structure: groups, hidden factors, noise levels and outliers.

A first pass draws sites from the whole matrix (`first_pass`). Terms with the same samples share
what those show (`views`). Each term then gets its groups (`grouping`), and covariates that leave
its phenotype's own effects alone (`factors`, `noise`, `outliers`).
"""

from whichway.methylation.structure.stage import allow_for_structure, foresee_structure

__all__ = ["allow_for_structure", "foresee_structure"]
