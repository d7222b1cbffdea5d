import os

import ase.io
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ase import Atoms

from headstart.errors import InputError
from headstart.molecules import dataset as dataset_module
from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.dataset import read_new_table
from headstart.molecules.settings import DataSettings
from headstart.molecules.split_settings import SplitSettings
from headstart.units import KCAL_PER_HARTREE
from headstart.validation import validated
from tests.molecules.helpers import (
    HYDROXIDE,
    HYDROXYL,
    load,
    load_file,
    qm9_rows,
    row_of,
    xyz_text,
)

ROWS = qm9_rows()
ODD = ROWS[7]
ATOM = {"id": "H", "numbers": [1], "positions": [0.0] * 3, "energy": -0.5}


def with_one(**change):
    return [{**row, **change} if row is ODD else row for row in ROWS]


def with_all(**columns):
    return [{**row, **columns} for row in ROWS]


FAULTS = {
    "missing or non-finite energy": [{"energy": value} for value in (None, np.nan, np.inf)],
    "non-finite coordinate": [
        {"positions": [value, *ODD["positions"][1:]]} for value in (None, np.inf)
    ],
    "overlapping atoms": [{"positions": ODD["positions"][3:6] + ODD["positions"][3:]}],
    "unknown element": [{"numbers": [z, *ODD["numbers"][1:]]} for z in (0, 262, -1, None)],
    "periodic cell": [{"cell": [30.0] * 3}, {"pbc": [False, True, False]}, {"pbc": "T T T"}],
    "invalid SMILES": [{"smiles": text} for text in ("C(", "C(C)(C)(C)(C)C", "c1cccc1")],
    "wreck the fit": [
        {"energy": value} for value in (0.0, ODD["energy"] * 27.2, ODD["energy"] - 3, 1e12)
    ],
}


@pytest.mark.parametrize(
    ("problem", "change"), [(problem, change) for problem in FAULTS for change in FAULTS[problem]]
)
def test_a_faulty_structure_is_named_and_can_be_excluded(tmp_path, problem, change):
    with pytest.raises(InputError, match=problem) as caught:
        load(tmp_path, with_one(**change))
    assert [row["id"] for row in ROWS if row["id"] in str(caught.value)] == [ODD["id"]]
    dataset = load(tmp_path, with_one(**change), exclude=[ODD["id"]])
    assert (len(dataset.molecules), dataset.excluded_ids) == (len(ROWS) - 1, (ODD["id"],))


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (with_one(id=ROWS[0]["id"]), {}, r"duplicate ids: dsgdb9nsd_000001 \(2 times\)"),
        (with_one(id=None), {}, f"no id, such as the one after {ROWS[6]['id']}"),
        (ROWS, {"exclude": ["typo"]}, "no structure with the id typo"),
        (ROWS, {"unit": None}, r"Set \[data\] unit"),
        (with_all(energy=0.0), {}, "every structure has the same"),
        ([ATOM], {}, "only isolated atoms"),
    ],
)
def test_faults_of_the_whole_file(tmp_path, rows, settings, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, rows, **settings)


def scaled(rows, factor):
    return [{**row, "positions": [x * factor for x in row["positions"]]} for row in rows]


@pytest.mark.parametrize(("factor", "unit"), [(1.8897, "Å"), (1, "bohr"), (0.1, "Å"), (100, "Å")])
def test_a_wrong_length_unit_is_refused(tmp_path, factor, unit):
    with pytest.raises(InputError, match=r"positions do not seem to be in .* length_unit"):
        load(tmp_path, scaled(ROWS, factor), length_unit=unit)


def test_structures_without_a_short_bond_pass(tmp_path):
    argon = [
        {
            "id": f"Ar{n}",
            "numbers": [18, 18],
            "positions": [0, 0, 0, 0, 0, 3.5 + n / 50],
            "energy": -1055.0,
        }
        for n in range(50)
    ]
    assert len(load(tmp_path, scaled(ROWS[:3], 2) + ROWS[3:] + argon).molecules) == 90


def test_a_skipped_check_is_remarked_on(tmp_path):
    dataset = load(tmp_path, scaled(ROWS, 2), skip_checks=["length-unit"])
    assert dataset.remarks == ("The authors switched off the length-unit check.",)


def test_isolated_atoms_are_set_aside_unchecked(tmp_path):
    dataset = load(tmp_path, [ATOM, *ROWS, {**ATOM, "id": None, "cell": [9.0] * 3}])
    assert dataset.isolated_atoms == 2
    assert dataset.fingerprint == load(tmp_path, ROWS).fingerprint


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()])
def test_float32_energies_are_pointed_out(tmp_path, kind):
    table = pa.Table.from_pylist(ROWS)
    energy = table["energy"].cast(pa.float32(), safe=False).cast(kind)
    pq.write_table(
        table.drop_columns("energy").append_column("energy", energy), tmp_path / "m.parquet"
    )
    assert (
        "stored as float32, in steps of up to 0.019 kcal"
        in load_file(tmp_path, "m.parquet").remarks[0]
    )
    assert load(tmp_path, ROWS).remarks == ()


def test_a_smiles_of_another_molecule_is_listed(tmp_path):
    dataset = load(tmp_path, with_one(smiles=ROWS[8]["smiles"]))
    assert dataset.smiles_mismatches == (ODD["id"],)
    assert len(set(dataset.identity)) == len(ROWS)


def boxed(folder, cell, wrap):
    rows = []
    for row in ROWS:
        fractions = np.reshape(row["positions"], (-1, 3)) @ np.linalg.inv(cell)
        positions = ((fractions % 1 if wrap else fractions) @ cell).ravel().tolist()
        rows.append({**row, "positions": positions, "Lattice": " ".join(map(str, cell.ravel()))})
    (folder / "m.xyz").write_text(xyz_text(rows))


@pytest.mark.parametrize("wrap", [False, True])
def test_molecules_in_a_large_box_are_accepted_on_request(tmp_path, wrap):
    boxed(tmp_path, np.array([[20.0, 0, 0], [4, 20, 0], [0, 3, 25]]), wrap)
    with pytest.raises(InputError, match=r"40 structures have a periodic cell.*allow_box"):
        load_file(tmp_path, "m.xyz")
    found, expected = load_file(tmp_path, "m.xyz", allow_box=True), load(tmp_path, ROWS)
    for one, other in zip(found.molecules, expected.molecules, strict=True):
        assert np.ptp(one.positions - other.positions, axis=0) == pytest.approx(0, abs=1e-9)


def test_a_small_box_is_never_accepted(tmp_path):
    boxed(tmp_path, np.eye(3) * 6, wrap=False)
    with pytest.raises(InputError, match="without 5 Å of vacuum"):
        load_file(tmp_path, "m.xyz", allow_box=True)


def test_a_cell_that_is_not_periodic_is_ignored(tmp_path):
    assert len(load(tmp_path, with_all(cell=[3.0] * 3, pbc=[False] * 3)).molecules) == len(ROWS)


def with_ions(charge="charge", spin="multiplicity", singlet=1):
    return [
        *with_all(**{charge: 0, spin: singlet}),
        row_of(HYDROXIDE, -75.76, **{charge: -1, spin: singlet}),
        row_of(HYDROXYL, -75.73, **{charge: 0, spin: singlet + 1}),
    ]


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (with_ions(), {}),
        (with_ions("Charge", "unpaired", 0), {}),
        (with_ions("Q", "spin"), {"charge": "Q", "multiplicity": "spin"}),
        (with_ions(spin="spin", singlet=0), {"unpaired": "spin"}),
    ],
)
def test_ions_and_radicals_are_read(tmp_path, rows, settings):
    dataset = load(tmp_path, rows, **settings)
    assert dataset.molecules.charge[-3:].tolist() == [0, -1, 0]
    assert dataset.molecules.unpaired[-3:].tolist() == [0, 0, 1]
    assert dataset.identity[-1] != dataset.identity[-2]


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (with_ions(charge="total_charge"), {}, "'total_charge' seems to hold the total charge"),
        (with_one(formal_charges=[1, 1, 0]), {}, "'formal_charges' seems to hold the total charge"),
        (with_all(energy=[-40.0, -40.1]), {}, "one energy, in each row"),
        (with_one(netCharge=2), {}, "'netCharge' seems to hold the total charge"),
        (with_ions(spin="spin"), {}, "'spin' seems to hold the spin.*2S \\+ 1"),
        (with_one(qm_charge=2), {}, "'qm_charge' seems to hold the total charge"),
        (with_all(charge=0, ChargeQM=-2), {}, "'ChargeQM' seems to hold the total charge"),
        (with_one(S=1), {}, "'S' seems to hold the spin"),
        (with_one(qm_mult=3), {}, "'qm_mult' seems to hold the spin"),
        (with_all(multiplicity=1, unpaired=2), {}, "'unpaired' seems to hold the spin"),
        (with_all(spin=1), {}, "'spin' seems to hold the spin"),
        (with_one(spin_state="triplet"), {}, "'spin_state' seems to hold the spin"),
        (with_ions(spin="spin"), {"unpaired": "spin"}, "do not fit the number of electrons"),
        (with_ions(singlet=0), {}, "do not fit the number of electrons"),
        ([*ROWS, row_of(HYDROXYL, -75.7)], {}, "electrons: hydroxyl.*taken as singlets"),
        (with_one(charge=0), {}, "39 structures have no usable value in the column 'charge'"),
        (with_all(charge=0.5), {}, "a fraction in the column 'charge'"),
    ],
)
def test_doubtful_charges_and_spins_are_refused(tmp_path, rows, settings, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, rows, **settings)


def test_values_for_each_atom_stand_for_their_sum(tmp_path):
    atoms = Atoms(HYDROXIDE.numbers, HYDROXIDE.positions, charges=[-1.21, 0.2], magmoms=[1.5, 0.5])
    ase.io.write(tmp_path / "m.extxyz", atoms)
    with pytest.raises(InputError, match=r"'initial_(charges|magmoms)' seems to hold"):
        read_new_table(tmp_path / "m.extxyz", DataSettings())
    settings = DataSettings(charge="initial_charges", unpaired="initial_magmoms")
    (found,) = read_new_table(tmp_path / "m.extxyz", settings).molecules
    assert (found.charge, found.unpaired) == (-1, 2)
    listed = load(tmp_path, [row_of(HYDROXIDE, [-75.76], charge=[-1.21, 0.2])])
    assert (listed.molecules.charge[0], listed.energy_kcal[0]) == (-1, -75.76 * KCAL_PER_HARTREE)


def test_harmless_or_ignored_columns_pass(tmp_path):
    rows = with_all(total_charge=0, mult=1, spin=0, q=7.5, charges=[0.1, -0.1], max_charge=0.3)
    assert not load(tmp_path, rows, ignore_columns=["q"]).molecules.charge.any()


def test_columns_that_agree_with_the_state_or_hold_none_pass(tmp_path):
    others = {"S": 61.7, "charge_method": "Mulliken", "nuclear_charge": 18, "initial_charges": 0}
    rows = [
        {**row, **others, "qm_charge": row["charge"], "spin": row["multiplicity"]}
        for row in with_ions()
    ]
    assert load(tmp_path, rows).molecules.charge[-2] == -1


def test_the_cache_returns_the_same_data_without_reading(tmp_path, monkeypatch):
    first = load(tmp_path, [*with_one(smiles="CC", pbe=1.5), ATOM])
    monkeypatch.setattr(dataset_module, "read_molecules", None)
    second = load_file(tmp_path, "molecules.parquet", credit="Prose changes nothing.")
    assert second.columns.equals(first.columns)
    for name in (
        "fingerprint",
        "smiles_mismatches",
        "isolated_atoms",
        "origins",
        "identity",
        "energy_kcal",
    ):
        assert np.array_equal(getattr(first, name), getattr(second, name))
    for name, values in vars(first.molecules).items():
        assert np.array_equal(values, getattr(second.molecules, name))


def test_the_cache_is_never_stale(tmp_path):
    path = tmp_path / "m.xyz"
    path.write_text(xyz_text(ROWS))
    before, stamp = load_file(tmp_path, "m.xyz"), path.stat()
    path.write_text(xyz_text(ROWS).replace("-40.523679", "-40.523678"))
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    after = load_file(tmp_path, "m.xyz")
    assert after.fingerprint != before.fingerprint
    assert load_file(tmp_path, "m.xyz", unit="eV").fingerprint != after.fingerprint
    (cached,) = (tmp_path / "cache").glob("*.arrow")
    cached.write_bytes(cached.read_bytes()[:999])
    assert load_file(tmp_path, "m.xyz").fingerprint == after.fingerprint


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        (DataSettings, {"unit": "hartee"}, "Did you mean 'hartree'"),
        (DataSettings, {"multiplicity": "a", "unpaired": "b"}, "not both"),
        (BaselineSettings, {"method": "gxtb"}, "Did you mean 'g-xtb'"),
        (BaselineSettings, {"column": "pbe0"}, 'goes with method = "column"'),
        (BaselineSettings, {"method": "ase"}, "needs the key calculator"),
        (BaselineSettings, {"timeout_seconds": 5}, "needs the key program"),
        (SplitSettings, {"test_origins": ["a"], "test_share": 0.2}, "only one of"),
    ],
)
def test_settings_that_contradict_are_refused(kind, values, message):
    with pytest.raises(InputError, match=message):
        validated(kind, values, "study.toml")


@pytest.mark.parametrize("size", [150, 343])
def test_an_overlap_is_found_in_a_structure_of_any_size(tmp_path, size):
    """The two iodine atoms are farther apart than any two neighbouring hydrogens."""
    positions = 0.74 * np.indices((7, 7, 7)).reshape(3, -1).T[:size]
    positions[0], positions[-1] = (20, 0, 0), (21, 0, 0)
    numbers = [53, *[1] * (size - 2), 53]
    row = {"numbers": numbers, "positions": positions.ravel().tolist(), "energy": -1.0}
    with pytest.raises(InputError, match=f"atoms 1 and {size} are 1.00 Å apart"):
        load(tmp_path, [*ROWS, {**row, "id": "large"}])
