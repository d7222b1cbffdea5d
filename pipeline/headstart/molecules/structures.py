"""Molecules in flat arrays, so that a million of them are cheap to hold, slice and send."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Molecule:
    """One structure."""

    id: str
    numbers: NDArray[np.uint8]
    positions: Floats
    """(atoms, 3), in Å."""
    charge: int = 0
    unpaired: int = 0
    smiles: str | None = None

    @property
    def formula(self) -> str:
        """In Hill order, such as C2H6O."""
        from ase.symbols import Symbols  # late: model settings are read without ASE

        return str(Symbols(self.numbers).get_chemical_formula())


@dataclass(frozen=True)
class Molecules:
    """Many structures. Structure i owns the atoms `offsets[i]:offsets[i + 1]`."""

    ids: NDArray[np.object_]
    numbers: NDArray[np.uint8]
    positions: Floats
    """(atoms, 3), in Å."""
    offsets: Indices
    charge: Indices
    unpaired: Indices
    smiles: NDArray[np.object_]
    electronic: Floats | None = None
    """(atoms, features) from GFN2-xTB, for a model that reads them; NaN where it failed."""

    @classmethod
    def of(cls, molecules: Iterable[Molecule]) -> Self:
        each = list(molecules)
        return cls(
            ids=np.array([m.id for m in each], dtype=object),
            numbers=np.concatenate([[], *(m.numbers for m in each)]).astype(np.uint8),
            positions=np.concatenate([np.empty((0, 3)), *(m.positions for m in each)]),
            offsets=np.cumsum([0, *(len(m.numbers) for m in each)]),
            charge=np.array([m.charge for m in each], dtype=np.int64),
            unpaired=np.array([m.unpaired for m in each], dtype=np.int64),
            smiles=np.array([m.smiles for m in each], dtype=object),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, row: int) -> Molecule:
        atoms = slice(self.offsets[row], self.offsets[row + 1])
        return Molecule(
            self.ids[row],
            self.numbers[atoms],
            self.positions[atoms],
            int(self.charge[row]),
            int(self.unpaired[row]),
            self.smiles[row],
        )

    def __iter__(self) -> Iterator[Molecule]:
        return (self[row] for row in range(len(self)))

    @property
    def sizes(self) -> Indices:
        """Atoms in each structure."""
        return np.diff(self.offsets)

    @property
    def owner(self) -> Indices:
        """The structure that each atom belongs to."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def elements(self) -> tuple[int, ...]:
        """The atomic numbers present, ascending."""
        present = np.zeros(256, dtype=bool)
        present[self.numbers] = True
        return tuple(np.flatnonzero(present).tolist())

    @property
    def heavy_atoms(self) -> Indices:
        """Atoms other than hydrogen in each structure."""
        return self.total(self.numbers > 1)

    def total(self, per_atom: NDArray[np.uint8] | Mask) -> Indices:
        """The sum of a per-atom count over each structure."""
        return np.array(np.add.reduceat(per_atom, self.offsets[:-1], dtype=np.int32), np.int64)

    def batches(self, size: int) -> Iterator[Self]:
        """Consecutive runs of at most `size` structures."""
        for start in range(0, len(self), size):
            yield self.take(np.arange(start, min(start + size, len(self))))

    def rows_in_groups(self, atoms: int) -> list[Indices]:
        """All rows, in runs of about this many atoms."""
        group = self.offsets[:-1] // atoms
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(group)) + 1)

    def atoms_of(self, rows: ArrayLike) -> Indices:
        """Indices into any per-atom array, for these structures in this order."""
        rows = np.asarray(rows, dtype=np.int64)
        ends = self.offsets[rows + 1]
        sizes = ends - self.offsets[rows]
        starts: Indices = np.repeat(ends - np.cumsum(sizes), sizes)
        return starts + np.arange(len(starts))

    def take(self, rows: ArrayLike) -> Self:
        rows = np.asarray(rows, dtype=np.int64)
        atoms = self.atoms_of(rows)
        return type(self)(
            ids=self.ids[rows],
            numbers=self.numbers[atoms],
            positions=self.positions[atoms],
            offsets=np.concatenate([[0], np.cumsum(self.offsets[rows + 1] - self.offsets[rows])]),
            charge=self.charge[rows],
            unpaired=self.unpaired[rows],
            smiles=self.smiles[rows],
            electronic=None if self.electronic is None else self.electronic[atoms],
        )
