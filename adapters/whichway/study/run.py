"""Running a study: from its file to its result folder."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from os import PathLike

from whichway.data.memory import limit_heaps, release_memory
from whichway.engine.checkpoints import BlockStore
from whichway.engine.execution import available_cores, open_runner
from whichway.engine.plan import Plan
from whichway.engine.stages import Progress, Stages
from whichway.methylation.batch_effects import explain_inflation
from whichway.methylation.scan import Scan
from whichway.present.report import render_report
from whichway.results import stored
from whichway.results.result import Result
from whichway.study import provenance
from whichway.study.config import Study, read_study
from whichway.study.folder import Folder, claim
from whichway.study.inputs import open_inputs, study_designs
from whichway_core import InputError, WhichwayError


def run(study: str | PathLike[str] | Study, *, progress: Progress | None = None) -> Result:
    """Run a study file, or resume it, and write its result folder."""
    if not isinstance(study, Study):
        study = read_study(study)
    plan, threads = Plan.resolve(study.settings()), study.threads or available_cores()
    limit_heaps(threads)
    try:
        with claim(study.output.path) as folder:
            result, blocks = _scan(study, plan, folder, progress)
            release_memory()
            _write(result, folder, threads, progress)
            blocks.discard()
    except OSError as error:
        raise WhichwayError(
            f"{error.filename or study.output.path}: {error.strerror or error}. Earlier results "
            "are untouched; once that is mended, the same command resumes."
        ) from error
    return result


def _scan(
    study: Study, plan: Plan, folder: Folder, progress: Progress | None
) -> tuple[Result, BlockStore]:
    started = datetime.now(UTC).isoformat(timespec="seconds")
    with open_runner(study.scheduler, study.threads) as runner:
        inputs = open_inputs(
            study, scratch=partial(folder.work, "converted"), portable=runner.client is not None
        )
        files = inputs.files
        folder.refuse_to_replace(files)
        designs = study_designs(study, inputs, plan)
        stamps = provenance.stamps(files)
        checksums = provenance.checksums_later(files)
        blocks = BlockStore(folder.work("blocks"), provenance.fingerprint(study, plan, files))
        if blocks.discard(outdated_only=True) and progress:
            progress.say("An input, option or plugin has changed, so the run starts afresh.")
        stages = Stages(runner, blocks, progress)
        scan = Scan(inputs.matrix, designs, plan, stages, inputs.record["matrix"]["scale"])
        release_memory()
        tested = scan.test_sites()
        release_memory()
        links = scan.link(tested.sites, inputs.annotate)
        release_memory()
        result = scan.finish(tested, links)
        explained = explain_inflation(scan, tested, result, inputs.samples)
    result.record.update(
        inflation_explained=explained,
        study=study.model_dump(mode="json"),
        inputs=inputs.record,
        files=checksums.result(),
        versions=provenance.versions(),
        started=started,
    )
    if provenance.stamps(files) != stamps:
        raise InputError("An input file changed while it was being read. Run the study again.")
    return result, blocks


def _write(result: Result, folder: Folder, threads: int, progress: Progress | None) -> None:
    with ThreadPoolExecutor(threads) as pool:
        jobs = [pool.submit(job) for job in stored.table_writers(result, folder.staging)]
        stored.write_text(render_report(result), folder.staging / stored.REPORT)
        for job in progress.track("files", jobs, len(jobs)) if progress else jobs:
            job.result()
    stored.write_record(result, folder.staging)
    folder.publish()
