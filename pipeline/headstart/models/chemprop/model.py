"""chemprop's directed message-passing network on the bond graph."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from pydantic import Field

from headstart.models.base import Network
from headstart.models.chemprop.directed_bonds import BondBatch, bond_batcher, summed_atom_states
from headstart.molecules.structures import Indices, Molecules
from headstart.validation import Record


class ChempropSettings(Record):
    """The defaults are chemprop's."""

    features: int = Field(default=300, ge=1, le=8192)
    """Width of the messages and of the readout."""
    depth: int = Field(default=3, ge=1, le=64)
    """Rounds of message passing."""
    readout_layers: int = Field(default=1, ge=0, le=64)
    """Hidden layers after pooling."""


@dataclass(frozen=True)
class LibraryBatch:
    """chemprop's own batch, whose `to` works in place and returns nothing."""

    graphs: Any

    @classmethod
    def of(cls, graphs: Sequence[Any]) -> Self:
        from chemprop.data import BatchMolGraph

        joined, real = BatchMolGraph(graphs), torch.get_default_dtype()
        joined.V, joined.E = joined.V.to(real), joined.E.to(real)
        return cls(joined)

    def to(self, device: torch.device) -> Self:
        self.graphs.to(device)
        return self


class Chemprop(Network[LibraryBatch | BondBatch]):
    name = "chemprop"
    summary = (
        "chemprop's directed message passing on the bond graph, without coordinates or "
        "stereochemistry, so that all conformers of a molecule share one prediction."
    )
    Settings = ChempropSettings
    libraries = ("chemprop", "rdkit", "numba")

    def __init__(
        self, settings: ChempropSettings, elements: tuple[int, ...], *, fast: bool
    ) -> None:
        super().__init__(settings, elements, fast=fast)
        # The import takes seconds, and the library's dependencies warn about their own code.
        with warnings.catch_warnings(action="ignore"):
            from chemprop.models import MPNN
            from chemprop.nn import BondMessagePassing, NormAggregation, RegressionFFN

        from headstart.models.chemprop.bonds import GraphSource

        width = settings.features
        self.network = MPNN(
            BondMessagePassing(d_h=width, depth=settings.depth),
            NormAggregation(),  # a mean would hide the size of the molecule
            RegressionFFN(input_dim=width, hidden_dim=width, n_layers=settings.readout_layers),
        )
        self._sources = dict.fromkeys((source.value for source in GraphSource), 0)

    @classmethod
    def has_fast_path(cls, settings: ChempropSettings) -> bool:
        return True

    def memory_units(self, sizes: Indices) -> Indices:
        return 16 * sizes  # an atom has up to four directed bonds, each with a wide state

    def batcher(self, molecules: Molecules) -> Callable[[Indices], LibraryBatch | BondBatch]:
        from chemprop.featurizers import SimpleMoleculeMolGraphFeaturizer

        featuriser = SimpleMoleculeMolGraphFeaturizer()
        featurised = map(featuriser, self._counted_graphs(molecules))
        if self.fast:
            return bond_batcher(featurised, featuriser.shape)
        graphs = list(featurised)
        return lambda rows: LibraryBatch.of([graphs[row] for row in rows])

    def _counted_graphs(self, molecules: Molecules) -> Iterator[Any]:
        """Leaves in `details` how many of all the graphs it has seen came from each source."""
        from headstart.models.chemprop.bonds import bond_graphs

        for graph, source in bond_graphs(molecules):
            self._sources[source] += 1
            yield graph
        self.details["graphs_from"] = {**self._sources}

    def forward(self, batch: LibraryBatch | BondBatch) -> torch.Tensor:
        if isinstance(batch, BondBatch):
            pooled = summed_atom_states(self.network.message_passing, batch)
            energies: torch.Tensor = self.network.predictor(pooled / self.network.agg.norm)
        else:
            energies = self.network(batch.graphs)
        return energies[:, 0]
