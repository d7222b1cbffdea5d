"""Sharing out a host's GPUs among worker processes, whoever started them."""

from collections.abc import Sequence
from itertools import count

from filelock import FileLock, Timeout

from headstart.paths import user_cache


class Seat:
    """A place at the GPU that has the fewest workers. It is free again when its process ends."""

    def __init__(self, gpus: Sequence[str]) -> None:
        """`gpus` are names that no other host's GPUs have."""
        folder = user_cache() / "gpus"
        for row in count():
            for index, gpu in enumerate(gpus):
                self._held = FileLock(folder / f"{gpu}-{row}.lock")
                try:
                    self._held.acquire(blocking=False)
                except Timeout:
                    continue
                self.index = index
                self.turn = FileLock(folder / f"{gpu}.lock")
                """Held during a run: its cost is its wall time, which sharing would multiply."""
                return
