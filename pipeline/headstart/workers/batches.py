"""How heavy work is handed out, without knowing who does it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""The environment of whatever does the work: the cores are shared out by processes."""


@dataclass(frozen=True)
class Crash:
    """Stands in for the result of a batch whose worker died."""

    kind: Literal["crashed", "out of memory"]
    """What a results file may say of it."""
    detail: str

    @property
    def cause(self) -> str:
        return f"{self.kind}: {self.detail}"


class BatchMap(Protocol):
    """Applies a picklable function to batches, which it draws lazily.

    Yields (position of the batch, result) in any order. An exception in `function` is raised
    here. `label` and `total` (the number of batches) are for a progress bar.
    """

    def __call__[B, R](
        self, function: Callable[[B], R], batches: Iterable[B], *, label: str, total: int
    ) -> Iterator[tuple[int, R | Crash]]: ...


def in_this_process[B, R](
    function: Callable[[B], R], batches: Iterable[B], *, label: str, total: int
) -> Iterator[tuple[int, R | Crash]]:
    """The `BatchMap` that needs no workers."""
    return enumerate(map(function, batches))
