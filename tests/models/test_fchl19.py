import numpy as np
import pytest

from headstart.errors import InputError
from headstart.models.fchl19 import Fchl19, represent
from headstart.molecules.structures import Molecule, Molecules

WATER = Molecule(
    "water", np.array([8, 1, 1]), np.array([[0, 0, 0], [0.96, 0, 0], [-0.24, 0.93, 0]])
)
QMLLIB_DEFAULTS = Fchl19(
    cutoff=8,
    two_body_bins=24,
    three_body_bins=20,
    two_body_variance=0.32,
    three_body_precision=2.7,
    two_body_decay=1.8,
    three_body_decay=0.57,
    three_body_weight=13.4,
)


def test_check_values_for_water():
    rows = represent(Molecules.of([WATER]), (1, 6, 7, 8, 9), QMLLIB_DEFAULTS)
    assert rows.shape == (3, QMLLIB_DEFAULTS.length(5)) == (3, 720)
    assert np.linalg.norm(rows, axis=1) == pytest.approx([2.931699, 1.572932, 1.571474], abs=1e-6)
    assert rows[0, 2] == pytest.approx(1.428554, abs=1e-6)
    assert rows.sum() == pytest.approx(15.822763, abs=1e-5)


def test_lone_atom_gives_zeros():
    atom = Molecules.of([Molecule("F", np.array([9]), np.zeros((1, 3)))])
    assert not represent(atom, (1, 9), Fchl19()).any()


def test_unlisted_element_is_refused():
    with pytest.raises(InputError, match="atomic number 8"):
        represent(Molecules.of([WATER]), (1, 6), Fchl19())
