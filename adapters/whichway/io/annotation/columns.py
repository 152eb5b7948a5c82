"""What Illumina, sesame, minfi and people call the columns of a site table, best name first."""

from collections.abc import Sequence

from whichway.io.text.spelling import name_key

GDC_SITE = "Composite Element REF"
SITE = (
    *("IlmnID", "Probe_ID", "site", "site_id", "cpg", "cpg_id", "cpg_site", "probe"),
    *("TargetID", GDC_SITE, "ID_REF", "ID", "Name"),
)
GENE = (
    *("UCSC_RefGene_Name", "geneNames", "genesUniq", "gene", "genes", "gene_symbol", "gene_name"),
    *("symbol", "hgnc_symbol", "gene_HGNC", "gene_id", "entrez_id", "ensembl_gene_id"),
)
CHR = ("CHR", "CpG_chrm", "chrom", "chromosome", "seqnames")
POS = ("MAPINFO", "CpG_beg", "pos", "position", "bp")
START = ("chromStart", "start")
REGION = ("region", "gene_region", "gene_group", "feature", "group")
BUILD = ("Genome_Build",)

ZERO_BASED = ("CpG_beg", "Start_hg38", "chromStart")
DISTANCE_TO_START = name_key("distToTSS")
MANIFEST_MARKS = ("IlmnID", "CpG_chrm", "UCSC_RefGene_Name")


def regions_beside(gene_column: str) -> Sequence[str]:
    """Names for the column whose items run parallel to this one's."""
    key = name_key(gene_column)
    return DISTANCE_TO_START if key == "genenames" else key.removesuffix("name") + "group", *REGION
