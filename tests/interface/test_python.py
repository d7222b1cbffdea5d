"""The Python interface, and the manual's page on it."""

import inspect
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from ase.build import molecule

import headstart
from headstart.report.vocabulary import QUANTITIES
from headstart.results.file import read_results
from tests.conftest import ROOT
from tests.manual import code_blocks
from tests.studies import write_study

EXAMPLE = ROOT / "data" / "results.parquet"


def test_a_number_is_a_float_and_equals_the_files():
    results = headstart.load_results(str(EXAMPLE))
    runs = [run for run in read_results(EXAMPLE).runs if run.id[:3] == ("sorf", "delta", 1000)]
    mean = sum(run.mae for run in runs) / len(runs)
    assert results.mae("sorf", "delta", 1000) == pytest.approx(mean)
    assert f"{results.mae('sorf', 'delta', size=1000):.4f}" == f"{mean:.4f}"
    numbers = results.table("learning-curves", "delta").select_dtypes("number")
    assert (abs(numbers - mean) < 1e-12).any(axis=None)
    assert "SORF" in results.chart("learning-curves")._repr_mimebundle_()["text/html"]
    with pytest.raises(headstart.InputError, match="Did you mean 'sorf'"):
        results.mae("sorff", "delta")


def test_every_template_function_is_a_documented_method():
    for name, function in QUANTITIES.items():
        method = getattr(headstart.StudyResults, name)
        assert inspect.getdoc(method)
        assert method.__wrapped__ is function


def test_what_a_notebook_prints_is_short():
    results = headstart.load_results(EXAMPLE)
    shown = results, results.description, results.runs[0], read_results(EXAMPLE)
    answers = results.mae("sorf", "delta"), results.best_point("delta"), results.ranking("delta")
    assert max(len(repr(each)) for each in (*shown, *answers)) < 300


def test_the_caller_is_left_as_it_was(tmp_path, monkeypatch):
    for name in ("NUMBA_CACHE_DIR", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    study = write_study(tmp_path, models=("mpnn",), targets=("delta",))

    def state():
        return dict(os.environ), Path.cwd(), torch.get_num_threads(), torch.get_rng_state().tolist()

    torch.set_num_threads(2)
    try:
        before = state()
        results = headstart.run(str(study), workers=1)
        headstart.load_model("mpnn/delta/40", results.path).predict([molecule("H2O")])
        assert state() == before
    finally:
        torch.set_num_threads(1)
    assert repr(results) == "<StudyResults 'A small study': 1 finished>"


def test_run_refuses_windows_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    with pytest.raises(headstart.InputError, match="WSL"):
        headstart.run(tmp_path / "absent.toml")


def test_the_manuals_page_runs(tmp_path):
    """On the example's results; the blocks that train get a small study in their place."""
    reading, *computing = code_blocks("python", "python")
    (tmp_path / "data").mkdir()
    shutil.copy(EXAMPLE, tmp_path / "data")
    script = f"{reading}\nprint(float(error), *frame.shape)"
    error, *shape = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split()
    assert float(error) == headstart.load_results(EXAMPLE).mae("schnet", "delta", 1000)
    assert min(map(int, shape)) >= 6
    assert "<svg" in (tmp_path / "curves.svg").read_text()

    (tmp_path / "data" / "results.parquet").unlink()
    write_study(tmp_path / "data", models=("sorf",), sizes=(100,))
    script = "\n".join(["import headstart", *computing, "print(*energies_ev)"])
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split()
    assert [float(each) / 27.2114 for each in printed] == pytest.approx([-155.05] * 2, abs=0.05)
