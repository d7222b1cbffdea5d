"""Ridge regression on structured orthogonal random features (J. Chem. Phys. 157, 214801)."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator
from scipy.linalg import hadamard, qr

from headstart.models.base import Examples, Regressor
from headstart.models.sorf.cosines import add_cosines
from headstart.models.sorf.fchl19 import Fchl19, represent
from headstart.models.sorf.ridge import Ridge, descend
from headstart.molecules.structures import Floats, Molecules
from headstart.validation import Record

Singles = NDArray[np.float32]

_STATE_COORDINATES = 2  # the atom's charge, and its share of the unpaired electrons
_SIGN_ROUNDS = 3
_PROJECTION_ATOMS = 2000
_PILOT_MOLECULES = 1000
_BLOCK_MOLECULES = 1000
_REPRESENTED_ATOMS = 2048
_TILE_ATOMS, _TILE_FEATURES = 512, 512  # a tile of angles stays in the processor's cache

# Both searches walk a ladder of exponents. Below the least penalty, float32 noise would show.
_WIDTH_BASE, _WIDTH_STEPS, _FIRST_WIDTH_STEP = 2.0, range(-1, 8), 3
_PENALTY_BASE, _PENALTY_STEPS, _FIRST_PENALTY_STEP = math.sqrt(10), range(-22, 1), -14


class SorfSettings(Record):
    features: int = Field(default=8192, ge=1, le=2**17)
    """A fit on more molecules than this holds 8 × features² bytes."""
    dimensions: int = Field(default=128, ge=4, le=4096)
    """The coordinates that describe one atom: a power of two."""
    width: PositiveFloat | None = None
    """The Gaussian kernel's σ. Chosen on the validation set unless given."""
    charge_scale: NonNegativeFloat = 3.0
    """How far apart one elementary charge sets two atoms, in the units of `width`."""
    representation: Fchl19 = Field(default_factory=Fchl19)

    @field_validator("dimensions")
    @classmethod
    def _is_power_of_two(cls, dimensions: int) -> int:
        if dimensions.bit_count() != 1:
            raise ValueError(f"should be a power of two, such as 128 or 256, not {dimensions}")
        return dimensions


@dataclass(frozen=True)
class _Atoms:
    """The atoms of some molecules, ready for the feature map."""

    molecules: Molecules
    coordinates: Singles
    """(atoms, dimensions)"""


@dataclass(frozen=True)
class _Fit:
    weights: Floats
    penalty_step: int
    validation_mae: float


class Sorf(Regressor):
    name = "SORF"
    summary = (
        "Ridge regression on structured orthogonal random features of the FCHL19 representation "
        "and the baseline's atomic charges."
    )
    Settings = SorfSettings
    libraries = ("numba", "qmllib", "scipy")
    tuned = True
    uses_charges = True
    sees_charge_and_spin = True

    settings: SorfSettings
    projections: torch.Tensor
    signs: torch.Tensor
    phases: torch.Tensor
    width: torch.Tensor
    weights: torch.Tensor

    def __init__(self, settings: SorfSettings, elements: tuple[int, ...], *, fast: bool) -> None:
        super().__init__(settings, elements, fast=fast)
        count, dimensions = len(elements), settings.dimensions
        length = settings.representation.length(count)
        projections = torch.zeros(count, length, dimensions - _STATE_COORDINATES)
        stacks = math.ceil(settings.features / dimensions)
        signs = 2 * torch.randint(2, (count, _SIGN_ROUNDS, stacks, dimensions)) - 1
        # Independent phases are what keeps the elements apart in the shared columns.
        phases = torch.rand(count, settings.features)  # in turns
        self.register_buffer("projections", projections.float())
        self.register_buffer("signs", signs.to(torch.int8))
        self.register_buffer("phases", phases.float())
        self.register_buffer("width", torch.ones((), dtype=torch.float64))
        self.register_buffer("weights", torch.zeros(settings.features, dtype=torch.float64))

    @classmethod
    def has_fast_path(cls, settings: SorfSettings) -> bool:
        return settings.representation.suits_kernels

    def parameter_count(self) -> int:
        return self.settings.features

    def fit(self, training: Examples, validation: Examples) -> None:
        """The width is chosen on a pilot sample, and the penalty on the whole draw."""
        self._fit_projections(training.molecules)
        frequencies = self._frequencies()
        pilot, check = _sample(training), _sample(validation)
        pilot_atoms = list(self._describe(pilot.molecules, pilot.charges))
        check_atoms = list(self._describe(check.molecules, check.charges))

        def solve(atoms: Iterable[_Atoms], targets: Floats, width: float, start: int) -> _Fit:
            blocks = (self._features(block, frequencies, width) for block in atoms)
            ridge = Ridge(blocks, targets, self.settings.features)
            checks = np.concatenate([self._features(b, frequencies, width) for b in check_atoms])
            return _choose_penalty(ridge, checks, check.targets_kcal, start)

        def try_width(step: int) -> tuple[float, _Fit]:
            fit = solve(pilot_atoms, pilot.targets_kcal, _WIDTH_BASE**step, _FIRST_PENALTY_STEP)
            return fit.validation_mae, fit

        width, fit = self.settings.width, None
        if width is None:
            step, fit = descend(try_width, _FIRST_WIDTH_STEP, _WIDTH_STEPS)
            width = _WIDTH_BASE**step
        if fit is None or pilot is not training:
            start = fit.penalty_step if fit else _FIRST_PENALTY_STEP
            atoms = self._describe(training.molecules, training.charges)
            fit = solve(atoms, training.targets_kcal, width, start)
        self.width.fill_(width)
        self.weights.copy_(torch.from_numpy(fit.weights))
        self.details = {"width": width, "penalty": _PENALTY_BASE**fit.penalty_step}

    def predict(self, molecules: Molecules, charges: Floats | None) -> Floats:
        frequencies = self._frequencies()
        energies = [
            self._features(block, frequencies, float(self.width)) @ self.weights.numpy()
            for block in self._describe(molecules, charges)
        ]
        return np.concatenate([np.empty(0), *energies])

    def _represent(self, molecules: Molecules) -> Iterator[tuple[Molecules, Singles]]:
        """A few molecules at a time, since one atom's vector has thousands of entries."""
        for rows in molecules.rows_in_groups(atoms=_REPRESENTED_ATOMS):
            part = molecules.take(rows)
            vectors = represent(part, self.elements, self.settings.representation, fast=self.fast)
            # The nudge lifts the tails clear of subnormal numbers, which slow a matrix product.
            yield part, np.add(vectors, 1e-20, dtype=np.float32)

    def _fit_projections(self, molecules: Molecules) -> None:
        """Each element's leading directions, from a sample of the molecules that hold it."""
        order = torch.randperm(len(molecules)).numpy()
        chosen = np.zeros(len(molecules), dtype=bool)
        owner = molecules.owner
        for element in self.elements:
            counts = np.bincount(owner[molecules.numbers == element], minlength=len(order))[order]
            chosen[order[(counts > 0) & (np.cumsum(counts) - counts < _PROJECTION_ATOMS)]] = True
        samples: list[list[Singles]] = [[] for _ in self.elements]
        for part, vectors in self._represent(molecules.take(order[chosen[order]])):
            for element, sample in zip(self.elements, samples, strict=True):
                room = _PROJECTION_ATOMS - sum(map(len, sample))
                sample.append(vectors[np.flatnonzero(part.numbers == element)[:room]])
        for projection, sample in zip(self.projections.numpy(), samples, strict=True):
            directions = leading_directions(np.concatenate(sample), projection.shape[1])
            projection[:, : directions.shape[1]] = directions

    def _describe(self, molecules: Molecules, charges: Floats | None) -> Iterator[_Atoms]:
        if charges is None:
            raise ValueError("SORF needs a charge for each atom")
        for start in range(0, len(molecules), _BLOCK_MOLECULES):
            rows = np.arange(start, min(start + _BLOCK_MOLECULES, len(molecules)))
            block = molecules.take(rows)
            projected = [self._project(*part) for part in self._represent(block)]
            charge = self.settings.charge_scale * charges[molecules.atoms_of(rows)]
            spin = np.repeat(block.unpaired / block.sizes, block.sizes)
            coordinates = np.column_stack([np.concatenate(projected), charge, spin])
            yield _Atoms(block, coordinates.astype(np.float32))

    def _project(self, molecules: Molecules, vectors: Singles) -> Singles:
        projected = np.empty((len(vectors), self.projections.shape[2]), np.float32)
        for element, projection in zip(self.elements, self.projections.numpy(), strict=True):
            atoms = molecules.numbers == element
            projected[atoms] = vectors[atoms] @ projection
        return projected

    def _frequencies(self) -> list[Singles]:
        return [orthogonal_rows(signs)[: self.settings.features] for signs in self.signs.numpy()]

    def _features(self, block: _Atoms, frequencies: list[Singles], width: float) -> Floats:
        """(molecules, features)"""
        count = self.settings.features
        features = np.zeros((len(block.molecules), count))
        owner = block.molecules.owner
        for element, rows, phases in zip(
            self.elements, frequencies, self.phases.numpy(), strict=True
        ):
            members = np.flatnonzero(block.molecules.numbers == element)
            for start in range(0, len(members), _TILE_ATOMS):
                atoms = members[start : start + _TILE_ATOMS]
                scaled = block.coordinates[atoms] / np.float32(2 * math.pi * width)
                for first in range(0, count, _TILE_FEATURES):
                    columns = slice(first, first + _TILE_FEATURES)
                    turns = scaled @ rows[columns].T
                    add_cosines(features, owner[atoms], first, turns, phases[columns])
        features *= math.sqrt(2 / count)
        return features


def orthogonal_rows(signs: NDArray[np.int8]) -> Singles:
    """Stacked blocks √d H D₁ H D₂ ..., from (rounds, blocks, d) signs to (blocks × d, d)."""
    size = signs.shape[2]
    unit = hadamard(size, np.float32) / np.float32(math.sqrt(size))
    blocks = np.float32(math.sqrt(size)) * unit * signs[0, :, None]
    for diagonal in signs[1:]:
        blocks = (blocks @ unit) * diagonal[:, None]
    rows: Singles = blocks.reshape(-1, size)
    return rows


def leading_directions(vectors: Singles, count: int) -> Floats:
    """Orthonormal columns that span the leading singular directions, neither centred nor scaled.

    Where the vectors span fewer than `count` directions, random ones complete the basis.
    """
    rows = vectors.astype(np.float64)
    length = rows.shape[1]
    basis: Floats = torch.randn(length, min(count, length), dtype=torch.float64).numpy()
    floor = 1e-13 * max(np.square(rows).sum(), 1.0)
    for _ in range(2):
        basis = qr(rows.T @ (rows @ basis) + floor * basis, mode="economic")[0]
    return basis


def _sample(examples: Examples) -> Examples:
    if len(examples.molecules) <= _PILOT_MOLECULES:
        return examples
    return examples.take(torch.randperm(len(examples.molecules))[:_PILOT_MOLECULES].numpy())


def _choose_penalty(ridge: Ridge, features: Floats, targets: Floats, start: int) -> _Fit:
    def trial(step: int) -> tuple[float, _Fit | None]:
        weights = ridge.weights(_PENALTY_BASE**step)
        if weights is None:
            return math.inf, None
        error = float(np.abs(features @ weights - targets).mean())
        return error, _Fit(weights, step, error)

    _, fit = descend(trial, start, _PENALTY_STEPS)
    if fit is None:
        raise FloatingPointError("SORF's features are not finite")
    return fit
