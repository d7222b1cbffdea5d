"""Keeping a results file true to its study: nothing is mixed, and nothing dropped unasked."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

import numpy as np

from headstart.errors import InputError, listing
from headstart.files import fingerprint
from headstart.models.registry import model_ids
from headstart.molecules.draws import Settled, needed_rows, settle
from headstart.results.description import MAIN, Description, ModelInfo, RunId
from headstart.results.file import read_results, update_results, write_results
from headstart.results.merge import joined
from headstart.results.sameness import subject_differences
from headstart.results.schema import Results, Run
from headstart.study.planning import protocol_used, recipe_of, run_key
from headstart.study.prepared import Ground
from headstart.workers.batches import BatchMap


@dataclass(frozen=True)
class Ledger:
    """A results file, seen from the study that should be in it."""

    path: Path
    ground: Ground

    def read(self) -> Results | None:
        return read_results(self.path) if self.path.exists() else None

    def key(self, run: RunId) -> str:
        ground = self.ground
        return run_key(run, recipe_of(ground.study, run), ground.fingerprints)

    @cached_property
    def planned(self) -> list[RunId]:
        return list(self.ground.study.planned())

    def stale(self, results: Results | None) -> dict[RunId, str]:
        """The finished runs that this study would not give, each with the reason."""
        if results is None:
            return {}
        if changed := self.ground.changes_since(results.description):
            return {run.id: f"{' and '.join(changed)} changed" for run in results.finished}
        installed = model_ids()
        reasons = {run.id: self._staleness(run, installed) for run in results.finished}
        return {run: reason for run, reason in reasons.items() if reason}

    def unplanned(self, results: Results | None) -> set[RunId]:
        """Our own runs that the study file no longer asks for."""
        ours = {run.id for run in results.runs if not run.imported} if results else set()
        return ours - {*self.planned}

    def refuse_stale(self, results: Results | None) -> None:
        if stale := self.stale(results):
            raise InputError(
                f"{self.path}: {describe_stale(stale)}\nUndo the change, write to another file "
                "with --output, or pass --replace-stale to set these runs aside and redo them."
            )

    def set_aside(self, *, stale: bool, unplanned: bool) -> Path | None:
        """Take such runs out of the file. Returns a copy of it as it was, if there were any."""
        before = self.read()
        if not stale:
            self.refuse_stale(before)
        leaving = {*self.stale(before), *(self.unplanned(before) if unplanned else ())}
        if not leaving:
            return None
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{fingerprint(sorted(leaving))[:4]}"
        backup = self.path.with_name(f"{self.path.stem}.before-{stamp}.parquet")

        def remove(old: Results | None) -> Results:
            assert old is not None
            write_results(backup, old)
            return Results(old.description, tuple(r for r in old.runs if r.id not in leaving))

        update_results(self.path, remove)
        return backup

    def settle(self, runs: Iterable[RunId], batch_map: BatchMap) -> Settled:
        """Compute the baseline for these runs, keeping out the failures that the file froze."""
        ground, grid, old = self.ground, self.ground.study.grid, self.read()
        dataset, split = ground.dataset, ground.split
        if old and ground.changes_since(old.description):
            old = None
        frozen = old.description.split.baseline_failures if old and old.description.split else ()
        example = RunId("", "direct", min(grid.sizes), grid.seeds[0])  # the worked example's draw
        sizes = sizes_by_seed([example, *runs])
        settled = settle(dataset, split, ground.baseline, sizes, frozen, batch_map)
        if old and old.finished and (new := {*settled.failures} - {*frozen}):
            ids = dataset.molecules.ids
            pool = np.setdiff1d(split.pool, [dataset.row_of[name] for name in frozen])
            trained = sizes_by_seed(run.id for run in old.finished)
            if lost := new & {*ids[needed_rows(dataset, replace(split, pool=pool), trained)]}:
                raise InputError(
                    f"{self.path}: {ground.baseline.name} now fails on {listing(sorted(lost))}, "
                    "which finished runs used. Mend the baseline or its time limit, or write to "
                    "another file with --output."
                )
        return settled

    def record(
        self, description: Description, *new: Run, outside_model: ModelInfo | None = None
    ) -> Results:
        """Bring the description up to date, and add these runs."""
        last = description.model_copy(update={"models": (outside_model,) if outside_model else ()})

        def add(old: Results | None) -> Results:
            # Checked again under the lock: another process may have written meanwhile.
            self.refuse_stale(old)
            if old is None or self.ground.changes_since(old.description):
                return Results(joined(description, last), new)
            if old.finished and subject_differences(old.description, description):
                raise InputError(
                    f"{self.path}: its runs were scored on other molecules, because the baseline "
                    "failed differently for another process. Run the command again."
                )
            runs = {run.id: run for run in old.runs if self._worth_keeping(run)}
            for run in new:
                if run.status == "ok" or run.id not in runs or runs[run.id].status == "failed":
                    runs[run.id] = run
            kept = tuple(runs.values())
            described = joined(description, self._still_described(old, kept))
            return Results(joined(described, last), kept)

        return update_results(self.path, add)

    def _worth_keeping(self, run: Run) -> bool:
        return run.status == "ok" or (run.id in self.planned and run.key == self.key(run.id))

    def _still_described(self, old: Results, kept: tuple[Run, ...]) -> Description:
        """Of the old description, the models that have rows; the study file may rename them."""
        study, present = self.ground.study, {run.model for run in kept}
        models = tuple(
            model.model_copy(
                update=study.model(model.id).model_dump(
                    include={"name", "summary"}, exclude_none=True
                )
            )
            for model in old.description.models
            if model.id in present
        )
        return old.description.model_copy(update={"models": models, "controls": (), "planned": ()})

    def _staleness(self, run: Run, installed: list[str]) -> str | None:
        study = self.ground.study
        controls = {(c.name, c.model, c.target, c.size) for c in study.controls}
        if run.variant != MAIN and (run.variant, *run.id[:3]) not in controls:
            return "the study file no longer has that control"
        if run.imported or run.model not in installed or run.key == self.key(run.id):
            return None
        recipe = recipe_of(study, run.id)
        before = run.protocol | run.settings | {"path": run.path == "fast"}
        now = protocol_used(recipe) | recipe.settings | {"path": recipe.fast}
        changed = [name for name in before | now if before.get(name) != now.get(name)]
        return f"{' and '.join(changed) or 'the code that trains it'} changed"


def sizes_by_seed(runs: Iterable[RunId]) -> dict[int, list[int]]:
    sizes: dict[int, list[int]] = {}
    for seed, size in sorted({(run.seed, run.train_size) for run in runs}):
        sizes.setdefault(seed, []).append(size)
    return sizes


def describe_stale(stale: dict[RunId, str]) -> str:
    by_reason = groupby(sorted(stale, key=stale.__getitem__), key=stale.__getitem__)
    lines = [f"\n  {reason}: {listing(list(runs), limit=8)}" for reason, runs in by_reason]
    return f"{len(stale):,} of its runs {'is' if len(stale) == 1 else 'are'} stale." + "".join(
        lines
    )
