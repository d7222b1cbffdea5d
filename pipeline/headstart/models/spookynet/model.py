"""SpookyNet (Unke et al., Nat. Commun. 12, 7273, 2021), for energies alone."""

import math
from dataclasses import dataclass

import torch
from pydantic import Field
from torch import nn

from headstart.models import ops
from headstart.models.elements import RADON, electron_descriptors, require_elements_up_to
from headstart.models.graph import Graph, GraphNetwork
from headstart.models.harmonics import harmonics
from headstart.models.kernels.convolution import Term
from headstart.models.kernels.layers import apply
from headstart.models.spookynet.attention import attention
from headstart.models.spookynet.blocks import ElectronicEmbedding, Residuals, orthogonal
from headstart.models.spookynet.invariants import invariants
from headstart.units import ANGSTROM_PER_BOHR
from headstart.validation import Record

DEGREES = (0, 1, 1, 1, 2, 2, 2, 2, 2)
"""The l of each spherical harmonic."""
_BLOCKS = (1, 3, 5)
_TERMS = tuple(Term(m, degree, m, degree) for m, degree in enumerate(DEGREES))


class SpookyNetSettings(Record):
    """The defaults are those of the authors' code, except for `zero_embedding`."""

    features: int = Field(default=64, ge=1, le=4096)
    """Width of the atom features."""
    interactions: int = Field(default=3, ge=1, le=64)
    """Modules of local and nonlocal interaction."""
    radial_functions: int = Field(default=16, ge=1, le=1024)
    """Bernstein polynomials that expand a distance."""
    cutoff: float = Field(default=5.291772, gt=0)
    """Reach of one local interaction, in Å."""
    zero_embedding: bool = False
    """Start the nuclear embedding at zero, as published. It is then slow to learn a residual."""


@dataclass(frozen=True)
class Geometry:
    """What each module needs to know of the pairs."""

    basis: torch.Tensor
    """(pairs, radial functions)"""
    harmonics: torch.Tensor
    """(pairs, 9), of the direction from a pair's first atom to its second."""


class SpookyNet(GraphNetwork):
    name = "SpookyNet"
    summary = (
        "SpookyNet without its repulsion, electrostatics and dispersion terms, and with exact "
        "attention over each molecule in place of the Performer approximation."
    )
    Settings = SpookyNetSettings
    libraries = ("numba",)
    sees_charge_and_spin = True

    def __init__(
        self, settings: SpookyNetSettings, elements: tuple[int, ...], *, fast: bool
    ) -> None:
        super().__init__(settings, elements, fast=fast)
        require_elements_up_to(RADON, self)
        features = settings.features
        self.descriptors = nn.Buffer(
            torch.tensor(electron_descriptors(), dtype=torch.get_default_dtype()), persistent=False
        )
        projection = orthogonal(features, self.descriptors.shape[1])
        table = torch.empty(RADON + 1, features).uniform_(-math.sqrt(3), math.sqrt(3))
        if settings.zero_embedding:
            projection, table = torch.zeros_like(projection), torch.zeros_like(table)
        self.descriptor_projection = nn.Parameter(projection)
        self.element_table = nn.Parameter(table)
        self.charge = ElectronicEmbedding(features, 2)
        self.spin = ElectronicEmbedding(features, 1)
        self.basis = BernsteinBasis(settings.radial_functions, settings.cutoff)
        self.interactions = nn.ModuleList(
            Interaction(features, settings.radial_functions) for _ in range(settings.interactions)
        )
        self.readout = nn.Parameter(orthogonal(1, features)[0])
        self.element_bias = nn.Parameter(torch.zeros(RADON + 1))

    @classmethod
    def has_fast_path(cls, settings: SpookyNetSettings) -> bool:
        return True

    def forward(self, batch: Graph) -> torch.Tensor:
        distances = batch.vectors.norm(dim=1)
        geometry = Geometry(self.basis(distances), harmonics(batch.vectors / distances[:, None]))
        x = self._embed(batch)
        energies = self.element_bias.index_select(0, batch.numbers)
        for interaction in self.interactions:
            x, output = interaction(x, geometry, batch)
            energies = energies + output @ self.readout
        return batch.sum_over_atoms(energies)

    def _embed(self, batch: Graph) -> torch.Tensor:
        # Never cached: weights are swapped for their average and loaded from checkpoints.
        table = self.element_table + self.descriptors @ self.descriptor_projection.T
        x = nuclear = table.index_select(0, batch.numbers)
        signed = torch.stack([batch.charge, -batch.charge], dim=1).clamp(min=0)
        for embedding, amounts in ((self.charge, signed), (self.spin, batch.unpaired[:, None])):
            if amounts.any():
                x = x + embedding(nuclear, amounts, batch)
        return x


class BernsteinBasis(nn.Module):
    """Bernstein polynomials in t = exp(−γ r), times t and a smooth cutoff."""

    def __init__(self, count: int, cutoff: float) -> None:
        super().__init__()
        self.cutoff = cutoff
        self.raw_decay = nn.Parameter(torch.tensor(math.log(math.expm1(0.5 / ANGSTROM_PER_BOHR))))
        logs = [math.log(math.comb(count - 1, k)) for k in range(count)]
        self.log_binomials = nn.Buffer(torch.tensor(logs), persistent=False)
        orders = torch.arange(count, dtype=torch.get_default_dtype())
        self.powers = nn.Buffer(torch.stack([count - orders, orders]), persistent=False)

    def forward(self, distances: torch.Tensor) -> torch.Tensor:
        log_t = -nn.functional.softplus(self.raw_decay) * distances
        logs = torch.stack([log_t, torch.log(-torch.expm1(log_t))], dim=1)
        # Rounding can put a pair on the cutoff or just past it.
        room = (self.cutoff**2 - distances**2).clamp(min=1e-12)
        fading = torch.exp(-(distances**2) / room)
        return torch.addmm(self.log_binomials, logs, self.powers).exp() * fading[:, None]


class Interaction(nn.Module):
    """One module: the atoms' next state, and its contribution to the output."""

    def __init__(self, features: int, radial_functions: int) -> None:
        super().__init__()
        self.before = Residuals(features)
        # What an atom keeps; what it sends for l = 0, 1 and 2; its query, key and value.
        self.branches = Residuals(features, [True] * 4 + [False] * 3)
        self.radial = nn.Parameter(
            torch.cat([orthogonal(features, radial_functions) for _ in range(3)])
        )
        self.projections = nn.Parameter(
            torch.stack([orthogonal(2 * features, features) for _ in range(2)])
        )
        self.local = Residuals(features, [False])
        self.after = Residuals(features)
        self.output = Residuals(features, [True])

    def forward(
        self, x: torch.Tensor, geometry: Geometry, batch: Graph
    ) -> tuple[torch.Tensor, torch.Tensor]:
        h = self.before(x).squeeze(0)
        own, sent, attended = self.branches(h).split([1, 3, 3])
        sent = sent.transpose(0, 1)
        filters = ops.linear(geometry.basis, self.radial).unflatten(1, (3, -1))
        received = ops.convolve([sent], filters, batch.pairs, geometry.harmonics, _TERMS, _BLOCKS)
        if ops.on_kernels(x):
            near = apply(invariants, self.projections, *received)
            far = apply(attention, attended, batch.offsets)
        else:
            near = self._invariants(*received)
            far = _padded_attention(attended, batch)
        local = self.local(own.squeeze(0) + near).squeeze(0)
        x = self.after(h + local + far).squeeze(0)
        return x, self.output(x).squeeze(0)

    def _invariants(self, scalars: torch.Tensor, *tensors: torch.Tensor) -> torch.Tensor:
        total: torch.Tensor = scalars.squeeze(1)
        for tensor, projection in zip(tensors, self.projections, strict=True):
            left, right = (tensor @ projection.T).chunk(2, dim=2)
            total = total + (left * right).sum(dim=1)
        return total


def _padded_attention(stack: torch.Tensor, batch: Graph) -> torch.Tensor:
    sizes = batch.offsets.diff()
    present = torch.arange(int(sizes.max()), device=sizes.device) < sizes[:, None]
    padded = stack.new_zeros((3, *present.shape, stack.shape[2]))
    padded[:, present] = stack
    queries, keys, values = padded
    scores = queries @ keys.mT / math.sqrt(stack.shape[2])
    result: torch.Tensor = scores.masked_fill(~present[:, None], -math.inf).softmax(dim=2) @ values
    return result[present]
