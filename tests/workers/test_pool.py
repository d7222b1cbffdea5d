import operator
import os
import platform
import signal
import subprocess
import sys
import time

import dask
import psutil
import pytest

from headstart.errors import InputError
from headstart.files import Lease
from headstart.workers.batches import Crash
from headstart.workers.pool import dask_workers, local_workers
from tests.cluster import loopback_cluster
from tests.workers.waiting import wait_until

SET_BY_TESTS = ("NUMBA_", "OMP_", "OPENBLAS_", "MKL_")


@pytest.fixture(scope="module", params=["local", "dask"])
def workers(request):
    if request.param == "local":
        with local_workers(2) as pool:
            yield pool
    else:
        with loopback_cluster() as cluster, dask_workers(cluster.scheduler_address) as pool:
            yield pool


def test_every_batch_comes_back_under_its_position(workers):
    assert dict(workers.map(abs, range(0, -50, -1))) == {n: n for n in range(50)}


def test_work_runs_on_one_thread(workers):
    assert list(workers.map(os.getenv, ["OMP_NUM_THREADS"])) == [(0, "1")]


def test_a_killed_process_costs_only_its_own_batch(workers):
    signals = [signal.SIGCHLD, signal.SIGKILL, signal.SIGCHLD, signal.SIGSEGV, signal.SIGCHLD]
    results = dict(workers.map(signal.raise_signal, signals))
    assert [results[n] for n in (0, 2, 4)] == [None] * 3
    assert isinstance(results[1], Crash)
    assert (results[1].kind, results[3].kind) == ("out of memory", "crashed")
    assert "SIGSEGV" in results[3].detail


def test_a_crash_is_seen_though_a_program_that_it_started_lives_on(workers):
    [(_, crash)] = workers.map(os.system, ["sleep 600 & kill -SEGV $PPID"])
    assert crash.kind == "crashed"


def test_an_exception_reaches_the_caller(workers):
    with pytest.raises(ValueError, match="invalid literal"):
        list(workers.map(int, ["x"]))


def test_a_killed_parent_leaves_no_worker_and_no_lock(tmp_path):
    script = f"""
import os
from pathlib import Path
from headstart.files import Lease
from headstart.workers.pool import local_workers
lease = Lease(Path({str(tmp_path / "file")!r}))
lease.acquire(wait=True)
with local_workers(1) as workers:
    list(workers.map(os.system, ["sleep 600"]))
"""
    parent = psutil.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL)
    wait_until(lambda: any(child.name() == "sleep" for child in parent.children(recursive=True)))
    lease = Lease(tmp_path / "file")
    assert not lease.acquire(wait=False)
    family = parent.children(recursive=True)
    parent.kill()
    parent.wait()

    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(gone, family)))
    wait_until(lambda: lease.acquire(wait=False))
    lease.release()


def pid_of_worker(workers):
    return dict(workers.map(operator.call, [os.getpid]))[0]


def test_processes_start_only_for_work_and_end_with_their_own_pool():
    before = psutil.Process().children()
    with local_workers(2) as outer:
        assert list(outer.map(abs, [])) == []
        assert psutil.Process().children() == before
        kept = pid_of_worker(outer)
        with local_workers(2) as inner:
            ended = pid_of_worker(inner)
        assert not psutil.pid_exists(ended)
        assert pid_of_worker(outer) == kept != ended
    assert psutil.Process().children() == before


def test_leaving_early_ends_the_work_under_way():
    before = psutil.Process().children()
    with pytest.raises(TypeError), local_workers(2) as workers:
        list(workers.map(time.sleep, [600, "no number", 600, 600]))
    assert psutil.Process().children() == before


def test_an_unguarded_script_is_left_as_it_was_and_lends_its_modules(tmp_path):
    (tmp_path / "beside.py").write_text("def twice(number):\n    return 2 * number\n")
    (tmp_path / "script.py").write_text("""
import os, signal, sys
from headstart.workers.machine import kernels_kept_apart
from headstart.workers.progress import Display
from headstart.workers.pool import local_workers
assert not {"distributed", "numpy", "rich"} & {*sys.modules}
import beside, numba

def state():
    handlers = [signal.getsignal(each) for each in signal.Signals]
    return dict(os.environ), os.getcwd(), list(sys.path), handlers, numba.config.CACHE_DIR

before = state()
with kernels_kept_apart(), local_workers(1) as workers:
    assert "kernels-" in numba.config.CACHE_DIR
    print(*workers.map(beside.twice, [21]))
assert state() == before
""")
    plain = {name: value for name, value in os.environ.items() if not name.startswith(SET_BY_TESTS)}
    command = [sys.executable, tmp_path / "script.py"]
    assert subprocess.check_output(command, env=plain, text=True) == "(0, 42)\n"


def test_windows_is_refused_with_the_way_out(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    with pytest.raises(InputError, match="WSL"), local_workers():
        pass


def test_a_slurm_job_keeps_to_its_cores(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "1")
    with local_workers() as workers:
        assert workers.count() == 1


def test_work_that_waits_for_workers_says_so_and_goes_on_when_they_come():
    said = []

    def say(text):
        said.append(text)
        cluster.scale(1)

    with loopback_cluster(0) as cluster, dask_workers(cluster.scheduler_address, say) as workers:
        assert list(workers.map(abs, [])) == said == []
        assert dict(workers.map(abs, [-1, -2, -3])) == {0: 1, 1: 2, 2: 3}
    assert [text.split()[0] for text in said] == ["Waiting", "Workers"]


def test_a_scheduler_that_goes_away_ends_the_wait():
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        loopback_cluster(0) as cluster,
        dask_workers(cluster.scheduler_address, lambda _: cluster.close()) as workers,
        pytest.raises(InputError, match="the cluster has stopped"),
    ):
        list(workers.map(abs, [1]))


def test_a_malformed_scheduler_address_is_bad_input():
    with pytest.raises(InputError, match="no Dask scheduler"), dask_workers("nonsense://127.0.0.1"):
        pass
