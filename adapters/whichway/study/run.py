"""Running a study: from its file to its result folder."""

from dataclasses import replace
from os import PathLike

from whichway.data.memory import limit_heaps, release_memory
from whichway.engine.checkpoints import PartStore
from whichway.engine.execution import available_cores, open_runner
from whichway.engine.passes import Passes, Progress
from whichway.engine.plan import Plan
from whichway.methylation.pipeline import run_pipeline, tables_of
from whichway.methylation.scan import Scan
from whichway.results.result import Result
from whichway.results.stored import open_results
from whichway.results.term_table import TermTable
from whichway.study import provenance
from whichway.study.config import Study, read_study
from whichway.study.folder import Folder, claim
from whichway.study.inputs import open_inputs
from whichway_core import InputError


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
    with claim(study.output.path, [*tables_of(plan), provenance.UNMATCHED]) as folder:
        folder.refuse_other_study(study.file)
        result, parts = _scan(study, plan, threads, folder, progress)
        release_memory()
        folder.write(result, threads, progress)
        parts.discard()
        return replace(open_results(folder.path), link_source=result.link_source)


def _scan(
    study: Study, plan: Plan, threads: int, folder: Folder, progress: Progress | None
) -> tuple[Result, PartStore]:
    started = provenance.now()
    with open_runner(study.scheduler, study.threads) as runner:
        portable = runner.client is not None
        inputs = open_inputs(study, scratch=folder.converted, portable=portable, threads=threads)
        folder.refuse_to_replace(files := provenance.files_read(study, plan, inputs))
        stamps, checksums = provenance.stamps(files), provenance.checksums_later(files)
        parts = PartStore(folder.work("blocks"), provenance.fingerprint(study, plan, files))
        if parts.discard(outdated_only=True) and progress:
            progress.say("An input, option or plugin has changed, so the run starts afresh.")
        origin = provenance.Provenance(
            study=study, inputs=inputs, checksums=checksums, started=started
        )
        scan = Scan(inputs, plan, Passes(runner, parts, progress), (*inputs.facts, origin))
        if len(unmatched := provenance.unmatched_samples(inputs)):
            scan = replace(scan, tables={"unmatched": TermTable.of(unmatched, ())})
        release_memory()
        result = run_pipeline(scan)
    if provenance.stamps(files) != stamps:
        raise InputError("An input file changed while it was being read. Run the study again.")
    return result, parts
