"""chemprop's message passing with its own weights, on less arithmetic and memory.

A bond's first state depends only on its kind, and a batch has few kinds. So the first round
multiplies once for each kind, and no round stores the messages that the library cancels again.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import pad

from headstart.models import ops
from headstart.models.resident import Resident, Slots
from headstart.molecules.structures import Indices


@dataclass(frozen=True)
class BondBatch:
    """Molecules as directed bonds."""

    sizes: torch.Tensor
    """(molecules,): the number of atoms in each graph."""
    atom_features: torch.Tensor
    """(atoms, 72)"""
    owner: torch.Tensor
    """(atoms,): the molecule of each."""
    kind_features: torch.Tensor
    """(kinds, 86): the features of an atom and of a bond that leaves it."""
    kinds: torch.Tensor
    """(bonds,)"""
    targets: torch.Tensor
    """(bonds,): the atom that each points to."""
    turns: torch.Tensor
    """(2, turns): a bond, and one that goes on from its end without turning back."""

    def to(self, device: torch.device) -> Self:
        return type(self)(*(getattr(self, field.name).to(device) for field in fields(self)))


class _Kinds:
    """Numbers distinct rows of features, so that a molecule is stored as a few integers."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self._width = 0

    def number(self, rows: NDArray[np.float32]) -> Indices:
        known, self._width = self._numbers, rows.shape[1]
        return np.array([known.setdefault(row.tobytes(), len(known)) for row in rows], np.int64)

    def table(self) -> torch.Tensor:
        rows = np.frombuffer(b"".join(self._numbers), np.float32).reshape(-1, self._width)
        return torch.tensor(rows, dtype=torch.get_default_dtype())


class BondGraphs:
    """chemprop's `MolGraph`s, each kept as its atoms' kinds, and `BondBatch`'s three indices."""

    def __init__(self, graphs: Iterable[Any]) -> None:
        atom_kinds, bond_kinds = _Kinds(), _Kinds()
        self.stored = []
        for graph in graphs:
            sources, targets = graph.edge_index
            goes_on = targets[:, None] == sources
            goes_on[np.arange(len(sources)), graph.rev_edge_index] = False
            bonds = bond_kinds.number(np.hstack([graph.V[sources], graph.E], dtype=np.float32))
            turns = np.array(goes_on.nonzero())
            self.stored.append((atom_kinds.number(graph.V), bonds, targets, turns))
        self.atom_table, self.bond_table = atom_kinds.table(), bond_kinds.table()

    def batch(self, rows: Indices) -> BondBatch:
        atoms, bonds, targets, turns = zip(*(self.stored[row] for row in rows), strict=True)
        present, kinds = np.unique(np.concatenate(bonds), return_inverse=True)
        sizes = np.array([len(each) for each in atoms])
        tensor = torch.from_numpy
        return BondBatch(
            sizes=tensor(sizes),
            atom_features=self.atom_table.index_select(0, tensor(np.concatenate(atoms))),
            owner=tensor(np.repeat(np.arange(len(rows)), sizes)),
            kind_features=self.bond_table.index_select(0, tensor(present)),
            kinds=tensor(kinds),
            targets=tensor(_joined(targets, atoms)),
            turns=tensor(_joined(turns, bonds)),
        )


class ResidentBonds(Resident[BondBatch]):
    """Each bond is a kind of its own, since a batch's number of kinds varies."""

    def __init__(self, graphs: BondGraphs, device: torch.device) -> None:
        counts = [
            (len(atoms), len(bonds), turns.shape[1]) for atoms, bonds, _, turns in graphs.stored
        ]
        super().__init__(np.array(counts), device)
        self._indices = [
            pad(torch.tensor(np.concatenate(column, axis=-1), device=device), (0, 1))
            for column in zip(*graphs.stored, strict=True)
        ]
        self._atom_table = graphs.atom_table.to(device)
        self._bond_table = pad(graphs.bond_table, (0, 0, 0, 1)).to(device)  # or it might be empty

    def gather(self, rows: torch.Tensor, *slots: Slots) -> BondBatch:
        atoms, bonds, turns = slots
        atom_kinds, bond_kinds, targets, turn_ends = self._indices
        return BondBatch(
            sizes=atoms.offsets.diff(),
            atom_features=self._atom_table[atom_kinds[atoms.source]],
            owner=atoms.owner,
            kind_features=self._bond_table[bond_kinds[bonds.source]],
            kinds=torch.arange(len(bonds.source), device=rows.device),
            targets=atoms.locate(targets[bonds.source], bonds),
            turns=bonds.locate(turn_ends[:, turns.source], turns),
        )


def _joined(indices: tuple[Indices, ...], indexed: tuple[Indices, ...]) -> Indices:
    """Each molecule's indices, counted across the batch."""
    sizes = np.array([len(each) for each in indexed])
    starts = np.repeat(sizes.cumsum() - sizes, [each.shape[-1] for each in indices])
    joined: Indices = np.concatenate(indices, axis=-1) + starts
    return joined


def summed_atom_states(passing: Any, batch: BondBatch) -> torch.Tensor:
    """The output of the `BondMessagePassing` module, summed over each molecule."""
    before, after = batch.turns
    bonds, atoms = (torch.arange(len(x), device=x.device) for x in (batch.kinds, batch.owner))
    first = ops.linear(batch.kind_features, passing.W_i.weight)
    states, state_of = first.relu(), batch.kinds
    for _ in range(1, passing.depth):
        terms = torch.cat([first, ops.linear(states, passing.W_h.weight)])
        sources = torch.cat([batch.kinds, len(first) + state_of[before]])
        states = ops.sum_rows(terms, sources, torch.cat([bonds, after]), len(bonds)).relu()
        state_of = bonds
    received = ops.sum_rows(states, state_of, batch.targets, len(atoms))
    joined = torch.cat([batch.atom_features, received], dim=1)
    atom_states = ops.linear(joined, passing.W_o.weight, passing.W_o.bias).relu()
    return ops.sum_rows(atom_states, atoms, batch.owner, len(batch.sizes))
