"""chemprop's message passing with its own weights, on less arithmetic and memory.

A bond's first state depends only on its kind, and a batch has few kinds. So the first round
multiplies once for each kind, and no round stores the messages that the library cancels again.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from headstart.models.kernels.layers import sum_rows
from headstart.models.kernels.linear import linear
from headstart.molecules.structures import Indices


@dataclass(frozen=True)
class BondBatch:
    """Molecules as directed bonds. It serves the CPU only."""

    molecules: int
    atom_features: torch.Tensor
    """(atoms, 72)"""
    owner: Indices
    """(atoms,): the molecule of each."""
    kind_features: torch.Tensor
    """(kinds, 86): the features of an atom and of a bond that leaves it."""
    kinds: Indices
    """(bonds,)"""
    targets: Indices
    """(bonds,): the atom that each points to."""
    turns: Indices
    """(2, turns): a bond, and one that goes on from its end without turning back."""

    def to(self, device: torch.device) -> Self:
        return self


class _Kinds:
    """Numbers distinct rows of features, so that a molecule is stored as a few integers."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}

    def number(self, rows: NDArray[np.float32]) -> Indices:
        known = self._numbers
        return np.array([known.setdefault(row.tobytes(), len(known)) for row in rows], np.int64)

    def table(self, width: int) -> torch.Tensor:
        rows = np.frombuffer(b"".join(self._numbers), np.float32).reshape(-1, width)
        return torch.tensor(rows, dtype=torch.get_default_dtype())


def bond_batcher(graphs: Iterable[Any], widths: tuple[int, int]) -> Callable[[Indices], BondBatch]:
    """From chemprop's `MolGraph`s, whose atoms and bonds have `widths` features."""
    atom_kinds, bond_kinds = _Kinds(), _Kinds()
    stored = []
    for graph in graphs:
        sources, targets = graph.edge_index
        goes_on = targets[:, None] == sources
        goes_on[np.arange(len(sources)), graph.rev_edge_index] = False
        bonds = bond_kinds.number(np.hstack([graph.V[sources], graph.E], dtype=np.float32))
        stored.append((atom_kinds.number(graph.V), bonds, targets, np.array(goes_on.nonzero())))
    atom_table, bond_table = atom_kinds.table(widths[0]), bond_kinds.table(sum(widths))

    def batch(rows: Indices) -> BondBatch:
        atoms, bonds, targets, turns = zip(*(stored[row] for row in rows), strict=True)
        present, kinds = np.unique(np.concatenate(bonds), return_inverse=True)
        return BondBatch(
            molecules=len(rows),
            atom_features=atom_table.index_select(0, torch.from_numpy(np.concatenate(atoms))),
            owner=np.repeat(np.arange(len(rows)), [len(each) for each in atoms]),
            kind_features=bond_table.index_select(0, torch.from_numpy(present)),
            kinds=kinds,
            targets=_joined(targets, atoms),
            turns=_joined(turns, bonds),
        )

    return batch


def _joined(indices: tuple[Indices, ...], indexed: tuple[Indices, ...]) -> Indices:
    """Each molecule's indices, counted across the batch."""
    sizes = np.array([len(each) for each in indexed])
    starts = np.repeat(sizes.cumsum() - sizes, [each.shape[-1] for each in indices])
    joined: Indices = np.concatenate(indices, axis=-1) + starts
    return joined


def summed_atom_states(passing: Any, batch: BondBatch) -> torch.Tensor:
    """The output of the `BondMessagePassing` module, summed over each molecule."""
    before, after = batch.turns
    bonds, atoms = np.arange(len(batch.kinds)), np.arange(len(batch.owner))
    first = linear(batch.kind_features, passing.W_i.weight)
    states, state_of = first.relu(), batch.kinds
    for _ in range(1, passing.depth):
        terms = torch.cat([first, linear(states, passing.W_h.weight)])
        sources = np.concatenate([batch.kinds, len(first) + state_of[before]])
        states = sum_rows(terms, sources, np.concatenate([bonds, after]), len(bonds)).relu()
        state_of = bonds
    received = sum_rows(states, state_of, batch.targets, len(atoms))
    joined = torch.cat([batch.atom_features, received], dim=1)
    atom_states = linear(joined, passing.W_o.weight, passing.W_o.bias).relu()
    return sum_rows(atom_states, atoms, batch.owner, batch.molecules)
