"""Preparing a process for steady, repeatable work, and naming what it runs on."""

import ctypes
import os
import platform
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from headstart.errors import InputError
from headstart.files import fingerprint
from headstart.paths import user_cache
from headstart.workers.batches import ONE_THREAD

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KERNELS = "NUMBA_CACHE_DIR"


def require_supported_system() -> None:
    """Workers are process groups that inherit a socket, and Windows has neither."""
    if platform.system() == "Windows":
        raise InputError(
            "Training and predicting need Linux or macOS. On Windows, install headstart inside "
            "WSL (`wsl --install`) and run this there. Importing, building and verifying a site "
            "work on Windows itself."
        )


def usable_cores() -> int:
    """Those of this process, or of its SLURM job where the cluster does not pin jobs to cores."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    granted = os.environ.get("SLURM_CPUS_ON_NODE", "")
    return min(cores or 1, int(granted)) if granted.isdecimal() else cores or 1


def tune_process() -> None:
    """One thread, and memory that is reused. Call it before importing a compute library.

    By default glibc returns each large tensor to the system, and the page faults of getting it
    back can cost as much as the arithmetic.
    """
    os.environ.update(ONE_THREAD)
    _keep_kernels_apart()
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        if not mallopt(_M_MMAP_THRESHOLD, 2**28):
            mallopt(_M_MMAP_THRESHOLD, 2**25)  # the most that older releases accept
        mallopt(_M_TRIM_THRESHOLD, 2**30)


def _keep_kernels_apart() -> None:
    """Give each kind of processor its own folder of compiled code. Call it before importing numba.

    Unlike nodes that compile into one shared folder at once can be handed each other's code.
    """
    folder = user_cache() / f"kernels-{fingerprint(processor_name())}"
    os.environ.setdefault(_KERNELS, str(folder))


@contextmanager
def kernels_kept_apart() -> Iterator[None]:
    """The same for kernels that are imported meanwhile, in a process that is not our own."""
    if _KERNELS in os.environ:
        yield
        return
    _keep_kernels_apart()
    _tell_numba()
    try:
        yield
    finally:
        os.environ.pop(_KERNELS, None)
        _tell_numba()


def _tell_numba() -> None:
    if config := sys.modules.get("numba.core.config"):
        config.reload_config()


def processor_name() -> str:
    """With the family and model numbers, since virtual machines hide the rest of the name."""
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (s.partition(":") for s in lines)}
    if {"model name", "cpu family", "model"} <= facts.keys():
        return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    return platform.processor() or platform.machine()


def library_versions(libraries: Iterable[str]) -> dict[str, str]:
    from importlib.metadata import version  # late: it is half of this package's import time

    names = sorted({"headstart", "numpy", "torch", *libraries})
    return {"python": platform.python_version()} | {name: version(name) for name in names}
