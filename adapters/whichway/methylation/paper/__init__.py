"""The stages that give a paper's tables.

hits       the significant sites, with all that is known of them
outcomes   each hit as a predictor of the phenotype
cohort     who was studied: Table 1, less its small counts
overlaps   what subtracting two phenotypes' tables would show
"""
