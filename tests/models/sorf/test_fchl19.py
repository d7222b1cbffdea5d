import numpy as np
import pytest
from ase.collections import g2

from headstart.models.sorf.fchl19 import Fchl19, with_kernels, with_qmllib
from headstart.molecules.structures import Molecule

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


BOTH_PATHS = pytest.mark.parametrize("represent", [with_qmllib, with_kernels])


@BOTH_PATHS
def test_check_values_for_water(represent):
    rows = represent(WATER, QMLLIB_DEFAULTS)
    assert rows.shape == (3, QMLLIB_DEFAULTS.length(2)) == (3, 168)
    assert np.linalg.norm(rows, axis=1) == pytest.approx([2.931699, 1.572932, 1.571474], abs=1e-6)
    assert rows[0, 2] == pytest.approx(1.428554, abs=1e-6)
    assert rows.sum() == pytest.approx(15.822763, abs=1e-5)


@BOTH_PATHS
def test_lone_atom_gives_zeros(represent):
    atom = Molecule("F", np.array([9]), np.zeros((1, 3)))
    assert not represent(atom, Fchl19()).any()


@pytest.mark.parametrize(
    "settings",
    [
        Fchl19(),
        QMLLIB_DEFAULTS,
        Fchl19(cutoff=2.5, two_body_bins=5, three_body_bins=1),
        Fchl19(three_body_precision=27.7),
    ],
)
def test_fast_path_gives_qmllibs_vectors(settings):
    names = ("CH3CH2OH", "CO2", "C", "SiCl4", "C4H4S", "NF3", "NaCl", "trans-butane", "PH3", "BF3")
    assert settings.suits_kernels
    for molecule in (Molecule(name, g2[name].numbers, g2[name].positions) for name in names):
        fast, stock = with_kernels(molecule, settings), with_qmllib(molecule, settings)
        # The sine of a straight angle is the root of a rounding error.
        np.testing.assert_allclose(fast, stock, rtol=1e-9, atol=1e-7)


def test_settings_that_would_overflow_are_left_to_qmllib():
    assert not Fchl19(three_body_precision=100).suits_kernels
