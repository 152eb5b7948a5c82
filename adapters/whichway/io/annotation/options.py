"""What a user can say about a gene file that the file does not."""

from pydantic import Field

from whichway.data.fields import Names, Section
from whichway.data.loci import Build

DEFAULT_FLANK = 1500
"""As far from a transcript's start as Illumina's and sesame's manifests look."""


class GeneOptions(Section):
    """Keys of a study's `[genes]` table. None means "tell from the file"."""

    build: Build | None = None
    """The genome build of the sites' positions."""
    flank: int | None = Field(default=None, ge=0, le=10_000_000)
    """GTF, GFF3 and BED: a site this many bases beyond either end of a gene belongs to it."""
    regions: Names = ()
    """Link a site to a gene only where it lies in one of these regions of it."""
    weights: str | None = None
    """The column that weights each site within its gene."""
    drop_dates: bool = False
    """Leave out gene names that a spreadsheet turned into dates, rather than refuse them."""
    min_listed: float | None = Field(default=None, ge=0, le=1)
    """The least share of sites that the file must list, lest it be for another array."""
    site_column: str | None = None
    """This and the next four name a table's columns; "" says that it has no such column."""
    gene_column: str | None = None
    region_column: str | None = None
    chr_column: str | None = None
    pos_column: str | None = None
    sheet: str | None = None
