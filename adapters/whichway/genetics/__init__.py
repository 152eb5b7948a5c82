"""Variants across files.

alleles    which rows of two files are one variant, and whether they count the same allele
studies    the published studies of a scan, opened and checked
mqtls      those near the hits, and the same variants in a GWAS and a panel
loci       each hit's mQTLs beside a GWAS, in standard deviations, with their linkage
summaries  from a list of hits to what the evidence says of them
"""
