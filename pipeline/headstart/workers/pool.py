"""Handing batches to local worker processes or to a Dask cluster."""

import os
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

from headstart.errors import InputError
from headstart.workers.batches import Crash
from headstart.workers.child import Child

# Each worker holds torch and a model, about 1 GB. Ask for more with --workers.
MOST_DEFAULT_WORKERS = 16

_children: dict[int, Child] = {}


@dataclass(frozen=True)
class Workers:
    """Somewhere to run work."""

    executor: Executor
    count: Callable[[], int]
    """How many batches can run at once; a cluster grows and shrinks."""
    backlog: int = 0
    """Batches sent beyond that, which make an adaptive cluster grow."""
    losses: tuple[type[Exception], ...] = ()
    """How the executor reports that it gave up on a batch whose workers kept dying."""

    def map[B, R](
        self, function: Callable[[B], R], batches: Iterable[B]
    ) -> Iterator[tuple[int, R | Crash]]:
        """Yield (position, result) as each batch ends. Batches are drawn as workers come free."""
        waiting = enumerate(batches)
        running: dict[Future[bytes], int] = {}
        ended: list[tuple[Future[bytes], int]] = []
        while True:
            room = max(self.count() + self.backlog - len(running), 0)
            for position, batch in islice(waiting, room):
                request = pickle.dumps((function, batch))
                running[self.executor.submit(_call_in_child, request)] = position
            for future, position in ended:
                yield position, self._result(future)
            if not running:
                return
            done, _ = wait(running, timeout=2, return_when=FIRST_COMPLETED)
            ended = [(future, running.pop(future)) for future in done]

    def _result[R](self, future: Future[bytes]) -> R | Crash:
        try:
            reply: R | Crash | Exception = pickle.loads(future.result())
        except self.losses:
            return Crash("every cluster worker that took it died")
        if isinstance(reply, Exception):
            raise reply
        return reply


def _call_in_child(request: bytes) -> bytes:
    """Each thread keeps its child, so imports and compilation are paid for once."""
    thread = threading.get_ident()
    if thread not in _children or not _children[thread].alive:
        _children[thread] = Child()
    return _children[thread].call(request)


@contextmanager
def local_workers(count: int | None = None) -> Iterator[Workers]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = count or min(cores or 1, MOST_DEFAULT_WORKERS)
    executor = ThreadPoolExecutor(threads)
    try:
        yield Workers(executor, lambda: threads)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        while _children:
            _children.popitem()[1].stop()


@contextmanager
def dask_workers(address: str) -> Iterator[Workers]:
    from distributed import Client, KilledWorker

    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error})."
        ) from None
    with client:
        yield Workers(
            client.get_executor(pure=False),
            lambda: sum(client.nthreads().values()),
            backlog=2,
            losses=(KilledWorker,),
        )
