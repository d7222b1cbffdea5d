"""SchNetPack's SchNet."""

import torch
from pydantic import Field
from schnetpack import properties
from schnetpack.atomistic import Atomwise
from schnetpack.nn import CosineCutoff, GaussianRBF
from schnetpack.representation import SchNet as Representation

from headstart.models.graph import Graph, GraphNetwork
from headstart.validation import Record


class SchNetSettings(Record):
    """The defaults are SchNetPack's shipped configuration."""

    features: int = Field(128, ge=2, le=4096)
    """Width of the atom features and of the filters."""
    interactions: int = Field(6, ge=1, le=64)
    """Rounds of message passing."""
    radial_functions: int = Field(20, ge=2, le=1024)
    """Gaussians that expand a distance."""
    cutoff: float = Field(5.0, gt=0)
    """Reach of one round, in Å."""


class SchNet(GraphNetwork):
    name = "schnet"
    summary = "SchNetPack's SchNet: continuous-filter convolutions on interatomic distances."
    Settings = SchNetSettings
    libraries = ("schnetpack",)

    def __init__(self, settings: SchNetSettings, elements: tuple[int, ...], *, fast: bool) -> None:
        super().__init__(settings, elements, fast=fast)
        self.representation = Representation(
            settings.features,
            settings.interactions,
            GaussianRBF(settings.radial_functions, settings.cutoff),
            CosineCutoff(settings.cutoff),
        )
        self.readout = Atomwise(settings.features)
        # The library starts near 1.5 per atom, far outside targets of unit spread per √atom.
        torch.nn.init.zeros_(self.readout.outnet[-1].weight)

    def forward(self, batch: Graph) -> torch.Tensor:
        energies: torch.Tensor = self.readout(self.representation(library_inputs(batch)))["y"]
        return energies


def library_inputs(batch: Graph) -> dict[str, torch.Tensor]:
    """The batch as SchNetPack takes it, with each pair in both directions."""
    first, second = batch.pairs
    return {
        properties.Z: batch.numbers,
        properties.idx_i: torch.cat([first, second]),
        properties.idx_j: torch.cat([second, first]),
        properties.Rij: torch.cat([batch.vectors, -batch.vectors]),
        properties.idx_m: batch.owner,
    }
