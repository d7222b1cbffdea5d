"""Which GPU a worker trains on, and when."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from headstart.errors import InputError
from headstart.workers.gpus import Seat


@cache
def take_seat() -> Seat:
    """A worker stays with one GPU, since it compiles for that."""
    if not torch.cuda.is_available():
        raise InputError('device is "cuda", but torch finds no GPU on the worker')
    gpus = range(torch.cuda.device_count())
    seat = Seat([str(torch.cuda.get_device_properties(gpu).uuid) for gpu in gpus])
    torch.cuda.set_device(seat.index)
    return seat


@contextmanager
def alone_on(device: str) -> Iterator[None]:
    """Wait until no other run has this worker's GPU, and hold none of its memory meanwhile."""
    if device == "cpu":
        yield
        return
    _hand_back_memory()
    with take_seat().turn:
        try:
            yield
        finally:
            _hand_back_memory()


def _hand_back_memory() -> None:
    gc.collect()
    torch.cuda.empty_cache()
