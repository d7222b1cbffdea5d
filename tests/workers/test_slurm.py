"""The manual's two recipes on a real SLURM, cut down to its two cores."""

import subprocess
import sys
from pathlib import Path

import pytest

from headstart.results.file import read_results
from tests.manual import code_blocks
from tests.studies import write_study
from tests.workers.slurm import loopback_slurm
from tests.workers.waiting import wait_until

ARRAY, SUBMIT_AND_MERGE, _ = code_blocks("clusters", "sh")
[DASK] = code_blocks("clusters", "python")


@pytest.fixture(scope="module")
def slurm():
    with loopback_slurm() as environment:
        yield environment | {"PATH": f"{Path(sys.executable).parent}:{environment['PATH']}"}


def edited(recipe, changes):
    for old, new in changes.items():
        assert old in recipe
        recipe = recipe.replace(old, new)
    return recipe


def start_on_dask(folder, slurm, jobs):
    write_study(folder / "data", models=["sorf"])
    changes = {"24, 4": f"{jobs}, 1", '"cores": 16': '"cores": 1', "sleep(10)": "sleep(1)"}
    (folder / "on_slurm.py").write_text(edited(DASK, changes))
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "on_slurm.py"], cwd=folder, env=slurm, **output)


def end_the_running_job(recipe, slurm, after):
    """With the signals that a time limit sends, which cannot be under a minute."""
    assert any(line.startswith(after) for line in recipe.stdout)
    running = ["squeue", "--noheader", "--states=RUNNING"]
    wait_until(lambda: recipe.poll() is not None or subprocess.check_output(running, env=slurm))
    subprocess.run(["scancel", "--state=RUNNING", "--partition=main"], env=slurm, check=True)


def assert_complete(folder):
    results = read_results(folder / "data" / "results.parquet")
    assert (len(results.finished), len(results.failed), len(results.missing)) == (2, 0, 0)


def test_a_job_array_and_a_merge_give_the_whole_study(tmp_path, slurm):
    write_study(tmp_path / "data", models=["sorf"])
    changes = {"1-8": "1-2", "/8": "/2", "task=4": "task=1"}
    (tmp_path / "study.sbatch").write_text(edited(ARRAY, changes))
    subprocess.run(["sh", "-ec", SUBMIT_AND_MERGE], cwd=tmp_path, env=slurm, check=True)
    assert_complete(tmp_path)


def test_the_next_job_takes_over_from_one_that_is_ended(tmp_path, slurm):
    with start_on_dask(tmp_path, slurm, jobs=5) as recipe:
        end_the_running_job(recipe, slurm, after="sorf/")
        rest = recipe.stdout.read()
    assert recipe.returncode == 0, rest
    assert_complete(tmp_path)
    assert not subprocess.check_output(["squeue", "--noheader", "--states=PENDING"], env=slurm)


def test_the_recipe_ends_when_its_jobs_have(tmp_path, slurm):
    with start_on_dask(tmp_path, slurm, jobs=1) as recipe:
        end_the_running_job(recipe, slurm, after="0 of 2 runs")
        rest = recipe.stdout.read()
    assert recipe.returncode == 1, rest
    assert "All jobs have ended" in rest
