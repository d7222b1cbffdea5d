"""Ridge regression on random features of FCHL19 and the atomic charges."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat

from headstart.models.base import Examples
from headstart.models.sorf import features
from headstart.models.sorf.fchl19 import Fchl19
from headstart.models.sorf.features import Described, Dimensions, RandomFeatures, pilot_sample
from headstart.models.sorf.ridge import Ridge, Solution, choose_penalty, descend
from headstart.molecules.structures import Floats, Molecules
from headstart.validation import Record

_STATE_COORDINATES = 2  # the atom's charge, and its share of the unpaired electrons
# Projecting from every block of FCHL19 costs the cube of the number of elements. It is done where
# that is cheap, since leaving out the empty blocks would move stored results by a seed's noise.
_ELEMENTS_WITH_EVERY_BLOCK = 20

_WIDTH_BASE, _WIDTH_STEPS, _FIRST_WIDTH_STEP = 2.0, range(-1, 8), 3
_FIRST_PENALTY = 1e-7


class SorfSettings(Record):
    features: int = Field(default=8192, ge=1, le=2**17)
    """A fit on more molecules than this holds 8 × features² bytes."""
    dimensions: Dimensions = Field(default=128, ge=4)
    """The coordinates that describe one atom: a power of two."""
    width: PositiveFloat | None = None
    """The Gaussian kernel's σ. Chosen on the validation set unless given."""
    charge_scale: NonNegativeFloat = 3.0
    """How far apart one elementary charge sets two atoms, in the units of `width`."""
    representation: Fchl19 = Field(default_factory=Fchl19)


class Sorf(RandomFeatures):
    name = "SORF"
    summary = (
        "Ridge regression on structured orthogonal random features of the FCHL19 representation "
        "and atomic charges."
    )
    Settings = SorfSettings
    uses_charges = True

    settings: SorfSettings
    width: torch.Tensor
    weights: torch.Tensor

    def __init__(self, settings: SorfSettings, elements: tuple[int, ...], *, fast: bool) -> None:
        super().__init__(settings, elements, fast=fast)
        self.register_buffer("width", torch.ones((), dtype=torch.float64))
        self.register_buffer("weights", torch.zeros(settings.features, dtype=torch.float64))

    def parameter_count(self) -> int:
        return self.settings.features

    def fit(self, training: Examples, validation: Examples) -> None:
        """The width is chosen on a pilot sample, and the penalty on the whole draw."""
        self.fit_projections(
            training.molecules,
            self.settings.dimensions - _STATE_COORDINATES,
            every_block=len(self.elements) <= _ELEMENTS_WITH_EVERY_BLOCK,
        )
        frequencies = self.frequencies()
        pilot, check = pilot_sample(training), pilot_sample(validation)
        pilot_atoms = list(self._describe(pilot.molecules, pilot.charges))
        [check_atoms] = self._describe(check.molecules, check.charges)

        def solve(
            atoms: Iterable[Described], targets: Floats, width: float, start: float
        ) -> Solution:
            blocks = (self.random_features(block, frequencies, width) for block in atoms)
            ridge = Ridge(blocks, targets, self.settings.features)
            checks = self.random_features(check_atoms, frequencies, width)
            return choose_penalty(ridge, checks, check.targets_kcal, start)

        def try_width(step: int) -> tuple[float, Solution]:
            fit = solve(pilot_atoms, pilot.targets_kcal, _WIDTH_BASE**step, _FIRST_PENALTY)
            return fit.validation_mae, fit

        width, fit = self.settings.width, None
        if width is None:
            step, fit = descend(try_width, _FIRST_WIDTH_STEP, _WIDTH_STEPS)
            width = _WIDTH_BASE**step
        if fit is None or pilot is not training:
            atoms = self._describe(training.molecules, training.charges)
            fit = solve(atoms, training.targets_kcal, width, fit.penalty if fit else _FIRST_PENALTY)
        self.width.fill_(width)
        self.weights.copy_(torch.from_numpy(fit.weights))
        self.details = {"width": width, "penalty": fit.penalty}

    def predict(self, molecules: Molecules, charges: Floats | None) -> Floats:
        frequencies = self.frequencies()
        energies = [
            self.random_features(block, frequencies, float(self.width)) @ self.weights.numpy()
            for block in self._describe(molecules, charges)
        ]
        return np.concatenate([np.empty(0), *energies])

    def _describe(self, molecules: Molecules, charges: Floats | None) -> Iterator[Described]:
        if charges is None:
            raise ValueError("SORF needs a charge for each atom")
        start = 0
        for block in molecules.batches(features.BLOCK_MOLECULES):
            charge = self.settings.charge_scale * charges[start : start + len(block.numbers)]
            spin = np.repeat(block.unpaired / block.sizes, block.sizes)
            state = np.column_stack([charge, spin])
            coordinates = np.hstack([self.project(block), state], dtype=np.float32)
            yield Described(block, np.searchsorted(self.elements, block.numbers), coordinates)
            start += len(block.numbers)
