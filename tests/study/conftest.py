"""A worker takes seconds to import torch, so the commands of these tests share one."""

import os
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from headstart.workers import pool


@pytest.fixture(scope="module", autouse=True)
def _shared_worker():
    """A real one. It is started anew whenever it would inherit anything else."""
    start, running = pool.local_workers, {}

    @contextmanager
    def shared(count):
        environment = os.environ.copy() | {"PYTEST_CURRENT_TEST": ""}
        inherited = str((count, sorted(environment.items()), sys.path, Path.cwd()))
        if inherited not in running:
            stack.close()
            running.clear()
            running[inherited] = stack.enter_context(start(count))
        yield running[inherited]

    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr(pool, "local_workers", lambda count: shared(count or 1))
        yield
