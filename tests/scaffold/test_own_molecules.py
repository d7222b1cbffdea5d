"""`init --data`."""

import os
import pty
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.molecules.dataset import load_dataset
from headstart.molecules.draws import check_sizes
from headstart.molecules.split import build_split
from headstart.results.file import read_results
from headstart.scaffold.fitting import training_sizes
from headstart.scaffold.own_molecules import study_of_molecules
from headstart.scaffold.survey import parse_key
from headstart.study.file import read_study
from tests.molecules.helpers import qm9_rows, write_parquet, xyz_text
from tests.verify.studies import faults, headstart, module


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(rows, name="set.xyz"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(xyz_text(rows))
    return name


def start(data, *options, folder="new"):
    """The study, once it is seen to be one that `run` accepts."""
    done = headstart("init", folder, "--data", data, *options)
    assert done.exit_code == 0, done.output
    study = read_study(Path(folder, "data/study.toml"))
    dataset = load_dataset(study.data, study.file.parent, Path(".cache"))
    check_sizes(dataset, build_split(dataset, study.split), study.grid.sizes)
    return study


def refusal(data, *options):
    done = headstart("init", "new", "--data", data, *options)
    assert (done.exit_code, Path("new").exists()) == (2, False)
    return done.stderr


def test_from_molecules_to_a_page(monkeypatch):
    study = start(save(qm9_rows(60), "MARKER/MARKER.xyz"), "--unit", "Ha")
    assert (study.data.molecules, study.grid.sizes) == ("../../MARKER/MARKER.xyz", (10, 25))
    monkeypatch.chdir("new")
    module("mkdocs", "build", "--strict")
    assert faults() == []
    assert "still to come" in Path("build/index.html").read_text()

    done = headstart("run", "--only", "model=sorf size=25", "--workers", 1)
    assert done.exit_code == 0, done.output
    module("mkdocs", "build", "--strict")
    assert faults() == []
    results = read_results(Path("data/results.parquet"))
    assert len(results.finished) == 6
    assert "MARKER" not in repr(results)
    page = Path("build/index.html").read_text()
    assert "With the head start of" in page
    assert "From scratch," not in page  # SORF reads the baseline's charges


def with_two_energies():
    return [
        row | {"REF_energy": row["energy"] + 0.001, "gap": 0.1 * i}
        for i, row in enumerate(qm9_rows())
    ]


def test_without_a_terminal_all_that_is_missing_is_named_at_once():
    message = refusal(save(with_two_energies()))
    assert "--unit with one of: hartree, eV" in message
    choices = message.split("--energy with one of: ")[1].splitlines()[0]
    assert sorted(choices.split(", ")) == ["REF_energy", "energy"]
    study = start("set.xyz", "--unit", "hartree", "--energy", "REF_energy")
    assert study.data.energy == "REF_energy"
    assert '# column = "energy"' in study.file.read_text()


def test_a_terminal_is_asked_and_a_slip_is_asked_again():
    rows = [row | {"spin": 2 * (i == 3)} for i, row in enumerate(with_two_energies())]
    answers, questions = iter(["unpared = spin", "unpaired = spin", "REF_energy", "hartree"]), []

    def ask(question, choices):
        questions.append(question)
        return next(answers)

    text, _ = study_of_molecules(Path("new"), {"molecules": save(rows)}, ask)
    data = tomllib.loads(text.decode())["data"]
    assert data == {
        "molecules": "../../set.xyz",
        "unpaired": "spin",
        "energy": "REF_energy",
        "unit": "hartree",
    }
    assert "'spin'" in questions[0]
    assert "Did you mean 'unpaired'" in questions[1]
    assert "--set KEY=VALUE" in refusal("set.xyz", "--unit", "hartree", "--energy", "energy")


def test_the_command_prompts_in_a_terminal():
    ours, theirs = pty.openpty()
    os.write(ours, b"furlong\nHARTREE\n")
    command = [sys.executable, "-m", "headstart", "init", "new", "--data", save(qm9_rows())]
    done = subprocess.run(command, stdin=theirs, capture_output=True, text=True, timeout=300)
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, done.stdout.count("In which unit")) == (0, 2), done.stderr
    assert read_study(Path("new/data/study.toml")).data.unit == "hartree"


def test_a_unit_in_a_heading_is_not_asked_for():
    write_parquet(
        Path("set.parquet"), [row | {"energy": None, "E (Eh)": row["energy"]} for row in qm9_rows()]
    )
    data = start("set.parquet").data
    assert (data.energy, data.unit) == ("E (Eh)", "hartree")


def test_energies_may_stand_in_a_table():
    rows = qm9_rows()
    Path("e.csv").write_text(
        "id;E\n" + "".join(f"{row['id']};{row.pop('energy')}\n" for row in rows)
    )
    assert "[data] table" in refusal(save(rows), "--unit", "hartree")
    assert (
        start("set.xyz", "--unit", "hartree", "--table", "e.csv", "--energy", "E").data.table
        == "../../e.csv"
    )


def test_frames_of_one_molecule_are_split_by_structure():
    row, random = qm9_rows()[-1], np.random.default_rng(0)
    frames = [
        {
            "numbers": row["numbers"],
            "positions": row["positions"] + random.normal(0, 0.02, len(row["positions"])),
            "energy": row["energy"] + random.normal(0, 0.002),
        }
        for _ in range(50)
    ]
    assert start(save(frames), "--unit", "hartree").split.by == "structure"


def test_the_files_own_split_is_kept():
    rows = [row | {"Split": "test" if i % 5 == 4 else "train"} for i, row in enumerate(qm9_rows())]
    split = start(save(rows), "--unit", "hartree").split
    assert (split.column, split.by) == ("Split", "molecule")


def test_too_few_molecules_are_refused():
    assert "too few" in refusal(save(qm9_rows(5)), "--unit", "hartree")


def test_a_study_among_its_molecules_does_not_read_its_own_results():
    save(qm9_rows(), "here/data/set.xyz")
    assert start("here/data", "--unit", "hartree", folder="here").data.molecules == "**/*.xyz"
    write_parquet(Path("set/a.parquet"), qm9_rows())
    done = headstart("init", "set/new", "--data", "set", "--unit", "hartree")
    assert (done.exit_code, "would lie among" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("charge=q", "q"),
        ('charge = "a=b"', "a=b"),
        ("allow_box=true", True),
        ("label_cpu_seconds=600", 600),
        ("ignore_columns=[a, b]", ["a", "b"]),
        ('ignore_columns = ["a,b"]', ["a,b"]),
    ],
)
def test_a_key_may_be_typed_as_in_a_file_or_as_a_shell_leaves_it(line, value):
    assert list(parse_key(line).values()) == [value]


@given(st.integers(1, 60), st.integers(1, 10**6))
def test_sizes_fit_any_pool(unknowns, pool):
    sizes = training_sizes(unknowns, pool)
    assert sizes == sorted({size for size in sizes if unknowns <= size <= pool})
    assert len(sizes) >= 2 or pool < 1.1 * unknowns + 5
