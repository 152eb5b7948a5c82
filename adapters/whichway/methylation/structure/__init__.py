"""The samples' structure: groups, batches, hidden factors, noise levels and outliers.

Terms with the same samples share what the first pass's sites show (`views`, `patterns`,
`relatives`). Each term then gets its groups (`grouping`), its known batches (`batches`) and the
patterns that are not its own (`factors`). All thresholds stand in `limits`.
"""

from whichway.methylation.structure.stage import allow_for_structure, foresee_structure

__all__ = ["allow_for_structure", "foresee_structure"]
