"""Baseline energies that the user's file already holds."""

from dataclasses import dataclass

import numpy as np

from headstart.molecules.baselines.method import SinglePoint
from headstart.molecules.structures import Floats, Molecules
from headstart.molecules.table import MoleculeTable
from headstart.workers.batches import BatchMap


@dataclass(frozen=True)
class ColumnLookup:
    """Looks structures up by id. One without a value counts as failed."""

    table: MoleculeTable
    energy_kcal: Floats
    cpu_seconds: Floats

    def __call__(self, molecules: Molecules, batch_map: BatchMap) -> list[SinglePoint | str]:
        return [
            SinglePoint(self.energy_kcal[row], self.cpu_seconds[row])
            if np.isfinite(self.energy_kcal[row])
            else "its column has no finite value"
            for row in (self.table.row_of[name] for name in molecules.ids)
        ]

    def missing(self, molecules: Molecules) -> int:
        return 0
