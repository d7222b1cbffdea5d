"""The FCHL19 representation of each atom's surroundings (J. Chem. Phys. 152, 044107)."""

import numpy as np
from pydantic import Field, PositiveFloat

from headstart.models.sorf.fchl19_kernel import add_three_body, add_two_body, distance_matrix
from headstart.molecules.structures import Floats, Indices, Molecule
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

    def block_widths(self, element_count: int) -> Indices:
        """A vector has a block for each element, and then one for each pair of elements."""
        pairs = element_count * (element_count + 1) // 2
        return np.repeat([self.two_body_bins, 2 * self.three_body_bins], [element_count, pairs])


def blocks_among(kinds: Indices, element_count: int) -> Indices:
    """The blocks that a molecule can fill, given the ascending places of its elements in a list."""
    ordered = kinds[:, None] <= kinds
    pairs = (kinds * element_count - kinds * (kinds + 1) // 2)[:, None] + kinds
    return np.concatenate([kinds, element_count + pairs[ordered]])


def with_qmllib(molecule: Molecule, settings: Fchl19) -> Floats:
    """(atoms, length), for the list of the molecule's own elements in ascending order."""
    from qmllib.representations import generate_fchl19  # late: the fast path does without it

    vectors: Floats = generate_fchl19(
        molecule.numbers.astype(np.int32),
        molecule.positions,
        elements=np.unique(molecule.numbers).tolist(),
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
    return vectors


def with_kernels(molecule: Molecule, settings: Fchl19) -> Floats:
    """The same as `with_qmllib`, for settings that `suits_kernels`."""
    elements = np.flatnonzero(np.bincount(molecule.numbers))
    kinds = np.searchsorted(elements, molecule.numbers)
    distances = distance_matrix(molecule.positions)
    out = np.zeros((len(kinds), settings.length(len(elements))))
    grid = np.arange(1, settings.two_body_bins + 1) / settings.two_body_bins * settings.cutoff
    add_two_body(distances, kinds, grid, settings.two_body_variance, settings.two_body_decay, out)
    grid = np.arange(1, settings.three_body_bins + 1) / settings.three_body_bins * settings.cutoff
    shape = settings.three_body_precision, settings.three_body_decay, settings.three_body_weight
    add_three_body(distances, kinds, len(elements), grid, *shape, out)
    return out
