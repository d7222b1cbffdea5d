"""The FCHL19 representation of each atom's surroundings (J. Chem. Phys. 152, 044107)."""

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from qmllib.representations import generate_fchl19

from headstart.errors import InputError, listing
from headstart.molecules.structures import Floats, Molecules
from headstart.validation import Record


class Fchl19(Record):
    """The defaults are the set that QML-lightning uses for QM9's energies."""

    cutoff: PositiveFloat = 6.0
    """In Å, for both parts."""
    two_body_bins: PositiveInt = 23
    three_body_bins: PositiveInt = 22
    two_body_variance: PositiveFloat = 0.27
    """In Å²."""
    three_body_precision: PositiveFloat = 5.6
    """In 1/Å²."""
    two_body_decay: float = 2.78
    three_body_decay: float = 2.1
    three_body_weight: PositiveFloat = 60.1

    def length(self, element_count: int) -> int:
        return element_count * (self.two_body_bins + (element_count + 1) * self.three_body_bins)


def represent(molecules: Molecules, elements: tuple[int, ...], settings: Fchl19) -> Floats:
    """(atoms, length)."""
    # qmllib would index with uninitialised memory.
    if unknown := sorted(set(molecules.elements) - set(elements)):
        raise InputError(
            f"The model was not trained on atomic number {listing(unknown)}. "
            "Leave out the molecules that hold it."
        )
    rows = [
        generate_fchl19(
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
        for molecule in molecules
    ]
    return np.concatenate(rows)
