"""`headstart run`: compute what the results file lacks, recording each run as it ends."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from headstart.files import Lease, atomic_write
from headstart.models.registry import model_class
from headstart.paths import cache_beside
from headstart.results.description import RunId
from headstart.results.schema import Results, Run
from headstart.results.scores import scorer
from headstart.study.describing import describe_measured
from headstart.study.estimate import Estimator
from headstart.study.job import Done, Failed, Job, carry_out
from headstart.study.planning import protocol_used, recipe_of
from headstart.study.predicting import model_file, study_state
from headstart.study.recording import Ledger
from headstart.study.run_data import RunData
from headstart.workers.batches import Crash
from headstart.workers.progress import Display, duration

POLL_SECONDS = 1.0


def lacking(ledger: Ledger, results: Results | None, wanted: Sequence[RunId]) -> list[RunId]:
    """The wanted runs that are missing, failed or stale."""
    finished = {run.id for run in results.finished} if results else set()
    current = finished - ledger.stale(results).keys()
    return [run for run in wanted if run not in current]


def estimator_for(ledger: Ledger, results: Results | None) -> Estimator:
    """An estimator that knows the file's current runs."""
    study, split = ledger.ground.study, ledger.ground.split
    estimator = Estimator(len(split.validation), len(split.test))
    current = {*ledger.planned} - ledger.stale(results).keys()
    for run in results.finished if results else ():
        if run.id in current:
            estimator.add_run(recipe_of(study, run.id), run)
    return estimator


def run_study(ledger: Ledger, wanted: Sequence[RunId], display: Display) -> list[Run]:
    """Returns the runs that failed."""
    results = ledger.read()
    todo = lacking(ledger, results, wanted)
    display.say(f"{len(wanted) - len(todo):,} of {len(wanted):,} runs are in {ledger.path}.")
    return _Grid(ledger, todo, display).finish()


class _Grid:
    """The runs that are still to do, and the work of getting them done."""

    def __init__(self, ledger: Ledger, todo: list[RunId], display: Display) -> None:
        ground = ledger.ground
        self.ledger, self.display = ledger, display
        self.settled = ledger.settle(todo, display.batch_map)
        self.description = describe_measured(ground, self.settled)
        self.estimator = estimator_for(ledger, ledger.record(self.description))
        self.recipes = {run: recipe_of(ground.study, run) for run in todo}
        self.keys = {run: ledger.key(run) for run in todo}
        # A lease on its checkpoint keeps a second `headstart run` from repeating a run.
        self.unfinished = {run: Lease(self._checkpoint(run)) for run in todo}
        self.started: dict[RunId, float] = {}
        self._estimates = self._estimate()
        self.failed: list[Run] = []

    def finish(self) -> list[Run]:
        work = partial(carry_out, stored_with_model=study_state(self.ledger.ground))
        with self.display.counting("Runs", len(self.unfinished), self._time_left) as advance:
            self._advance = advance
            try:
                while self.unfinished:
                    sent: list[RunId] = []
                    for position, outcome in self.display.workers.map(work, self._jobs(sent)):
                        self._record(sent[position], outcome)
                    if self.unfinished:
                        time.sleep(POLL_SECONDS)  # the rest is in another process's hands
            finally:
                for lease in self.unfinished.values():
                    lease.release()
        return self.failed

    def _jobs(self, sent: list[RunId]) -> Iterator[Job]:
        for run, lease in list(self.unfinished.items()):
            if not lease.acquire(wait=False):
                continue
            results = self.ledger.read()
            self.ledger.refuse_stale(results)
            if results and any(row.id == run for row in results.finished):
                self._close(run)
                continue
            sent.append(run)
            self.started[run] = time.monotonic()
            yield Job(
                self.recipes[run],
                model_class(run.model).revision,
                RunData.of(self.ledger.ground.dataset, self.settled, run),
                self._checkpoint(run),
            )

    def _record(self, run: RunId, outcome: Done | Failed | Crash) -> None:
        recipe, kind = self.recipes[run], model_class(run.model)
        has_two_paths = kind.has_fast_path(kind.Settings())
        columns = run._asdict() | {
            "key": self.keys[run],
            "settings": recipe.settings,
            "protocol": protocol_used(recipe),
            "device": recipe.protocol.device,
            "path": "fast" if recipe.fast else "stock" if has_two_paths else None,
        }
        if isinstance(outcome, Done):
            with atomic_write(model_file(self.ledger.path, self.keys[run])) as stream:
                stream.write(outcome.model)
            scores = scorer(self.description)(outcome.columns["errors"])
            baseline = self.ledger.ground.baseline
            versions = {baseline.name: baseline.version} if baseline.version else {}
            versions |= outcome.columns["versions"]
            row = Run.model_validate(columns | outcome.columns | scores | {"versions": versions})
            self.estimator.add_run(recipe, row)
            news = f"{row.mae:.3g} kcal/mol in {duration(row.train_cpu_seconds or 0)}"
        else:
            row = Run.model_validate(columns | {"status": "failed", "failure": outcome.cause})
            self.failed.append(row)
            news = f"FAILED, {outcome.cause}"
        self.ledger.record(self.description, row)
        if isinstance(outcome, Done) or (isinstance(outcome, Failed) and not outcome.resumable):
            self._checkpoint(run).unlink(missing_ok=True)
        self._close(run)
        in_a_log = self.unfinished and not self.display.console.is_terminal
        self.display.say(f"{run}: {news}" + (f" ({self._time_left()})" if in_a_log else ""))

    def _close(self, run: RunId) -> None:
        self.unfinished.pop(run).release()
        self._estimates = self._estimate()
        self._advance()

    def _checkpoint(self, run: RunId) -> Path:
        return cache_beside(self.ledger.path) / "checkpoints" / f"{self.keys[run]}.pt"

    def _estimate(self) -> dict[RunId, float | None]:
        return {
            run: self.estimator.cpu_seconds(self.recipes[run], run.train_size)
            for run in self.unfinished
        }

    def _time_left(self) -> str:
        now, estimates = time.monotonic(), self._estimates
        left = [
            max(seconds - (now - self.started.get(run, now)), 0)
            for run, seconds in estimates.items()
            if seconds is not None
        ]
        if not left:
            return "time left not known yet"
        seconds = max(sum(left) / max(self.display.workers.count(), 1), *left)
        return f"{'about' if len(left) == len(estimates) else 'at least'} {duration(seconds)} left"
