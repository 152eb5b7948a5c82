"""The report's plots. Each draws on `ax`, or on a new figure, and returns the Axes.

`phenotype` may be left out where the result has only one.
"""

from whichway.present.plots.diagnostics import gene_size, linear_comparison, qq
from whichway.present.plots.genome import gene, manhattan
from whichway.present.plots.scatter import site

__all__ = ["gene", "gene_size", "linear_comparison", "manhattan", "qq", "site"]
