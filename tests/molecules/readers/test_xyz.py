"""XYZ in the dialects of programs. Synthetic files, with QM9's molecules."""

import gzip

import ase.io
import numpy as np
import pytest

from headstart.errors import InputError
from headstart.molecules.dataset import read_new_table
from headstart.molecules.settings import DataSettings
from tests.conftest import ROOT
from tests.molecules.helpers import assert_holds, atom_lines, load_file, qm9_rows, write_files

ROWS = qm9_rows(12)
OXYGEN = "O 0 0 0\nO 0 0 1.21\n"


def frames(comment, between=""):
    return between.join(
        f"{len(row['numbers'])}\n{comment.format(row['energy'])}\n{atom_lines(row)}" for row in ROWS
    )


@pytest.mark.parametrize(
    ("name", "comment", "energy"),
    [
        ("crest_conformers.xyz", "      {}", "energy"),
        ("crest_rotamers.xyz", "  {}   0.3333 !", "energy"),
        ("censo.xyz", " {}  !CONF7", "energy"),
        ("goat.xyz", "{} converged=true", "energy"),
        ("xtbopt.log", " energy: {} gnorm: 0.000614 xtb: 6.7.1 (edcfbbe)", "energy"),
        ("xtb.trj", " SCF done      {}", "energy"),
        ("obabel.xyz", "water\t\tEnergy: {}", "energy"),
        ("job_trj.xyz", "Coordinates from ORCA-job run-2.5 E {}", "energy"),
        ("md.xyz", "# ORCA AIMD Position Step 5, t=2.50 fs, E_Pot={} Hartree, Unit is A", "E_Pot"),
        ("cp2k-pos-1.xyz", " i =        3, time =        1.500, E =  {}", "E"),
        ("commas.xyz", "energy={}, charge=0, multiplicity=1", "energy"),
        ("named.xyz", "id: 5 0.25 energy={}", "energy"),
    ],
)
def test_a_programs_comment_line_gives_the_energy(tmp_path, name, comment, energy):
    (tmp_path / name).write_text(frames(comment))
    dataset = load_file(tmp_path, name, energy=energy)
    assert_holds(dataset, ROWS)
    assert dataset.molecules.ids[0] == "1"


def test_orcas_scan_has_a_mark_between_structures(tmp_path):
    comment = "Coordinates from ORCA-job scan Relaxed Surface Scan Step 2 E {}"
    (tmp_path / "scan.allxyz").write_text(frames(comment, ">\n"))
    assert_holds(load_file(tmp_path, "scan.allxyz"), ROWS)


@pytest.mark.parametrize("comment", ["17", "0.500 ps", "{0} {0}", "frame 3 of 6.5"])
def test_other_numbers_are_no_energies(tmp_path, comment):
    (tmp_path / "m.xyz").write_text(frames(comment))
    with pytest.raises(InputError, match=r"no column 'energy'.*\[data\] table"):
        load_file(tmp_path, "m.xyz")


@pytest.mark.parametrize("comment", ["charge: 2 multiplicity: 3", "Charge +2, Multiplicity 3"])
def test_a_state_in_words_is_read(tmp_path, comment):
    (tmp_path / "m.xyz").write_text(f"2\n{comment}\n{OXYGEN}")
    (oxygen,) = read_new_table(tmp_path / "m.xyz", DataSettings()).molecules
    assert (oxygen.charge, oxygen.unpaired) == (2, 2)


def test_two_bare_integers_may_be_a_state(tmp_path):
    (tmp_path / "m.xyz").write_text(f"2\n0 3\n{OXYGEN}")
    with pytest.raises(InputError, match='multiplicity = "comment_multiplicity"'):
        read_new_table(tmp_path / "m.xyz", DataSettings())
    settings = DataSettings(multiplicity="comment_multiplicity")
    assert read_new_table(tmp_path / "m.xyz", settings).molecules[0].unpaired == 2


def qm9_file(index, row):
    properties = [index, 157.7, 157.7, 157.7, 0.0, 13.21, -0.38, 0.11, 0.5, 35.3, "4.5*^-2"]
    properties += [row["energy"], -1.5, -2.5, -3.5, 6.469]
    atoms = ""
    for line in atom_lines(row).splitlines():
        symbol, *xyz = line.split()
        numbers = [f"{float(x):.17e}".replace("e", "*^") for x in xyz]
        atoms += "\t".join([symbol, *numbers, "-0.53"]) + "\n"
    rest = f"1341.3\t1562.6\n{row['smiles']}\t[C](\t\nInChI=1S/x\tInChI=1S/x\n"
    return f"{len(row['numbers'])}\ngdb {'\t'.join(map(str, properties))}\t\n{atoms}{rest}"


@pytest.mark.parametrize("molecules", ["qm9", "all.xyz"])
def test_qm9s_own_files(tmp_path, molecules):
    files = {f"qm9/{row['id']}.xyz": qm9_file(index, row) for index, row in enumerate(ROWS, 1)}
    write_files(tmp_path, files | {"all.xyz": "".join(files.values())})
    dataset = load_file(tmp_path, molecules, energy="U0")
    assert_holds(dataset, ROWS)
    assert dataset.molecules.smiles.tolist() == [row["smiles"] for row in ROWS]
    last = {name: dataset.numbers(name, "")[-1] for name in ("index", "zpve", "G", "Cv")}
    assert last == {"index": 12, "zpve": 0.045, "G": -3.5, "Cv": 6.469}


def test_properties_say_where_the_columns_are(tmp_path):
    layout = "Properties=forces:R:3:Z:I:1:tag:S:1:pos:R:3:charge:R:1"
    (tmp_path / "m.xyz").write_text(f"2\n{layout}\n9 9 9 8 a 0 0 0 -1.2\n9 9 9 1 b 0 0 .96 .2\n")
    (ion,) = read_new_table(tmp_path / "m.xyz", DataSettings(charge="charges")).molecules
    assert (ion.formula, ion.charge, ion.positions[1, 2]) == ("HO", -1, 0.96)


def test_real_data_is_read_as_ase_reads_it(tmp_path):
    lines = gzip.decompress((ROOT / "data/wb97mv/molecules.extxyz.gz").read_bytes()).splitlines()
    end = [at for at, line in enumerate(lines) if line.strip().isdigit()][300]
    (tmp_path / "m.extxyz").write_bytes(b"\n".join(lines[:end]))
    table, images = read_new_table(tmp_path / "m.extxyz", DataSettings()), []
    images += ase.io.iread(tmp_path / "m.extxyz")
    assert np.array_equal(table.molecules.positions, np.vstack([each.positions for each in images]))
    assert table.molecules.numbers.tolist() == [z for each in images for z in each.numbers]
    assert table.numbers("energy", "").tolist() == [a.get_potential_energy() for a in images]


@pytest.mark.parametrize(
    ("comment", "settings", "unpaired"),
    [
        ("{} frame 1 xyz file generated by TeraChem", {}, 0),
        ("scf done: {}", {}, 0),
        ("2,3-dimethylbutane energy={}", {}, 0),
        ('{{"energy": {}, "multiplicity": 3}}', {}, 2),
        ("0 3 {}", {"multiplicity": "comment_multiplicity"}, 2),
        ("0 3 a triplet energy={}", {"multiplicity": "comment_multiplicity"}, 2),
    ],
)
def test_further_comment_lines(tmp_path, comment, settings, unpaired):
    rows = qm9_rows(3)
    frames = (f"{len(r['numbers'])}\n{comment.format(r['energy'])}\n{atom_lines(r)}" for r in rows)
    (tmp_path / "m.xyz").write_text("".join(frames))
    dataset = load_file(tmp_path, "m.xyz", **settings)
    assert_holds(dataset, rows)
    assert dataset.molecules.unpaired.tolist() == [unpaired] * 3
