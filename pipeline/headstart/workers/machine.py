"""Preparing a process for steady, repeatable work, and naming what it runs on."""

import ctypes
import os
import platform
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from headstart.files import fingerprint
from headstart.workers.batches import ONE_THREAD

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    """One thread, and memory that is reused. Call it before importing a compute library.

    By default glibc returns each large tensor to the system, and the page faults of getting it
    back can cost as much as the arithmetic.
    """
    os.environ.update(ONE_THREAD)
    keep_kernels_apart()
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        if not mallopt(_M_MMAP_THRESHOLD, 2**28):
            mallopt(_M_MMAP_THRESHOLD, 2**25)  # the most that older releases accept
        mallopt(_M_TRIM_THRESHOLD, 2**30)


def keep_kernels_apart() -> None:
    """Give each kind of processor its own folder of compiled code. Call it before importing numba.

    Unlike nodes that compile into one shared folder at once can be handed each other's code.
    """
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    folder = Path(home, "headstart", f"kernels-{fingerprint(processor_name())}")
    os.environ.setdefault("NUMBA_CACHE_DIR", str(folder))


def processor_name() -> str:
    """With the family and model numbers, since virtual machines hide the rest of the name."""
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (s.partition(":") for s in lines)}
    if {"model name", "cpu family", "model"} <= facts.keys():
        return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    return platform.processor() or platform.machine()


def library_versions(libraries: Iterable[str]) -> dict[str, str]:
    names = sorted({"headstart", "numpy", "torch", *libraries})
    return {"python": platform.python_version()} | {name: version(name) for name in names}
