import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from headstart.errors import InputError
from headstart.files import Lease
from headstart.workers.batches import Crash
from headstart.workers.pool import dask_workers, local_workers
from tests.cluster import loopback_cluster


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
    assert "memory runs out" in results[1].cause
    assert "SIGSEGV" in results[3].cause


def test_an_exception_reaches_the_caller(workers):
    with pytest.raises(ValueError, match="invalid literal"):
        list(workers.map(int, ["x"]))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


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


def test_a_malformed_scheduler_address_is_bad_input():
    with pytest.raises(InputError, match="no Dask scheduler"), dask_workers("nonsense://127.0.0.1"):
        pass
