from dataclasses import replace

import numpy as np
import pytest
from ase.build import molecule as built
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from headstart.molecules.duplicates import first_copies
from headstart.molecules.identity import identify
from headstart.molecules.structures import Molecule, Molecules
from tests.molecules.helpers import WATER, molecule_of, qm9_rows


def textbook(name):
    atoms = built(name)
    return Molecule(name, atoms.numbers.astype(np.uint8), atoms.positions)


SYMMETRIC = [textbook(name) for name in ("H2", "CO", "CO2", "C2H2", "CH4", "C6H6", "C2H6", "C60")]
SHAPES = st.sampled_from([*SYMMETRIC, *map(molecule_of, qm9_rows(60, step=400))])
SAVED = {
    "whole": lambda positions: positions,
    "float32": lambda positions: positions.astype(np.float32).astype(float),
    **{f"{n} decimals": lambda positions, n=n: positions.round(n) for n in (4, 5, 6)},
}


def copies(*molecules):
    together = Molecules.of(molecules)
    return first_copies(together, identify(together).molecule).tolist()


def turned(molecule, random, save=SAVED["whole"]):
    order = random.permutation(len(molecule.numbers))
    positions = Rotation.random(rng=random).apply(molecule.positions[order])
    positions = positions * random.choice([-1, 1]) + random.normal(scale=3, size=3)
    return replace(molecule, numbers=molecule.numbers[order], positions=save(positions))


@given(SHAPES, st.integers(0, 999))
def test_a_copy_is_found_however_it_is_ordered_turned_and_rounded(molecule, seed):
    random = np.random.default_rng(seed)
    saves = random.permutation([*SAVED.values()] * 4)
    assert copies(*(turned(molecule, random, save) for save in saves)) == [0] * len(saves)


@given(SHAPES, st.integers(0, 999), st.sampled_from([*SAVED]))
def test_one_atom_moved_by_a_small_step_is_another_structure(molecule, seed, saved):
    random = np.random.default_rng(seed)
    positions = molecule.positions.copy()
    atom = random.integers(len(positions))
    outwards = positions[atom] - positions[atom - 1]
    positions[atom] += 0.002 * outwards / np.linalg.norm(outwards)
    pair = molecule, replace(molecule, positions=positions)
    assert copies(*(turned(each, random, SAVED[saved]) for each in pair)) == [0, 1]


def test_a_step_out_of_the_plane_counts_though_it_hardly_changes_a_distance():
    flat = textbook("C6H6")
    up, down = (replace(flat, positions=flat.positions.copy()) for _ in range(2))
    up.positions[7, 2], down.positions[9, 2] = 0.002, -0.002
    assert copies(flat, up, down) == [0, 1, 1]


@pytest.mark.parametrize("molecule", [WATER, textbook("C2H6")], ids=["water", "ethane"])
def test_the_frames_of_a_finely_stepped_trajectory_are_all_distinct(molecule):
    """Synthetic: every coordinate swings by 0.05 Å with a period of 10 to 40 fs."""
    random = np.random.default_rng(0)
    period_fs, phase = random.uniform(10, 40, (2, *molecule.positions.shape))
    frames = [
        replace(molecule, positions=molecule.positions + 0.05 * np.sin(phase + 6 * fs / period_fs))
        for fs in np.arange(5000) * 0.1
    ]
    assert copies(*frames, turned(frames[1234], random)) == [*range(5000), 1234]


def test_charge_and_spin_make_other_structures():
    cation, triplet = replace(WATER, charge=1, unpaired=1), replace(WATER, unpaired=2)
    assert copies(WATER, cation, triplet, cation, WATER) == [0, 1, 2, 1, 0]
