"""The training, validation and test molecules of one run, and its target on each."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from headstart.files import fingerprint
from headstart.molecules.baselines.opening import with_electronic_structure
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.structures import Floats, Indices, Molecules
from headstart.results.description import DELTA, DIRECT, RunId, Target
from headstart.study.prepared import PreparedStudy
from headstart.study.settling import Settled


@dataclass(frozen=True)
class LabelledSet:
    """Molecules with what a run learns of them, and what it may read."""

    molecules: Molecules
    unfitted_kcal: Floats
    """The target before its composition fit is subtracted."""
    charges: Floats | None = None
    baseline_cpu_seconds: float | None = None
    reading_cpu_seconds: float = 0.0
    """What the model's inputs cost on top of the baseline."""

    def targets_kcal(self, fit: CompositionFit) -> Floats:
        return self.unfitted_kcal - fit.predict(self.molecules)


def labelled(
    prepared: PreparedStudy, settled: Settled, rows: Indices, target: Target, reads: str | None
) -> LabelledSet:
    """All that it needs has been computed by now."""
    dataset, source = prepared.dataset, DELTA if target == DIRECT else target
    found = LabelledSet(dataset.molecules.take(rows), dataset.energy_kcal[rows])
    if source in settled.computed:
        baseline = prepared.baselines[source]
        values = baseline.compute(found.molecules)
        found = LabelledSet(
            found.molecules,
            found.unfitted_kcal - (0.0 if target == DIRECT else values.energy_kcal),
            values.charges,
            float(values.cpu_seconds.sum()) if baseline.is_timed else None,
            float(values.charge_cpu_seconds.sum()) if reads == "charges" else 0.0,
        )
    if reads == "electronic structure":
        molecules, seconds = with_electronic_structure(
            prepared.electronic_structure, found.molecules
        )
        is_baseline = prepared.study.all_baselines[source].is_tblite_gfn2
        paid = (found.baseline_cpu_seconds or 0) if is_baseline else 0
        found = replace(found, molecules=molecules, reading_cpu_seconds=max(seconds - paid, 0))
    return found


@dataclass(frozen=True)
class RunData:
    """All that one run may see."""

    run: RunId
    training: LabelledSet
    validation: LabelledSet
    test: LabelledSet
    draw: str
    """A fingerprint of the training molecules."""

    @classmethod
    def of(
        cls, prepared: PreparedStudy, settled: Settled, run: RunId, reads: str | None = None
    ) -> Self:
        draws = settled.draws
        parts = draws.draw(run.seed, run.train_size), draws.validation, draws.test
        training, validation, test = (
            labelled(prepared, settled, rows, run.target, reads) for rows in parts
        )
        draw = fingerprint(prepared.dataset.fingerprint_ids[parts[0]].tolist())
        return cls(run, training, validation, test, draw)

    def composition_fit(self) -> CompositionFit:
        """From the training draw alone."""
        return CompositionFit.fit(self.training.molecules, self.training.unfitted_kcal)

    def columns(self, fit: CompositionFit) -> dict[str, object]:
        """The columns of the run's row that do not depend on who trained it."""
        seconds = self.training.baseline_cpu_seconds, self.validation.baseline_cpu_seconds
        return self.run._asdict() | {
            "reference_mae": float(np.abs(self.test.targets_kcal(fit)).mean()),
            "baseline_cpu_seconds": None if None in seconds else sum(filter(None, seconds)),
            "draw": self.draw,
        }
