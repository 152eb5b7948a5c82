"""Running a meta-analysis: from the cohorts' results to a folder of its own."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

from whichway.data.significance import Adjust
from whichway.meta.analysis import combine_cohorts
from whichway.meta.sources import META_RECORD, Given, Source, open_sources
from whichway.results import stored
from whichway.results.meta_result import MetaResult
from whichway.results.table_files import write_table
from whichway.study.folder import WORK, move_all_or_none
from whichway.study.provenance import versions
from whichway_core import InputError, WhichwayError

FORMAT_VERSION = 1
# In the order that they are moved into place: the record marks a finished analysis.
FILES = ("sites.tsv", "sites.parquet", "genes.tsv", "genes.parquet", stored.REPORT, META_RECORD)


def meta_analyse(
    results: Iterable[Given] | Mapping[str, Given],
    output: str | PathLike[str] | None = None,
    *,
    phenotypes: str | Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    alpha: float = 0.05,
    adjust: Adjust = "fdr_bh",
) -> MetaResult:
    """Combine the results of separate cohorts, site by site and gene by gene.

    Percentages, a flipped reference level and EPIC v2's suffixes are put right, with a note.
    What cannot be, such as M-values beside betas or one cohort given twice, is refused.

    Parameters
    ----------
    results
        Two or more results or result folders, or a mapping from the cohorts' names to them. Of a
        folder, only run.json and sites.parquet are read, which hold no individual data.
    output
        A folder for sites.tsv, genes.tsv, report.html and meta.json. By default none is written.
    phenotypes
        Those to combine; by default, all that two cohorts share.
    rename
        Other cohorts' words for a phenotype or a level, as in `{"RA": "arthritis", "1": "case"}`.
    alpha, adjust
        The q-value up to which a site or gene is significant, and the kind of q-value.

    Returns
    -------
    Fixed and random effects, heterogeneity, each cohort's sign, and a p-value for any shape.
    """
    sources = open_sources(results)
    if output is not None:
        _refuse_to_replace(Path(output), sources)
    wanted = [phenotypes] if isinstance(phenotypes, str) else list(phenotypes)
    result = combine_cohorts(sources, wanted, rename or {}, alpha, adjust)
    if output is not None:
        _write(result, Path(output))
    return result


def _refuse_to_replace(folder: Path, sources: Sequence[Source]) -> None:
    if folder.resolve() in [one.folder for one in sources] or (folder / stored.RECORD).exists():
        raise InputError(f"{folder} holds a cohort's results. Choose another output folder.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a folder for the output.")
    try:
        is_ours = bool(json.loads((folder / META_RECORD).read_bytes())["versions"]["whichway"])
    except (OSError, ValueError, LookupError, TypeError):
        is_ours = False
    for path in (folder / name for name in FILES):
        if path.is_dir() or (path.exists() and not is_ours):
            raise InputError(
                f"{path} would be replaced, but no meta-analysis wrote it. Move it, or choose "
                "another output folder."
            )


def _write(result: MetaResult, folder: Path) -> None:
    """All of the files replace the earlier ones, or none does."""
    from whichway.present.meta_report import render_meta_report

    started = datetime.now(UTC).isoformat(timespec="seconds")
    record = {"format_version": FORMAT_VERSION, **result.record, "versions": versions()}
    try:
        (folder / WORK).mkdir(parents=True, exist_ok=True)
        with (
            FileLock(folder / WORK / "lock", timeout=0),
            TemporaryDirectory(dir=folder / WORK) as name,
        ):
            new = Path(name)
            for title, table in result.tables.items():
                pieces = chain.from_iterable(map(table.tables, result.phenotypes))
                write_table(pieces, new / title, with_tsv=True)
            stored.write_text(render_meta_report(result, started[:10]), new / stored.REPORT)
            text = json.dumps(record | {"started": started}, indent=2, ensure_ascii=False)
            stored.write_text(text, new / META_RECORD)
            aside = [(folder / file, new / f"earlier-{file}") for file in reversed(FILES)]
            move_all_or_none([*aside, *((new / file, folder / file) for file in FILES)])
    except Timeout:
        raise WhichwayError(f"{folder}: another run is writing to this folder.") from None
    except OSError as error:
        raise WhichwayError(
            f"{error.filename or folder}: {error.strerror or error}. Earlier results are untouched."
        ) from error
