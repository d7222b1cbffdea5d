"""Saved training state, so that a run goes on from where it was stopped."""

import io
import pickle
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from headstart.errors import InputError
from headstart.files import atomic_write, is_intact

SHORTEST_INTERVAL_SECONDS = 1.0
LARGEST_SHARE_OF_TIME = 0.005


class DamagedError(InputError):
    """A stored state that cannot be loaded."""


def pack(state: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    torch.save(state, buffer)
    return buffer.getvalue()


def unpack(path: Path) -> dict[str, Any]:
    """Tensors and plain values only: the file cannot run code."""
    if is_intact(path):  # torch writes checksums, but reads none
        with suppress(
            pickle.UnpicklingError, RuntimeError, EOFError, LookupError, TypeError, ValueError
        ):
            return dict(torch.load(path, map_location="cpu", weights_only=True))
    raise DamagedError(f"{path}: it is damaged, or holds more than tensors and plain values.")


class Checkpoint:
    """A file that is rewritten as often as it can be at almost no cost."""

    def __init__(self, path: Path, examples: str = "") -> None:
        """`examples` is a fingerprint of what is learned: a state is no use for anything else."""
        self.path, self._examples = path, examples
        self._next_save = time.monotonic() + SHORTEST_INTERVAL_SECONDS

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next_save

    def load(self) -> dict[str, Any] | None:
        """None if there is none to trust. Starting again gives the same result, only later."""
        try:
            state = unpack(self.path)
        except DamagedError:
            return None
        return state if state.get("examples") == self._examples else None

    def save(self, state: Mapping[str, Any]) -> None:
        start = time.monotonic()
        with atomic_write(self.path) as stream:
            stream.write(pack({**state, "examples": self._examples}))
        end = time.monotonic()
        interval = max(SHORTEST_INTERVAL_SECONDS, (end - start) / LARGEST_SHARE_OF_TIME)
        self._next_save = end + interval
