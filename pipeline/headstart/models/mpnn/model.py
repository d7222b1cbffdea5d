"""Our own message-passing network, designed for accuracy per core-hour.

The scales and rates here were searched for on validation molecules, under the shared protocol.
"""

import math
from collections.abc import Sequence

import torch
from pydantic import Field
from torch import nn
from torch.nn import functional

from headstart.models import ops
from headstart.models.graph import Graph, GraphNetwork
from headstart.models.harmonics import harmonics
from headstart.models.mpnn.products import ROWS, message_terms, multiply_within_atoms
from headstart.validation import Record

_SHORTEST_BOND = 0.7  # Å: where the radial functions start
_TYPICAL_BOND = 1.5  # Å
_CROWDING = 0.8  # 1/Å: how fast the radial functions widen with distance
_ELECTRON_SHARES = 3


class MpnnSettings(Record):
    layers: int = Field(default=2, ge=1, le=16)
    """Rounds of message passing."""
    channels: int = Field(default=48, ge=1, le=1024)
    """Width of the messages, and of the features that turn with the molecule."""
    features: int = Field(default=64, ge=2, le=4096)
    """Width of an atom's invariant state."""
    hidden: int = Field(default=128, ge=1, le=8192)
    """Width of the perceptron that updates that state."""
    radial_functions: int = Field(default=24, ge=2, le=256)
    """Gaussians that expand a distance."""
    cutoff: float = Field(default=5.0, ge=1)
    """Reach of one round, in Å."""


class Mpnn(GraphNetwork):
    name = "MPNN"
    summary = (
        "Our own message-passing network: a few rounds of cheap directional messages, "
        "multiplied within each atom into many-body invariants."
    )
    Settings = MpnnSettings
    libraries = ("numba",)
    tuned = True
    sees_charge_and_spin = True

    settings: MpnnSettings
    known: torch.Tensor

    def __init__(self, settings: MpnnSettings, elements: tuple[int, ...], *, fast: bool) -> None:
        super().__init__(settings, elements, fast=fast)
        self.register_buffer("known", torch.tensor(elements), persistent=False)
        inputs = len(elements) + _ELECTRON_SHARES
        self.embedding = Dense(inputs, settings.features, 0.7 * math.sqrt(inputs), rate=8)
        self.layers = nn.ModuleList(
            Layer(settings, len(elements), first=n == 0, last=n == settings.layers - 1)
            for n in range(settings.layers)
        )
        self.readout = Dense(settings.features, 1, gain=0, rate=2, bias=0)

    @classmethod
    def has_fast_path(cls, settings: MpnnSettings) -> bool:
        return True

    def forward(self, batch: Graph) -> torch.Tensor:
        distances = batch.vectors.norm(dim=1, keepdim=True)
        basis = radial_basis(distances, self.settings.radial_functions, self.settings.cutoff)
        angular = harmonics(batch.vectors / distances)
        element = (batch.numbers[:, None] == self.known).to(basis.dtype)
        state = self.embedding(torch.cat([element, _electron_shares(batch)], dim=1))
        blocks: Sequence[torch.Tensor] = ()
        energies = []
        for layer in self.layers:
            state, blocks, energy = layer(state, blocks, batch.pairs, basis, angular)
            energies.append(energy)
        # One readout serves all elements and learns twice as fast; each element's own corrects it.
        heard = functional.pad(element, (0, 1), value=2.0)
        by_atom = (torch.stack(energies).sum(0) * heard).sum(1) + self.readout(state)[:, 0]
        return batch.sum_over_atoms(by_atom)


def _electron_shares(batch: Graph) -> torch.Tensor:
    """(atoms, 3): even shares of the molecule's missing, surplus and unpaired electrons."""
    totals = torch.stack([batch.charge.relu(), (-batch.charge).relu(), batch.unpaired], dim=1)
    return (totals / batch.offsets.diff()[:, None])[batch.owner]


def radial_basis(distances: torch.Tensor, count: int, cutoff: float) -> torch.Tensor:
    """(pairs, 1) to (pairs, count): Gaussians that are narrow at bond lengths and fade smoothly."""
    floor = math.exp(-_CROWDING * (cutoff - _SHORTEST_BOND))
    closeness = (torch.exp(-_CROWDING * (distances - _SHORTEST_BOND)) - floor) / (1 - floor)
    offsets = closeness * (count - 1) - torch.arange(count, device=distances.device)
    envelope = torch.cos(distances * (math.pi / 2 / cutoff)) ** 2
    # The clamp keeps the tails clear of subnormal numbers, which are slow.
    gaussians = torch.exp(-0.5 * offsets.square().clamp(max=60))
    return gaussians * (0.7 * envelope * (_TYPICAL_BOND / distances) ** 1.75)


class Layer(nn.Module):
    """Sum messages, multiply the sums with each other, and update each atom from the products."""

    def __init__(self, settings: MpnnSettings, elements: int, *, first: bool, last: bool) -> None:
        super().__init__()
        self.last, self.channels = last, settings.channels
        channels, features, radial = settings.channels, settings.features, settings.radial_functions
        self.terms = message_terms(1 if first else len(ROWS))
        self.paths = len({term.filter for term in self.terms})
        self.filters = Dense(radial, self.paths * channels, math.sqrt(radial) / 2, rate=5)
        # The bias lets all elements share what is learned about geometry.
        self.message = Dense(features, channels, gain=0.5, rate=1, bias=1)
        self.left = Mixer(len(ROWS), channels, gain=1, rate=1.5)
        self.right = Mixer(len(ROWS), channels, gain=1, rate=1.5)
        self.carry = None if last else Mixer(len(ROWS) - 1, channels, gain=0.3, rate=1.5)
        invariants = features + (1 + len(ROWS)) * channels
        self.hidden = Dense(invariants, settings.hidden, gain=1, rate=1, bias=0)
        self.update = Dense(settings.hidden, features, gain=0.3, rate=1, bias=0)
        self.readout = Dense(invariants, elements + 1, gain=0, rate=0.3)

    def forward(
        self,
        state: torch.Tensor,
        blocks: Sequence[torch.Tensor],
        pairs: torch.Tensor,
        basis: torch.Tensor,
        angular: torch.Tensor,
    ) -> tuple[torch.Tensor, Sequence[torch.Tensor], torch.Tensor]:
        """The next `state` (atoms, features) and `blocks` of degree 1 and 2, and the readouts."""
        normalised = functional.layer_norm(state, state.shape[1:])
        sent = [self.message(normalised)[:, None], *blocks]
        filters = self.filters(basis).view(-1, self.paths, self.channels)
        sums = ops.convolve(sent, filters, pairs, angular, self.terms, ROWS)
        inner, *products = multiply_within_atoms(
            self.left(sums), self.right(sums), with_blocks=not self.last
        )
        invariants = torch.cat([normalised, sums[0].flatten(1), inner.flatten(1)], dim=1)
        state = state + self.update(functional.gelu(self.hidden(invariants)))
        if self.carry:
            changes = self.carry(products)
            blocks = [a + b for a, b in zip(blocks, changes, strict=True)] if blocks else changes
        return state, blocks, self.readout(invariants)


class Dense(nn.Module):
    """A linear layer that starts with a given `gain` and learns `rate` times as fast as usual.

    Adam moves every stored number at about the same pace, so the weights are stored divided by
    `rate`. That is how layers get their own pace under a protocol with one learning rate.
    """

    def __init__(
        self, inputs: int, outputs: int, gain: float, rate: float, bias: float | None = None
    ) -> None:
        super().__init__()
        self.rate = rate
        self.weight = nn.Parameter(torch.randn(outputs, inputs) * gain / math.sqrt(inputs) / rate)
        self.bias = None if bias is None else nn.Parameter(torch.full((outputs,), bias / rate))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        bias = None if self.bias is None else self.bias * self.rate
        return ops.linear(inputs, self.weight * self.rate, bias)


class Mixer(nn.Module):
    """Mixes the channels of each block with its own matrix. `gain` and `rate` are `Dense`'s."""

    def __init__(self, count: int, channels: int, gain: float, rate: float) -> None:
        super().__init__()
        self.rate = rate
        start = torch.randn(count, channels, channels) * gain / math.sqrt(channels)
        self.weight = nn.Parameter(start / rate)

    def forward(self, blocks: Sequence[torch.Tensor]) -> Sequence[torch.Tensor]:
        return ops.mix(blocks, self.weight, self.rate)
