"""Which stored runs the study would not give now: its data, split, baselines or recipes changed."""

from dataclasses import dataclass, field

import numpy as np

from headstart.agreement import energies_agree
from headstart.molecules.naming import rows_named
from headstart.results.description import DELTA, DIRECT, BaselineInfo, Description, RunId, Target
from headstart.results.sameness import baseline_title, same_baseline
from headstart.results.schema import Results
from headstart.study.describing import difference_statistics
from headstart.study.prepared import PreparedStudy
from headstart.study.stale_recipes import stale_recipes
from headstart.workers.batches import BatchMap


@dataclass(frozen=True)
class Staleness:
    """Holds any results against one prepared study."""

    prepared: PreparedStudy
    batch_map: BatchMap
    _settled: dict[tuple[Target, BaselineInfo], bool] = field(default_factory=dict)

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
                stale[run.id] = f"{baseline_title(target)} changed"
        return stale

    def subject_change(self, old: Description) -> str | None:
        """Why no run of it can stay, if none can."""
        prepared = self.prepared
        if old.data.fingerprint != prepared.dataset.fingerprint:
            return "the data changed"
        if old.split and old.split.assignment == prepared.split.fingerprint:
            return None
        if (
            old.split
            and old.split.too_large_for_pool
            and not prepared.study.split.extrapolation_above
        ):
            limit = f"extrapolation_above = {old.split.extrapolation_above}"
            return f"the split changed (they were made with [split] {limit})"
        return "the split changed"

    def changed_baselines(self, old: Description) -> set[Target]:
        """The targets whose baseline now computes something else. The data must be the same."""
        return {
            target
            for target in self.prepared.baselines
            if (info := old.baseline_of(target)) and info.probe and self._changed(target, info, old)
        }

    def _changed(self, target: Target, info: BaselineInfo, old: Description) -> bool:
        """By its probe, and by the whole test set as soon as that costs nothing."""
        if (verdict := self._settled.get((target, info))) is not None:
            return verdict
        assert old.test_set
        assert info.probe
        dataset, baseline = self.prepared.dataset, self.prepared.baselines[target]
        rows = rows_named(dataset, old.test_set.ids, public=old.data.public)
        probed = rows[list(info.probe.structures)]
        total_kcal = baseline.compute(
            dataset.molecules.take(probed), self.batch_map
        ).energy_kcal.sum()
        # A failure shows a broken installation, not another method, and is reported as that.
        if np.isfinite(total_kcal) and not energies_agree(total_kcal, info.probe.total_kcal):
            return self._settled.setdefault((target, info), True)
        test = dataset.molecules.take(rows)
        if baseline.provider.missing(test):
            return False
        values = baseline.compute(test, self.batch_map)
        if values.failed.any():
            return bool(baseline.column_unit)  # a column that has lost a value is another column
        now = BaselineInfo(
            name=baseline.name,
            version=baseline.version,
            fingerprint=baseline.fingerprint,
        ).model_copy(update=difference_statistics(dataset.energy_kcal[rows] - values.energy_kcal))
        return self._settled.setdefault((target, info), not same_baseline(info, now))
