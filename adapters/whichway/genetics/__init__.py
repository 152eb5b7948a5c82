"""Variants across files.

alleles    which rows of two files are one variant, and whether they count the same allele
linkage    a panel's variants by name, and their correlations
scores     a GWAS's significant variants, as weights for a cohort's genotypes
studies    the published studies of a scan, opened and checked
mqtls      those near the hits, and the same variants in a GWAS and a panel
loci       each hit's mQTLs beside a GWAS, in standard deviations
summaries  from a list of hits to what the evidence says of them
"""
