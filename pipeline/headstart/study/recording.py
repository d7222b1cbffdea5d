"""Keeping a results file true to its study: nothing is mixed, and nothing dropped unasked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from headstart.errors import InputError
from headstart.molecules.baselines.baseline import Baseline
from headstart.molecules.baselines.column import Column
from headstart.molecules.draws import Draws
from headstart.molecules.naming import names_of, rows_named
from headstart.results.description import DELTA, DIRECT, Description, ModelInfo, RunId
from headstart.results.file import keep_copy, read_results, update_results
from headstart.results.merge import joined
from headstart.results.sameness import subject_differences
from headstart.results.schema import Results, Run
from headstart.results.scores import scorer
from headstart.study.describing import describe_fully
from headstart.study.drawings import drawings_for
from headstart.study.prepared import PreparedStudy
from headstart.study.settling import Settled, settle_baselines
from headstart.study.stale_recipes import describe_stale
from headstart.study.staleness import Staleness


@dataclass(frozen=True)
class ResultsFile:
    """A results file, seen from the study that should be in it."""

    path: Path
    staleness: Staleness
    inputs_fingerprint: str | None

    @property
    def prepared(self) -> PreparedStudy:
        return self.staleness.prepared

    @property
    def _columns(self) -> dict[str, Baseline]:
        """The baselines that cost nothing to look up, and whose price the study file may change."""
        return {
            target: each for target, each in self.prepared.baselines.items() if each.column_unit
        }

    def read(self) -> Results | None:
        return read_results(self.path) if self.path.exists() else None

    def lacking(self, results: Results | None, wanted: Sequence[RunId]) -> list[RunId]:
        """The wanted runs that are missing, failed or stale."""
        finished = {run.id for run in results.finished} if results else set()
        current = finished - self.staleness.reasons(results).keys()
        return [run for run in wanted if run not in current]

    def refuse_stale(self, results: Results | None, ignoring: Collection[RunId] = ()) -> None:
        reasons = self.staleness.reasons(results)
        if stale := {run: reason for run, reason in reasons.items() if run not in ignoring}:
            raise InputError(
                f"{self.path}: {describe_stale(stale)}\nUndo the change, write to another file "
                "with --output, or pass --replace-stale to set these runs aside and redo them."
            )

    def set_aside(self, leaving: Collection[RunId]) -> Path:
        """Take these runs out of the file. Returns a copy of it as it was."""
        copies = []

        def remove(old: Results | None) -> Results:
            assert old is not None
            copies.append(keep_copy(self.path, old))
            return Results(old.description, tuple(r for r in old.runs if r.id not in leaving))

        update_results(self.path, remove)
        return copies[0]

    def frozen_draws(self, results: Results | None) -> Draws:
        """Without the structures that the file has left out for good."""
        dataset, old = self.prepared.dataset, self._continued(results)
        rows: Collection[int] = ()
        if old and old.description.split:
            names, public = old.description.split.baseline_failures, old.description.data.public
            rows = rows_named(dataset, names, public=public)
        return Draws(dataset, self.prepared.split, tuple(sorted(dataset.molecules.ids[list(rows)])))

    def settle(self, runs: Sequence[RunId]) -> Settled:
        """Compute the baselines for these runs, and those that the file does not yet describe."""
        old = self._continued(self.read())
        known = self._described_baselines(old.description) if old and not runs else set()
        return settle_baselines(
            self.prepared,
            [target for target in self.prepared.baselines if target not in known],
            runs,
            self.frozen_draws(old),
            [run.id for run in old.finished] if old else [],
            self.staleness.batch_map,
        )

    def describe(self, settled: Settled) -> Description:
        description = describe_fully(self.prepared, settled.draws, settled.computed)
        is_whole = not settled.in_conflict
        return description.model_copy(
            update={"inputs_fingerprint": self.inputs_fingerprint if is_whole else None}
        )

    def record(
        self, draws: Draws, description: Description, *new: Run, outside: ModelInfo | None = None
    ) -> Results:
        """Bring the description up to date, and add these runs."""

        def add(stored: Results | None) -> Results:
            # Checked again under the lock: another process may have written meanwhile.
            self.refuse_stale(stored)
            described, runs = description, {}
            if old := self._continued(stored):
                runs = {run.id: run for run in self._kept_runs(old)}
                rest = self._still_true(old.description, runs.values())
                if not subject_differences(description, rest):
                    described = joined(description, rest)
                elif old.finished:
                    raise InputError(
                        f"{self.path}: its runs were scored on other molecules, because a baseline "
                        "failed differently for another process. Run the command again."
                    )
            for run in new:
                if run.status == "ok" or run.id not in runs or runs[run.id].status == "failed":
                    runs[run.id] = run
            if outside and outside.id not in {model.id for model in described.models}:
                described = described.model_copy(update={"models": (*described.models, outside)})
            return self._completed(draws, described, runs.values())

        return update_results(self.path, add)

    def _continued(self, results: Results | None) -> Results | None:
        """None where the study starts afresh."""
        if results is None or self.staleness.subject_change(results.description):
            return None
        is_new = not results.finished and self.staleness.changed_baselines(results.description)
        return None if is_new else results

    def _described_baselines(self, old: Description) -> set[str]:
        """Those of which the file has all that it could have."""
        assert old.test_set
        public = self.prepared.dataset.settings.public
        renewed = self.staleness.changed_baselines(old) | self._columns.keys()
        return {
            target
            for target in old.test_set.baseline_errors.keys() - renewed
            if (info := old.baseline_of(target)) and (info.example or not public)
        }

    def _kept_runs(self, old: Results) -> list[Run]:
        # An older failure's text may name a file or a molecule.
        may_stay = self.prepared.dataset.settings.public or not old.description.data.public
        changed = self.staleness.changed_baselines(old.description)
        runs = [run for run in old.failed if may_stay and not changed and self._is_as_planned(run)]
        untimed = {"baseline_cpu_seconds": None} if DELTA in changed else {}
        for run in old.finished:
            runs.append(run.model_copy(update=untimed) if run.target == DIRECT else run)
        return runs

    def _is_as_planned(self, run: Run) -> bool:
        plan = self.prepared.plans.get(run.id)
        return bool(plan and plan.columns.items() <= dict(run).items())

    def _still_true(self, old: Description, runs: Collection[Run]) -> Description:
        """What of the old description the rows still need, in the study file's words of today."""
        assert old.split
        assert old.test_set
        study, dataset = self.prepared.study, self.prepared.dataset
        models = tuple(
            model.model_copy(
                update=study.model(model.id).model_dump(
                    include={"name", "summary"}, exclude_none=True
                )
            )
            for model in old.models
            if any(run.model == model.id for run in runs)
        )
        targets = {*study.all_baselines, *(run.target for run in runs)}
        baselines = {
            target: info.model_copy(
                update={
                    "name": self.prepared.baselines.get(target, info).name,
                    "example": info.example if dataset.settings.public else None,
                }
            )
            for target in old.targets[1:]
            if target in targets - self.staleness.changed_baselines(old)
            and (info := old.baseline_of(target))
            and info.fingerprint
        }
        errors = {t: each for t, each in old.test_set.baseline_errors.items() if t in baselines}
        failed = rows_named(dataset, old.split.baseline_failures, public=old.data.public)
        return old.model_copy(
            update={
                "baseline": baselines.pop(DELTA, None),
                "baselines": baselines,
                "split": old.split.model_copy(
                    update={"baseline_failures": names_of(dataset, failed)}
                ),
                "test_set": old.test_set.model_copy(update={"baseline_errors": errors}),
                "models": models,
                "controls": (),
                "planned": (),
            }
        )

    def _completed(self, draws: Draws, description: Description, runs: Collection[Run]) -> Results:
        """With all that follows from the study and needs no training, for old rows as for new."""
        score, prices = scorer(description), self.prepared.label_cpu_seconds
        reading = {model.id for model in description.models if model.reads}

        def completed(run: Run) -> Run:
            baseline = description.baseline_of(run.target)
            uses_it = baseline and (run.target != DIRECT or run.model in reading)
            columns: dict[str, object] = {
                "baseline": baseline.name if baseline and uses_it else None
            }
            if run.errors is not None:
                used = np.concatenate([draws.draw(run.seed, run.train_size), draws.validation])
                columns |= score(run.errors) | {
                    "labels": len(used),
                    "label_cpu_seconds": None if prices is None else float(prices[used].sum()),
                }
                source = self._columns.get(DELTA if run.target == DIRECT else run.target)
                if source and isinstance(column := source.provider, Column):
                    seconds = float(column.cpu_seconds[used].sum())
                    columns["baseline_cpu_seconds"] = seconds if source.is_timed else None
            return run.model_copy(update=columns)

        results = Results(description, tuple(sorted(map(completed, runs), key=lambda run: run.id)))
        drawings = drawings_for(results, draws.dataset.molecules.take(draws.test))
        return Results(description.model_copy(update={"drawings": drawings}), results.runs)
