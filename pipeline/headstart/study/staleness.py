"""Which stored runs the study would not give now: its data, split, baselines or recipes changed."""

from dataclasses import dataclass, field

from headstart.agreement import energies_agree
from headstart.molecules.draws import Draws
from headstart.molecules.naming import rows_named
from headstart.results.description import DELTA, DIRECT, BaselineInfo, Description, RunId, Target
from headstart.results.sameness import baseline_aspect, same_baseline
from headstart.results.schema import Results
from headstart.study.describing import difference_statistics
from headstart.study.prepared import PreparedStudy
from headstart.study.stale_recipes import stale_recipes
from headstart.workers.batches import BatchMap


def draws_of(prepared: PreparedStudy, old: Description | None) -> Draws:
    """Without the structures that a file of the same data and split has left out."""
    dataset, failures = prepared.dataset, list[str]()
    if old and old.split:
        rows = rows_named(dataset, old.split.baseline_failures, public=old.data.public)
        failures = dataset.molecules.ids[rows].tolist()
    return Draws(dataset, prepared.split, tuple(sorted({*failures})))


@dataclass(frozen=True)
class Staleness:
    """Holds any results against one prepared study."""

    prepared: PreparedStudy
    batch_map: BatchMap
    _verdicts: dict[tuple[Target, BaselineInfo], str | None] = field(default_factory=dict)

    def reasons(self, results: Results | None) -> dict[RunId, str]:
        """The finished runs that are stale, each with the reason."""
        if results is None:
            return {}
        if change := self.subject_change(results.description):
            return dict.fromkeys((run.id for run in results.finished), change)
        stale = stale_recipes(self.prepared.study, results)
        changed = self.changed_baselines(results.description)
        reading = {model.id for model in results.description.models if model.reads}
        for run in results.finished:
            target = DELTA if run.target == DIRECT and run.model in reading else run.target
            if target in changed:
                stale[run.id] = f"{baseline_aspect(target)} {changed[target]}"
        return stale

    def subject_change(self, old: Description) -> str | None:
        """Why no run of it can stay, if none can."""
        dataset, split = self.prepared.dataset, old.split
        if old.data.fingerprint != dataset.fingerprint:
            return "the data changed"
        if not split or split.assignment != self.prepared.split.fingerprint:
            if (
                split
                and split.too_large_for_pool
                and not self.prepared.study.split.extrapolation_above
            ):
                limit = f"extrapolation_above = {split.extrapolation_above}"
                return f"the split changed (they were made with [split] {limit})"
            return "the split changed"
        try:
            draws_of(self.prepared, old)
        except KeyError as error:
            return f"the data no longer has the name {error}, of a structure that was left out"
        return None

    def changed_baselines(self, old: Description) -> dict[Target, str]:
        """The targets whose baseline now computes something else, each with how that showed.

        The data and the split must be the same.
        """
        return {
            target: change
            for target in self.prepared.baselines
            if (info := old.baseline_of(target)) and (change := self._change(target, info, old))
        }

    def _change(self, target: Target, info: BaselineInfo, old: Description) -> str | None:
        """By its probe, and by the whole test set as soon as that costs nothing."""
        if (target, info) in self._verdicts or not info.probe:
            return self._verdicts.get((target, info))
        dataset, baseline = self.prepared.dataset, self.prepared.baselines[target]
        if baseline.column_unit and not info.version:
            return None if info.fingerprint in baseline.column_fingerprints else "changed"

        def verdict(change: str | None) -> str | None:
            return self._verdicts.setdefault((target, info), change)

        rows = draws_of(self.prepared, old).test
        probed = dataset.molecules.take(rows[list(info.probe.structures)])
        values = baseline.compute(probed, self.batch_map)
        for name, cause in zip(probed.ids, values.failures, strict=True):
            if cause:
                return verdict(f"now fails on {name} ({cause})")
        if not energies_agree(values.energy_kcal.sum(), info.probe.total_kcal):
            return verdict("changed")
        test = dataset.molecules.take(rows)
        if baseline.provider.missing(test):
            return None
        values = baseline.compute(test, self.batch_map)
        if values.failed.any():
            return None  # the same method, in conflict with the runs: settling reports that
        now = BaselineInfo(
            name=baseline.name, version=baseline.version, fingerprint=baseline.fingerprint
        ).model_copy(update=difference_statistics(dataset.energy_kcal[rows] - values.energy_kcal))
        return verdict(None if same_baseline(info, now) else "changed")
