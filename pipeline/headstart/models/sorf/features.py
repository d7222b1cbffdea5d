"""Structured orthogonal random features (J. Chem. Phys. 157, 214801), for SORF and eSORF."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import AfterValidator, Field
from scipy.linalg import hadamard

from headstart.models.base import Examples, Regressor
from headstart.models.sorf.cosines import add_cosines
from headstart.models.sorf.fchl19 import with_kernels, with_qmllib
from headstart.models.sorf.projection import Projection, Singles, sample_by_element
from headstart.molecules.structures import Floats, Indices, Molecules

BLOCK_MOLECULES = 1000
"""How many rows of the feature matrix are made at a time."""
_PILOT_MOLECULES = 1000
_SIGN_ROUNDS = 3
_TILE_ATOMS, _TILE_FEATURES = 512, 512  # a tile of angles stays in the processor's cache


def _power_of_two(dimensions: int) -> int:
    if dimensions.bit_count() != 1:
        raise ValueError(f"should be a power of two, such as 128 or 256, not {dimensions}")
    return dimensions


Dimensions = Annotated[int, Field(le=4096), AfterValidator(_power_of_two)]
type Frequencies = Callable[[int], Singles]
"""From an element's place in the model's list to its (features, dimensions)."""


@dataclass(frozen=True)
class Described:
    """Some molecules, ready for the feature map."""

    molecules: Molecules
    kinds: Indices
    """(atoms,): places in the model's elements. Only atoms of one kind resemble each other."""
    coordinates: Singles
    """(atoms, dimensions)"""


class RandomFeatures(Regressor):
    """A linear model on sums of cosines of each atom's coordinates.

    The settings give `features`, `dimensions` and `representation`. An atom's first coordinates
    are directions of FCHL19, and a subclass adds the others.
    """

    libraries: ClassVar[tuple[str, ...]] = ("numba", "qmllib", "scipy")
    tuned = True
    sees_charge_and_spin = True

    projections: torch.Tensor
    kept: torch.Tensor | None
    """`Projection.kept`, unless that is every block."""
    signs: torch.Tensor
    phases: torch.Tensor

    def __init__(self, settings: Any, elements: tuple[int, ...], *, fast: bool) -> None:
        super().__init__(settings, elements, fast=fast)
        count, dimensions = len(elements), settings.dimensions
        stacks = math.ceil(settings.features / dimensions)
        signs = 2 * torch.randint(2, (count, _SIGN_ROUNDS, stacks, dimensions)) - 1
        # Independent phases are what keeps the elements apart in the shared columns.
        phases = torch.rand(count, settings.features)  # in turns
        self.register_buffer("projections", torch.empty(0))
        self.register_buffer("kept", None)
        self.register_buffer("signs", signs.to(torch.int8))
        self.register_buffer("phases", phases.float())

    @classmethod
    def has_fast_path(cls, settings: Any) -> bool:
        return bool(settings.representation.suits_kernels)

    def restore(self, state: Mapping[str, torch.Tensor]) -> None:
        """The fit decides the shapes of some buffers, which stay empty until then."""
        for name, values in state.items():
            if (held := getattr(self, name)) is None or not held.numel():
                setattr(self, name, values)
        super().restore(state)

    def fit_projections(self, molecules: Molecules, count: int, *, every_block: bool) -> None:
        """Find `count` directions for each element, among all blocks or those that it meets."""
        sample, sampled = sample_by_element(molecules, self.elements)
        self.kept = None
        if not every_block:
            self.kept = torch.from_numpy(self._projection().blocks_met(sample, sampled))
        directions = torch.from_numpy(self._projection().fit(sample, count))
        self.projections = directions.view(len(sampled), -1, count) if every_block else directions

    def project(self, molecules: Molecules) -> Singles:
        """(atoms, directions)"""
        return self._projection().coordinates(molecules, self.projections.flatten(0, -2).numpy())

    def frequencies(self) -> Frequencies:
        """An element's are made when it is first met."""
        signs, count = self.signs.numpy(), self.settings.features
        return cache(lambda kind: orthogonal_rows(signs[kind])[:count])

    def random_features(
        self, block: Described, frequencies: Frequencies, width: float, which: slice = slice(None)
    ) -> Floats:
        """(molecules, features), whose inner products tend to a Gaussian kernel of this width."""
        molecules, count = block.molecules, self.phases[0, which].numel()
        out = np.zeros((len(molecules), count))
        owner = molecules.owner
        for kind in np.flatnonzero(np.bincount(block.kinds)).tolist():
            rows, phases = frequencies(kind)[which], self.phases.numpy()[kind, which]
            members = np.flatnonzero(block.kinds == kind)
            for start in range(0, len(members), _TILE_ATOMS):
                atoms = members[start : start + _TILE_ATOMS]
                scaled = block.coordinates[atoms] / np.float32(2 * math.pi * width)
                for left in range(0, count, _TILE_FEATURES):
                    columns = slice(left, left + _TILE_FEATURES)
                    add_cosines(out, owner[atoms], left, scaled @ rows[columns].T, phases[columns])
        out *= math.sqrt(2 / count)
        return out

    def _projection(self) -> Projection:
        representation, count = self.settings.representation, len(self.elements)
        every = np.ones((count, len(representation.block_widths(count))), dtype=bool)
        kept = every if self.kept is None else self.kept.numpy()
        represent = with_kernels if self.fast else with_qmllib
        return Projection(self.elements, representation, represent, kept)


def orthogonal_rows(signs: NDArray[np.int8]) -> Singles:
    """Stacked blocks √d H D₁ H D₂ ..., from (rounds, blocks, d) signs to (blocks × d, d)."""
    size = signs.shape[2]
    unit = hadamard(size, np.float32) / np.float32(math.sqrt(size))
    blocks = np.float32(math.sqrt(size)) * unit * signs[0, :, None]
    for diagonal in signs[1:]:
        blocks = (blocks @ unit) * diagonal[:, None]
    rows: Singles = blocks.reshape(-1, size)
    return rows


def pilot_sample(examples: Examples) -> Examples:
    """As many as settings are searched on: `examples` itself, unless there are more."""
    if len(examples.molecules) <= _PILOT_MOLECULES:
        return examples
    return examples.take(torch.randperm(len(examples.molecules))[:_PILOT_MOLECULES].numpy())
