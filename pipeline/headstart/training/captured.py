"""Passes of one fixed shape, which a GPU replays as a single CUDA graph.

A step of small molecules is hundreds of kernels of a few microseconds each. Launched one by one,
they leave a GPU idle nearly all the time.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import fields
from typing import Any

import numpy as np
import torch

from headstart.models import ops
from headstart.models.base import Examples, Network
from headstart.molecules.structures import Indices
from headstart.training import passes
from headstart.training.optimiser import Optimiser

_SPREADS_OF_ROOM = 2.5
"""Beyond a batch's mean load. About one batch in a hundred then takes a second pass."""
_ROUND_TO = 32
_VARIANTS = 256
"""How many networks and settings one process may compile. torch's own limit is 8."""


class FixedPasses:
    """Gathers each batch on the device, where the draw stays."""

    def __init__(
        self, network: Network[Any], training: Examples, loss: passes.Loss, optimiser: Optimiser
    ) -> None:
        self._network, self._loss, self._optimiser = network, loss, optimiser
        self._resident = network.resident(training.molecules, optimiser.device)
        counts = self._resident.counts
        molecules = min(optimiser.protocol.batch_size, len(counts))
        affordable = (
            passes.MEMORY_UNITS_PER_PASS / network.memory_units(training.molecules.sizes).mean()
        )
        self.room = room_for(counts, min(molecules, math.ceil(affordable)))
        # A pass's rows, filled up with the row after the last, and then its step's size.
        self._request = torch.full((molecules + 2,), len(counts), device=optimiser.device)
        self._energies: Callable[[Network[Any], Any], torch.Tensor] = _energies
        self._run = self._gradient

    def warm_up(self) -> None:
        """On a GPU, compile the network and capture a pass. No weight changes."""
        if not self._request.is_cuda:
            return
        self._gradient()  # a network builds its tables on its first call
        self._energies = _compiled
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            self._gradient()
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=side):
            gradient = self._gradient()

        def replay() -> torch.Tensor:
            graph.replay()
            return gradient

        self._run = replay

    def gradients(self, rows: Indices) -> Iterator[torch.Tensor]:
        """Each is overwritten by the next."""
        counts = self._resident.counts
        for part in passes.runs_within(counts[rows], self.room - 1):
            request = np.full(len(self._request), len(counts))
            request[: part.stop - part.start], request[-1] = rows[part], len(rows)
            self._request.copy_(torch.from_numpy(request), non_blocking=True)
            yield self._run()

    def _gradient(self) -> torch.Tensor:
        rows, step_size = self._request[:-1], self._request[-1]
        batch = self._resident.batch(rows, self.room.tolist())
        with ops.back_end(fast=True), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "TensorFloat32")  # we keep all of float32's digits
            outputs = self._energies(self._network, batch)
            return self._optimiser.gradient(self._loss(outputs, rows, len(rows) / step_size))


def room_for(counts: Indices, molecules: int) -> Indices:
    """Of each sort: for nearly every batch of so many, for any one molecule, and one to spare."""
    likely = molecules * counts.mean(0) + _SPREADS_OF_ROOM * math.sqrt(molecules) * counts.std(0)
    needed = np.maximum(np.ceil(likely).astype(np.int64), counts.max(0))
    room: Indices = (needed // _ROUND_TO + 1) * _ROUND_TO
    return room


def _energies(network: Network[Any], batch: Any) -> torch.Tensor:
    return network.forward(batch)


def _compiled(network: Network[Any], batch: Any) -> torch.Tensor:
    """For any room, so that all of a model's runs share one compilation."""
    for field in fields(batch):
        items = getattr(batch, field.name)
        # Index tables are (2, items); all else has its items first.
        axis = 0 if items.is_floating_point() else items.ndim - 1
        torch._dynamo.maybe_mark_dynamic(items, axis)
    with torch._dynamo.config.patch(
        recompile_limit=_VARIANTS, automatic_dynamic_shapes=False, specialize_float=True
    ):
        energies: torch.Tensor = torch.compile(_energies, fullgraph=True)(network, batch)
    return energies
