"""Unless the data is public, the results file names no molecule, file or user."""

import math
import re
from collections import Counter

import pandas as pd
import pyarrow.parquet as pq
import pytest
from ase import Atoms
from ase.build import molecule

from headstart.molecules.structures import Molecule, Molecules
from headstart.results.file import read_results
from headstart.study.drawings import drawing_of
from tests.studies import headstart, write_study
from tests.study.small import run

MARK = "zqmark"
STUDY = f"""
[data]
molecules = "{MARK}-folder"
unit = "hartree"
exclude = ["{MARK}-0"]
reactions = "{MARK}.csv"

[baseline]
method = "column"
column = "cheap"

[split]
test_origins = ["{MARK}-large", "{MARK}-held-out"]
validation = 20

[grid]
models = ["pair", "trouble"]
targets = ["delta"]
sizes = [40]

[protocol]
epochs = 2
min_steps = 0
"""


@pytest.fixture
def study(plugin, tmp_path, monkeypatch):
    """Every id, origin, file and reaction is marked; so is the text of a failure."""
    study = write_study(tmp_path)
    data = pd.read_parquet(tmp_path / "molecules.parquet")
    data = data.assign(id=[f"{MARK}-{n}" for n in data.index], cheap=data.energy * 0.999)
    data.loc[[5, 160], "cheap"] = None
    data.loc[7, "smiles"] = "C"
    (tmp_path / f"{MARK}-folder").mkdir()
    for origin, part in data.groupby("origin"):
        path = tmp_path / f"{MARK}-folder" / f"{MARK}-{origin}.parquet"
        part.drop(columns="origin").to_parquet(path, index=False)
    test = data[150:].drop(160)
    formulas = test.numbers.map(lambda numbers: Atoms(numbers).get_chemical_formula())
    one, other = test.id[formulas == formulas[formulas.duplicated()].iloc[0]][:2]
    rows = f"{MARK}-r,{MARK}-s,{one},-1\n{MARK}-r,{MARK}-s,{other},1\n"
    (tmp_path / f"{MARK}.csv").write_text(f"reaction,set,id,coefficient\n{rows}")
    study.write_text(STUDY)
    monkeypatch.setenv("TROUBLE", "bug")
    monkeypatch.setenv("TROUBLE_TEXT", f"/home/{MARK}")
    return study


def all_text(path):
    return str(pq.read_table(path).to_pylist()) + str(pq.read_metadata(path).metadata)


def test_nothing_is_named_until_the_data_is_public_and_again_afterwards(study):
    path = study.with_name("results.parquet")
    assert f"/home/{MARK}" in headstart("run", study, "--workers", 1, status=1).output
    private = read_results(path)
    described = private.description
    assert MARK not in all_text(path)
    assert (private.failed[0].failure, described.baseline.example, described.drawings) == (
        "KeyError",
        None,
        (),
    )
    assert Counter(described.test_set.origins) == {"1": 10, "2": 19}  # as the study lists them
    assert len(described.reactions) == len(described.split.excluded_ids) == 1
    assert (len(described.split.smiles_mismatches), described.split.test) == (1, 29)

    study.write_text(STUDY.replace("[baseline]", "public = true\n[baseline]"))
    public = run(study, status=1)
    assert public.finished == private.finished
    assert f"{MARK}-160" in public.description.split.baseline_failures
    assert public.description.test_set.ids[0].startswith(MARK)
    assert MARK in public.failed[0].failure
    assert public.description.baseline.example.formula
    assert len(public.description.drawings) == 29

    study.write_text(STUDY)
    assert "names no molecule" in headstart("run", study, "--only", "pair").output
    assert MARK not in all_text(path)
    assert read_results(path).description == described


def test_a_drawing_has_the_molecules_atoms_and_bonds():
    atoms = molecule("CH3COOH")
    drawing = drawing_of(Molecules.of([Molecule("acid", atoms.numbers, atoms.positions)]), 0)
    assert (drawing.formula, sorted(label for label, _, _ in drawing.atoms)) == (
        "C2H4O2",
        ["", "", "O", "OH"],
    )
    assert sorted(order for _, _, order in drawing.bonds) == [1, 1, 2]
    for one, other, _ in drawing.bonds:
        assert math.dist(drawing.atoms[one][1:], drawing.atoms[other][1:]) == pytest.approx(
            1, abs=0.02
        )


def test_structures_that_are_named_by_their_paths_may_move(study):
    folder = study.with_name(f"{MARK}-folder")
    for path in folder.iterdir():
        part = pd.read_parquet(path).drop(columns="id").assign(origin=path.stem)
        part.assign(cheap=part.energy * 0.999).to_parquet(path)
    text = re.sub(r"exclude = .*\nreactions = .*", "public = true", STUDY)
    study.write_text(text.replace(', "trouble"', ""))
    before = run(study)

    def move(name):
        [path] = folder.glob("*large.parquet")
        return path.rename(path.with_name(f"{MARK}-{name}-large.parquet"))

    move("j")
    moved = run(study)
    assert moved.runs == before.runs
    assert f"{MARK}-j-large.parquet#1" in moved.description.test_set.ids

    path = move("k")
    part = pd.read_parquet(path)
    part.assign(cheap=part.cheap.mask(part.index == 0)).to_parquet(path)
    assert run(study, "--replace-stale").description.split.baseline_failures == (f"{path.name}#1",)
    move("j")
    assert f"no longer has the name '{path.name}#1'" in run(study, status=2)
