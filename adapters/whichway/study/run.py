"""Running a study: from its file to its result folder."""

import os
from dataclasses import replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

from whichway.data.memory import limit_heaps, release_memory
from whichway.engine.checkpoints import PartStore
from whichway.engine.execution import available_cores, open_runner
from whichway.engine.passes import Passes, Progress
from whichway.engine.plan import Plan
from whichway.io.genotypes import genotype_files
from whichway.io.sets import set_files
from whichway.io.summary_statistics import summary_files
from whichway.methylation.pipeline import run_pipeline, tables_of
from whichway.methylation.scan import Scan
from whichway.results import stored
from whichway.results.result import Result
from whichway.study import provenance
from whichway.study.cohort import cohort_of, reading_facts
from whichway.study.config import Study, read_study
from whichway.study.folder import Folder, claim
from whichway.study.inputs import open_inputs
from whichway.study.shareable import UNMATCHED, shareable_study, with_inputs
from whichway_core import InputError, WhichwayError


def run(study: str | PathLike[str] | Study, *, progress: Progress | None = None) -> Result:
    """Run a study, or resume it, and write its result folder.

    Parameters
    ----------
    study
        A study file, or a folder that holds a study.toml.
    progress
        Is told of each stage as it runs; the command line shows bars with it.

    Returns
    -------
    The result, as `ww.open_results` gives it.
    """
    if not isinstance(study, Study):
        study = read_study(study)
    plan, threads = Plan.resolve(study), study.threads or available_cores()
    limit_heaps(threads)
    try:
        with claim(study.output.path, [*tables_of(plan), UNMATCHED]) as folder:
            folder.refuse_other_study(study.file)
            result, parts = _scan(study, plan, folder, progress)
            release_memory()
            folder.write(result, threads, progress)
            parts.discard()
            opened = stored.open_results(folder.path)
    except OSError as error:
        raise WhichwayError(
            f"{error.filename or study.output.path}: {error.strerror or error}. Earlier results "
            "are untouched. Close any program that has them open, or mend the fault; the same "
            "command then resumes."
        ) from error
    return replace(opened, link_source=result.link_source)


def _scan(
    study: Study, plan: Plan, folder: Folder, progress: Progress | None
) -> tuple[Result, PartStore]:
    started = datetime.now(UTC).isoformat(timespec="seconds")
    with open_runner(study.scheduler, study.threads) as runner:
        inputs = open_inputs(
            study,
            scratch=folder.converted,
            portable=runner.client is not None,
            threads=study.threads or available_cores(),
        )
        files = [*inputs.files, *plan.input_files]
        files += genotype_files(study.genotypes.path) if study.genotypes else ()
        files += set_files(study.sets.path) if study.sets else ()
        files += summary_files([study.mqtl, *study.gwas.values()])
        folder.refuse_to_replace(files)
        stamps = provenance.stamps(files)
        checksums = provenance.checksums_later(files)
        parts = PartStore(folder.work("blocks"), provenance.fingerprint(study, plan, files))
        if parts.discard(outdated_only=True) and progress:
            progress.say("An input, option or plugin has changed, so the run starts afresh.")
        passes, facts = Passes(runner, parts, progress), tuple(reading_facts(study, inputs))
        scan = Scan(cohort_of(study, inputs), plan, passes, facts)
        release_memory()
        result = with_inputs(run_pipeline(scan), inputs.record)
    record = result.record
    record["study"] = shareable_study(study, inputs.samples)
    record["files"], record["versions"] = checksums.result(), provenance.versions()
    record["started"] = started
    if study.file:
        record["study_file"] = _seen_from(folder.path.resolve(), study.file.resolve())
    if provenance.stamps(files) != stamps:
        raise InputError("An input file changed while it was being read. Run the study again.")
    return result, parts


def _seen_from(folder: Path, file: Path) -> str:
    """Relative, so that the two can be moved together; not possible across Windows' drives."""
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()
