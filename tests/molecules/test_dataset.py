"""The data cache, lists of `Atoms`, and what each imports."""

import subprocess
import sys

import numpy as np
import pytest
from ase import Atoms

from headstart.errors import InputError
from headstart.molecules import dataset as dataset_module
from headstart.molecules.dataset import table_of_atoms
from headstart.molecules.settings import DataSettings, DataSettingsError
from tests.molecules.helpers import WATER, assert_holds, load, load_file, qm9_rows, xyz_text

ROWS = qm9_rows(12)


def test_a_damaged_cache_is_built_again(tmp_path):
    load(tmp_path, ROWS)
    (cached,) = (tmp_path / "cache").glob("*.arrow")
    whole = cached.read_bytes()
    position = whole.index(np.float64(ROWS[3]["positions"][1]).tobytes())
    for place in (0, 100, position + 6, len(whole) - 20):
        cached.write_bytes(whole[:place] + bytes([whole[place] ^ 8]) + whole[place + 1 :])
        assert_holds(load_file(tmp_path, "molecules.parquet"), ROWS)
        assert cached.read_bytes() == whole
    cached.with_suffix(".sha256").write_bytes(b"\xff")
    assert_holds(load_file(tmp_path, "molecules.parquet"), ROWS)


@pytest.mark.parametrize("rival", ["REF_energy", "energy_ccsd", "TotalEnergy", "E_dft"])
def test_a_second_energy_needs_a_decision(tmp_path, rival):
    rows = [{**row, "energy": row["energy"] / 9, rival: row["energy"]} for row in ROWS]
    load(tmp_path, rows, energy="energy")
    with pytest.raises(DataSettingsError, match=f'several columns of energies.*energy = "{rival}"'):
        load(tmp_path, rows)
    assert_holds(load(tmp_path, rows, energy=rival), ROWS)
    settings = DataSettings(molecules="molecules.parquet", unit="hartree")
    dataset_module.load_dataset(settings, tmp_path, tmp_path, other_energies=[rival.lower()])


def test_other_energies_and_copies_need_none(tmp_path):
    others = {"free_energy": 1.5, "xtb_energy": 2.5, "homo_energy": 3.5, "energy_unit": "Eh"}
    others |= {"ionization_energy": 4.5, "strain_energy": 5.5}
    rows = [{**row, **others, "total_energy": row["energy"]} for row in ROWS]
    assert_holds(load(tmp_path, rows), ROWS)


def water(**details):
    return Atoms(WATER.numbers, WATER.positions, **details)


def test_atoms_state_their_charge_and_spin_in_many_ways():
    images = [
        water(),
        water(info={"charge": 1, "multiplicity": 2}),
        water(info={"q": np.int64(-1), "spin": 2, "xtb": -5.25, "id": "same"}),
        water(charges=[1.2, 0.4, 0.4], magmoms=[-2, 0, 0], info={"id": "same"}),
        water(info={"unpaired": 2}),
    ]
    settings = DataSettings(charge="q", multiplicity="spin", length_unit="bohr", id="key")
    table = table_of_atoms(images, settings)
    states = [(each.charge, each.unpaired) for each in table.molecules]
    assert states == [(0, 0), (1, 1), (-1, 1), (2, 2), (0, 2)]
    assert table.molecules.ids.tolist() == ["1", "2", "3", "4", "5"]
    assert np.array_equal(table.molecules[4].positions, WATER.positions)
    assert table.numbers("xtb", "")[2] == -5.25


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ([], "is empty"),
        (water(), "structure 1 is of the type Atom. Give a list"),
        ([water(), Atoms()], "structure 2 has no atoms"),
        ([water(info={"charge": 1})], "do not fit the number of electrons"),
        ([water(info={"spin": 1})], "'spin' seems to hold the spin"),
        ([water(info={"total_charge": 2})], "'total_charge' seems to hold"),
        ([water(info={"charge": 0}, charges=[2, 0, 0])], "'initial_charges' seems to hold"),
        ([water(info={"multiplicity": "triplet"})], "text such as 'triplet'"),
        ([water(info={"smiles": "[OH2+2]"})], "the SMILES of an ion"),
        ([water(cell=[9, 9, 9], pbc=True)], "a periodic cell"),
        ([water(), water(), water() + water()], "atoms 1 and 4 are 0.00 Å apart\\): 3"),
    ],
    ids=range(11),
)
def test_atoms_are_checked(images, message):
    with pytest.raises(InputError, match=message):
        table_of_atoms(images, DataSettings())


def test_new_molecules_may_state_their_charge_and_spin_under_the_usual_names(tmp_path):
    settings = DataSettings(charge="q", unpaired="S")
    (tmp_path / "m.xyz").write_text(xyz_text([{**ROWS[0], "charge": 1, "multiplicity": 2}]))
    (ion,) = dataset_module.read_new_table(tmp_path / "m.xyz", settings).molecules
    assert (ion.charge, ion.unpaired) == (1, 1)
    (tmp_path / "m.xyz").write_text(xyz_text(ROWS[:1]))
    with pytest.raises(DataSettingsError, match="has no column 'q'"):
        dataset_module.read_new_table(tmp_path / "m.xyz", settings)


def test_one_molecule_and_a_cached_data_set_import_little(tmp_path):
    load(tmp_path, ROWS)
    (tmp_path / "m.xyz").write_text(xyz_text([{**ROWS[0], "smiles": None, "charge": 0}]))
    script = """if True:
        import sys, ase, pathlib
        from headstart.molecules import dataset
        settings = dataset.DataSettings(molecules="molecules.parquet", unit="hartree")
        dataset.read_new_table("m.xyz", settings).numbers("energy", "")
        dataset.table_of_atoms([ase.Atoms("H2", [[0, 0, 0], [0, 0, 0.74]])], settings)
        dataset.load_dataset(settings, pathlib.Path(), pathlib.Path("cache"))
        print(*sys.modules)
    """
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert not {"h5py", "numba", "pandas", "rdkit", "scipy"} & {*loaded.split()}
