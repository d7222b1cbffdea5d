"""Saved training state, so that a run goes on from where it was stopped."""

import io
import pickle
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from headstart.errors import InputError
from headstart.files import atomic_write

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
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, KeyError, IndexError):
        raise DamagedError(
            f"{path}: it is damaged, or holds more than tensors and plain values."
        ) from None
    return state


class Checkpoint:
    """A file that is rewritten as often as it can be at almost no cost."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._next_save = time.monotonic() + SHORTEST_INTERVAL_SECONDS

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next_save

    def load(self) -> dict[str, Any] | None:
        return unpack(self.path) if self.path.exists() else None

    def save(self, state: Mapping[str, Any]) -> None:
        start = time.monotonic()
        with atomic_write(self.path) as stream:
            stream.write(pack(state))
        end = time.monotonic()
        interval = max(SHORTEST_INTERVAL_SECONDS, (end - start) / LARGEST_SHARE_OF_TIME)
        self._next_save = end + interval
