"""Keeping a results file true to its study: nothing is mixed, and nothing dropped unasked."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from headstart.errors import InputError
from headstart.molecules.draws import Draws
from headstart.results.description import Description, ModelInfo, RunId
from headstart.results.file import keep_copy, read_results, update_results
from headstart.results.sameness import subject_differences
from headstart.results.schema import Results, Run
from headstart.study.carrying_over import carried_over
from headstart.study.derived import with_derived_values
from headstart.study.describing import describe_fully
from headstart.study.prepared import PreparedStudy
from headstart.study.settling import Settled, settle_baselines
from headstart.study.stale_recipes import describe_stale
from headstart.study.staleness import Staleness, draws_of


@dataclass(frozen=True)
class ResultsFile:
    """A results file, seen from the study that should be in it."""

    path: Path
    staleness: Staleness
    inputs_fingerprint: str | None

    @property
    def prepared(self) -> PreparedStudy:
        return self.staleness.prepared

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
                "with --output, or use `run --replace-stale` to set these runs aside and redo them."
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
        old = self._continued(results)
        return draws_of(self.prepared, old.description if old else None)

    def settle(self, runs: Sequence[RunId]) -> Settled:
        """Compute the baselines for these runs, and those that the file does not yet describe."""
        old = self._continued(self.read())
        return settle_baselines(
            self.prepared,
            [
                target
                for target in self.prepared.baselines
                if runs or not (old and self._describes(old.description, target))
            ],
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
            kept = self._kept(stored, description)
            described, runs = kept.description, {run.id: run for run in kept.runs}
            for run in new:
                if run.status == "ok" or run.id not in runs or runs[run.id].status == "failed":
                    runs[run.id] = run
            if outside and outside.id not in {model.id for model in described.models}:
                described = described.model_copy(update={"models": (*described.models, outside)})
            return with_derived_values(self.prepared, draws, described, runs.values())

        return update_results(self.path, add)

    def _kept(self, stored: Results | None, description: Description) -> Results:
        if old := self._continued(stored):
            # Whether its baselines are the same has been settled by computing them.
            bare = old.description.model_copy(update={"baseline": None, "baselines": {}})
            if not subject_differences(description, bare):
                changed = self.staleness.changed_baselines(old.description)
                return carried_over(self.prepared, old, description, changed)
            if old.finished:
                raise InputError(
                    f"{self.path}: its runs were scored on other molecules, because a baseline "
                    "failed differently for another process. Run the command again."
                )
        return Results(description, ())

    def _continued(self, results: Results | None) -> Results | None:
        """None where the study starts afresh."""
        if results is None or self.staleness.subject_change(results.description):
            return None
        is_new = not results.finished and self.staleness.changed_baselines(results.description)
        return None if is_new else results

    def _describes(self, old: Description, target: str) -> bool:
        """Whether the file has all that it could have of a baseline."""
        assert old.test_set
        info = old.baseline_of(target)
        return bool(
            info
            and target in old.test_set.baseline_errors
            and (info.example or not self.prepared.dataset.settings.public)
            and target not in self.staleness.changed_baselines(old)
            and not self.prepared.baselines[target].column_unit  # its price may have changed
        )
