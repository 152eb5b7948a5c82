"""A study's files as the Dataset and the gene table that `ww.scan` takes."""

import atexit
import glob
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from whichway.data.documents import validate
from whichway.data.fields import Section
from whichway.data.matrix import DEPTH, GENE, Matrix, Part, read_ids
from whichway.data.site_ids import id_series, refuse_duplicate_sites
from whichway.data.temporary import temporary_folder
from whichway.engine.execution import available_cores
from whichway.io.annotation.opening import Glimpse, listed_sites, open_annotation
from whichway.io.sources import Genes, Methylation, Samples, Sources
from whichway.study import in_memory
from whichway.study.config import read_study
from whichway.study.inputs import open_inputs, open_matrix_and_table
from whichway.study.sites import FILE_NAMES, choose_sites, for_candidates
from whichway_core import Array, InputError
from whichway_core.errors import suggest

File: TypeAlias = str | PathLike[str]
Keys: TypeAlias = Mapping[str, Any]

MOST_CELLS_IN_MEMORY = 50_000_000
DIMENSIONS = ("site", "sample")
LAYERS = {"methylation": "values", DEPTH: "depths"}
"""Each variable on both dimensions, and the field of `Rows` that holds it."""
SECTIONS: dict[str, type[Section]] = {
    "samples": Samples,
    "methylation": Methylation,
    "genes": Genes,
}


def load(
    source: File | Sequence[File] | Keys | pd.DataFrame | xr.DataArray | Array,
    samples: File | Keys | pd.DataFrame | None = None,
    genes: File | Keys | pd.DataFrame | None = None,
    *,
    sites: Sequence[str] | None = None,
    **options: Any,
) -> xr.Dataset:
    """Read a study file, or a matrix and its sample table, into a Dataset for `ww.scan`.

    Parameters
    ----------
    source
        A study file or its folder; or else a matrix, or a folder, pattern or list of matrices or
        of sequencing calls; or the keys of `[methylation]`, as a dict with its `path`. A
        DataFrame is read as its file would be. A bare array has no ids: its samples are the rows
        of the `samples` DataFrame, in their order.
    samples, genes
        The sample table and the gene table: each a path, a DataFrame or a dict of its section's
        keys.
    sites
        The ids of a bare array's sites.
    **options
        The study file's keys, such as `id`, `categorical` or `exclude`. One that two sections
        share goes to the first of `[samples]`, `[methylation]` and `[genes]`.

    Returns
    -------
    `methylation(site, sample)` for the matched samples, as a dask array if it is large; for
    counts of reads, `depth(site, sample)` too. The table's columns lie on `sample`: one that has
    more than one reading stays text. `attrs` has the `scale` and any genome `build`. With a file
    for each gene, the coordinate `gene` holds their names, and `ww.scan` uses it.
    """
    if sites is not None and not in_memory.is_array(source):
        raise InputError(
            "`sites` gives the ids of a bare array. To leave sites out, use `exclude`."
        )
    given = {"methylation": source, "samples": samples, "genes": genes}
    study, frames = _sources(given, options, sites)
    inputs = open_inputs(study, frames, scratch=_scratch, threads=available_cores())
    ids, layers = _read(inputs.matrix)
    coords: dict[str, Any] = {"site": ids, "sample": np.array(inputs.matrix.samples, dtype=object)}
    if inputs.record["genes"].get("format") == FILE_NAMES and inputs.sites.annotation:
        named = (
            inputs.sites.annotation(id_series(ids)).dropna(subset="gene").groupby("site")["gene"]
        )
        coords[GENE] = "site", named.agg(";".join).reindex(ids).to_numpy(object)
    # A covariate is often called "site", which is a dimension here.
    columns = {
        f"{name}_" if name in (*coords, *layers) else name: ("sample", _plain(column))
        for name, column in inputs.samples.items()
    }
    return xr.Dataset(
        {name: (DIMENSIONS, layer) for name, layer in layers.items()} | columns,
        coords=coords,
        attrs={"scale": inputs.scale} | ({"build": inputs.build} if inputs.build else {}),
    )


def load_genes(
    source: File | Sequence[File], sites: xr.Dataset | Iterable[str] | None = None, **options: Any
) -> pd.DataFrame:
    """Read which sites belong to which genes.

    Parameters
    ----------
    source
        A study file, or a gene file: a manifest, a site-gene table, GTF, GFF3 or BED; or a
        folder, pattern or list of matrices, one for each gene.
    sites
        Site ids, or a Dataset with them. By default those of the study's matrix, or else all
        that the file lists.
    **options
        The keys of `[genes]`, such as `flank` or `regions`.

    Returns
    -------
    A row for each site and gene: `site`, `gene` and, where known, `chr`, `pos` and `weight`.
    A site with only a position has no `gene`.
    """
    ids = None
    if sites is not None:
        ids = id_series(sites["site"].values if isinstance(sites, xr.Dataset) else list(sites))
    is_one_file = isinstance(source, str | PathLike) and not (
        Path(source).is_dir() or (glob.has_magic(str(source)) and not Path(source).exists())
    )
    if _is_study(source) or not is_one_file:
        study = _sources({"methylation": source, "samples": None, "genes": None}, options)[0]
        wanted = study.genes
        if wanted.path is None:
            matrix = open_matrix_and_table(study, scratch=_scratch)[0]
            if matrix.genes is not None and (of_files := choose_sites(study, matrix).annotation):
                return of_files(matrix.genes["site"].drop_duplicates() if ids is None else ids)
        if ids is None:
            parts = open_inputs(study, scratch=_scratch).matrix.parts()
            ids = id_series(np.concatenate([read_ids(part) for part in parts]))
    else:
        wanted = validate(Genes, {"path": source, **options})
    if ids is None:
        ids = listed_sites(wanted.path, wanted.positions, wanted)
    everything = Glimpse("the data", ids, len(ids))
    annotation = open_annotation(wanted.path, wanted.positions, wanted, everything)[0]
    if annotation is None:
        raise InputError(f"{source} names no gene file. Give its `path` in [genes].")
    if wanted.candidates is not None:
        annotation = for_candidates(wanted, annotation, "candidates")[0]
    return annotation(ids)


def _is_study(source: object) -> bool:
    return isinstance(source, str | PathLike) and (
        Path(source).suffix.lower() == ".toml" or Path(source, "study.toml").is_file()
    )


def _sources(
    given: dict[str, Any], options: Keys, sites: Sequence[str] | None = None
) -> tuple[Sources, dict[str, pd.DataFrame]]:
    """The study that these sections and keywords amount to, and the frames in place of files."""
    source, *others = given.values()
    if _is_study(source):
        if any(other is not None for other in (*others, *options.values())):
            raise InputError(f"{source} is a study, which holds its own options. Give no others.")
        return read_study(source), {}
    tables = {
        name: dict(value) if _are_keys(value, name) else {"path": value}
        for name, value in given.items()
    }
    home = {key: name for name in reversed(SECTIONS) for key in SECTIONS[name].model_fields}
    del home["path"]
    for key, value in options.items():
        if key not in home:
            raise InputError(f"There is no option {key!r}. {suggest(key, home)}")
        tables[home[key]][key] = value
    matrix, table, genes = (in_memory.as_frame(tables[name].get("path")) for name in given)
    if in_memory.is_array(values := tables["methylation"].get("path")):
        matrix, table = in_memory.labelled(np.asarray(values), table, sites, tables)
    if genes is not None:  # The gene readers need a file, and it holds no individual data.
        tables["genes"]["path"] = _scratch() / "the gene table.parquet"
        genes.to_parquet(tables["genes"]["path"])
    frames = {"methylation": matrix, "samples": table}
    held = {section: frame for section, frame in frames.items() if frame is not None}
    # A path that exists passes the checks, and then gives way to the name that messages use.
    study = validate(Sources, tables | {one: tables[one] | {"path": Path()} for one in held})
    names = {"methylation": (Path("the matrix"),), "samples": Path("the table")}
    named = {one: getattr(study, one).model_copy(update={"path": names[one]}) for one in held}
    return study.model_copy(update=named), held


def _are_keys(given: Any, section: str) -> bool:
    """Whether a dict holds the section's keys, rather than a table's columns."""
    if not isinstance(given, Mapping) or isinstance(given, xr.Dataset):
        return False
    return (
        given.keys() <= SECTIONS[section].model_fields.keys() or in_memory.as_frame(given) is None
    )


def _plain(column: "pd.Series[Any]") -> Any:
    """A category keeps its type, or labels such as slide numbers would become measurements."""
    return column.array if isinstance(column.dtype, pd.CategoricalDtype) else column.to_numpy()


def _scratch() -> Path:
    return Path(tempfile.mkdtemp(dir=_session_folder()))


@cache
def _session_folder() -> Path:
    """Lazy arrays may read from it for as long as Python runs."""
    cleanup = ExitStack()
    atexit.register(cleanup.close)
    return cleanup.enter_context(temporary_folder())


def _read(matrix: Matrix) -> tuple[Array, dict[str, Any]]:
    """Site ids and layers. Every part is read once here, since only that tells its sites."""
    ids, cells = [], 0
    blocks: dict[str, list[Any]] = defaultdict(list)
    for part in matrix.parts():
        rows = part.read()
        cells += rows.values.size
        if not len(rows.sites):
            continue
        ids.append(rows.sites)
        for name, field in LAYERS.items():
            if (block := getattr(rows, field)) is not None:
                is_small = cells <= MOST_CELLS_IN_MEMORY
                blocks[name].append(
                    block if is_small else _lazy(part, field, block, matrix.sequential)
                )
    if not ids:
        raise InputError(f"No site in {matrix.name} is left. Check `exclude` and `candidates`.")
    sites = np.concatenate(ids)
    refuse_duplicate_sites(sites, matrix.name)
    if cells <= MOST_CELLS_IN_MEMORY:
        return sites, {name: np.concatenate(layer) for name, layer in blocks.items()}
    import dask.array as da

    return sites, {
        name: da.concatenate([da.asarray(block, name=False) for block in layer])
        for name, layer in blocks.items()
    }


def _lazy(part: Part, field: str, block: Array, sequential: bool) -> Any:
    import dask.array as da
    from dask.delayed import delayed

    if sequential:  # A stream's part holds its text in memory, so keep the values on disk.
        file = _scratch() / "values.npy"
        np.save(file, block)
        task = delayed(np.load, pure=False)(file)
    else:
        task = delayed(lambda: getattr(part.read(), field), pure=False)()
    return da.from_delayed(task, block.shape, block.dtype)
