"""Getting runs done: handing them to workers, and recording each as it ends."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from headstart.files import Lease, atomic_write
from headstart.molecules.baselines.opening import with_electronic_structure
from headstart.paths import checkpoint_file, model_file
from headstart.predicting.usage import usage_of
from headstart.results.description import DIRECT, RunId
from headstart.results.keys import run_key
from headstart.results.schema import Results, Run
from headstart.results.scores import mean_errors
from headstart.study.checkpoints import remove_checkpoints
from headstart.study.estimate import Estimator
from headstart.study.job import Done, Failed, Job, carry_out
from headstart.study.planning import RunPlan, sizes_by_seed
from headstart.study.recording import ResultsFile
from headstart.study.run_data import RunData
from headstart.study.settling import Settled
from headstart.workers.batches import Crash
from headstart.workers.progress import Display, duration

POLL_SECONDS = 1.0


def estimator_for(file: ResultsFile, results: Results | None) -> Estimator:
    """An estimator that knows the file's current runs."""
    plans, split = file.prepared.plans, file.prepared.split
    estimator = Estimator(len(split.validation), len(split.test))
    current = plans.keys() - file.staleness.reasons(results).keys()
    for run in results.finished if results else ():
        if run.id in current:
            estimator.add_run(plans[run.id], run)
    return estimator


class PendingRuns:
    """The runs that are still to do. Of one that is finished, only the model is stored."""

    def __init__(
        self, file: ResultsFile, settled: Settled, todo: Sequence[RunId], display: Display
    ) -> None:
        self.file, self.settled, self.display = file, settled, display
        self.description = file.describe(settled)
        results = file.record(settled.draws, self.description)
        remove_checkpoints(file.path, results)
        self.estimator = estimator_for(file, results)
        self.plans = {run: file.prepared.plans[run] for run in todo}
        self.restored = {run.id: run for run in results.finished if run.id in self.plans}
        self.columns = {run: self._columns(plan, results) for run, plan in self.plans.items()}
        self.usages = self._prepare_inputs()
        # A lease on its checkpoint keeps a second `headstart run` from repeating a run.
        self.unfinished = {run: Lease(self._checkpoint(run)) for run in todo}
        self.started: dict[RunId, float] = {}
        self._estimates = self._estimate()
        self.failed: dict[RunId, Failed] = {}

    def finish(self) -> dict[RunId, Failed]:
        """Returns the runs that failed."""
        with self.display.counting("Runs", len(self.unfinished), self._time_left) as advance:
            self._advance = advance
            try:
                while self.unfinished:
                    sent: list[RunId] = []
                    for position, outcome in self.display.workers.map(carry_out, self._jobs(sent)):
                        self._record(sent[position], outcome)
                    if self.unfinished:
                        time.sleep(POLL_SECONDS)  # the rest is in another process's hands
            finally:
                for lease in self.unfinished.values():
                    lease.release()
        return self.failed

    def _columns(self, plan: RunPlan, results: Results) -> dict[str, Any]:
        description, prepared = results.description, self.file.prepared
        baseline = description.baseline_of(plan.baseline) if plan.baseline else None
        columns = plan.columns | {
            "baseline_fingerprint": baseline and baseline.fingerprint,
            "versions": {baseline.name: baseline.version} if baseline and baseline.version else {},
        }
        key = run_key(columns, prepared.dataset.fingerprint, prepared.split.fingerprint)
        return columns | {"key": self.restored[plan.id].key if plan.id in self.restored else key}

    def _prepare_inputs(self) -> dict[tuple[str, str | None], dict[str, object]]:
        """Computes what models read. Returns the `usage` for each target and kind of model."""
        prepared, batch_map = self.file.prepared, self.display.batch_map
        dataset, study = prepared.dataset, prepared.study
        if reading := [r for r, p in self.plans.items() if p.card.reads == "electronic structure"]:
            molecules = dataset.molecules.take(self.settled.draws.used_by(sizes_by_seed(reading)))
            with_electronic_structure(prepared.electronic_structure, molecules, batch_map)
        kinds = {(run.target, plan.card.reads): plan.baseline for run, plan in self.plans.items()}
        return {
            (target, reads): usage_of(
                dataset,
                (study.all_baselines[source], prepared.baselines[source])
                if source and (target != DIRECT or reads == "charges")
                else None,
                adds_baseline=target != DIRECT,
                folder=study.file.parent,
                results=self.file.path,
                batch_map=batch_map,
            ).model_dump(mode="json")
            for (target, reads), source in kinds.items()
        }

    def _jobs(self, sent: list[RunId]) -> Iterator[Job]:
        for run, lease in list(self.unfinished.items()):
            if not lease.acquire(wait=False):
                continue
            results = self.file.read()
            self.file.refuse_stale(results)
            if run not in self.restored and not self.file.lacking(results, [run]):
                self._close(run)
                continue
            sent.append(run)
            self.started[run] = time.monotonic()
            plan = self.plans[run]
            data = RunData.of(self.file.prepared, self.settled, run, plan.card.reads)
            yield Job(plan, data, self._checkpoint(run), self.usages[run.target, plan.card.reads])

    def _record(self, run: RunId, outcome: Done | Failed | Crash) -> None:
        columns = self.columns[run]
        if isinstance(outcome, Crash):
            outcome = Failed(outcome.kind, outcome.detail)
        if isinstance(outcome, Done):
            with atomic_write(model_file(self.file.path, columns["key"])) as stream:
                stream.write(outcome.model)
            scores = mean_errors(outcome.columns["errors"], self.description)
            versions = {"versions": columns["versions"] | outcome.columns["versions"]}
            row = Run.model_validate(columns | outcome.columns | scores | versions)
            self.estimator.add_run(self.plans[run], row)
            news = f"{row.mae:.3g} kcal/mol in {duration(row.train_cpu_seconds or 0)}"
            if (first := self.restored.get(run)) and f"{first.mae:.3g}" != f"{row.mae:.3g}":
                news += (
                    f". The file keeps {first.mae:.3g}, of the model that was trained on "
                    f"{first.processor}: training repeats exactly only on one kind of processor"
                )
        else:
            failure = str(outcome) if self.description.data.public else outcome.kind
            row = Run.model_validate(columns | {"status": "failed", "failure": failure})
            self.failed[run] = outcome
            news = f"FAILED, {outcome}"
        if run not in self.restored:
            self.file.record(self.settled.draws, self.description, row)
        if isinstance(outcome, Done) or not outcome.resumable:
            self._checkpoint(run).unlink(missing_ok=True)
        self._close(run)
        in_a_log = self.unfinished and not self.display.console.is_terminal
        self.display.say(f"{run}: {news}" + (f" ({self._time_left()})" if in_a_log else ""))

    def _close(self, run: RunId) -> None:
        self.unfinished.pop(run).release()
        self._estimates = self._estimate()
        self._advance()

    def _checkpoint(self, run: RunId) -> Path:
        return checkpoint_file(self.file.path, self.columns[run]["key"])

    def _estimate(self) -> dict[RunId, float | None]:
        return {run: self.estimator.cpu_seconds(self.plans[run]) for run in self.unfinished}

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
