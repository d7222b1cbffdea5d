"""Synthetic SDF files."""

import bz2
import gzip
import lzma

import pytest
from rdkit import Chem
from rdkit.Chem import AllChem

from headstart.errors import InputError
from headstart.molecules.dataset import read_new_table
from headstart.molecules.settings import DataSettings
from tests.molecules.helpers import assert_holds, load_file, qm9_rows, sdf_record

ROWS = qm9_rows(12)
TEXT = "".join(map(sdf_record, ROWS))
FILES = {
    "m.sdf.gz": gzip.compress(TEXT.encode()),
    "m.sd.bz2": bz2.compress(TEXT.encode()),
    "M.SDF.xz": lzma.compress(TEXT.encode()),
    "blank-lines.sdf": f"{TEXT}\n \n".encode(),
    "no-last-mark.sdf": TEXT.removesuffix("\n\n$$$$\n").encode(),
    "windows.sdf": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
}


def flat(numbers, *xy):
    positions = [value for x, y in xy for value in (x, y, 0)]
    return {"id": "flat", "numbers": numbers, "positions": positions, "energy": -1.0}


METHYLENE = flat([6, 1, 1], (0, 0), (1.1, 0), (-0.25, 1.07))
HYDROXYL = flat([8, 1], (0, 0), (0.97, 0))
WATER = flat([8, 1, 1], (0, 0), (0.96, 0), (-0.24, 0.93))
BENT = [(1, 2, 1), (1, 3, 1)]


def read(folder, text, **settings):
    (folder / "m.sdf").write_text(text)
    return read_new_table(folder / "m.sdf", DataSettings(**settings)).molecules[0]


@pytest.mark.parametrize("name", FILES)
def test_files_as_they_are_saved(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert_holds(load_file(tmp_path, name), ROWS, within=5.1e-5)


def test_a_record_that_is_cut_short_is_named(tmp_path):
    (tmp_path / "m.sdf").write_text(TEXT + TEXT[:150])
    with pytest.raises(InputError, match="record 13 cannot be read"):
        load_file(tmp_path, "m.sdf")


@pytest.mark.parametrize("header", ["", "     RDKit          2D"])
def test_a_flat_molecule_is_read(tmp_path, header):
    water = read(tmp_path, sdf_record(WATER, header=header, bonds=BENT))
    assert water.positions.ravel().tolist() == WATER["positions"]


@pytest.mark.parametrize("smiles", ["c1ccccc1", "CCO", "ClC(Cl)(Cl)Cl", "O"])
def test_a_drawing_is_refused(tmp_path, smiles):
    drawing = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.Compute2DCoords(drawing)
    with pytest.raises(InputError, match="record 1 is a 2D drawing"):
        read(tmp_path, Chem.MolToMolBlock(drawing))


@pytest.mark.parametrize(("mark", "unpaired"), [(1, 0), (3, 2)])
@pytest.mark.parametrize("version", [2000, 3000])
def test_a_radical_mark_is_a_multiplicity(tmp_path, mark, unpaired, version):
    text = sdf_record(METHYLENE, marks=f"M  RAD  1   1   {mark}\n", bonds=BENT)
    if version == 3000:
        text = Chem.MolToV3KMolBlock(Chem.MolFromMolBlock(text, removeHs=False))
        assert "RAD=3" in text
        text = text.replace("RAD=3", f"RAD={mark}")
    assert read(tmp_path, text).unpaired == unpaired


@pytest.mark.parametrize(
    ("row", "bonds", "fields", "state"),
    [
        (WATER, BENT, {"total_charge": 2}, (2, 0)),
        (WATER, BENT, {"MULT": "3.0"}, (0, 2)),
        (WATER, BENT, {"Net Charge": "+1", "spin_multiplicity": 2}, (1, 1)),
        (HYDROXYL, BENT[:1], {"total_charge": -1}, (-1, 0)),
        (WATER, BENT, {"PUBCHEM_TOTAL_CHARGE": 0, "DFT:MULLIKEN_CHARGES": "-0.4|0.2|0.2"}, (0, 0)),
    ],
)
def test_a_records_own_fields_give_its_state(tmp_path, row, bonds, fields, state):
    found = read(tmp_path, sdf_record(row, fields, bonds=bonds))
    assert (found.charge, found.unpaired) == state


@pytest.mark.parametrize("field", [{"spin": 1}, {"S": 1}, {"qm_charge": 2}, {"spin": "triplet"}])
def test_a_doubtful_field_is_refused_until_it_is_ignored(tmp_path, field):
    text = sdf_record(WATER, field, bonds=BENT)
    with pytest.raises(InputError, match="is not in use"):
        read(tmp_path, text)
    assert read(tmp_path, text, ignore_columns=list(field)).unpaired == 0
