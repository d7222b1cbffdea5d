"""Runs Altair and Vega in a process of their own.

They take a second to start and hold Python's lock while they draw, so a second core draws while
the first binds the page. And Vega's JavaScript engine kills its process where it cannot start.
"""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache

from headstart.errors import InputError
from headstart.report.cache import Cache
from headstart.report.figures.chart import Panel

_ENGINE_GB = 70
"""The addresses that the engine reserves as it starts, rounded up. It uses few of them."""
_PENDING: set[Future[str]] = set()


class _Plotter:
    def __init__(self) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for its parent; it ends when its input does
        )
        self.queue = ThreadPoolExecutor(max_workers=1)
        atexit.register(self.close)

    def draw(self, request: bytes) -> str:
        assert self.process.stdin
        assert self.process.stdout
        try:
            self.process.stdin.write(request)
            self.process.stdin.flush()
            return str(pickle.load(self.process.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            self.process.kill()
            self.process.wait()
            _plotter.cache_clear()
            _requested.cache_clear()
            self.log.seek(0)
            raise InputError(_cause(self.log.read().decode(errors="replace"))) from None

    def close(self) -> None:
        self.process.kill()
        with suppress(OSError):
            self.process.communicate()
        self.log.close()


def _address_limit_gb() -> float | None:
    """The part of `ulimit -v` that a process cannot lift."""
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[1]
    return None if limit == resource.RLIM_INFINITY else limit / 2**30


def _cause(log: str) -> str:
    limit = _address_limit_gb()
    if limit is not None and limit < _ENGINE_GB:
        return (
            f"the charts cannot be drawn under this shell's `ulimit -v` of {limit:.3g} GB: "
            f"vl-convert's JavaScript engine reserves up to {_ENGINE_GB} GB of addresses, though "
            "it uses very few of them. Run the command where `ulimit -v` says unlimited: in a "
            "compute job, or on your own computer, which needs no molecules and no trained models."
        )
    last_words = log.strip().rpartition("\n")[2] or "it was killed"
    return f"the process that draws the charts stopped: {last_words}"


@lru_cache(maxsize=1)
def _plotter() -> _Plotter:
    return _Plotter()


@lru_cache(maxsize=256)
def _requested(request: bytes) -> Future[str]:
    plotter = _plotter()
    _PENDING.add(drawing := plotter.queue.submit(plotter.draw, request))
    drawing.add_done_callback(_PENDING.discard)
    return drawing


def warm_up(cache: Cache, results_digest: str) -> None:
    """Starts it before any panel is known, if these results are new and so all charts will be."""

    def start() -> str:
        _plotter()
        return ""

    cache.fetch(["first drawing", results_digest], start)


def is_drawing() -> bool:
    return bool(_PENDING)


def plot(panel: Panel) -> Future[str]:
    """Vega's SVG of the panel. Asking again does not draw it again."""
    return _requested(pickle.dumps(panel))


def _serve() -> None:
    if sys.platform != "win32":
        import resource

        ceiling = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (ceiling, ceiling))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    import vl_convert
    from altair.utils.schemapi import debug_mode

    from headstart.report.figures.drawing import panel_chart

    vl_convert.vegalite_to_svg({"mark": "text", "data": {"values": [{}]}})  # starts the engine
    # Checking each part against the schema would take longer than drawing.
    with debug_mode(False), suppress(EOFError):
        while True:
            specification = panel_chart(pickle.load(sys.stdin.buffer)).to_dict(validate=False)
            pickle.dump(
                vl_convert.vegalite_to_svg(specification, allowed_base_urls=[]), sys.stdout.buffer
            )
            sys.stdout.flush()


if __name__ == "__main__":
    _serve()
