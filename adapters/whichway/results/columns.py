"""The columns of the tables that are whichway's own, whatever the plugins."""

LEADING = (
    "site",
    "phenotype",
    "n",
    "statistic",
    "p",
    "log10_p",
    "q",
    "q_study",
    "effect",
    "se",
    "contrast",
    "p_linear",
    "q_linear",
    "p_without_factors",
    "q_without_factors",
    "pattern",
    "note",
)
PLACES = ("chr", "pos", "genes")
# The columns of a verdict, the firmest first.
GRADES = ("call", "leans", "ruled_out")
# A plugin may fill these in; any other of our names would get the plugin's name before it.
FROM_PLUGINS = ("pattern", "note")
# Kept in a scan's parts, for q-values and genes, but not shown.
WORKING = ("log_p", "log_mid_p")
