"""From FCHL19's long vectors to a few coordinates: the leading directions of each element."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import qr

from headstart.models.sorf.fchl19 import Fchl19, blocks_among
from headstart.molecules.composition_fit import refuse_unseen_elements
from headstart.molecules.structures import Floats, Indices, Mask, Molecule, Molecules

Singles = NDArray[np.float32]

_SAMPLED_ATOMS = 2000
_REPRESENTED_ATOMS = 2048
# Lifts the tails clear of subnormal numbers, which slow a matrix product.
_NUDGE = np.float32(1e-20)


@dataclass(frozen=True)
class Projection:
    """The blocks of FCHL19 that are kept for the atoms of each element, and their projection.

    All blocks together grow with the square of the number of elements, but a molecule fills few.
    """

    elements: tuple[int, ...]
    representation: Fchl19
    represent: Callable[[Molecule, Fchl19], Floats]
    kept: Mask
    """(elements, blocks)"""

    @cached_property
    def _widths(self) -> Indices:
        return self.representation.block_widths(len(self.elements))

    @cached_property
    def _lengths(self) -> Indices:
        """Of each element's vectors."""
        return np.asarray(self.kept @ self._widths)

    @cached_property
    def _starts(self) -> Indices:
        """(elements, blocks): the first column of each block, or −1 where it is not kept."""
        return np.where(self.kept, np.cumsum(self.kept * self._widths, axis=1) - self._widths, -1)

    def blocks_met(self, molecules: Molecules, sampled: Mask) -> Mask:
        """For each element, the blocks that its sampled molecules can fill."""
        kept = np.zeros_like(self.kept)
        for row in np.flatnonzero(sampled.any(axis=0)).tolist():
            blocks = self._blocks(np.searchsorted(self.elements, molecules[row].numbers))
            kept[np.flatnonzero(sampled[:, row])[:, None], blocks] = True
        return kept

    def fit(self, molecules: Molecules, count: int) -> Singles:
        """Each element's `count` directions, from its first atoms, stacked along the rows."""
        samples: list[list[Singles]] = [[] for _ in self.elements]
        for part in _parts(molecules):
            for sample, (_, vectors) in zip(samples, self._vectors(part), strict=True):
                sample.append(vectors[: _SAMPLED_ATOMS - sum(map(len, sample))].copy())
        directions = np.zeros((self._lengths.sum(), count), np.float32)
        for own, sample in zip(self._by_element(directions), samples, strict=True):
            leading = leading_directions(np.concatenate(sample), count)
            own[:, : leading.shape[1]] = leading
        return directions

    def coordinates(self, molecules: Molecules, directions: Singles) -> Singles:
        """(atoms, directions)"""
        refuse_unseen_elements(molecules, self.elements)
        by_element = self._by_element(directions)
        projected = []
        for part in _parts(molecules):
            projected.append(np.empty((len(part.numbers), directions.shape[1]), np.float32))
            for own, (atoms, vectors) in zip(by_element, self._vectors(part), strict=True):
                projected[-1][atoms] = vectors @ own
        return np.concatenate(projected)

    def _by_element(self, directions: Singles) -> Sequence[Singles]:
        return np.split(directions, np.cumsum(self._lengths)[:-1])

    def _blocks(self, kinds: Indices) -> Indices:
        return blocks_among(np.flatnonzero(np.bincount(kinds)), len(self.elements))

    def _vectors(self, molecules: Molecules) -> Iterator[tuple[Indices, Singles]]:
        """For each element in turn: its atoms, and their kept blocks."""
        kinds = np.searchsorted(self.elements, molecules.numbers)
        vectors = np.full((len(kinds), self._lengths[kinds].max()), _NUDGE)
        ends = molecules.offsets[1:-1]
        for molecule, own, out in zip(
            molecules, np.split(kinds, ends), np.split(vectors, ends), strict=True
        ):
            filled = self.represent(molecule, self.representation)
            _place(filled, own, self._blocks(own), self._widths, self._starts, out)
        for kind, length in enumerate(self._lengths):
            atoms = np.flatnonzero(kinds == kind)
            yield (
                atoms,
                vectors[atoms, :length] if len(atoms) else np.empty((0, length), np.float32),
            )


def sample_by_element(molecules: Molecules, elements: tuple[int, ...]) -> tuple[Molecules, Mask]:
    """Enough molecules for each element, shuffled, and (elements, molecules) which serve which."""
    order = torch.randperm(len(molecules)).numpy()
    owner = molecules.owner
    sampled = np.empty((len(elements), len(order)), dtype=bool)
    for element, own in zip(elements, sampled, strict=True):
        counts = np.bincount(owner[molecules.numbers == element], minlength=len(order))[order]
        own[:] = (counts > 0) & (np.cumsum(counts) - counts < _SAMPLED_ATOMS)
    chosen = sampled.any(axis=0)
    return molecules.take(order[chosen]), sampled[:, chosen]


def leading_directions(vectors: Singles, count: int) -> Floats:
    """Orthonormal columns that span the leading singular directions, neither centred nor scaled.

    Where the vectors span fewer than `count` directions, random ones complete the basis.
    """
    rows = vectors.astype(np.float64)
    length = rows.shape[1]
    basis: Floats = torch.randn(length, min(count, length), dtype=torch.float64).numpy()
    floor = 1e-13 * max(np.square(rows).sum(), 1.0)
    for _ in range(2):
        basis = qr(rows.T @ (rows @ basis) + floor * basis, mode="economic")[0]
    return basis


def _parts(molecules: Molecules) -> Iterator[Molecules]:
    """A few molecules at a time, since one atom's vector has thousands of entries."""
    return map(molecules.take, molecules.rows_in_groups(atoms=_REPRESENTED_ATOMS))


@numba.njit(cache=True)
def _place(
    filled: Floats, kinds: Indices, blocks: Indices, widths: Indices, starts: Indices, out: Singles
) -> None:
    """Add a molecule's `blocks`, which lie side by side in `filled`, to their places in `out`."""
    for atom in range(len(kinds)):
        source = 0
        for block in blocks:
            start = starts[kinds[atom], block]
            if start >= 0:
                for column in range(widths[block]):
                    out[atom, start + column] += np.float32(filled[atom, source + column])
            source += widths[block]
