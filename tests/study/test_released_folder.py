"""A study folder of the first release, with its trained models, works as it is."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from ase import Atoms

import headstart as api
from headstart.results.file import read_results
from headstart.units import KCAL_PER
from tests.conftest import ROOT
from tests.studies import assert_same_errors, headstart
from tests.verify.studies import program

RELEASED = Path(__file__).with_name("format-1")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = shutil.copytree(RELEASED, tmp_path / "study")
    (folder / "data" / ".headstart").mkdir()
    shutil.move(folder / "models", folder / "data" / ".headstart" / "models")
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder / "data")
    return folder


def assert_predicts_its_errors(path, names):
    data = pd.read_parquet("data/molecules.parquet").set_index("id").loc[list(names)]
    molecules = [
        Atoms(row.numbers, np.reshape(row.positions, (-1, 3)), info={"synthetic": row.synthetic})
        for row in data.itertuples()
    ]
    for run in read_results(path).runs:
        predicted_kcal = api.load_model(str(run.id), path).predict(molecules) * KCAL_PER["eV"]
        errors = predicted_kcal - data.energy * KCAL_PER["hartree"]
        np.testing.assert_allclose(errors, run.errors, atol=2e-3, err_msg=str(run.id))


def test_it_builds_and_verifies(folder):
    program(sys.executable, "-m", "mkdocs", "build", "--strict", cwd=folder)
    assert "Verified" in headstart("verify", "--complete").output


@pytest.mark.parametrize("predict_first", [True, False])
@pytest.mark.parametrize(
    ("study", "output"), [("study", "results"), ("column", "column"), ("calculator", "calculator")]
)
def test_no_run_is_stale_and_every_model_predicts(folder, study, output, predict_first):
    path = Path("data", f"{output}.parquet")
    before = read_results(path)
    if predict_first:
        assert_predicts_its_errors(path, before.description.test_set.ids)
    said = headstart("run", f"data/{study}.toml", "--output", path, "--workers", 1).output
    assert f"{len(before.runs)} of {len(before.runs)} runs are in" in said
    after = read_results(path)
    assert_same_errors(after, before)
    assert [run.train_cpu_seconds for run in after.runs] == [
        run.train_cpu_seconds for run in before.runs
    ]
    assert_predicts_its_errors(path, before.description.test_set.ids)
    headstart("verify", "--results", path, "--complete")


def test_its_calculator_is_held_to_what_it_computed(folder):
    Path("data/weights.txt").write_text("1.02")
    with pytest.raises(api.InputError, match="Scaled is not the baseline that"):
        api.load_model("sorf/delta/30", "data/calculator.parquet")
    options = "data/calculator.toml", "--output", "data/calculator.parquet"
    assert "the baseline changed" in headstart("run", *options, status=2).output


def test_the_committed_runs_are_current():
    assert "stale" not in (said := headstart("run", ROOT / "data/study.toml", "--dry-run").output)
    assert "runs are left to do" in said
