import bz2
import gzip
import lzma

import ase.db
import ase.io
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator
from ase.data import chemical_symbols

from headstart.errors import InputError
from headstart.molecules.checks import limits
from headstart.molecules.dataset import read_new_table
from headstart.molecules.settings import DataSettings
from headstart.units import ANGSTROM_PER_BOHR, KCAL_PER_HARTREE
from tests.molecules.helpers import load, load_file, qm9_rows, write_parquet, xyz_text

ROWS = qm9_rows(12)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return load(tmp_path_factory.mktemp("clean"), ROWS)


def test_the_values_are_those_of_the_file(clean):
    methane = clean.molecules[0]
    assert (methane.id, methane.formula, methane.smiles) == ("dsgdb9nsd_000001", "CH4", "C")
    assert methane.positions[0] == pytest.approx([-0.0126981, 1.0858042, 0.0080010], abs=1e-6)
    assert clean.energy_kcal[0] == pytest.approx((-40.47893 - 0.044749) * KCAL_PER_HARTREE)
    assert clean.origins[3:5].tolist() == ["pool", "held-out"]


def changed(**columns):
    table = pa.Table.from_pylist(ROWS)
    for name, (new_name, values) in columns.items():
        table = table.drop_columns(name).append_column(new_name, values)
    return table


SYMBOLS = [[chemical_symbols[z] for z in row["numbers"]] for row in ROWS]
NESTED = [np.reshape(row["positions"], (-1, 3)).tolist() for row in ROWS]
LAYOUTS = {
    "symbols": changed(numbers=("symbols", pa.array(SYMBOLS))),
    "lower-case symbols": changed(
        numbers=("Elements", pa.array([[s.lower() for s in row] for row in SYMBOLS]))
    ),
    "categories": changed(
        numbers=("species", pa.array(SYMBOLS, pa.list_(pa.dictionary(pa.int8(), pa.string())))),
        origin=("origin", pa.array([row["origin"] for row in ROWS]).dictionary_encode()),
    ),
    "float numbers": changed(
        numbers=("Z", pa.array([row["numbers"] for row in ROWS], pa.large_list(pa.float32())))
    ),
    "nested": changed(positions=("coordinates", pa.array(NESTED))),
    "fixed triples": changed(
        positions=("pos", pa.array(NESTED, pa.list_(pa.list_(pa.float32(), 3))))
    ),
    "energy as text": changed(energy=(" ENERGY", pa.array([f"{r['energy']}D+00" for r in ROWS]))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_parquet_layouts_give_one_data_set(tmp_path, clean, layout):
    pq.write_table(LAYOUTS[layout], tmp_path / "m.parquet", row_group_size=5)
    assert load_file(tmp_path, "m.parquet").fingerprint == clean.fingerprint


def test_a_folder_of_shards_is_read_in_order(tmp_path, clean):
    write_parquet(tmp_path / "set/b/part-1.parquet", ROWS[5:])
    write_parquet(tmp_path / "set/a/part-0.parquet", [{**row, "extra": 1} for row in ROWS[:5]])
    write_parquet(tmp_path / "set/.ipynb_checkpoints/part-0.parquet", ROWS)
    (tmp_path / "set/_SUCCESS").touch()
    (tmp_path / "set/README.md").touch()
    assert load_file(tmp_path, "set").fingerprint == clean.fingerprint
    assert len(load_file(tmp_path, "set/a/*.parquet").molecules) == 5


@pytest.mark.parametrize("name", ["{}-00000-of-00001.parquet", "origin={}/0.parquet"])
def test_shards_take_their_origin_from_their_path(tmp_path, name):
    rows = [{k: v for k, v in row.items() if k != "origin"} for row in ROWS]
    write_parquet(tmp_path / "set" / name.format("test"), rows[:2])
    write_parquet(tmp_path / "set" / name.format("train"), rows[2:])
    assert load_file(tmp_path, "set").origins[1:3].tolist() == ["test", "train"]


def test_a_folder_of_two_formats_is_ambiguous(tmp_path):
    write_parquet(tmp_path / "set/m.parquet", ROWS)
    (tmp_path / "set/m.xyz").write_text(xyz_text(ROWS))
    with pytest.raises(InputError, match="several kinds of file"):
        load_file(tmp_path, "set")


TEXT = xyz_text(ROWS)
XYZ_FILES = {
    "m.xyz": TEXT.encode(),
    "M.XYZ": TEXT.encode(),
    "m@1.extxyz.gz": gzip.compress(TEXT.encode()),
    "m.xyz.bz2": bz2.compress(TEXT.encode()),
    "m.xyz.xz": lzma.compress(TEXT.encode()),
    "windows.xyz": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "blank-lines.xyz": ("\n" + "\n".join(xyz_text([row]) for row in ROWS) + "\n\n").encode(),
    "unquoted.xyz": TEXT.replace('"', "").encode(),
    "spaced.xyz": TEXT.replace('="', ' = "').replace("energy", "Energy").encode(),
    "tabs.xyz": TEXT.replace(" ", "\t").encode(),
    "numbers.xyz": "\n".join(
        f"{chemical_symbols.index(line[0])}{line[1:]}"
        if line[:2] in ("H ", "C ", "N ", "O ")
        else line
        for line in TEXT.split("\n")
    ).encode(),
}


@pytest.mark.parametrize("name", XYZ_FILES)
def test_xyz_files_give_the_same_data_set(tmp_path, clean, name):
    (tmp_path / name).write_bytes(XYZ_FILES[name])
    assert load_file(tmp_path, name).fingerprint == clean.fingerprint


def test_xyz_labels_stay_as_they_were_written(tmp_path):
    atoms = "H 0 0 0\nF 0 0 0.92\n"
    (tmp_path / "m.xyz").write_text(
        f"2\nid=007 smiles=F\n{atoms}2\nsmiles= id=1e3\n{atoms}2\nid='a b' smiles=[H][F]\n{atoms}"
    )
    molecules = read_new_table(tmp_path / "m.xyz", DataSettings()).molecules
    assert molecules.ids.tolist() == ["007", "1e3", "a b"]
    assert molecules.smiles.tolist() == ["F", None, "[H][F]"]


@pytest.mark.parametrize("name", ["m.extxyz", "m.traj", "m.db", "m.json"])
def test_files_written_by_ase(tmp_path, clean, name):
    images = []
    for row in ROWS:
        atoms = Atoms(row["numbers"], np.reshape(row["positions"], (-1, 3)))
        atoms.calc = SinglePointCalculator(atoms, energy=row["energy"])
        labels = {"name": row["id"], "origin": row["origin"], "smiles": row["smiles"]}
        if name.endswith(("db", "json")):
            ase.db.connect(tmp_path / name).write(atoms, data=labels)
        else:
            atoms.info.update(labels)
            images.append(atoms)
            ase.io.write(tmp_path / name, images)
    dataset = load_file(tmp_path, name, id="name")
    for attribute in ("ids", "numbers", "smiles"):
        assert np.array_equal(
            getattr(dataset.molecules, attribute), getattr(clean.molecules, attribute)
        )
    assert dataset.molecules.positions == pytest.approx(clean.molecules.positions, abs=1e-7)
    assert dataset.energy_kcal.tolist() == clean.energy_kcal.tolist()


@pytest.mark.parametrize(
    ("unit", "per_hartree"),
    [("Ha", 1), ("EV", 27.211386), ("kcal / mol", 627.5095), ("kj/mol", 2625.4996)],
)
def test_units_and_column_names(tmp_path, clean, unit, per_hartree):
    rows = [
        {
            "key": row["id"],
            "kinds": row["numbers"],
            "R": [x / ANGSTROM_PER_BOHR for x in row["positions"]],
            "E": row["energy"] * per_hartree,
        }
        for row in ROWS
    ]
    names = {"id": "key", "elements": "kinds", "positions": "R", "energy": "E"}
    dataset = load(tmp_path, rows, unit=unit, length_unit="Bohr", **names)
    assert dataset.energy_kcal == pytest.approx(clean.energy_kcal, rel=1e-7)
    assert dataset.molecules.positions == pytest.approx(clean.molecules.positions)


@pytest.mark.parametrize(
    "key", ["energy", "id", "origin", "smiles", "charge", "multiplicity", "elements", "positions"]
)
def test_a_missing_column_lists_those_present(tmp_path, key):
    with pytest.raises(InputError, match=rf"no column 'absent'.*origin, smiles.*\[data\] {key}"):
        load(tmp_path, ROWS, **{key: "absent"})


def test_new_molecules_need_no_labels(tmp_path):
    (tmp_path / "new.xyz").write_text("2\nsome hydrogen\nH 0 0 0\nH 0 0 0.74\n1\n\nHe 0 0 0\n")
    settings = DataSettings(id="key", smiles="graph", exclude=("old",))
    assert read_new_table(tmp_path / "new.xyz", settings).molecules.ids.tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.xyz", b"", "holds no structures"),
        ("m.xyz", b"3\n\nH 0 0 0\nH 0 0 1\n", "line 1 is cut short"),
        ("m.xyz", b"1\n\nH 0 0 0\nH 0 0 1\n", "line 4 should give the number of atoms"),
        ("m.xyz", b"2\n\nH 0 0 0\nH 0 0 0,7\n", "line 1 cannot be read"),
        ("m.xyz", b"2\n\nH 0 0 0\nH 0 0\n", "line 1 cannot be read"),
        ("m.xyz", b"2\n\nH 0 0 0\nQq 0 0 1\n", "unknown element 'Qq'"),
        ("m.xyz", b"2\nenergy=-1,5\nH 0 0 0\nH 0 0 0.7\n", "text such as '-1,5'"),
        ("m.xyz", b"99999999999\n\nH 0 0 0\n", "above the limit of 2,000"),
        ("m.xyz", b"1" * 2**21, "line 1 is longer than"),
        ("m.xyz", TEXT.encode("utf-16"), "not UTF-8"),
        ("m.xyz.gz", gzip.compress(TEXT.encode())[:-40], "cannot be read"),
        ("m.parquet", b"PAR1 and no more", "cannot be read"),
        ("m.csv", b"id,energy\n1,2\n", r"is a table.*\[data\] table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load_file(tmp_path, name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"positions": [0.0] * 4}, "row 3 has .* and 4 numbers"),
        ({"numbers": None, "positions": None}, "row 3 has 0 atoms"),
        ({"numbers": [1] * 2001, "positions": [0.0] * 6003}, "row 3 has 2,001 atoms"),
    ],
)
def test_misshapen_rows_are_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, [*ROWS[:2], {**ROWS[2], **change}])


def test_positions_stored_axis_by_axis_are_refused(tmp_path):
    rows = [
        {**row, "positions": np.transpose(xyz).tolist()}
        for row, xyz in zip(ROWS, NESTED, strict=True)
    ]
    with pytest.raises(InputError, match=r"\[x, y, z\] for each atom"):
        load(tmp_path, rows)


@pytest.mark.parametrize(
    ("name", "limit", "value"),
    [
        ("m.parquet", "MAX_STRUCTURES", 11),
        ("m.xyz.gz", "MAX_STRUCTURES", 11),
        ("m.parquet", "MAX_BYTES", 100),
        ("m.xyz.gz", "MAX_BYTES", len(TEXT) - 1),
    ],
)
def test_limits(tmp_path, monkeypatch, name, limit, value):
    write_parquet(tmp_path / "m.parquet", ROWS)
    (tmp_path / "m.xyz.gz").write_bytes(gzip.compress(TEXT.encode()))
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="more than the limit"):
        load_file(tmp_path, name)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.xyz: there is no such file"):
        load_file(tmp_path, "absent.xyz")
