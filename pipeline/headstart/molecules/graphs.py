"""Compiled kernels: bonds from distances, and a hash of a graph that ignores atom order."""

import numba
import numpy as np
from numpy.typing import NDArray

from headstart.molecules.elements import RADII, Numbers
from headstart.molecules.shuffle import Hashes, scramble
from headstart.molecules.structures import Floats, Indices, Mask


def compiled[F](function: F) -> F:
    kernel: F = numba.njit(cache=True)(function)
    return kernel


mix = compiled(scramble)


@compiled
def _hash(numbers: Numbers, neighbours: NDArray[np.int16], degree: Indices) -> np.uint64:
    """Equal for isomorphic graphs.

    Colour refinement alone confuses decalin with bicyclopentyl, and one ring with two smaller
    ones. So each atom starts from a hash of all the shortest paths that leave it.
    """
    atoms = len(numbers)
    own = mix(numbers.astype(np.uint64) + (degree.astype(np.uint64) << np.uint64(8)))
    colour = own.copy()
    path = np.empty(atoms, np.uint64)
    depth = np.empty(atoms, np.int64)
    queue = np.empty(atoms, np.int64)
    for root in range(atoms):
        if degree[root] < 2:
            continue  # an end atom sees nothing that its neighbour does not
        depth[:] = -1
        depth[root], queue[0], path[root] = 0, root, 0
        done, found = 0, 1
        while done < found:
            atom = queue[done]
            done += 1
            path[atom] = mix(path[atom] + own[atom])
            for k in range(degree[atom]):
                other = neighbours[atom, k]
                if depth[other] < 0:
                    depth[other], queue[found], path[other] = depth[atom] + 1, other, 0
                    found += 1
                if depth[other] > depth[atom]:
                    path[other] += path[atom]
        for atom in queue[:found]:
            level = np.uint64(0)  # bonds within one depth close the odd rings
            for k in range(degree[atom]):
                if depth[neighbours[atom, k]] == depth[atom]:
                    level += path[neighbours[atom, k]]
            colour[root] += mix(path[atom] ^ mix(level))
    for _ in range(3):
        before = mix(colour)
        for i in range(atoms):
            colour[i] = mix(before[i])
            for k in range(degree[i]):
                colour[i] += before[neighbours[i, k]]
    return np.uint64(mix(colour).sum())


@compiled
def bonded_hash(numbers: Numbers, bonded: NDArray[np.int32]) -> np.uint64:
    """The hash of a graph given as an adjacency matrix."""
    atoms = len(numbers)
    neighbours = np.empty((atoms, atoms), np.int16)
    degree = np.zeros(atoms, np.int64)
    for i in range(atoms):
        for j in range(atoms):
            if bonded[i, j]:
                neighbours[i, degree[i]] = j
                degree[i] += 1
    return _hash(numbers, neighbours, degree)


@compiled
def _stretch(numbers: Numbers, positions: Floats, i: int, j: int) -> float:
    """The squared distance of two atoms, in units of the sum of their covalent radii."""
    square = 0.0
    for axis in range(3):
        square += (positions[i, axis] - positions[j, axis]) ** 2
    return float(square / (RADII[numbers[i]] + RADII[numbers[j]]) ** 2)


@compiled
def _bonds(numbers: Numbers, positions: Floats, reach: float) -> NDArray[np.int32]:
    """The adjacency matrix, with a bond wherever atoms are within `reach` × their radii."""
    bonded = np.zeros((len(numbers), len(numbers)), np.int32)
    for i in range(len(numbers)):
        for j in range(i):
            if _stretch(numbers, positions, i, j) < reach * reach:
                bonded[i, j] = bonded[j, i] = 1
    return bonded


@compiled
def geometry_hashes(numbers: Numbers, positions: Floats, offsets: Indices, reach: float) -> Hashes:
    """Each structure's hash."""
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        atoms = slice(offsets[row], offsets[row + 1])
        hashes[row] = bonded_hash(numbers[atoms], _bonds(numbers[atoms], positions[atoms], reach))
    return hashes


@compiled
def _joined_to(root: int, bonded: NDArray[np.int32], is_placed: Mask) -> Indices:
    """The atoms that a chain of bonds joins to `root`. It marks them as placed."""
    part = np.empty(len(bonded), np.int64)
    part[0], is_placed[root] = root, True
    done, found = 0, 1
    while done < found:
        for other in range(len(bonded)):
            if bonded[part[done], other] and not is_placed[other]:
                part[found], is_placed[other] = other, True
                found += 1
        done += 1
    return part[:found]


@compiled
def part_hashes(
    numbers: Numbers, positions: Floats, offsets: Indices, reaches: tuple[float, ...]
) -> tuple[Indices, Hashes]:
    """The row and the hash of each unbonded part of the structures that have several.

    A structure is taken apart at each of the rising `reaches`.
    """
    most = len(numbers) * len(reaches)
    rows, hashes, count = np.empty(most, np.int64), np.empty(most, np.uint64), 0
    for row in range(len(offsets) - 1):
        atoms, earlier_bonds, first = slice(offsets[row], offsets[row + 1]), -1, count
        for reach in reaches:
            bonded = _bonds(numbers[atoms], positions[atoms], reach)
            if bonded.sum() == earlier_bonds:
                continue
            earlier_bonds, is_placed = int(bonded.sum()), np.zeros(len(bonded), np.bool_)
            for root in range(len(bonded)):
                if is_placed[root]:
                    continue
                part = _joined_to(root, bonded, is_placed)
                if len(part) < len(bonded):
                    among = np.ascontiguousarray(bonded[part][:, part])
                    rows[count], hashes[count] = row, bonded_hash(numbers[atoms][part], among)
                    count += 1
            if count == first:  # what one reach holds together, a longer one does too
                break
    return rows[:count].copy(), hashes[:count].copy()
