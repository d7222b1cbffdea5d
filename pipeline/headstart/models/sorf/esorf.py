"""SORF that also reads the electronic structure which a GFN2-xTB calculation has found."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from pydantic import Field, PositiveFloat

from headstart.errors import InputError
from headstart.models.base import Examples
from headstart.models.sorf import features
from headstart.models.sorf.coordinates import across_elements, within_element
from headstart.models.sorf.evidence import most_likely_variances
from headstart.models.sorf.fchl19 import Fchl19
from headstart.models.sorf.features import (
    Described,
    Dimensions,
    Frequencies,
    RandomFeatures,
    pilot_sample,
)
from headstart.models.sorf.ridge import Ridge, choose_penalty
from headstart.molecules.baselines.electronic import ENERGY_TERMS, FEATURES, WIDTH
from headstart.molecules.composition import charge_states, composition
from headstart.molecules.structures import Floats, Indices, Molecules
from headstart.units import KCAL_PER_HARTREE
from headstart.validation import Record

_ENERGY = [FEATURES.index("energy")]
_ENERGY_TERMS = [FEATURES.index(name) for name in ENERGY_TERMS]
# For each kernel: where its share of the random features ends, and its part of the width. The
# first two compare atoms of one element. The last compares any, which helps the rare elements.
_WIDE, _NARROW, _SHARED = (0.375, 1.0), (0.75, 0.1), (1.0, 0.3)
# First guesses at the spread of each kind of weight. Those of the kernels, the noise and the
# composition are multiples of the targets' spread per √atom.
_OF_KERNELS = {"wide": 5.0, "narrow": 0.1, "shared": 0.5}
_OF_ENERGIES = {"energy": 0.5, "energy_terms": 0.05}
_OF_NOISE, _OF_COMPOSITION = 0.02, 10.0

type Columns = list[Floats]
"""(molecules, any) for each kind of feature: the kernels, the energies, the composition."""


class EsorfSettings(Record):
    features: int = Field(default=8192, ge=8, le=2**17)
    """A fit on more molecules than this holds 8 × features² bytes."""
    dimensions: Dimensions = Field(default=128, ge=64)
    """The coordinates that describe one atom: a power of two."""
    width: PositiveFloat = 1.0
    """The σ of the widest Gaussian kernel."""
    representation: Fchl19 = Field(default_factory=Fchl19)


class Esorf(RandomFeatures):
    name = "eSORF"
    summary = (
        "Ridge regression on structured orthogonal random features of the FCHL19 representation "
        "and of each atom's electronic structure and bond orders from GFN2-xTB."
    )
    Settings = EsorfSettings
    libraries = (*RandomFeatures.libraries, "tblite")
    uses_electronic_structure = True

    settings: EsorfSettings
    centres: torch.Tensor
    """(elements, `WIDTH`): each feature's median; NaN if no calculation with it worked."""
    charge_states: torch.Tensor
    weights: torch.Tensor

    def __init__(self, settings: EsorfSettings, elements: tuple[int, ...], *, fast: bool) -> None:
        super().__init__(settings, elements, fast=fast)
        self.register_buffer("centres", torch.full((len(elements), WIDTH), math.nan).double())
        self.register_buffer("charge_states", torch.empty(0, dtype=torch.int64))
        self.register_buffer("weights", torch.empty(0, dtype=torch.float64))

    def parameter_count(self) -> int:
        return len(self.weights)

    def fit(self, training: Examples, validation: Examples) -> None:
        """The kinds of feature are weighed on a pilot sample of the draw.

        Only a larger draw needs the validation set, for its penalty.
        """
        directions = self.settings.dimensions - WIDTH - 1
        self.fit_projections(training.molecules, directions, every_block=False)
        self.charge_states = torch.tensor(charge_states(training.molecules))
        usable = training.take(_calculated(training.molecules))
        if not len(usable.molecules):
            raise InputError("GFN2-xTB failed on every training molecule. Leave out this model.")
        self._fit_centres(usable.molecules)
        frequencies, pilot = self.frequencies(), pilot_sample(usable)
        [columns] = self._columns(pilot.molecules, frequencies)
        spreads, noise = _weigh(columns, pilot)
        # In these units, every weight has the same prior and every label the same noise.
        scales = np.repeat(spreads, [kind.shape[1] for kind in columns])
        whole = pilot is usable
        blocks = [columns] if whole else self._columns(usable.molecules, frequencies)
        ridge = _ridge(blocks, usable, scales)
        penalty = float(noise**2 / ridge.mean_diagonal)
        weights = ridge.weights(penalty) if whole else None
        if weights is None:
            check = pilot_sample(validation.take(self._covered(validation.molecules)))
            check = check if len(check.molecules) else pilot
            [columns] = self._columns(check.molecules, frequencies)
            best = choose_penalty(ridge, np.hstack(columns) * scales, check.targets_kcal, penalty)
            weights, penalty = best.weights, best.penalty
        self.weights = torch.from_numpy(weights * scales)
        self.details = {
            "penalty": penalty,
            "spreads": dict(zip(_OF_KERNELS | _OF_ENERGIES, spreads.tolist(), strict=False)),
            "without_electronic_structure": len(training.molecules) - len(usable.molecules),
        }

    def predict(self, molecules: Molecules, charges: Floats | None) -> Floats:
        """Zero, which leaves the composition fit, for a molecule whose calculation failed."""
        rows, weights = self._covered(molecules), self.weights.numpy()
        blocks = self._columns(molecules.take(rows), self.frequencies())
        energies = np.zeros(len(molecules))
        energies[rows] = np.concatenate([[], *(np.hstack(block) @ weights for block in blocks)])
        return energies

    def _covered(self, molecules: Molecules) -> Indices:
        """The rows whose calculation worked, as one did in training for each of their elements."""
        failed = np.compress(self.centres[:, 0].isnan().numpy(), self.elements)
        lacking = np.flatnonzero(molecules.total(np.isin(molecules.numbers, failed)))
        return np.setdiff1d(_calculated(molecules), lacking)

    def _fit_centres(self, molecules: Molecules) -> None:
        electronic = _electronic(molecules)
        for element in molecules.elements:
            median = np.median(electronic[molecules.numbers == element], axis=0)
            self.centres[self.elements.index(element)] = torch.from_numpy(median)

    def _columns(self, molecules: Molecules, frequencies: Frequencies) -> Iterator[Columns]:
        settings, centres = self.settings, self.centres.numpy()
        for block in molecules.batches(features.BLOCK_MOLECULES):
            geometry, electronic = self.project(block), _electronic(block)
            kinds = np.searchsorted(self.elements, block.numbers)
            departures = electronic - centres[kinds]
            own = Described(block, kinds, within_element(block, geometry, departures))
            from_all = electronic - np.nanmedian(centres, axis=0)
            any_element = across_elements(block, departures, from_all, settings.dimensions)
            shared = Described(block, np.zeros_like(kinds), any_element)
            kernels, start = [], 0
            for atoms, (end, part) in ((own, _WIDE), (own, _NARROW), (shared, _SHARED)):
                which = slice(start, start := round(end * settings.features))
                kernels.append(
                    self.random_features(atoms, frequencies, part * settings.width, which)
                )
            totals = KCAL_PER_HARTREE * np.add.reduceat(departures, block.offsets[:-1])
            yield [
                *kernels,
                totals[:, _ENERGY],
                totals[:, _ENERGY_TERMS],
                # The composition fit saw none of the above, so its coefficients are fitted again.
                composition(block, self.elements, self.charge_states.tolist()).astype(np.float64),
            ]


def _electronic(molecules: Molecules) -> Floats:
    if molecules.electronic is None:
        raise ValueError("eSORF needs the electronic structure of each atom")
    return molecules.electronic


def _calculated(molecules: Molecules) -> Indices:
    """The rows whose calculation did not fail."""
    return np.flatnonzero(molecules.total(~np.isfinite(_electronic(molecules)).all(axis=1)) == 0)


def _weigh(columns: Columns, examples: Examples) -> tuple[Floats, float]:
    """The most likely spread of each kind of weight, and of the noise per √atom."""
    per_root_atom = 1 / np.sqrt(examples.molecules.sizes)
    targets = examples.targets_kcal * per_root_atom
    unit = math.sqrt(np.mean(targets**2)) or 1.0
    *kernels, counts = (kind @ kind.T * np.outer(per_root_atom, per_root_atom) for kind in columns)
    guesses = [
        *(unit * each for each in _OF_KERNELS.values()),
        *_OF_ENERGIES.values(),
        unit * _OF_NOISE,
    ]
    fixed = (unit * _OF_COMPOSITION) ** 2 * counts
    *spreads, noise = np.sqrt(most_likely_variances(kernels, fixed, targets, np.square(guesses)))
    return np.array([*spreads, unit * _OF_COMPOSITION]), float(noise)


def _ridge(blocks: Iterable[Columns], examples: Examples, scales: Floats) -> Ridge:
    roots = np.sqrt(examples.molecules.sizes)

    def rows() -> Iterator[Floats]:
        done = 0
        for columns in blocks:
            block = np.hstack(columns)
            block *= scales
            block /= roots[done : done + len(block), None]
            done += len(block)
            yield block

    return Ridge(rows(), examples.targets_kcal / roots, len(scales))
