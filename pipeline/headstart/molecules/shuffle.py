"""Seeded orders made by hashing, so that no release of a random generator can change them."""

import numpy as np
from numpy.typing import NDArray

from headstart.molecules.structures import Indices, Mask

Hashes = NDArray[np.uint64]


def scramble[W: (Hashes, np.uint64)](value: W) -> W:
    """SplitMix64's bijection of 64-bit words."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def shuffled(values: Indices, seed: int, purpose: str) -> Indices:
    """`values` in a seeded order. Taking some away leaves the order of the others as it is."""
    salt = np.array([seed % 2**64], dtype=np.uint64)
    for letter in purpose.encode():
        salt = scramble(salt) + np.uint64(letter)
    return values[np.argsort(scramble(scramble(values.astype(np.uint64)) ^ salt), kind="stable")]


def whole_groups(groups: Indices, order: Indices, count: int) -> Mask:
    """Marks `count` entries of `groups`, or as many as fit, taking whole groups in `order`."""
    names, sizes = np.unique(groups, return_counts=True)
    chosen = []
    for name, size in zip(order, sizes[np.searchsorted(names, order)], strict=True):
        if size <= count:
            chosen.append(name)
            count -= size
        if count == 0:
            break
    return np.isin(groups, chosen)
