"""`[data] table`. Synthetic tables, with QM9's molecules."""

import openpyxl
import pytest

from headstart.errors import InputError
from headstart.molecules.dataset import read_new_table
from headstart.molecules.ids import find_rows
from headstart.molecules.settings import DataSettings
from headstart.units import KCAL_PER_EV, KCAL_PER_HARTREE
from tests.molecules.helpers import (
    assert_holds,
    atom_lines,
    load_file,
    qm9_rows,
    write_files,
    write_parquet,
    xyz_text,
)

ROWS = qm9_rows(12)
NAMES = [f"{k:03}" for k in range(12)]


def write_structures(folder, comment=""):
    texts = (f"{len(row['numbers'])}\n{comment}\n{atom_lines(row)}" for row in ROWS)
    write_files(folder, {f"set/a/{name}.xyz": t for name, t in zip(NAMES, texts, strict=True)})


@pytest.fixture
def folder(tmp_path):
    write_structures(tmp_path)
    return tmp_path


def csv(header="file,energy", line="{name}.xyz,{energy}", rows=range(12)):
    """In reverse, so that only the names can join it."""
    lines = [line.format(name=NAMES[k], k=k, down=11 - k, **ROWS[k]) for k in reversed(rows)]
    return "\n".join([header, *lines]) + "\n"


def load(folder, text, molecules="set", **settings):
    (folder / "t.csv").write_text(text)
    return load_file(folder, molecules, table="t.csv", **settings)


TABLES = {
    "file names": csv(),
    "stems": csv("ID,Energy", "{name},{energy}"),
    "zeros lost": csv("name,energy", "{k},{energy}"),
    "paths": csv("path,energy", "./set/a/{name}.xyz,{energy}"),
    "another machine's logs": csv("File name,energy", r"C:\runs\{name}.log,{energy}"),
    "another heading": csv("xyz,energy (Eh)", "{name}.xyz,{energy}"),
    "pandas' index": csv(",smiles_note,file,energy", "{k},x,{name}.xyz,{energy}"),
    "own ids too": csv("id,file,energy", "{id},{name}.xyz,{energy}"),
    "a counter that matches too": csv("id,file,energy", "{down},{name}.xyz,{energy}"),
    "German": "Energien\n\n" + csv("file;energy", "{name};{energy}").replace(".", ",") + ";\n",
}


@pytest.mark.parametrize("table", TABLES)
def test_a_table_joins_however_it_names_the_files(folder, table):
    dataset = load(folder, TABLES[table])
    assert_holds(dataset, ROWS)
    assert dataset.fingerprint == load(folder, csv()).fingerprint
    own = {"own ids too": ROWS[0]["id"], "a counter that matches too": "11"}
    assert dataset.molecules.ids[0] == own.get(table, "a/000.xyz")


def test_a_workbook_or_parquet_beside_the_structures(folder):
    book = openpyxl.Workbook()
    for cells in [
        ["Results"],
        ["id", "energy"],
        *([k, row["energy"]] for k, row in enumerate(ROWS)),
    ]:
        book.active.append(cells)
    book.save(folder / "set/t.xlsx")
    assert_holds(load_file(folder, "set", table="set/t.xlsx"), ROWS)
    rows = [{"file": name, "energy": row["energy"]} for name, row in zip(NAMES, ROWS, strict=True)]
    write_parquet(folder / "set/t.parquet", rows)
    assert_holds(load_file(folder, "set", table="set/t.parquet"), ROWS)


@pytest.mark.parametrize("key", ["id", "CSD_code", None])
def test_one_file_joins_by_a_shared_column_or_by_place(tmp_path, key):
    rows = [{"numbers": r["numbers"], "positions": r["positions"], key: r["id"]} for r in ROWS]
    (tmp_path / "m.xyz").write_text(xyz_text(rows))
    lines = [f"{row['energy']},{row['id'] if key else k}" for k, row in enumerate(ROWS, 1)]
    assert_holds(load(tmp_path, "\n".join([f"energy,{key or 'id'}", *lines[::-1]]), "m.xyz"), ROWS)


def test_charges_baselines_costs_and_labels_become_columns(folder):
    header = "file;energy;charge;multiplicity;xtb (eV);DFT Cost (h);split;origin"
    text = csv(header, "{name};{energy};2;3;-{k}.5;0.5;test;007").replace(".", ",")
    for _ in ("built", "cached"):
        dataset = load(folder, text)
        assert (dataset.molecules[0].charge, dataset.molecules[0].unpaired) == (2, 2)
        assert (dataset.numbers("xtb", "")[3], dataset.unit_of("xtb", None, "")) == (-3.5, "eV")
        assert dataset.seconds("dft_cost", "")[0] == 1800
        assert (dataset.column("split", "")[0].as_py(), dataset.origins[0]) == ("test", "007")
    with pytest.raises(InputError, match=r'is not in hartree. Set \[baseline\] unit = "eV"'):
        dataset.unit_of("xtb", "hartree", "[baseline] unit")
    assert find_rows(dataset.molecules.ids, ["a/003.xyz", "4", "b/005.xyz"]).tolist() == [3, 4, -1]


@pytest.mark.parametrize("header", ["energy (eV),note", "energy,unit"])
def test_a_unit_that_the_table_states_is_converted(folder, header):
    factor = KCAL_PER_HARTREE / KCAL_PER_EV
    lines = [f"{name},{row['energy'] * factor},eV" for name, row in zip(NAMES, ROWS, strict=True)]
    assert_holds(load(folder, "\n".join([f"file,{header}", *lines])), ROWS)


def test_what_has_no_partner_is_named(folder, caplog):
    text = csv(rows=range(1, 12)) + "typo.xyz,-1.5\n"
    with pytest.raises(InputError, match=r"no row in .*: a/000\.xyz.*typo\.xyz \(line 13\)"):
        load(folder, text)
    for _ in ("built", "cached"):
        caplog.clear()
        dataset = load(folder, text, exclude=["a/000.xyz"])
        assert_holds(dataset, ROWS[1:])
        assert "typo.xyz (line 13)" in caplog.text
        assert dataset.remarks == ("The data's table has rows that name no structure: 1.",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (csv() + "3,-1.5\n", "line 14, column 'file': '3' names the structure of line 10 again"),
        (csv("file,energy", "{id},{energy}"), r"none of its rows names .* called a/000\.xyz"),
        (csv().replace(str(ROWS[0]["energy"]), "failed"), "line 13, column 'energy': 'failed'"),
        (csv().replace(str(ROWS[0]["energy"]), ""), r"missing or non-finite energy.*a/000\.xyz"),
        (csv("file,energy,charge", "{name},{energy},#REF!"), "line 2, column 'charge'.*#REF!"),
    ],
    ids=range(5),
)
def test_a_faulty_table_is_refused(folder, text, message):
    with pytest.raises(InputError, match=message):
        load(folder, text)


def test_a_name_that_several_files_have_joins_none_of_them(tmp_path):
    write_files(
        tmp_path, {f"set/{k}/conf.xyz": xyz_text([{**ROWS[k], "id": None}]) for k in (0, 1)}
    )
    with pytest.raises(InputError, match="none of its rows names one structure"):
        load(tmp_path, "file,cost\nconf.xyz,5\n")


def test_the_files_energy_and_the_tables_must_be_told_apart(tmp_path):
    write_structures(tmp_path, "energy: -5.07")
    with pytest.raises(InputError, match=r"no column 'energy'.*file\.energy, table\.energy"):
        load(tmp_path, csv())
    dataset = load(tmp_path, csv(), energy="table.energy")
    assert_holds(dataset, ROWS)
    assert dataset.numbers("file.energy", "")[0] == -5.07


def test_an_edit_refreshes_the_cache_and_changes_the_fingerprint_only_if_it_matters(folder):
    text = csv("file,energy,cost", "{name},{energy},10")
    before, dearer = load(folder, text), load(folder, text.replace(",10\n", ",20\n"))
    assert (dearer.seconds("cost", "")[0], dearer.fingerprint) == (20, before.fingerprint)
    assert load(folder, text.replace("-40.523679", "-40.5")).fingerprint != before.fingerprint


@pytest.mark.parametrize(
    ("molecules", "expected"), [("set/*/00[12].xyz", [1, 2]), ("set/a/003.xyz", [3])]
)
def test_new_molecules_may_have_a_table_too(folder, molecules, expected):
    (folder / "t.csv").write_text(csv("file,xtb", "{name}.xyz,{k}", rows=range(5)))
    settings = DataSettings(table=str(folder / "t.csv"))
    assert read_new_table(folder / molecules, settings).numbers("xtb", "").tolist() == expected
    with pytest.raises(InputError, match="7 structures have no row"):
        read_new_table(folder / "set", settings)


def test_a_table_given_as_the_energy_is_pointed_to_its_key(folder):
    with pytest.raises(InputError, match=r'Write table = "t\.csv" in its place'):
        load_file(folder, "set", energy="t.csv")


def write_ensembles(folder, name):
    """Of one, two and three frames."""
    for k, row in enumerate(ROWS[:3]):
        frames = (f"{row['energy'] + frame / 1000}\n{atom_lines(row)}" for frame in range(k + 1))
        text = "".join(f"{len(row['numbers'])}\n{frame}" for frame in frames)
        write_files(folder, {f"set/{name.format(f'm{k}')}": text})


@pytest.mark.parametrize("name", ["{}.xyz", "{}/crest_conformers.xyz", "{}/crest/all.xyz"])
@pytest.mark.parametrize("key", ["name", "file", "compound"])
def test_one_row_serves_all_frames_of_a_file_or_folder(tmp_path, name, key):
    write_ensembles(tmp_path, name)
    dataset = load(tmp_path, f"{key},charge\nm2,2\nm0,0\nm1,-2\n")
    assert dataset.molecules.charge.tolist() == [0, -2, -2, 2, 2, 2]


def test_frames_cannot_share_an_energy(tmp_path):
    write_ensembles(tmp_path, "{}.xyz")
    with pytest.raises(InputError, match=r"line 3, column 'dft': 'm1' names several.*m1\.xyz#1"):
        load(tmp_path, "file,dft\nm0,-40.5\nm1,-56.5\nm2,-76\n", energy="dft")
    names = ["m0", "m1#1", "m1#2", "m2.xyz#1", "m2.xyz#2", "m2.xyz#3"]
    text = "file,dft\n" + "".join(f"{name},-1.0{k}\n" for k, name in enumerate(names))
    assert load(tmp_path, text, energy="dft").numbers("dft", "")[4] == -1.04


def test_a_column_of_units_holds_for_the_tables_energy_beside_the_files(tmp_path):
    write_structures(tmp_path, "energy: -5.07")
    dataset = load(
        tmp_path,
        csv("file,energy,unit", "{name},{energy},hartree"),
        energy="table.energy",
        unit="eV",
    )
    assert_holds(dataset, ROWS)


def test_structures_without_an_energy_may_be_dropped_and_are_counted(folder):
    text = csv(rows=range(1, 12)).replace(str(ROWS[1]["energy"]), "NaN")
    with pytest.raises(InputError, match="drop_unlabelled = true"):
        load(folder, text)
    for _ in ("built", "cached"):
        dataset = load(folder, text, drop_unlabelled=True, exclude=["a/002.xyz"])
        assert_holds(dataset, ROWS[3:])
        assert dataset.unlabelled == 2


def test_headings_of_the_users_own_need_no_key(folder):
    text = csv("mol_id,U0", "{name},{energy}")
    (folder / "t.csv").write_text(f"Energies\n{text}")
    table = read_new_table(folder / "set", DataSettings(table=str(folder / "t.csv")))
    assert table.numbers("u0", "")[0] == ROWS[0]["energy"]


@pytest.mark.parametrize(
    ("heading", "seconds"),
    [
        ("cost", 2),
        ("COST (H)", 7200),
        ("core_hours", 7200),
        ("cpu min", 120),
        ("t\uff08S\uff09", 2),
    ],
)
def test_a_cost_is_in_the_unit_of_its_heading(folder, heading, seconds):
    dataset = load(folder, csv(f"file,energy,{heading},cost (SU)", "{name},{energy},2,2"))
    assert dataset.seconds(heading, "")[0] == seconds
    with pytest.raises(InputError, match="'su' is no unit of time"):
        dataset.seconds("cost (SU)", "")


def test_an_accent_joins_however_it_is_stored(tmp_path):
    write_files(tmp_path, {"set/me\u0301thane.xyz": f"5\n\n{atom_lines(ROWS[0])}"})
    assert_holds(load(tmp_path, f"file,energy\nm\u00e9thane,{ROWS[0]['energy']}\n"), ROWS[:1])
