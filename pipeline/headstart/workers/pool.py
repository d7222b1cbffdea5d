"""Handing batches to local worker processes or to a Dask cluster."""

import pickle
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from headstart.errors import InputError
from headstart.workers.batches import Crash
from headstart.workers.child import Children
from headstart.workers.machine import require_supported_system, usable_cores

if TYPE_CHECKING:
    from distributed import Client

# Each worker holds torch and a model, about 1 GB. Ask for more with --workers.
MOST_DEFAULT_WORKERS = 16
REMINDER_SECONDS = 600
"""Between two lines that say that a cluster has no workers."""
ANSWER_SECONDS = 120
"""A scheduler that is silent for so long is taken for lost."""

_POLL_SECONDS = 2
_on_dask_worker = Children()


class Workers(ABC):
    """Somewhere to run work."""

    @abstractmethod
    def count(self) -> int:
        """How many batches can run at once; a cluster grows and shrinks."""

    def map[B, R](
        self, function: Callable[[B], R], batches: Iterable[B]
    ) -> Iterator[tuple[int, R | Crash]]:
        """Yield (position, result) as each batch ends. Batches are drawn as workers come free."""
        waiting = enumerate(batches)
        running: dict[Future[bytes], int] = {}
        ended: list[tuple[int, Future[bytes]]] = []
        while True:
            room = max(self._capacity(has_work=bool(running)) - len(running), 0)
            for position, batch in islice(waiting, room):
                running[self._submit(pickle.dumps((function, batch)))] = position
            for position, future in ended:
                if isinstance(reply := pickle.loads(self._reply(future)), Exception):
                    raise reply
                yield position, reply
            if not running:
                return
            done, _ = wait(running, timeout=_POLL_SECONDS, return_when=FIRST_COMPLETED)
            ended = [(running.pop(future), future) for future in done]

    def _capacity(self, *, has_work: bool) -> int:
        """How many batches to have under way."""
        return self.count()

    @abstractmethod
    def _submit(self, request: bytes) -> Future[bytes]: ...

    def _reply(self, future: Future[bytes]) -> bytes:
        return future.result()


class _Local(Workers):
    def __init__(self, count: int) -> None:
        self._count, self._threads, self._children = count, ThreadPoolExecutor(count), Children()

    def count(self) -> int:
        return self._count

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._children.stop()

    def _submit(self, request: bytes) -> Future[bytes]:
        return self._threads.submit(self._children.call, request)


class _Cluster(Workers):
    _BACKLOG = 2
    """Batches sent beyond those that can run, which make an adaptive cluster grow."""

    def __init__(self, client: "Client", address: str, say: Callable[[str], None]) -> None:
        self._client, self._address, self._say = client, address, say
        self._executor = client.get_executor(pure=False)
        self._reminded_at: float | None = None
        self._count = self._ask_count()

    def count(self) -> int:
        return self._count

    def _capacity(self, *, has_work: bool) -> int:
        self._count, now = self._ask_count(), time.monotonic()
        if self._count and self._reminded_at is not None:
            self._say("Workers have joined, and the work goes on.")
            self._reminded_at = None
        is_due = self._reminded_at is None or now - self._reminded_at >= REMINDER_SECONDS
        if has_work and not self._count and is_due:
            self._say(
                f"Waiting for workers: the scheduler at {self._address} has none. Their jobs "
                "may be queued, or may have failed or reached their time limit. Start more, "
                "or stop with Ctrl-C: nothing finished is lost."
            )
            self._reminded_at = now
        return self._count + self._BACKLOG

    def _ask_count(self) -> int:
        with self._reporting_faults():
            return sum(self._client.nthreads(callback_timeout=ANSWER_SECONDS).values())

    def _submit(self, request: bytes) -> Future[bytes]:
        with self._reporting_faults():
            future: Future[bytes] = self._executor.submit(_call_on_dask_worker, request)
        return future

    def _reply(self, future: Future[bytes]) -> bytes:
        from distributed import KilledWorker

        with self._reporting_faults():
            try:
                return future.result()
            except KilledWorker:
                return pickle.dumps(Crash("crashed", "every cluster worker that took it died"))

    @contextmanager
    def _reporting_faults(self) -> Iterator[None]:
        """A batch's own exception comes back as its reply, so any other is the cluster's."""
        try:
            yield
        except Exception as error:
            reason = " ".join(f"{type(error).__name__} {error}".split())[:200]
            raise InputError(
                f"--scheduler {self._address}: the cluster has stopped or cannot take the work "
                f"({reason}). See that the scheduler runs, and that it and its workers have this "
                "release of headstart. Nothing finished is lost; the same command goes on."
            ) from None


def _call_on_dask_worker(request: bytes) -> bytes:
    return _on_dask_worker.call(request)


def _say_on_stderr(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def local_workers(count: int | None = None) -> Iterator[Workers]:
    """Processes that start when there is work for them. This one is left as it was."""
    require_supported_system()
    workers = _Local(count or min(usable_cores(), MOST_DEFAULT_WORKERS))
    try:
        yield workers
    finally:
        workers.close()


@contextmanager
def dask_workers(address: str, say: Callable[[str], None] = _say_on_stderr) -> Iterator[Workers]:
    """The workers of a Dask scheduler. `say` is told while work waits for want of any."""
    from distributed import Client

    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). Start one, or "
            "correct the address, which looks like tcp://HOST:8786."
        ) from None
    with client:
        yield _Cluster(client, address, say)
