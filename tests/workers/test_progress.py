import io
import re

import pytest
from rich.console import Console

from headstart.workers import progress
from headstart.workers.pool import local_workers
from headstart.workers.progress import Display
from tests.workers.waiting import wait_until


@pytest.mark.parametrize("terminal", [False, True])
def test_long_work_shows_how_far_it_is_before_it_ends(monkeypatch, terminal):
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0.01)
    monkeypatch.setenv("TERM", "xterm")
    log = io.StringIO()
    with local_workers(1) as workers:
        display = Display(workers, Console(file=log, force_terminal=terminal, width=100))
        for position, _ in display.batch_map(abs, range(4), label="[b]xTB", total=4):
            if position == 1:
                wait_until(lambda: re.search(r"25% after \d+ s, about \d+ s left", log.getvalue()))
        with display.counting("Runs", 3, lambda: "a while left") as advance:
            advance()
            wait_until(lambda: re.search(r"Runs.*1 of 3 after .*, a while left", log.getvalue()))
    assert "[b]xTB: done in" in log.getvalue()
    assert ("\x1b" in log.getvalue()) == terminal


def test_no_work_says_nothing():
    log = io.StringIO()
    with local_workers(1) as workers:
        display = Display(workers, Console(file=log))
        assert list(display.batch_map(abs, [], label="xTB", total=0)) == []
    assert log.getvalue() == ""
