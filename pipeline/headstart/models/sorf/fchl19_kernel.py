"""FCHL19 with one exponential for each triple of atoms, where qmllib takes one for each bin."""

import math

import numba
import numpy as np

from headstart.molecules.structures import Floats, Indices

_ANGULAR_DAMPING = 2 * math.exp(-(math.pi**2) / 2)


@numba.njit(cache=True)
def distance_matrix(positions: Floats) -> Floats:
    """Here because importing SciPy's takes longer than a prediction."""
    squares = np.zeros((len(positions), len(positions)))
    for i in range(len(positions)):
        for j in range(len(positions)):
            for axis in range(3):
                squares[i, j] += (positions[i, axis] - positions[j, axis]) ** 2
    return np.sqrt(squares)


@numba.njit(cache=True, error_model="numpy", fastmath={"contract"})
def add_two_body(
    distances: Floats, kinds: Indices, grid: Floats, variance: float, decay: float, out: Floats
) -> None:
    """`out` is (atoms, length). The last point of `grid` is the cutoff."""
    log_grid, bins = np.log(grid), len(grid)
    for i in range(len(kinds)):
        for j in range(i):
            r = distances[i, j]
            if r > grid[-1]:
                continue
            spread = math.log1p(variance / r**2)
            centre = math.log(r) - spread / 2
            size = _fade(r, grid[-1]) * r**-decay / math.sqrt(2 * math.pi * spread)
            for s in range(bins):
                value = size / grid[s] * math.exp(-((log_grid[s] - centre) ** 2) / (2 * spread))
                out[i, kinds[j] * bins + s] += value
                out[j, kinds[i] * bins + s] += value


@numba.njit(cache=True, error_model="numpy", fastmath={"contract"})
def add_three_body(
    distances: Floats,
    kinds: Indices,
    kind_count: int,
    grid: Floats,
    precision: float,
    decay: float,
    weight: float,
    out: Floats,
) -> None:
    """Fills the end of each row of `out`.

    A Gaussian of the mean of two distances is a product of one Gaussian for each, and a factor
    that does not depend on the bin.
    """
    atoms, bins = len(kinds), len(grid)
    size = weight * math.sqrt(precision / math.pi) * _ANGULAR_DAMPING
    damped = distances**-decay
    gaussians = np.empty((atoms, bins))
    cosines = np.empty((kind_count * (kind_count + 1) // 2, bins))
    sines = np.empty_like(cosines)
    for i in range(atoms):
        near = [j for j in range(atoms) if j != i and distances[i, j] <= grid[-1]]
        for j in near:
            radial = _fade(distances[i, j], grid[-1]) * damped[i, j]
            for s in range(bins):
                gaussians[j, s] = radial * math.exp(
                    -precision / 2 * (distances[i, j] - grid[s]) ** 2
                )
        cosines[:] = 0
        sines[:] = 0
        for place, j in enumerate(near):
            for earlier in range(place):
                k = near[earlier]
                a, b, c = distances[i, j], distances[i, k], distances[j, k]
                cosine = min(1.0, max(-1.0, (a * a + b * b - c * c) / (2 * a * b)))
                others = (a * a + c * c - b * b) * (b * b + c * c - a * a) / (4 * a * b * c * c)
                shared = size * (1 + 3 * cosine * others) * damped[j, k]
                shared *= math.exp(precision / 4 * (a - b) ** 2)
                by_cosine, by_sine = shared * cosine, shared * math.sqrt(1 - cosine * cosine)
                low, high = min(kinds[j], kinds[k]), max(kinds[j], kinds[k])
                block = low * kind_count - low * (low + 1) // 2 + high
                for s in range(bins):
                    both = gaussians[j, s] * gaussians[k, s]
                    cosines[block, s] += by_cosine * both
                    sines[block, s] += by_sine * both
        row = out[i, -2 * cosines.size :]
        for place in range(cosines.size):
            row[2 * place], row[2 * place + 1] = cosines.flat[place], sines.flat[place]


@numba.njit(cache=True)
def _fade(distance: float, cutoff: float) -> float:
    return (1 + math.cos(math.pi * distance / cutoff)) / 2
