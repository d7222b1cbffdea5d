"""Measuring what work costs."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager


def _process_cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


class Meter:
    """CPU time of this process and its finished children, and wall time, since it was made."""

    def __init__(self) -> None:
        self.set(0.0, 0.0)

    @property
    def cpu_seconds(self) -> float:
        return _process_cpu_seconds() - self._cpu_origin

    @property
    def wall_seconds(self) -> float:
        return time.perf_counter() - self._wall_origin

    def set(self, cpu_seconds: float, wall_seconds: float) -> None:
        """Count on from these readings."""
        self._cpu_origin = _process_cpu_seconds() - cpu_seconds
        self._wall_origin = time.perf_counter() - wall_seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        readings = self.cpu_seconds, self.wall_seconds
        yield
        self.set(*readings)
