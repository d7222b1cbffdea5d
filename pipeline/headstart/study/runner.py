"""`headstart run`: compute what the results file lacks. What takes long to import comes late."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from headstart.errors import listing
from headstart.files import is_intact
from headstart.paths import RESULTS, cache_beside, model_file
from headstart.results.description import RunId
from headstart.results.file import read_results
from headstart.results.schema import Results
from headstart.study.checkpoints import remove_checkpoints
from headstart.study.file import Study
from headstart.study.forewarnings import forewarnings
from headstart.study.inputs import has_code_to_check, inputs_fingerprint
from headstart.study.planning import check_study
from headstart.study.selection import select
from headstart.study.stale_recipes import stale_recipes
from headstart.study.summary import summary
from headstart.workers.progress import Display

if TYPE_CHECKING:
    from headstart.study.recording import ResultsFile


@dataclass(frozen=True)
class RunOptions:
    """The options of `headstart run`."""

    output: Path | None = None
    only: Sequence[str] = ()
    dry_run: bool = False
    replace_stale: bool = False
    prune: bool = False
    restore_models: bool = False


def results_path(study: Study, output: Path | None) -> Path:
    return output or study.file.with_name(RESULTS.name)


def open_results_file(study: Study, output: Path | None, display: Display) -> "ResultsFile":
    check_study(study)
    return _opened(study, results_path(study, output), inputs_fingerprint(study), display)


def run_study(study: Study, options: RunOptions, display: Display) -> list[RunId]:
    """Returns the runs that failed. Those whose baseline cannot be had are refused at the end."""
    check_study(study)
    planned, path = list(study.planned()), results_path(study, options.output)
    wanted = select(planned, options.only) if options.only else planned
    results, inputs = read_results(path) if path.exists() else None, inputs_fingerprint(study)
    restoring = _without_model(path, results, wanted) if options.restore_models else []
    pruning = _unplanned(results, planned) if options.prune else set()
    if unused := study.unused_tables():
        display.say(f"Not run, because [grid] does not list them: {listing(unused)}.")
    if options.dry_run and pruning:
        display.say(f"--prune would set aside: {listing(sorted(pruning))}.")
    if results and not (restoring or pruning) and _is_done(study, inputs, results, wanted):
        assert results.description.split
        display.say(summary(results.description.data, results.description.split))
        if options.dry_run:
            display.say(f"0 of {len(wanted):,} runs are left to do.")
            for line in forewarnings(study, results.description.split):
                display.say(line)
        else:
            remove_checkpoints(path, results)
            display.say(f"{len(wanted):,} of {len(wanted):,} runs are in {path}.")
        return []

    from headstart.study.describing import describe_data, describe_split

    file = _opened(study, path, inputs, display)
    split = describe_split(file.prepared, file.frozen_draws(results))
    display.say(summary(describe_data(file.prepared), split))
    todo = [*file.lacking(results, wanted), *restoring]
    needed = {file.prepared.plans[run].baseline for run in todo}
    for target, why in file.prepared.not_installed.items():
        if target in needed:
            display.say(f"The runs that need the baseline of {target} cannot be done here: {why}")
    if options.dry_run:
        from headstart.study.dry_run import report_what_is_left

        report_what_is_left(file, results, wanted, display)
        for line in forewarnings(study, split):
            display.say(line)
        return []
    if not options.replace_stale:
        file.refuse_stale(results, ignoring=pruning)
    _set_aside(file, {*file.staleness.reasons(results), *pruning}, display)
    if results and results.description.data.public and not study.data.public:
        display.say(f"From now on {path} names no molecule, unless you set [data] public = true.")
    return _compute(file, wanted, restoring, options.replace_stale, display)


def _opened(study: Study, path: Path, inputs: str | None, display: Display) -> "ResultsFile":
    from headstart.study.prepared import prepare
    from headstart.study.recording import ResultsFile
    from headstart.study.staleness import Staleness

    prepared = prepare(study, cache_beside(path), display.batch_map)
    return ResultsFile(path, Staleness(prepared, display.batch_map), inputs)


def _is_done(study: Study, inputs: str | None, results: Results, wanted: Sequence[RunId]) -> bool:
    return bool(
        inputs
        and inputs == results.description.inputs_fingerprint
        and {*wanted} <= {run.id for run in results.finished}
        and not stale_recipes(study, results)
        and not has_code_to_check(study)
    )


def _unplanned(results: Results | None, planned: Sequence[RunId]) -> set[RunId]:
    """Our own runs that the study file no longer asks for."""
    return {run.id for run in results.runs if not run.imported} - {*planned} if results else set()


def _without_model(path: Path, results: Results | None, wanted: Sequence[RunId]) -> list[RunId]:
    keys = {run.id: run.key for run in results.finished} if results else {}
    return [
        run for run in wanted if (key := keys.get(run)) and not is_intact(model_file(path, key))
    ]


def _set_aside(file: "ResultsFile", leaving: Collection[RunId], display: Display) -> None:
    if leaving:
        copy = file.set_aside(leaving)
        display.say(f"Set aside: {listing(sorted(leaving))}. The file as it was is {copy}.")


def _compute(
    file: "ResultsFile",
    wanted: Sequence[RunId],
    restoring: Sequence[RunId],
    replace_stale: bool,
    display: Display,
) -> list[RunId]:
    from headstart.study.pending import PendingRuns

    results, prepared = file.read(), file.prepared
    lacking = file.lacking(results, wanted)
    display.say(f"{len(wanted) - len(lacking):,} of {len(wanted):,} runs are in {file.path}.")
    todo = list(dict.fromkeys([*lacking, *restoring]))
    settled = file.settle(todo)
    needs = {run: prepared.plans[run].baseline for run in todo}
    if replace_stale and results:
        # Only now has each baseline met the whole test set, and the draws.
        in_the_way = settled.in_conflict.keys() & needs.values()
        leaving = (
            {run.id for run in results.runs} if in_the_way else file.staleness.reasons(results)
        )
        if leaving:
            _set_aside(file, leaving, display)
            return _compute(file, wanted, restoring, replace_stale, display)
    for target, failures in settled.left_out.items():
        display.say(
            f"Left out for every run, because {prepared.baselines[target].name} failed: "
            f"{len(failures):,} more. {listing(failures, 20)}"
        )

    possible = [run for run in todo if needs[run] not in settled.unusable(prepared)]
    failed = PendingRuns(file, settled, possible, display).finish()
    if failed:
        display.say(f"{len(failed):,} failed, and the same command retries them:")
        for run, failure in failed.items():
            display.say(f"  {run}: {failure}")
    settled.refuse_without_baseline(prepared, list(needs.values()))
    return list(failed)
