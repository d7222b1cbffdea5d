"""SchNetPack's SchNet."""

import warnings
from collections.abc import Sequence
from functools import partial

import torch
from pydantic import Field

from headstart.models import ops
from headstart.models.elements import require_elements_up_to
from headstart.models.graph import Graph, GraphNetwork
from headstart.models.kernels.activations import shifted_softplus
from headstart.models.kernels.convolution import Term
from headstart.models.kernels.layers import Array, Pullback, affine, apply
from headstart.models.large_graphs import convolve_with_network
from headstart.validation import Record


class SchNetSettings(Record):
    """The defaults are SchNetPack's shipped configuration."""

    features: int = Field(default=128, ge=2, le=4096)
    """Width of the atom features and of the filters."""
    interactions: int = Field(default=6, ge=1, le=64)
    """Rounds of message passing."""
    radial_functions: int = Field(default=20, ge=2, le=1024)
    """Gaussians that expand a distance."""
    cutoff: float = Field(default=5.0, gt=0)
    """Reach of one round, in Å."""


class SchNet(GraphNetwork):
    name = "SchNet"
    summary = "SchNetPack's SchNet: continuous-filter convolutions on interatomic distances."
    Settings = SchNetSettings
    libraries = ("schnetpack", "numba")

    def __init__(self, settings: SchNetSettings, elements: tuple[int, ...], *, fast: bool) -> None:
        super().__init__(settings, elements, fast=fast)
        # The import takes seconds, and the library's dependencies warn about their own code.
        with warnings.catch_warnings(action="ignore"):
            from schnetpack.atomistic import Atomwise
            from schnetpack.nn import CosineCutoff, GaussianRBF
            from schnetpack.representation import SchNet as Representation

        self.representation = Representation(
            settings.features,
            settings.interactions,
            GaussianRBF(settings.radial_functions, settings.cutoff),
            CosineCutoff(settings.cutoff),
        )
        require_elements_up_to(self.representation.embedding.num_embeddings - 1, self)
        self.readout = Atomwise(settings.features)
        # The library starts near 1.5 per atom, far outside targets of unit spread per √atom.
        torch.nn.init.zeros_(self.readout.outnet[-1].weight)

    @classmethod
    def has_fast_path(cls, settings: SchNetSettings) -> bool:
        return True

    def forward(self, batch: Graph) -> torch.Tensor:
        if ops.on_kernels(batch.vectors):
            return batch.sum_over_atoms(self.readout.outnet(self._fast_features(batch))[:, 0])
        energies: torch.Tensor = self.readout(self.representation(library_inputs(batch)))["y"]
        return energies

    def _fast_features(self, batch: Graph) -> torch.Tensor:
        """The library's representation, with one filter for both directions of a pair."""
        distances = batch.vectors.norm(dim=1)
        basis = self.representation.radial_basis(distances)
        fading = self.representation.cutoff_fn(distances)[:, None]
        features: torch.Tensor = self.representation.embedding(batch.numbers)
        for block in self.representation.interactions:
            [received] = convolve_with_network(
                [ops.linear(features, block.in2f.weight).unsqueeze(1)],
                partial(_two_layers, layers=block.filter_network),
                list(block.filter_network.parameters()),
                basis,
                batch.pairs,
                fading,
                terms=(Term(),),
                outputs=(1,),
            )
            features = features + _two_layers(received.squeeze(1), block.f2out)
        return features


def library_inputs(batch: Graph) -> dict[str, torch.Tensor]:
    """The batch as SchNetPack takes it, with each pair in both directions."""
    from schnetpack import properties

    first, second = batch.pairs
    return {
        properties.Z: batch.numbers,
        properties.idx_i: torch.cat([first, second]),
        properties.idx_j: torch.cat([second, first]),
        properties.Rij: torch.cat([batch.vectors, -batch.vectors]),
        properties.idx_m: batch.owner,
    }


def _two_layers(x: torch.Tensor, layers: torch.nn.Sequential) -> torch.Tensor:
    first, second = layers
    weights = first.weight, first.bias, second.weight, second.bias
    return apply(partial(_fused_layers, fixed_input=not x.requires_grad), x, *weights)


def _fused_layers(x: Array, *weights: Array, fixed_input: bool) -> tuple[Array, Pullback]:
    hidden, undo_first = affine(x, weights[0], weights[1], fixed_input=fixed_input)
    hidden, deactivate = shifted_softplus(hidden)
    result, undo_second = affine(hidden, weights[2], weights[3])

    def pullback(gradient: Array) -> Sequence[Array | None]:
        by_hidden, *by_second = undo_second(gradient)
        return *undo_first(*deactivate(by_hidden)), *by_second

    return result, pullback
