"""Sums of cosines in one pass over memory, with a series that LLVM can vectorise."""

import math

import numba
import numpy as np
from numpy.typing import NDArray

from headstart.molecules.structures import Floats, Indices

_ZERO, _QUARTER = np.float32(0), np.float32(0.25)
# sin(2πx) / x in powers of x², highest first. Exact to float32 for |x| ≤ 1/4.
_SERIES = tuple(
    np.float32((-1) ** n * math.tau ** (2 * n + 1) / math.factorial(2 * n + 1))
    for n in range(6, -1, -1)
)


@numba.njit(cache=True, fastmath={"contract"})
def add_cosines(
    totals: Floats,
    rows: Indices,
    first: int,
    turns: NDArray[np.float32],
    phases: NDArray[np.float32],
) -> None:
    """Add cos 2π(turns[k] + phases) to row `rows[k]` of `totals`, from column `first` on."""
    for k in range(len(rows)):
        total = totals[rows[k], first:]
        for column in range(len(phases)):
            turn = turns[k, column] + phases[column]
            x = _QUARTER - abs(turn - np.rint(turn))
            series = _ZERO
            for coefficient in _SERIES:
                series = series * (x * x) + coefficient
            total[column] += series * x
