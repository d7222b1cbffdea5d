"""Nothing is lost when `headstart run` is killed, interrupted or started twice."""

import random
import shutil
import signal
import time

import pytest

from headstart.results.file import read_results
from tests.studies import assert_same_errors, headstart, start_headstart, write_study


def long_study(folder):
    """Each run lasts a few checkpoints."""
    return write_study(folder, models=("pair",), sizes=(40, 60), epochs=300)


@pytest.fixture(scope="module")
def uninterrupted(plugin, tmp_path_factory):
    study = long_study(tmp_path_factory.mktemp("whole"))
    study.write_text(
        study.read_text().replace("validations = 3", "validations = 3\nbatch_size = 8")
    )
    headstart("run", study, "--workers", 1)
    return study, read_results(study.with_name("results.parquet"))


@pytest.fixture
def study(uninterrupted, tmp_path):
    shutil.copy(uninterrupted[0], tmp_path)
    shutil.copy(uninterrupted[0].with_name("molecules.parquet"), tmp_path)
    return tmp_path / "study.toml"


def wait_for_news(process, folder, pattern):
    """Until a file like this is written."""

    def state():
        return {(path, path.stat().st_mtime_ns) for path in folder.glob(pattern) if path.exists()}

    before = state()
    while process.poll() is None and not state() - before:
        time.sleep(0.01)


def test_a_study_killed_at_random_moments_ends_with_the_same_errors(uninterrupted, study):
    moments, path = random.Random(0), study.with_name("results.parquet")
    kept = ()
    for after, how in [
        (".headstart/split-*", signal.SIGKILL),
        (".headstart/checkpoints/*.pt", signal.SIGKILL),
        (".headstart/checkpoints/*.pt", signal.SIGINT),
        (".headstart/models/*.pt", signal.SIGKILL),
    ]:
        process = start_headstart("run", study, "--workers", 1)
        wait_for_news(process, study.parent, after)
        time.sleep(moments.uniform(0, 0.3))
        process.send_signal(how)
        complaint = process.communicate()[1]
        assert process.returncode == (130 if how == signal.SIGINT else -how), complaint
        assert "Traceback" not in complaint
        now = read_results(path).runs if path.exists() else ()
        assert all(row in now for row in kept)
        kept = now
    headstart("run", study, "--workers", 2)
    assert_same_errors(read_results(path), uninterrupted[1])
    assert not list(study.parent.glob(".headstart/checkpoints/*.pt"))


def test_two_runs_on_one_file_share_the_work(uninterrupted, study):
    processes = [start_headstart("run", study, "--workers", 1) for _ in range(2)]
    logs = [process.communicate()[1] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], logs
    assert sum(log.count("kcal/mol in") for log in logs) == 4
    assert_same_errors(read_results(study.with_name("results.parquet")), uninterrupted[1])
