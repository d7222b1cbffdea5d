from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from headstart.molecules.baselines.electronic import FEATURES, WIDTH, electronic_structure
from headstart.molecules.baselines.method import CalculationError
from headstart.molecules.baselines.tight_binding import GFN2, calculate
from headstart.molecules.structures import Molecule
from headstart.units import KCAL_PER_HARTREE
from tests.models.networks import g2


def diatomic(first, second, distance, **state):
    return Molecule("", np.array([first, second]), np.array([[0, 0, 0], [0, 0, distance]]), **state)


def named(molecule):
    return dict(zip(FEATURES, electronic_structure(molecule)[1].T, strict=True))


@pytest.mark.parametrize(
    "molecule",
    [
        g2("H2"),  # no p shell
        g2("HCl"),  # a d shell
        g2("CH3", unpaired=1),
        g2("O2", unpaired=2),
        g2("OH", charge=-1),
        g2("H", unpaired=1),  # no empty orbital for one spin, and no filled one for the other
        g2("Na", charge=1),  # no electron
        diatomic(79, 53, 2.5),
        diatomic(86, 86, 4.5),
    ],
    ids=lambda molecule: molecule.formula,
)
def test_any_molecule_has_every_feature_and_the_baselines_energy_and_charges(molecule):
    energy_kcal, features = electronic_structure(molecule)
    plain = calculate(GFN2, molecule)
    assert features.shape == (len(molecule.numbers), WIDTH)
    assert np.abs(features).max() < 1000
    assert energy_kcal == plain.get("energy") * KCAL_PER_HARTREE
    assert features[:, 0] == pytest.approx(plain.get("charges"), abs=1e-6)
    assert features[:, FEATURES.index("energy")].sum() == pytest.approx(plain.get("energy"))


def test_bond_orders_are_a_chemists():
    ethyne, methyl, ring = (named(m) for m in (g2("C2H2"), g2("CH3", unpaired=1), g2("C3H6_D3h")))
    assert ethyne["valence"] == pytest.approx([4, 4, 1, 1], abs=0.05)
    assert ethyne["strongest_order"] == pytest.approx([3, 3, 1, 1], abs=0.05)
    assert methyl["valence"] == pytest.approx([3, 1, 1, 1], abs=0.05)
    assert ring["three_rings"] == pytest.approx([2] * 3 + [0] * 6, abs=0.2)


def test_features_follow_the_atoms_wherever_they_are():
    molecule = g2("CH3COCl")
    positions = Rotation.random(rng=0).apply(molecule.positions[::-1]) + 50
    moved = replace(molecule, numbers=molecule.numbers[::-1], positions=positions)
    expected = electronic_structure(molecule)[1]
    np.testing.assert_allclose(electronic_structure(moved)[1][::-1], expected, rtol=1e-3, atol=1e-4)


def test_a_calculation_that_fails_says_so():
    with pytest.raises(CalculationError):
        electronic_structure(diatomic(92, 8, 1.8))
