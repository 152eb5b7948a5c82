"""What a user can say about a matrix that its file does not."""

from typing import Literal, TypeAlias

from pydantic import Field

from whichway.data.fields import Many, Section

Scale: TypeAlias = Literal["beta", "percent", "M"]
Orientation: TypeAlias = Literal["rows", "columns"]
Modification: TypeAlias = Literal["5mC", "5hmC", "5mC+5hmC"]


class MatrixOptions(Section):
    """The keys of a study's `[methylation]` table. None means "tell from the file"."""

    scale: Scale | None = None
    sites_in: Orientation | None = None
    site_column: str | None = None
    """The column of site ids, where sites are rows."""
    sample_column: str | None = None
    """The column of sample ids, where samples are rows."""
    signals: Literal["reads", "intensities"] | None = None
    """What methylated and unmethylated columns hold."""
    missing: Many[str | float] = ()
    """Codes for a missing value, beside the usual NA spellings."""
    detection_p: float = Field(default=0.01, ge=0, le=1)
    """A value whose detection p-value is above this becomes missing; 1 keeps them all."""
    min_depth: int = Field(default=5, ge=1)
    """Sequencing: a sample with fewer reads at a site is missing there."""
    modification: Modification | None = None
    """bedMethyl: by default 5mC, or the only modification that the files hold."""
    merge_strands: bool = False
    """Stranded calls: add the reads of a CpG's reverse strand to those of its forward strand."""
    zero_based: bool | None = None
    """Whether positions count from 0, for Bismark's files that cannot show it."""
    variable: str | None = None
    """The array to read from NetCDF or Zarr."""
    sheet: str | None = None
    """The sheet to read from a workbook."""
