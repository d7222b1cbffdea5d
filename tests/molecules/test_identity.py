from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from headstart.molecules.graphs import bonded_hash
from headstart.molecules.identity import identify
from headstart.molecules.structures import Molecule, Molecules
from tests.molecules.helpers import WATER, disguised, molecule_of, qm9_rows

ROWS = qm9_rows(120, step=200)


def identities(*molecules):
    return identify(Molecules.of(molecules)).molecule.tolist()


def hash_of(molecule):
    numbers = np.array([atom.GetAtomicNum() for atom in molecule.GetAtoms()], np.uint8)
    return bonded_hash(numbers, Chem.GetAdjacencyMatrix(molecule))


@given(st.sampled_from(ROWS), st.integers(0, 999))
def test_a_disguised_and_shaken_copy_is_the_same_molecule(row, seed):
    copy = disguised(row, "copy", seed, noise=0.02)
    assert identities(molecule_of(row), molecule_of(copy)) == [0, 0]


def test_charge_and_spin_make_other_molecules():
    states = [(0, 0), (0, 2), (1, 1), (-1, 1), (2, 0), (-2, 0)]
    found = identities(*(replace(WATER, charge=q, unpaired=u) for q, u in states))
    assert len(set(found)) == len(states)


def stretched(length, smiles=None):
    positions = WATER.positions.copy()
    positions[1, 0] = length
    return replace(WATER, positions=positions, smiles=smiles)


def test_a_stretched_bond_holds_until_it_is_clearly_broken():
    assert len(set(identities(WATER, stretched(1.1), stretched(1.3)))) == 1
    assert len(set(identities(WATER, stretched(1.45)))) == 2
    assert len(set(identities(WATER, stretched(1.45, "O")))) == 1
    assert len(set(identities(WATER, stretched(3.0, "O")))) == 2


@pytest.mark.parametrize(("z", "length", "smiles"), [(1, 0.74, "[H][H]"), (9, 1.42, "FF")])
def test_the_diatomics_with_long_bonds_have_them(z, length, smiles):
    bound, apart = (
        Molecule("x", np.array([z, z], np.uint8), np.array([[0, 0, 0], [0, 0, d]]))
        for d in (length, 5.0)
    )
    assert len(set(identities(bound, apart))) == 2
    assert not identify(Molecules.of([replace(bound, smiles=smiles)])).smiles_mismatch.any()


def test_a_smiles_with_another_charge_disagrees():
    assert identify(Molecules.of([replace(WATER, smiles="[OH2+]")])).smiles_mismatch.all()


@pytest.mark.parametrize(
    "pair",
    [
        ("C1CCC2CCCCC2C1", "C1CCC(C1)C1CCCC1"),
        ("C1CCCCC1", "C1CC1.C1CC1"),
        ("C12C3C1C1C2C31", "C12C3C4C1C3C24"),
        ("C12C3C4C1C5C2C3C45", "C12C3C1C1C4C1C3C24"),
    ],
)
def test_graphs_that_colour_refinement_confuses(pair):
    one, other = (Chem.AddHs(Chem.MolFromSmiles(smiles)) for smiles in pair)
    assert one.GetNumAtoms() == other.GetNumAtoms()
    assert hash_of(one) != hash_of(other)


def test_the_hash_tells_all_cages_of_ten_carbons_apart():
    """There are 21 graphs on ten vertices with three edges each, all alike to colour refinement."""
    random = np.random.default_rng(0)
    hashes = set()
    for _ in range(60_000):
        ends = random.permutation(30).reshape(2, 15) // 3
        bonded = np.zeros((10, 10), np.int32)
        bonded[ends[0], ends[1]] = bonded[ends[1], ends[0]] = 1
        if bonded.sum() == 30 and not bonded.trace():
            hashes.add(bonded_hash(np.full(10, 6, np.uint8), bonded))
    assert len(hashes) == 21


def test_identity_does_not_depend_on_the_order_of_the_structures():
    molecules = [molecule_of(row) for row in ROWS]
    assert identities(*molecules) == identities(*molecules[::-1])[::-1]
