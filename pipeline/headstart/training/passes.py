"""From the rows of a step to its gradient, in as many passes as memory asks for."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from headstart.models.base import Examples, Network
from headstart.molecules.structures import Indices
from headstart.training.optimiser import Optimiser

# A step on more is made in several passes. It is one molecule of 2,000 atoms, or 250 of QM9's.
MEMORY_UNITS_PER_PASS = 72_000


class Loss:
    """The mean absolute miss for each atom. The row after the last counts for nothing."""

    def __init__(self, training: Examples, scale_kcal: float, device: torch.device) -> None:
        columns = [training.targets_kcal / scale_kcal, 1 / training.molecules.sizes]
        self._targets, self._per_atom = torch.tensor(
            np.pad(columns, ((0, 0), (0, 1))), dtype=torch.get_default_dtype(), device=device
        )

    def __call__(
        self, outputs: torch.Tensor, rows: torch.Tensor, share: float | torch.Tensor
    ) -> torch.Tensor:
        """`share` is the number of `rows` over the size of their step."""
        misses: torch.Tensor = outputs - self._targets[rows]
        loss: torch.Tensor = (misses.abs() * self._per_atom[rows]).mean() * share
        return loss


class Passes:
    """Each batch is built on the host, and has the shape of its molecules."""

    def __init__(
        self, network: Network[Any], training: Examples, loss: Loss, optimiser: Optimiser
    ) -> None:
        self._network, self._loss, self._optimiser = network, loss, optimiser
        self._batches = network.batcher(training.molecules)
        self._memory_units = network.memory_units(training.molecules.sizes)

    def warm_up(self) -> None:
        """There is nothing to compile ahead."""

    def gradients(self, rows: Indices) -> Iterator[torch.Tensor]:
        device = self._optimiser.device
        for part in runs_within(self._memory_units[rows], MEMORY_UNITS_PER_PASS):
            some = rows[part]
            outputs = self._network(self._batches(some).to(device))
            picked = torch.from_numpy(some).to(device)
            yield self._optimiser.gradient(self._loss(outputs, picked, len(some) / len(rows)))


def runs_within(loads: Indices, limit: ArrayLike) -> Iterator[slice]:
    """Consecutive runs whose loads add up to `limit` at most. A larger load is a run by itself.

    Loads of several sorts are columns, each with its own limit.
    """
    totals = loads.reshape(len(loads), -1).cumsum(axis=0)
    start, reach = 0, np.atleast_1d(limit)
    while start < len(loads):
        fitting = min(map(_count_up_to, totals.T, reach))
        stop = max(fitting, start + 1)
        yield slice(start, stop)
        start, reach = stop, totals[stop - 1] + limit


def _count_up_to(totals: Indices, reach: int) -> int:
    return int(totals.searchsorted(reach, side="right"))
