"""Worker processes of our own, wherever the work was sent.

Local threads and Dask workers both hand their work to one of these. So a run meets the same
single-threaded process everywhere, its CPU time is its own, and its crash harms nothing else.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from headstart.workers.batches import Crash
from headstart.workers.machine import tune_process

SHUTDOWN_SECONDS = 5
"""A queue ends a job by sending SIGTERM to each of its processes. That is no fault of the batch,
so its report waits until this process would have gone as well."""

# Unlike multiprocessing, this never imports the caller's script, which may be a notebook.
_START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve()"


class Children:
    """As many processes as there are calls at once. Each is kept, with what it has compiled."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._stopped = False

    def call(self, request: bytes) -> bytes:
        """A pickled (function, argument) in; a pickled result, exception or `Crash` out."""
        with self._lock:
            if self._stopped:
                raise RuntimeError("the workers have been stopped")
            self._idle = [child for child in self._idle if child.alive]
            child = self._idle.pop() if self._idle else _Child()
            self._busy.add(child)
        reply = child.call(request)
        with self._lock:
            self._busy.remove(child)
            self._idle.append(child)
        return reply

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for child in (*self._idle, *self._busy):
                if child.alive:
                    child.stop()


class _Child:
    """Calls functions in another process, one at a time. It imports what this one would."""

    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=2,  # a talkative library must not write into the command's output
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is the parent's to handle
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, request: bytes) -> bytes:
        try:
            self._connection.send_bytes(request)
            return self._connection.recv_bytes()
        except (EOFError, OSError):
            status = self._process.wait()
        self.stop()
        if status == -signal.SIGTERM:
            time.sleep(SHUTDOWN_SECONDS)
        return pickle.dumps(_crash(status))

    def stop(self) -> None:
        """Along with whatever a calculator started."""
        # Leaving the process's context closes its pipe, and waits for it.
        with self._process, suppress(ProcessLookupError, PermissionError):  # macOS denies zombies
            os.killpg(self._process.pid, signal.SIGKILL)


def _crash(status: int) -> Crash:
    if status >= 0:
        return Crash("crashed", f"its worker process exited with status {status}")
    if -status == signal.SIGKILL:
        return Crash("out of memory", "its worker process was killed, as when memory runs out")
    return Crash("crashed", f"its worker process was ended by {signal.Signals(-status).name}")


def _die_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent closes the pipe, or is killed
    os.killpg(0, signal.SIGKILL)


def serve() -> None:
    """The life of a worker process."""
    connection = Connection(int(sys.argv[1]))
    del sys.argv[1:]
    # A program that it starts would hold the socket open, and so hide this process's death.
    os.set_inheritable(connection.fileno(), False)
    tune_process()
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    while True:
        try:
            request = connection.recv_bytes()
        except (EOFError, OSError):
            return
        try:
            function, argument = pickle.loads(request)
            reply = function(argument)
        except Exception as error:
            error.add_note(traceback.format_exc())
            reply = error
        connection.send_bytes(pickle.dumps(reply))
