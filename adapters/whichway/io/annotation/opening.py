"""Read a study's gene and position files, and refuse those that do not fit the matrix."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from whichway.data.loci import are_positions, loci_in_ids
from whichway.data.site_ids import are_alike, id_series
from whichway.io.annotation.annotation import Annotation
from whichway.io.annotation.intervals import Format, interval_format, read_intervals
from whichway.io.annotation.options import DEFAULT_FLANK, GeneOptions
from whichway.io.annotation.regions import windows
from whichway.io.annotation.table import SiteTable, read_bed_positions, read_site_table
from whichway_core import InputError
from whichway_core.errors import examples

WHOLE_ARRAY = 20_000
"""A manifest this long is taken to list every probe of its array."""

# A 450K manifest lists 52% of EPIC's probes, and a table of promoters about 30% of its own array's.
LISTED_BY_A_MANIFEST = 0.9
LISTED_BY_AN_EXCERPT = 0.5
LISTED_BY_A_TABLE = 0.1


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A matrix's first site ids, and about how many it has in all."""

    name: str
    sites: "pd.Series[str]"
    total: int

    @property
    def is_whole(self) -> bool:
        return len(self.sites) >= self.total

    @property
    def size(self) -> str:
        return f"{'' if self.is_whole else 'about '}{self.total:,} sites"

    @property
    def extent(self) -> str:
        return f"the {'' if self.is_whole else 'first '}{len(self.sites):,} sites"

    @property
    def ids_are_positions(self) -> bool:
        return are_positions(self.sites)


def open_annotation(
    path: Path | None, positions: Path | None, options: GeneOptions, matrix: Glimpse
) -> tuple[Annotation | None, dict[str, Any]]:
    """What gives genes and positions, if anything does, and a JSON record of what was read."""
    form = interval_format(path) if path else None
    if options.flank is not None and form is None:
        raise InputError(
            "[genes] flank applies to a GTF, GFF3 or BED file, as a table of sites fixes their "
            "genes. Leave it out, or choose parts of genes with `regions`."
        )
    genes = None
    if path is not None and form is None:
        genes = read_site_table(path, options, matrix.sites, genes=True)
        _require_fit(genes, matrix, options.min_listed)
    places = genes if genes and "chr" in genes.columns else None
    if positions is not None:
        # The options that name columns are the gene table's, where there is one.
        places = _read_positions(positions, GeneOptions() if genes else options, matrix.sites)
        _require_fit(places, matrix, options.min_listed)

    build = (places and places.build) or options.build
    record: dict[str, Any] = {"notes": [], "positions": None, "build": build}
    if places is not None:
        if options.build not in (None, build):
            raise InputError(
                f"[genes] build is {options.build}, but the positions in {places.path} are for "
                f"{build}, by its header or its name. Correct whichever is wrong."
            )
        record |= {"positions": str(places.path), "columns": places.columns}
    elif matrix.ids_are_positions:
        record["positions"] = "site ids"
    found = None
    if genes is not None:
        form_name = "manifest" if genes.is_manifest else "site–gene table"
        record |= {"path": str(path), "format": form_name, "columns": genes.columns}
        record |= {"regions": genes.regions, "notes": genes.notes}
    elif path is not None and form is not None:
        found, about = _gene_windows(path, form, options, places, matrix)
        record |= about
    elif options.regions or options.weights:
        raise InputError("[genes] needs a `path` for `regions` or `weights` to apply to.")
    elif record["positions"] is None:
        return None, record
    annotation = Annotation(genes, found, places)
    record["genes"] = len(annotation.gene_names)
    if path is not None and matrix.is_whole and not annotation(matrix.sites)["gene"].count():
        raise InputError(
            f"{path} gives no gene to any site in {matrix.name}, such as "
            f"{examples(matrix.sites.head(3))}. Is it for another array, genome or region? Use "
            "another file, or leave out its path in [genes] to test sites alone."
        )
    return annotation, record


def listed_sites(
    path: Path | None, positions: Path | None, options: GeneOptions
) -> "pd.Series[str]":
    """The ids in the gene table or else in the positions file, for when there is no matrix."""
    if path is not None and interval_format(path) is None:
        return read_site_table(path, options, id_series([]), genes=True).sites["site"]
    if positions is not None:
        return _read_positions(positions, options, id_series([])).sites["site"]
    raise InputError(f"{path} lists genes but no sites. Give the sites, or a `positions` file.")


def _read_positions(path: Path, options: GeneOptions, seen: "pd.Series[str]") -> SiteTable:
    if interval_format(path) == "BED":
        return read_bed_positions(path, seen)
    return read_site_table(path, options, seen, genes=False)


def _gene_windows(
    path: Path, form: Format, options: GeneOptions, places: SiteTable | None, matrix: Glimpse
) -> tuple[pd.DataFrame, dict[str, Any]]:
    if places is None and not matrix.ids_are_positions:
        raise InputError(
            f"{path} is a {form} file, which places genes by position, but sites such as "
            f'{examples(matrix.sites.head(2))} have none. Add positions = "manifest.csv" to '
            "[genes]: any table of site, chromosome and position in the same genome build."
        )
    if places is not None and not places.sites["pos"].count():
        raise InputError(
            f"{places.path} has no positions, which the {form} file needs. Use a file with a "
            "column such as 'MAPINFO' or 'pos', or name a 1-based one with pos_column."
        )
    if options.weights and (places is None or "weight" not in places.sites):
        raise InputError(f"{path} has no weights. Give them in a column of the `positions` table.")
    if places and options.weights and (lacking := places.sites["weight"].isna()).any():
        raise InputError(
            f"{places.path}: {examples(places.sites['site'][lacking])} have no "
            f"{options.weights!r}. Give every site a weight; 0 leaves it out."
        )
    spans, own_build, notes = read_intervals(path, form, drop_dates=options.drop_dates)
    build = (places and places.build) or options.build
    if build and own_build not in (None, build):
        raise InputError(
            f"{path} is for {own_build}, but the positions in "
            f"{places.path if places else 'the site ids'} are for {build}, so sites would get the "
            "wrong genes. Use files of one genome build. (A file's build is read from its header, "
            "or else from its name.)"
        )
    located = places.sites if places else loci_in_ids(matrix.sites)
    ours, theirs = set(located["chr"].dropna().unique()), set(spans["chr"].unique())
    if not ours & theirs and (places or not any(name.startswith("chr") for name in theirs)):
        raise InputError(
            f"{path} has genes on {examples(sorted(theirs))}, but the sites lie on "
            f"{examples(sorted(ours))}. Use a gene file for the same genome."
        )
    flank = DEFAULT_FLANK if options.flank is None else options.flank
    record = {"path": str(path), "format": form, "flank": flank, "regions": list(options.regions)}
    record |= {"build": build or own_build, "notes": notes}
    return windows(spans, flank, options.regions, str(path)), record


def _require_fit(table: SiteTable, matrix: Glimpse, least: float | None) -> None:
    """Refuse a table that lists too few of the matrix's sites, for its kind and its length."""
    size, seen = len(table.sites), len(matrix.sites)
    listed = table.rows_of(matrix.sites) >= 0
    possible = seen * min(1, size / matrix.total)
    usual = LISTED_BY_AN_EXCERPT if table.is_manifest else LISTED_BY_A_TABLE
    is_short = 4 * size < matrix.total
    if table.is_manifest and size >= WHOLE_ARRAY:
        possible, usual = seen, LISTED_BY_A_MANIFEST
    elif not matrix.is_whole and is_short and are_alike(table.sites["site"], matrix.sites):
        return  # A short table's sites may all lie further down the matrix.
    if listed.sum() < (usual if least is None else least) * possible:
        fix = " If it is meant to cover only these, set min_listed = 0 in [genes]."
        raise InputError(
            f"{table.path} lists {listed.sum():,} of {matrix.extent} in {matrix.name}: is "
            f"it for another array? The matrix has {examples(matrix.sites[~listed].head(3))}, and "
            f"the file {examples(table.sites['site'].head(3))}. Use the manifest of the matrix's "
            f"array or, for sequencing, a GTF, GFF3 or BED file.{fix if listed.any() else ''}"
        )
