"""Preparing a process for steady, repeatable work, and naming what it runs on."""

import ctypes
import os
import platform
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    """One thread, and memory that is reused. Call it before importing a compute library.

    By default glibc returns each large tensor to the system, and the page faults of getting it
    back can cost as much as the arithmetic.
    """
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 2**28)
        mallopt(_M_TRIM_THRESHOLD, 2**30)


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
