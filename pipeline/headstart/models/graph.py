"""The neighbour list that the geometric networks share."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Self

import numba
import numpy as np
import torch

from headstart.models import ops
from headstart.models.base import Network
from headstart.molecules.structures import Floats, Indices, Molecules

_NEIGHBOURS_IN_BULK = 60
"""Within 5 Å of an atom, in a liquid or a protein."""


@dataclass(frozen=True)
class Graph:
    """A batch of molecules, with each unordered pair of neighbours once."""

    numbers: torch.Tensor
    """(atoms,)"""
    positions: torch.Tensor
    """(atoms, 3), in Å."""
    owner: torch.Tensor
    """(atoms,): the molecule of each atom, ascending."""
    offsets: torch.Tensor
    """(molecules + 1,)"""
    charge: torch.Tensor
    """(molecules,)"""
    unpaired: torch.Tensor
    """(molecules,)"""
    pairs: torch.Tensor
    """(2, pairs): atoms i < j of one molecule, sorted by i and then j."""
    vectors: torch.Tensor
    """(pairs, 3): from i to j."""

    def to(self, device: torch.device) -> Self:
        return type(self)(*(getattr(self, field.name).to(device) for field in fields(self)))

    def sum_over_atoms(self, values: torch.Tensor) -> torch.Tensor:
        """(atoms, ...) to (molecules, ...)."""
        totals = values.new_zeros((len(self.charge), *values.shape[1:]))
        return totals.index_add(0, self.owner, values)


def build_graph(molecules: Molecules, cutoff: float) -> Graph:
    """Floats take torch's default type."""
    sizes = molecules.sizes
    # Centred in float64, so that a far-away origin costs float32 no digits.
    centres = np.add.reduceat(molecules.positions, molecules.offsets[:-1]) / sizes[:, None]
    positions = molecules.positions - np.repeat(centres, sizes, axis=0)
    pairs, vectors = _pairs_within(positions, molecules.offsets, cutoff)
    real = torch.get_default_dtype()
    return Graph(
        numbers=torch.from_numpy(molecules.numbers.astype(np.int64)),
        positions=torch.from_numpy(positions).to(real),
        owner=torch.from_numpy(molecules.owner),
        offsets=torch.tensor(molecules.offsets),
        charge=torch.tensor(molecules.charge, dtype=real),
        unpaired=torch.tensor(molecules.unpaired, dtype=real),
        pairs=torch.from_numpy(pairs),
        vectors=torch.from_numpy(vectors).to(real),
    )


class GraphNetwork(Network[Graph]):
    """A network on the neighbours within `settings.cutoff` Å."""

    def __call__(self, batch: Graph) -> torch.Tensor:
        with ops.back_end(fast=self.fast):
            energies: torch.Tensor = super().__call__(batch)
        return energies

    def memory_units(self, sizes: Indices) -> Indices:
        pairs: Indices = sizes * np.minimum(sizes - 1, _NEIGHBOURS_IN_BULK) // 2
        return super().memory_units(sizes) + pairs

    def batcher(self, molecules: Molecules) -> Callable[[Indices], Graph]:
        return lambda rows: build_graph(molecules.take(rows), self.settings.cutoff)


@numba.njit(cache=True)
def _pairs_within(positions: Floats, offsets: Indices, cutoff: float) -> tuple[Indices, Floats]:
    sizes = offsets[1:] - offsets[:-1]
    room = (sizes * (sizes - 1) // 2).sum()
    pairs = np.empty((2, room), np.int64)
    vectors = np.empty((room, 3))
    count = 0
    for molecule in range(len(sizes)):
        for i in range(offsets[molecule], offsets[molecule + 1]):
            for j in range(i + 1, offsets[molecule + 1]):
                squared = 0.0
                for axis in range(3):
                    vectors[count, axis] = positions[j, axis] - positions[i, axis]
                    squared += vectors[count, axis] ** 2
                if squared < cutoff * cutoff:
                    pairs[0, count] = i
                    pairs[1, count] = j
                    count += 1
    return pairs[:, :count].copy(), vectors[:count]
