"""Elements as files name them, and their sizes."""

from functools import cache

import numpy as np
from ase.data import atomic_numbers, covalent_radii
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.uint8]

LAST_ELEMENT = 118
UNKNOWN_ELEMENT = 0

RADII = np.array(covalent_radii)
RADII[[1, 9]] = 0.37, 0.66  # the tabulated radii leave H₂ and F₂ without a bond


@cache
def atomic_number(value: str | bytes | float) -> int:
    """Of a symbol in any letter case, or of a number in any type."""
    text = (value.decode() if isinstance(value, bytes) else str(value)).strip().removesuffix(".0")
    if text.isdecimal():
        return int(text) if int(text) <= LAST_ELEMENT else UNKNOWN_ELEMENT
    return int(atomic_numbers.get(text.capitalize(), UNKNOWN_ELEMENT))


def numbers_of(elements: ArrayLike) -> Numbers:
    """`atomic_number` for each value of an array."""
    values = np.asarray(elements)
    if values.dtype.kind in "iu":
        known = (values > 0) & (values <= LAST_ELEMENT)
        return np.where(known, values, UNKNOWN_ELEMENT).astype(np.uint8)
    found = map(atomic_number, values.ravel().tolist())
    return np.fromiter(found, np.uint8, values.size).reshape(values.shape)
