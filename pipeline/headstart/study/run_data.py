"""The training, validation and test molecules of one run, and its target on each."""

from dataclasses import dataclass
from typing import Self

from headstart.files import fingerprint
from headstart.models.base import Examples
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.dataset import DataSet
from headstart.molecules.draws import Settled
from headstart.molecules.structures import Floats, Indices, Molecules
from headstart.results.description import RunId, Target


@dataclass(frozen=True)
class LabelledSet:
    """Molecules with their reference and baseline values."""

    molecules: Molecules
    reference_kcal: Floats
    baseline_kcal: Floats
    charges: Floats | None
    baseline_cpu_seconds: float
    charge_cpu_seconds: float
    """Zero, unless the baseline has no charges and they come from a second calculation."""

    @classmethod
    def of(cls, dataset: DataSet, settled: Settled, rows: Indices) -> Self:
        values = settled.values(rows)
        return cls(
            dataset.molecules.take(rows),
            dataset.energy_kcal[rows],
            values.energy_kcal,
            values.charges,
            float(values.cpu_seconds.sum()),
            float(values.charge_cpu_seconds.sum()),
        )

    def unfitted_kcal(self, target: Target) -> Floats:
        """The target before its composition fit is subtracted."""
        return self.reference_kcal - (self.baseline_kcal if target == "delta" else 0.0)

    def examples(self, target: Target, fit: CompositionFit) -> Examples:
        residual = self.unfitted_kcal(target) - fit.predict(self.molecules)
        return Examples(self.molecules, residual, self.charges)


@dataclass(frozen=True)
class RunData:
    """All that one run may see."""

    run: RunId
    training: LabelledSet
    validation: LabelledSet
    test: LabelledSet

    @classmethod
    def of(cls, dataset: DataSet, settled: Settled, run: RunId) -> Self:
        parts = settled.draw(run.seed, run.train_size), settled.validation, settled.test
        return cls(run, *(LabelledSet.of(dataset, settled, rows) for rows in parts))

    def composition_fit(self) -> CompositionFit:
        """From the training draw alone."""
        training = self.training
        return CompositionFit.fit(training.molecules, training.unfitted_kcal(self.run.target))

    def columns(self, fit: CompositionFit) -> dict[str, object]:
        """The columns of the run's row that do not depend on who trained it."""
        unlearned = self.test.examples(self.run.target, fit).targets_kcal
        return self.run._asdict() | {
            "reference_mae": float(abs(unlearned).mean()),
            "baseline_cpu_seconds": self.training.baseline_cpu_seconds
            + self.validation.baseline_cpu_seconds,
            "draw": fingerprint(self.training.molecules.ids.tolist()),
        }
