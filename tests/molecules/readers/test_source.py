"""Folders, patterns, and the ids and origins that paths give."""

import re
import subprocess
import sys
from textwrap import dedent

import numpy as np
import pytest

from headstart.errors import InputError
from headstart.molecules.dataset import read_new_table
from headstart.molecules.readers.source import locate
from headstart.molecules.settings import DataSettings
from tests.molecules.helpers import (
    assert_holds,
    load_file,
    qm9_rows,
    sdf_record,
    write_files,
    write_parquet,
    xyz_text,
)

ROWS = qm9_rows(6)
UNNAMED = [{key: row[key] for key in ("numbers", "positions", "energy")} for row in ROWS]
TREE = ["01/fragments/a", "01/fragments/b", "01/target/t", "02/fragments/a", "02/target/t", "top"]


@pytest.fixture
def tree(tmp_path):
    files = {f"set/{name}.xyz": xyz_text([row]) for name, row in zip(TREE, UNNAMED, strict=True)}
    write_files(tmp_path, files | {"set/01/.old/a.xyz": "", "set/01/target/t.out": ""})
    return tmp_path


@pytest.mark.parametrize(
    ("pattern", "rows"),
    [
        ("set", range(6)),
        ("set/**", range(6)),
        ("set/**/*.xyz", range(6)),
        ("set/**.xyz", range(6)),
        ("set/*.xyz", [5]),
        ("set/*/*/*.xyz", range(5)),
        ("set/*/{fragments,target}/*.xyz", range(5)),
        ("set/0?/target", [2, 4]),
        ("set/**/t.xyz", [2, 4]),
        ("set/0[2-9]/**/*.xyz", [3, 4]),
    ],
)
def test_patterns(tree, pattern, rows):
    assert locate(pattern, tree).files == tuple(f"{TREE[row]}.xyz" for row in rows)


def test_a_link_back_up_is_not_followed(tree):
    (tree / "set/01/up").symlink_to(tree / "set")
    assert len(locate("set", tree).files) == 6


def test_a_pattern_without_a_match_shows_what_is_there(tree):
    with pytest.raises(InputError, match=r"matches no file.*01/fragments/a\.xyz.*`\*\*`"):
        locate("set/*/*.xyz", tree)


def test_a_path_is_an_id_and_a_folder_an_origin(tree):
    dataset = load_file(tree, "set/*/*/*.xyz", origin="folder")
    assert_holds(dataset, UNNAMED[:5])
    assert dataset.molecules.ids.tolist() == [f"{name}.xyz" for name in TREE[:5]]
    assert dataset.origins[1:3].tolist() == ["fragments", "target"]
    assert load_file(tree, "set", origin="top_folder").origins[2:].tolist() == [
        "01",
        "02",
        "02",
        "",
    ]


def test_new_molecules_come_from_patterns_too(tree, monkeypatch):
    monkeypatch.chdir(tree / "set")
    table = read_new_table("*/target/*.xyz", DataSettings())
    assert table.molecules.ids.tolist() == ["01/target/t.xyz", "02/target/t.xyz"]


@pytest.mark.parametrize("name", ["01/target/t.xyz", "01/target/t", 3])
def test_a_structure_is_excluded_by_its_path_or_its_place(tree, name):
    assert_holds(load_file(tree, "set", exclude=[name]), UNNAMED[:2] + UNNAMED[3:])


def test_a_number_that_is_a_name_and_a_place_is_ambiguous(tmp_path):
    write_files(tmp_path, {f"set/{k}.xyz": xyz_text([row]) for k, row in enumerate(UNNAMED)})
    with pytest.raises(InputError, match=r"may be 2\.xyz, or structure number 2, which is 1\.xyz"):
        load_file(tmp_path, "set", exclude=[2])


def write_layouts(folder):
    """What version 0.1.0 read and numbered."""
    write_files(folder, {f"xyz/{n}.xyz": xyz_text([r]) for n, r in zip(TREE, UNNAMED, strict=True)})
    write_files(folder, {"xyz/other.sdf": sdf_record(ROWS[0]), "one/all.xyz": xyz_text(UNNAMED)})
    write_files(folder, {f"sdf/{row['id']}.sdf": sdf_record(row) for row in ROWS})
    write_parquet(folder / "shards/train-00000-of-00001.parquet", UNNAMED[:4])
    write_parquet(folder / "shards/origin=far/0.parquet", UNNAMED[4:])


RELEASED = [
    ("xyz", [], "8d1515fd8b582f60"),
    ("xyz", [2, 5], "619ba61bcd697e46"),
    ("one", [], "9a69434c72f71b92"),
    ("sdf/*.sdf", [], "ac1a682b50f420ca"),
    ("shards", [1], "490249fd59e00eaa"),
]


@pytest.mark.parametrize(("molecules", "exclude", "fingerprint"), RELEASED)
def test_paths_leave_the_released_fingerprints_alone(tmp_path, molecules, exclude, fingerprint):
    write_layouts(tmp_path)
    for _ in ("built", "cached"):
        dataset = load_file(tmp_path, molecules, exclude=exclude)
        assert dataset.fingerprint == fingerprint
        assert dataset.fingerprint_ids.tolist() == [str(k) for k in range(1, 7) if k not in exclude]
        assert re.search(r"\.(xyz|sdf|parquet)(#\d)?$", dataset.molecules.ids[0])


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("qm9.xyz.tar.bz2", "an archive.*Unpack it"),
        ("m.mol2", "a Tripos MOL2 file.*obabel"),
        ("m.pt", "a PyTorch file"),
        ("m.json", "damaged, or of a kind that neither"),
        ("m.what", "damaged, or of a kind that neither"),
        ("m.h5", "cut short"),
        ("m.npz", "cut short"),
        ("m.aselmdb", "cut short"),
    ],
)
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_kind_that_is_not_read_is_named_briefly(tmp_path, name, kind):
    (tmp_path / name).write_bytes(b"\x80\x04 no molecules" * 9000)
    with pytest.raises(InputError, match=f"{name}: .*{kind}") as caught:
        load_file(tmp_path, name)
    assert len(str(caught.value)) < 700


def test_the_conversion_that_is_offered_works(tmp_path, monkeypatch):
    write_files(tmp_path, {"pickles/m.pkl": ""})
    with pytest.raises(InputError, match="is a Python pickle") as caught:
        load_file(tmp_path, "pickles")
    _, *code = str(caught.value).splitlines()
    assert len(code) == 3
    monkeypatch.chdir(tmp_path)
    rows = [(r["numbers"], np.reshape(r["positions"], (-1, 3)), r["energy"], 0) for r in ROWS]
    exec(dedent("\n".join(code)), {"rows": rows})
    assert_holds(load_file(tmp_path, "molecules.extxyz"), ROWS, within=1e-8)


def test_a_refusal_after_a_parquet_file_does_not_abort(tmp_path):
    """Arrow's threads must hold nothing of Python's, as they would for a Python file."""
    write_parquet(tmp_path / "set/co/rows.parquet", ROWS)
    write_parquet(tmp_path / "set/ds.parquet", [{"name": "about", "elements": ["C"]}])
    script = """
        import sys
        from headstart.errors import InputError
        from headstart.molecules.dataset import DataSettings, read_new_table
        opened = []
        sys.addaudithook(lambda event, details: event == "open" and opened.append(str(details[0])))
        try:
            read_new_table("set", DataSettings())
        except InputError as error:
            print(error, [name for name in opened if name.endswith(".parquet")])
            sys.exit(2)
    """
    done = subprocess.run([sys.executable, "-c", dedent(script)], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (2, b"")
    assert done.stdout.endswith(b"a folder or pattern that leaves it out. []\n")
