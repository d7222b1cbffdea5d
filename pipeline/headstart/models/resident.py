"""A draw that stays on the GPU, where batches of one fixed shape are gathered from it.

Molecules have items of several sorts, such as atoms and pairs. A batch has room for a fixed number
of each, and packs its molecules' items at the front. The rest belongs to one spare molecule, the
last, whose energy counts for nothing.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from headstart.molecules.structures import Indices


class Slots(NamedTuple):
    """What fills a batch's room for one sort of item."""

    source: torch.Tensor
    """(room,): each slot's item in the draw. Spare slots name the one after the last."""
    owner: torch.Tensor
    """(room,): each slot's molecule in the batch, ascending."""
    offsets: torch.Tensor
    """(molecules + 1,): where each molecule's slots start, and where the spare one's end."""

    def locate(self, within: torch.Tensor, referrers: "Slots") -> torch.Tensor:
        """Our slots for the `referrers`, which name our items by their place `within` a molecule.

        Spare referrers get our spare slots in turn: sums into a single one would queue.
        """
        spare = referrers.owner == len(self.offsets) - 2
        turns = torch.arange(len(spare), device=spare.device) % self.offsets[-2:].diff()
        return self.offsets[referrers.owner] + torch.where(spare, turns, within)


class Resident[B](ABC):
    """A subclass stores the items, each table with one more row that fills the spare slots."""

    def __init__(self, counts: Indices, device: torch.device) -> None:
        self.counts = counts
        """(molecules, sorts)"""
        by_sort = torch.tensor(np.pad(counts.T, ((0, 0), (0, 1))), device=device)
        self._counts, self._starts = by_sort, by_sort.cumsum(1) - by_sort

    def batch(self, rows: torch.Tensor, room: Sequence[int]) -> B:
        """`rows` ends in one or more of the row after the last, and leaves room of every sort."""
        counts, starts = self._counts[:, rows], self._starts[:, rows]
        begins = counts.cumsum(1) - counts
        slots = []
        for sort, size in enumerate(room):
            places = torch.arange(size, device=rows.device)
            owner = torch.searchsorted(begins[sort], places, right=True) - 1
            source = places + (starts[sort] - begins[sort])[owner]
            offsets = torch.nn.functional.pad(begins[sort], (0, 1), value=size)
            slots.append(Slots(source.minimum(self._starts[sort, -1]), owner, offsets))
        return self.gather(rows, *slots)

    @abstractmethod
    def gather(self, rows: torch.Tensor, *slots: Slots) -> B:
        """The batch with these slots, of each sort in the order of `counts`."""
