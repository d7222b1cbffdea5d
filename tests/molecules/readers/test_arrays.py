"""HDF5, npz, aselmdb and tensors, in the layouts of public data sets. Synthetic files."""

import ase.db
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator
from ase.data import chemical_symbols

from headstart.errors import InputError
from headstart.units import ANGSTROM_PER_BOHR
from tests.molecules.helpers import HYDROXIDE, assert_holds, load_file, qm9_rows, row_of

ROWS = qm9_rows(6)


def conformers(row, count=3):
    """As many as a position has numbers, so that no axis is known by its length."""
    return [
        {
            **row,
            "positions": [x * (1 + k / 100) for x in row["positions"]],
            "energy": row["energy"] + k / 1000,
        }
        for k in range(count)
    ]


def stacked(rows, key):
    values = np.array([row[key] for row in rows])
    return values.reshape(len(rows), -1, 3) if key == "positions" else values


def spice(row):
    rows = conformers(row)
    return {
        "atomic_numbers": np.int16(row["numbers"]),
        "conformations": stacked(rows, "positions") / ANGSTROM_PER_BOHR,
        "dft_total_energy": stacked(rows, "energy"),
        "dft_total_gradient": stacked(rows, "positions"),
        "smiles": np.array([row["smiles"]], dtype=h5py.string_dtype()),
        "subset": np.array(["Small"], dtype=h5py.string_dtype()),
    }


def write_groups(path, groups):
    with h5py.File(path, "w") as file:
        for name, arrays in groups.items():
            for key, array in arrays.items():
                file[f"{name}/{key}"] = array


SPICE = {"energy": "dft_total_energy", "length_unit": "bohr"}
ALL = [each for row in ROWS for each in conformers(row)]


def test_spice(tmp_path):
    write_groups(tmp_path / "m.hdf5", {row["id"]: spice(row) for row in ROWS})
    dataset = load_file(tmp_path, "m.hdf5", origin="subset", **SPICE)
    assert_holds(dataset, ALL, within=1e-12)
    fifth = dataset.molecules[4]
    assert (fifth.id, fifth.smiles) == (f"{ROWS[1]['id']}#2", ROWS[1]["smiles"])
    assert set(dataset.origins) == {"Small"}


def test_spices_ions_have_their_charge_in_their_smiles(tmp_path):
    ion = spice(row_of(HYDROXIDE, -75.76, smiles="[O-:1][H:2]"))
    write_groups(tmp_path / "m.h5", {row["id"]: spice(row) for row in ROWS} | {"ion": ion})
    with pytest.raises(InputError, match='charge = "smiles" takes it'):
        load_file(tmp_path, "m.h5", **SPICE)
    charges = load_file(tmp_path, "m.h5", charge="smiles", **SPICE).molecules.charge
    assert charges.tolist() == [0] * 18 + [-1] * 3


def test_a_groups_attributes_and_atomic_charges_count(tmp_path):
    ion = spice(row_of(HYDROXIDE, -75.76, smiles="[OH-]"))
    write_groups(tmp_path / "m.h5", {"ion": ion | {"mbis_charges": [[[-1.2], [0.2]]] * 3}})
    with pytest.raises(InputError, match="'mbis_charges' seems to hold the total charge"):
        load_file(tmp_path, "m.h5", **SPICE)
    with h5py.File(tmp_path / "m.h5", "a") as file:
        file["ion"].attrs["charge"] = -1
    assert load_file(tmp_path, "m.h5", **SPICE).molecules.charge.tolist() == [-1] * 3


def test_ani(tmp_path):
    groups = {
        f"gdb11/{row['id']}": {
            "species": np.array([chemical_symbols[z] for z in row["numbers"]], "S"),
            "coordinates": stacked(conformers(row), "positions"),
            "energies": stacked(conformers(row), "energy"),
            "energiesHE": np.zeros(0),
            "smiles": np.array(list(row["smiles"]), "S1"),
        }
        for row in ROWS
    }
    write_groups(tmp_path / "set.h5", groups)
    dataset = load_file(tmp_path, ".", energy="energies")
    assert_holds(dataset, ALL)
    assert dataset.molecules.ids[0] == f"set.h5/gdb11/{ROWS[0]['id']}#1"
    assert dataset.molecules.smiles[::3].tolist() == [row["smiles"] for row in ROWS]


FRAMES = conformers(ROWS[2], 5)
R, E, Z = stacked(FRAMES, "positions"), stacked(FRAMES, "energy"), np.array(ROWS[2]["numbers"])


@pytest.mark.parametrize(
    ("arrays", "energy"),
    [
        ({"nuclear_charges": Z, "coords": R, "energies": E, "forces": R}, "energies"),
        ({"z": Z, "R": np.asfortranarray(R), "E": E[:, None], "name": b"x", "md5": "0"}, "E"),
    ],
)
def test_md17(tmp_path, arrays, energy):
    np.savez_compressed(tmp_path / "m.npz", **arrays)
    assert_holds(load_file(tmp_path, "m.npz", energy=energy), FRAMES)


def test_padded_arrays_of_many_molecules(tmp_path):
    rows = [*ROWS, row_of(HYDROXIDE, -75.76)]
    numbers, positions = np.zeros((7, 20), int), np.zeros((7, 60))
    for at, row in enumerate(rows):
        numbers[at, : len(row["numbers"])] = row["numbers"]
        positions[at, : len(row["positions"])] = row["positions"]
    arrays = {"Z": numbers, "R": positions.reshape(7, 20, 3), "E": stacked(rows, "energy")}
    np.savez(tmp_path / "m.npz", **arrays, Q=[0] * 6 + [-1], id=[row["id"] for row in rows])
    dataset = load_file(tmp_path, "m.npz", energy="E", charge="Q")
    assert_holds(dataset, rows)
    assert (dataset.molecules[6].id, dataset.molecules[6].charge) == ("hydroxide", -1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"z": Z[1:]}, r"'z' of shape \(\d+,\). They must be"),
        ({"R": R.transpose(0, 2, 1)}, "They must be"),
        ({"energy": E[1:]}, "no column 'energy'"),
        ({"lattice": np.eye(3) * 9}, "5 structures have a periodic cell"),
        ({"notes": np.array([{}], object)}, "'notes' holds pickled objects"),
    ],
)
def test_misshapen_arrays_are_refused(tmp_path, change, message):
    np.savez(tmp_path / "m.npz", **{"z": Z, "R": R, "energy": E} | change)
    with pytest.raises(InputError, match=message):
        load_file(tmp_path, "m.npz")


def test_an_hdf5_file_without_positions_lists_its_arrays(tmp_path):
    write_groups(tmp_path / "m.h5", {"a": {"z": Z, "where": R, "energy": E}})
    with pytest.raises(InputError, match=r"energy, where, z. .* \[data\] positions"):
        load_file(tmp_path, "m.h5")
    assert_holds(load_file(tmp_path, "m.h5", positions="where"), FRAMES)


def test_a_group_without_positions_is_not_dropped_in_silence(tmp_path):
    whole = {"z": Z, "R": R, "energy": E}
    write_groups(tmp_path / "m.h5", {"a": whole, "b": whole | {"R": R.reshape(5, -1)}})
    with pytest.raises(InputError, match="group 'b' has 'R' of shape"):
        load_file(tmp_path, "m.h5")


def test_omol25(tmp_path):
    (tmp_path / "train").mkdir()
    with ase.db.connect(tmp_path / "train/data0000.aselmdb") as database:
        for row in ROWS:
            atoms = Atoms(row["numbers"], np.reshape(row["positions"], (-1, 3)))
            atoms.calc = SinglePointCalculator(atoms, energy=row["energy"])
            database.write(atoms, data={"charge": 2, "spin": 3, "nl_energy": 0.1})
    (tmp_path / "train/data0000.aselmdb-lock").unlink()
    np.savez(tmp_path / "train/metadata.npz", natoms=[len(row["numbers"]) for row in ROWS])
    dataset = load_file(tmp_path, "train", multiplicity="spin")
    assert_holds(dataset, ROWS)
    assert (dataset.molecules[0].charge, dataset.molecules[0].unpaired) == (2, 2)
    assert len(list((tmp_path / "train").iterdir())) == 2


def test_fixed_shape_tensors(tmp_path):
    def write(positions):
        arrays = {"numbers": np.tile(Z, (5, 1)), "positions": positions, "energy": E[:, None]}
        tensors = {k: pa.FixedShapeTensorArray.from_numpy_ndarray(v) for k, v in arrays.items()}
        pq.write_table(pa.table(tensors), tmp_path / "m.parquet")

    write(R)
    assert_holds(load_file(tmp_path, "m.parquet"), FRAMES)
    axis_by_axis = R.transpose(0, 2, 1).copy()
    for positions in (axis_by_axis, axis_by_axis.transpose(0, 2, 1)):
        write(positions)
        with pytest.raises(InputError, match=r"\[x, y, z\] for each atom"):
            load_file(tmp_path, "m.parquet")


def test_the_atoms_of_all_structures_may_follow_one_another(tmp_path):
    rows = qm9_rows(12)
    numbers = np.concatenate([row["numbers"] for row in rows])
    np.savez(
        tmp_path / "m.npz",
        R=np.concatenate([row["positions"] for row in rows]).reshape(-1, 3),
        Z=numbers,
        N=[len(row["numbers"]) for row in rows],
        U0=[row["energy"] for row in rows],
        charges=np.r_[np.zeros(len(numbers) - 2), 1, 1],
    )
    dataset = load_file(tmp_path, "m.npz", energy="U0", charge="charges")
    assert_holds(dataset, rows)
    assert dataset.molecules.charge.tolist() == [0] * 11 + [2]
