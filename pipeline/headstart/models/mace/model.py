"""MACE, through mace-torch, at the architecture that its command line builds by default."""

from functools import cached_property
from typing import Annotated, Self

import numpy as np
import torch
from pydantic import Field, model_validator

from headstart.models import ops
from headstart.models.graph import Graph, GraphNetwork, build_graph
from headstart.models.mace.fast import FastMace
from headstart.models.mace.library import modules, o3, quietly
from headstart.molecules.structures import Molecules
from headstart.validation import Record

_ATOMS_PER_COUNT = 4096

type Width = Annotated[int, Field(ge=1, le=4096)]


class MaceSettings(Record):
    cutoff: float = Field(default=5.0, gt=0)
    """Å. mace-torch's `r_max`."""
    channels: Width = 128
    """Features of each degree."""
    feature_degree: int = Field(default=1, ge=0)
    """The highest degree of the features between layers: mace-torch's `max_L`."""
    harmonic_degree: int = Field(default=3, ge=0, le=5)
    """The highest degree of the spherical harmonics: mace-torch's `max_ell`."""
    interactions: int = Field(default=2, ge=1, le=16)
    """Rounds of message passing."""
    correlation: int = Field(default=3, ge=1, le=4)
    """How many neighbour sums are multiplied together, at most."""
    radial_functions: Width = 8
    """Bessel functions of the distance."""
    radial_widths: tuple[Width, ...] = (64, 64, 64)
    """The hidden layers of the radial network."""
    readout_width: Width = 16
    """The hidden layer of the last readout."""

    @model_validator(mode="after")
    def _features_need_harmonics(self) -> Self:
        if self.feature_degree > self.harmonic_degree:
            raise ValueError("feature_degree cannot exceed harmonic_degree; lower it")
        return self


class Mace(GraphNetwork):
    name = "MACE"
    summary = "An equivariant network with many-body messages, at mace-torch's default size."
    Settings = MaceSettings
    libraries = ("mace-torch", "e3nn", "numba")

    def __init__(self, settings: MaceSettings, elements: tuple[int, ...], *, fast: bool) -> None:
        super().__init__(settings, elements, fast=fast)
        with quietly():
            self.network = modules.ScaleShiftMACE(
                r_max=settings.cutoff,
                num_bessel=settings.radial_functions,
                num_polynomial_cutoff=5,
                max_ell=settings.harmonic_degree,
                interaction_cls_first=modules.RealAgnosticInteractionBlock,
                interaction_cls=modules.RealAgnosticResidualInteractionBlock,
                num_interactions=settings.interactions,
                num_elements=len(elements),
                atomic_numbers=list(elements),
                hidden_irreps=o3.Irreps(
                    (settings.channels, (degree, (-1) ** degree))
                    for degree in range(settings.feature_degree + 1)
                ),
                MLP_irreps=o3.Irreps(f"{settings.readout_width}x0e"),
                radial_MLP=list(settings.radial_widths),
                gate=torch.nn.functional.silu,
                correlation=settings.correlation,
                use_reduced_cg=False,  # or installing cuequivariance would change the model
                avg_num_neighbors=1.0,
                atomic_energies=np.zeros(len(elements)),
                atomic_inter_scale=1.0,
                atomic_inter_shift=0.0,
            )

    @cached_property
    def _fast_path(self) -> FastMace:
        return FastMace(self.network)

    @classmethod
    def has_fast_path(cls, settings: MaceSettings) -> bool:
        # Beyond these, the unrolled kernels grow too long to compile in seconds.
        return (
            settings.correlation <= 3
            and settings.harmonic_degree <= 3
            and settings.feature_degree <= 2
        )

    def calibrate(self, molecules: Molecules) -> None:
        """Messages are divided by the mean number of neighbours of the atoms that have any."""
        edges = connected = 0
        for rows in molecules.rows_in_groups(atoms=_ATOMS_PER_COUNT):
            pairs = build_graph(molecules.take(rows), self.settings.cutoff).pairs.numpy()
            edges += pairs.size
            connected += int(np.count_nonzero(np.bincount(pairs.ravel())))
        for interaction in self.network.interactions:
            interaction.set_avg_num_neighbors(edges / connected if edges else 1.0)

    def forward(self, batch: Graph) -> torch.Tensor:
        # An unlisted element fails here. The library would give it a finite, meaningless energy.
        listed = self.network.atomic_numbers
        kinds = (batch.numbers[:, None] == listed).nonzero()[:, 1].view_as(batch.numbers)
        if ops.on_kernels(batch.vectors):
            return self._fast_path.energies(batch, kinds)
        edges = torch.cat([batch.pairs, batch.pairs.flip(0)], dim=1)
        inputs = {
            "positions": batch.positions.clone(),  # the library turns on its gradient
            "node_attrs": torch.nn.functional.one_hot(kinds, len(listed)).to(batch.positions.dtype),
            "edge_index": edges,
            "shifts": batch.positions.new_zeros((edges.shape[1], 3)),
            "cell": batch.positions.new_zeros((3 * len(batch.charge), 3)),
            "batch": batch.owner,
            "ptr": batch.offsets,
        }
        energies: torch.Tensor = self.network(inputs, compute_force=False)["energy"]
        return energies
