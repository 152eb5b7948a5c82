"""Genes and positions for sites, from manifests, plain tables, GTF, GFF3 and BED."""
