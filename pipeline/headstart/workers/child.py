"""A worker process of our own, wherever the work was sent.

Local threads and Dask workers both hand their work to one of these. So a run meets the same
single-threaded process everywhere, its CPU time is its own, and its crash harms nothing else.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from multiprocessing.connection import Connection, Pipe

from headstart.workers.batches import Crash
from headstart.workers.machine import tune_process


class Child:
    """Calls functions in another process, one at a time."""

    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=2,  # a talkative library must not write into the command's output
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is the parent's to handle
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, request: bytes) -> bytes:
        """A pickled (function, argument) in; a pickled result, exception or `Crash` out."""
        try:
            self._connection.send_bytes(request)
            return self._connection.recv_bytes()
        except (EOFError, OSError):
            return pickle.dumps(Crash(_cause_of_death(self._process.wait())))

    def stop(self) -> None:
        self._process.communicate()


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"its worker process exited with status {status}"
    hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
    return f"its worker process was ended by {signal.Signals(-status).name}{hint}"


def _die_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent closes the pipe, or is killed
    os.killpg(0, signal.SIGKILL)  # along with whatever a calculator started


def _serve(connection: Connection) -> None:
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


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
