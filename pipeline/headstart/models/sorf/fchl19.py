"""The FCHL19 representation of each atom's surroundings (J. Chem. Phys. 152, 044107)."""

import numpy as np
from pydantic import Field, PositiveFloat
from qmllib.representations import generate_fchl19
from scipy.spatial.distance import cdist

from headstart.errors import InputError, listing
from headstart.models.sorf.fchl19_kernel import add_three_body, add_two_body
from headstart.molecules.structures import Floats, Molecule, Molecules
from headstart.validation import Record


class Fchl19(Record):
    """The defaults are the set that QML-lightning uses for QM9's energies."""

    cutoff: float = Field(default=6.0, gt=0, le=100)
    """In Å, for both parts."""
    two_body_bins: int = Field(default=23, ge=1, le=256)
    three_body_bins: int = Field(default=22, ge=1, le=256)
    two_body_variance: PositiveFloat = 0.27
    """In Å²."""
    three_body_precision: PositiveFloat = 5.6
    """In 1/Å²."""
    two_body_decay: float = 2.78
    three_body_decay: float = 2.1
    three_body_weight: PositiveFloat = 60.1

    @property
    def suits_kernels(self) -> bool:
        """Whether the factors of the three-body Gaussians stay well within float64's range."""
        return self.three_body_precision * self.cutoff**2 < 1000

    def length(self, element_count: int) -> int:
        return element_count * (self.two_body_bins + (element_count + 1) * self.three_body_bins)


def represent(
    molecules: Molecules, elements: tuple[int, ...], settings: Fchl19, *, fast: bool
) -> Floats:
    """(atoms, length). `elements` are ascending."""
    # Both paths would index outside their arrays.
    if unknown := sorted(set(molecules.elements) - set(elements)):
        raise InputError(
            f"The model was not trained on atomic number {listing(unknown)}. "
            "Leave out the molecules that hold it."
        )
    vectors = np.zeros((len(molecules.numbers), settings.length(len(elements))))
    fill = _fill_with_kernels if fast else _fill_with_qmllib
    for molecule, out in zip(molecules, np.split(vectors, molecules.offsets[1:-1]), strict=True):
        fill(molecule, elements, settings, out)
    return vectors


def _fill_with_qmllib(
    molecule: Molecule, elements: tuple[int, ...], settings: Fchl19, out: Floats
) -> None:
    out[:] = generate_fchl19(
        molecule.numbers.astype(np.int32),
        molecule.positions,
        elements=list(elements),
        nRs2=settings.two_body_bins,
        nRs3=settings.three_body_bins,
        eta2=settings.two_body_variance,
        eta3=settings.three_body_precision,
        rcut=settings.cutoff,
        acut=settings.cutoff,
        two_body_decay=settings.two_body_decay,
        three_body_decay=settings.three_body_decay,
        three_body_weight=settings.three_body_weight,
    )


def _fill_with_kernels(
    molecule: Molecule, elements: tuple[int, ...], settings: Fchl19, out: Floats
) -> None:
    distances = cdist(molecule.positions, molecule.positions)
    kinds = np.searchsorted(elements, molecule.numbers)
    grid = np.arange(1, settings.two_body_bins + 1) / settings.two_body_bins * settings.cutoff
    add_two_body(distances, kinds, grid, settings.two_body_variance, settings.two_body_decay, out)
    grid = np.arange(1, settings.three_body_bins + 1) / settings.three_body_bins * settings.cutoff
    shape = settings.three_body_precision, settings.three_body_decay, settings.three_body_weight
    add_three_body(distances, kinds, len(elements), grid, *shape, out)
