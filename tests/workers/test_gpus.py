import subprocess
import sys

import pytest
from filelock import Timeout

from headstart.workers.gpus import Seat

GPUS = ["first", "second", "third"]


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_workers_spread_evenly():
    seats = [Seat(GPUS) for _ in range(7)]
    assert [seat.index for seat in seats] == [0, 1, 2, 0, 1, 2, 0]


def test_one_run_at_a_time_has_a_gpu():
    one, other, neighbour = (Seat(GPUS[:2]) for _ in range(3))
    with one.turn, other.turn.acquire(blocking=False), pytest.raises(Timeout):
        neighbour.turn.acquire(blocking=False)
    with neighbour.turn.acquire(blocking=False):
        assert neighbour.index == one.index


def test_a_killed_worker_frees_its_seat_and_its_turn():
    code = (
        f"from headstart.workers.gpus import Seat; seat = Seat({GPUS}); seat.turn.acquire();"
        "print(seat.index, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as worker:
        assert worker.stdout.readline() == "0\n"
        beside = Seat(GPUS)
        worker.kill()
    successor = Seat(GPUS)
    with successor.turn.acquire(blocking=False):
        assert (beside.index, successor.index) == (1, 0)
