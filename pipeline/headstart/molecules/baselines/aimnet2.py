"""An ASE calculator for AIMNet2's TorchScript ensembles, whose own package needs an old torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from ase import Atoms
from ase.calculators.calculator import Calculator, all_changes

from headstart.errors import listing

ELEMENTS = frozenset({"H", "B", "C", "N", "O", "F", "Si", "P", "S", "Cl", "As", "Se", "Br", "I"})


class Aimnet2(Calculator):  # type: ignore[misc]  # ASE has no types
    """Energies and atomic charges of closed shells, which is all that it was trained on."""

    implemented_properties = ["energy", "charges"]

    def __init__(self, weights: str) -> None:
        super().__init__()
        # Opened first, so that a machine without the file does not wait for torch.
        with Path(weights).open("rb") as stream:
            import torch

            ensemble = torch.jit.load(stream, map_location="cpu")
        # Each member is wrapped in a calculation of forces, which would more than double the cost.
        self._members = [wrapped.module for wrapped in ensemble.models.children()]

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] = ("energy",),
        system_changes: Sequence[str] = all_changes,
    ) -> None:
        import torch

        super().calculate(atoms, properties, system_changes)
        given = self.atoms
        charge = round(given.get_initial_charges().sum())
        if unknown := {*given.symbols} - ELEMENTS:
            raise ValueError(f"AIMNet2 was not trained on {listing(sorted(unknown))}")
        if (given.numbers.sum() - charge) % 2 or round(given.get_initial_magnetic_moments().sum()):
            raise ValueError("AIMNet2 was not trained on open shells")
        inputs = {
            "coord": torch.tensor(given.positions[np.newaxis], dtype=torch.float32),
            "numbers": torch.tensor(given.numbers[np.newaxis], dtype=torch.long),
            "charge": torch.tensor([charge], dtype=torch.float32),
        }
        # Optimising the graph only costs time, since molecules differ in shape.
        with torch.no_grad(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
            outputs = [member(dict(inputs)) for member in self._members]
        energy, charges = (
            np.mean([each[name][0].double().numpy() for each in outputs], axis=0)
            for name in ("energy", "charges")
        )
        self.results = {"energy": float(energy), "charges": charges}
