"""Tables with a row for each site, or for each site and gene: manifests and plain tables."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from whichway.data import loci as place
from whichway.data.memory import release_memory
from whichway.data.site_ids import are_suffixed, keys, looks_like_site, stems
from whichway.io.annotation import columns as known
from whichway.io.annotation.intervals import read_intervals
from whichway.io.annotation.links import gene_links, weights_of
from whichway.io.annotation.options import GeneOptions
from whichway.io.text.spelling import present
from whichway.io.text.tables import find_column, labels_of, read_header, read_table
from whichway_core import InputError, Ints
from whichway_core.errors import examples


@dataclass(frozen=True, eq=False)
class SiteTable:
    path: Path
    sites: pd.DataFrame
    """`site key chr pos`, and `weight` if the table has weights but no genes; one row a site."""
    build: str | None
    is_manifest: bool = False
    columns: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    links: pd.DataFrame | None = None
    """`row gene` and perhaps `weight`; `row` is the site's in `sites`."""
    regions: list[str] = field(default_factory=list)

    def rows_of(self, sites: "pd.Series[str]") -> Ints:
        """Each site's row, or −1. A suffixed probe that is not listed takes its CpG's row."""
        listed = pa.array(self.sites["key"])
        site_keys = keys(sites)
        rows = _index_in(pa.array(site_keys), listed)
        if rows.null_count and are_suffixed(site_keys):
            rows = pc.coalesce(rows, _index_in(pa.array(stems(site_keys)), listed))
        return np.asarray(rows.fill_null(-1))


def _index_in(sought: pa.Array, listed: pa.Array) -> pa.Array:
    """Arrow builds a hash table of `listed`, so a long one is first cut down to those sought."""
    if 2 * len(sought) > len(listed):
        return pc.index_in(sought, listed)
    near = pa.array(np.flatnonzero(pc.is_in(listed, sought)))
    return near.take(pc.index_in(sought, listed.take(near)))


def read_site_table(
    path: Path, options: GeneOptions, seen: "pd.Series[str]", *, genes: bool
) -> SiteTable:
    """`seen` holds some of the matrix's site ids; without `genes`, only positions are read."""
    named = [options.site_column, options.gene_column, options.chr_column, options.weights]
    expect = [*filter(None, named), *known.SITE, *known.GENE, *known.CHR]
    labels = labels_of(read_header(path, expect=expect, sheet=options.sheet))
    roles = _roles(path, labels, options, genes)
    id_columns = [roles["site"]] if "site" in roles else present(labels, known.SITE)
    wanted = [*roles.values(), *id_columns, labels[0]]
    cells = read_table(path, expect=expect, sheet=options.sheet, columns=wanted)
    release_memory()
    if cells.empty:
        raise InputError(f"{path} has a header but no sites under it.")
    roles = {role: find_column(cells.columns, n, where=str(path)) for role, n in roles.items()}

    loci, notes = _loci(cells, roles, path, options)
    others = [name for name in cells.columns if name not in roles.values()]
    if "site" in roles:
        ids = cells[roles["site"]]
    elif found := _site_column(cells, [*present(cells.columns, known.SITE), *others], loci, seen):
        roles["site"], ids = found
    else:
        raise InputError(
            f"{path} has no column of site ids, such as 'IlmnID' or 'site'. Its columns are "
            f"{examples(labels, 12)}; name one with site_column. If its rows are genes with a "
            "start and an end, give it as BED or GTF."
        )
    lines = loci.assign(site=ids)[ids != ""]
    cells = cells[ids != ""]
    if "weight" in roles:
        lines["weight"] = weights_of(cells[roles["weight"]], path)
    lines, sites = _one_row_each(lines, path, ["chr", "pos"] if genes else ["chr", "pos", "weight"])
    is_manifest, build = present(labels, known.MANIFEST_MARKS), _build(cells, roles, path, options)
    table = SiteTable(path, sites, build, bool(is_manifest), roles, notes)
    if genes:
        links, regions, more = gene_links(cells, lines, roles, options, path)
        table = replace(table, links=links, regions=regions, notes=notes + more)
    return _spelt_like(table, seen)


def read_bed_positions(path: Path, seen: "pd.Series[str]") -> SiteTable:
    """A BED file with a line for each site, whose name is the site's id."""
    spans, build, _ = read_intervals(path, "BED")
    lines = spans.assign(site=spans["gene"], pos=spans["start"].astype("Int64")).set_index("line")
    return _spelt_like(SiteTable(path, _one_row_each(lines, path, ["chr", "pos"])[1], build), seen)


def _roles(path: Path, labels: list[str], options: GeneOptions, genes: bool) -> dict[str, str]:
    """Which column gives the `site`, `chr`, `pos`, `end`, `weight`, `build`, `gene`, `region`."""
    roles = {}

    def assign(role: str, named: str | None, usual: list[str]) -> None:
        if named:
            roles[role] = find_column(labels, named, where=str(path))
        elif usual and named is None:
            roles[role] = usual[0]

    assign("site", options.site_column, [])
    assign("chr", options.chr_column, present(labels, known.CHR))
    usual = present(labels, known.POS + known.START)
    assign("pos", options.pos_column, usual if "chr" in roles else [])
    if re.search("(?i)start", roles.get("pos", "")):
        assign("end", None, present(labels, [roles["pos"].lower().replace("start", "end")]))
    assign("weight", options.weights, [])
    assign("build", None, present(labels, known.BUILD))
    if looks_like_site(labels[0]):
        raise InputError(f"{path} starts with a site. Add a first row such as: site, gene.")
    has = f"Its columns are {examples(labels, 12)}"
    if "chr" not in roles and ("pos" in roles or not genes):
        raise InputError(f"{path} has no chromosome column. {has}; name one with chr_column.")
    if not genes:
        return roles
    assign("gene", options.gene_column, present(labels, known.GENE))
    if "gene" not in roles:
        use = " To use only its positions, give it as `positions`." if "chr" in roles else ""
        raise InputError(
            f"{path} has no gene column, such as 'UCSC_RefGene_Name' or 'gene'. {has}. Use the "
            f"full manifest, or name the column with gene_column.{use}"
        )
    if options.regions:
        beside = present(labels, known.regions_beside(roles["gene"]))
        assign("region", options.region_column, beside)
        if "region" not in roles:
            raise InputError(
                f"{path} has no column that says where in {roles['gene']!r} each site lies, such "
                f"as 'UCSC_RefGene_Group'. {has}. Name one with region_column, or leave out "
                "`regions`."
            )
    return roles


def _site_column(
    cells: pd.DataFrame, names: list[str], loci: pd.DataFrame, seen: "pd.Series[str]"
) -> tuple[str, "pd.Series[str]"] | None:
    """The first of these columns, or else of `chr:pos`, to hold most of the matrix's ids."""
    wanted, found = pa.array(stems(keys(seen))), []
    for name in dict.fromkeys([*names, "chr:pos"]):
        ids = cells[name] if name in cells else loci["chr"] + ":" + loci["pos"].astype("str")
        ids = ids.fillna("")
        found.append((len(_index_in(wanted, pa.array(stems(keys(ids)))).drop_null()), name, ids))
        if found[-1][0] > 0.9 * len(seen):
            break
    count, name, ids = max(found, key=lambda one: one[0])
    is_plausible = count or present([name], known.SITE) or looks_like_site(ids.iloc[0])
    return (name, ids) if is_plausible else None


def _loci(
    cells: pd.DataFrame, roles: dict[str, str], path: Path, options: GeneOptions
) -> tuple[pd.DataFrame, list[str]]:
    """`chr` and 1-based `pos`, and a note if a column of starts could not serve."""
    blank = pd.Series("", index=cells.index, dtype="str")
    names, pos, end = (cells[roles[r]] if r in roles else blank for r in ("chr", "pos", "end"))
    column, notes, lengths = [roles.get("pos", "")], [], set[float]()
    if "end" in roles:
        lengths = set((pd.to_numeric(end, "coerce") - pd.to_numeric(pos, "coerce")).dropna())
    # A CpG has two bases, so its end lies 2 past a start that counts from 0. GDC's count from 1.
    from_zero = bool(present(column, known.ZERO_BASED)) or max(lengths, default=0) == 2
    from_one = lengths == {0} or bool(present(cells.columns, [known.GDC_SITE]))
    is_clear = max(lengths, default=0) <= 2 and (from_zero or from_one)
    if options.pos_column is None and present(column, known.START) and not is_clear:
        fault = "may not be each site's position, counted from 1, so it is not read"
        pos, notes = blank, [f"{roles.pop('pos')!r} {fault}. If it is, name it with pos_column."]
    names = place.chromosomes(names)
    bases = place.positions(pos, str(path)) + (from_zero and lengths != {0})
    bases = bases.where(names.notna() & (bases.fillna(0) > 0))
    return pd.DataFrame({"chr": names, "pos": bases}), notes


def _one_row_each(
    lines: pd.DataFrame, path: Path, facts: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The lines, each with its site's `row`; and a row for each site, whose lines must agree."""
    rows, distinct_keys = pd.factorize(site_keys := keys(lines["site"]))
    lines, facts = lines.assign(key=site_keys, row=rows), [fact for fact in facts if fact in lines]
    if len(distinct_keys) == len(lines):
        return lines, lines[["site", "key", *facts]].reset_index(drop=True)
    for fact in facts:
        stated = lines.loc[lines["row"].duplicated(keep=False), ["row", fact]].dropna()
        distinct = stated.drop_duplicates()
        clash = distinct[distinct["row"].duplicated(keep=False)].sort_values("row", kind="stable")
        if len(clash):
            (line, one), (other_line, other) = clash[fact].head(2).items()
            raise InputError(
                f"{path}, lines {line} and {other_line}: the site {lines.at[line, 'site']!r} has "
                f"two values of {fact}, {one} and {other}. Keep the site's own, not its gene's."
            )
    return lines, lines.groupby("row")[["site", "key", *facts]].first().reset_index(drop=True)


def _build(
    cells: pd.DataFrame, roles: dict[str, str], path: Path, options: GeneOptions
) -> str | None:
    if "pos" not in roles:
        return None
    if options.pos_column is not None and not present([roles["pos"]], known.POS):
        return place.build_named_in([roles["pos"]])  # Such as Start_hg38, in an hg19 manifest.
    stated = cells[roles["build"]].mode().tolist() if "build" in roles else []
    return place.build_named_in([*(f"{text} grch{text}" for text in stated), path.name])


def _spelt_like(table: SiteTable, seen: "pd.Series[str]") -> SiteTable:
    """For a matrix that has merged replicate probes: all their genes, and any shared position."""
    if seen.empty or are_suffixed(keys(seen)) or not are_suffixed(table.sites["key"]):
        return table
    stem_rows, stem_keys = pd.factorize(stems(table.sites["key"]))
    replicates = table.sites.groupby(stem_rows)
    agree = (replicates[["chr", "pos"]].nunique() <= 1).all(axis="columns")
    sites = replicates[["chr", "pos"]].first().where(agree).assign(site=stem_keys, key=stem_keys)
    if "weight" in table.sites:
        sites["weight"] = replicates["weight"].mean()
    links = table.links
    if links is not None:
        links = links.assign(row=stem_rows[links["row"]])
        links = links.groupby(["row", "gene"], as_index=False, sort=False).mean()
    note = "The matrix's ids have no suffix, so each has the genes of all its replicate probes."
    return replace(table, sites=sites, links=links, notes=[*table.notes, note])
