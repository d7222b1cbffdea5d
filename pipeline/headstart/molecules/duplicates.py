"""Exact duplicates: structures of one molecule whose atoms can be laid on top of each other.

Atom order, position, orientation and handedness are free, since none changes an energy. The
coordinates may differ by their rounding and no more, so that the frames of a trajectory and the
points of a scan stay apart.
"""

import numpy as np

from headstart.molecules.elements import Numbers
from headstart.molecules.graphs import compiled, mix
from headstart.molecules.structures import Floats, Indices, Molecules

_WRITTEN_STEPS = (1e-4, 1e-5)
"""In Å. An SDF has four decimals; fewer are taken as round numbers, not as rounded ones."""
_FINEST_STEP = 2e-6
"""Covers six decimals, and float32."""
_SLACK = 2.0
"""Two copies of an atom may lie this many times the sum of their rounding steps apart."""


def first_copies(molecules: Molecules, identity: Indices) -> Indices:
    """For each structure, the row of the first one that it repeats, or else its own."""
    rows = np.flatnonzero(np.bincount(identity)[identity] > 1)
    first = np.arange(len(molecules))
    if len(rows):
        arrays = molecules.numbers, molecules.positions, molecules.offsets
        first[rows] = rows[_first_copies(*arrays, rows, identity[rows])]
    return first


@compiled
def _first_copies(
    numbers: Numbers, positions: Floats, offsets: Indices, rows: Indices, identity: Indices
) -> Indices:
    """As places in `rows`.

    Originals are filed in a hashed grid of their extents, so each structure meets only a few.
    """
    extents, slack = np.empty((len(rows), 3)), np.empty(len(rows))
    for at, row in enumerate(rows):
        atoms = positions[offsets[row] : offsets[row + 1]]
        extents[at], slack[at] = _extents(_centred(atoms)), _SLACK * _rounding(atoms)
    reach = 2 * slack.max()
    latest, earlier = np.full(2 * len(rows), -1), np.full(len(rows), -1)
    first = np.arange(len(rows))
    for at, row in enumerate(rows):
        own = slice(offsets[row], offsets[row + 1])
        for corner in range(8):
            other = latest[_cell(identity[at], extents[at], reach, corner) % np.uint64(len(latest))]
            while other >= 0 and first[at] == at:
                within = slack[at] + slack[other]
                if identity[other] == identity[at] and _near(extents[other], extents[at], within):
                    its = slice(offsets[rows[other]], offsets[rows[other] + 1])
                    one, two = _centred(positions[its]), _centred(positions[own])
                    if _superposable(numbers[its], one, numbers[own], two, within):
                        first[at] = other
                other = earlier[other]
        if first[at] == at:
            slot = _cell(identity[at], extents[at], reach, 8) % np.uint64(len(latest))
            earlier[at], latest[slot] = latest[slot], at
    return first


@compiled
def _cell(identity: int, extents: Floats, reach: float, corner: int) -> np.uint64:
    """The hash of the cell that holds a corner (0 to 7) of the box around `extents`, or (8) them.

    Cells are as wide as the box, so its corners meet every cell that it does.
    """
    cell = mix(np.uint64(identity))
    for axis in range(3):
        shift = 0.0 if corner == 8 else (corner >> axis & 1) - 0.5
        cell = mix(cell + np.uint64(extents[axis] / (2 * reach) + shift + 1))
    return cell


@compiled
def _near(one: Floats, other: Floats, within: float) -> bool:
    return bool(
        max(abs(one[0] - other[0]), abs(one[1] - other[1]), abs(one[2] - other[2])) <= within
    )


@compiled
def _rounding(positions: Floats) -> float:
    """The step of the last decimal that these coordinates were written with."""
    for step in _WRITTEN_STEPS:
        for value in positions.flat:
            if abs(value / step - np.rint(value / step)) > 0.02:  # allows for float32
                break
        else:
            return step
    return _FINEST_STEP


@compiled
def _centred(positions: Floats) -> Floats:
    centred = positions.copy()
    for axis in range(3):
        centre = positions[:, axis].mean()
        for atom in range(len(positions)):
            centred[atom, axis] -= centre
    return centred


@compiled
def _dot(one: Floats, other: Floats) -> float:
    return float(one[0] * other[0] + one[1] * other[1] + one[2] * other[2])


@compiled
def _extents(centred: Floats) -> tuple[float, float, float]:
    """Three lengths that ignore order and orientation, and change no more than an atom moves."""
    least, most, pairs = np.inf, 0.0, 0.0
    for i in range(len(centred)):
        square = _dot(centred[i], centred[i])
        least, most = min(least, square), max(most, square)
        for j in range(i):
            x, y = centred[i, 0] - centred[j, 0], centred[i, 1] - centred[j, 1]
            pairs += np.sqrt(x * x + y * y + (centred[i, 2] - centred[j, 2]) ** 2)
    return np.sqrt(least), np.sqrt(most), pairs / len(centred) ** 2


@compiled
def _superposable(
    numbers: Numbers, centred: Floats, other_numbers: Numbers, other: Floats, within: float
) -> bool:
    """Fix axes on two outlying atoms, and try each pair of the other's that could be those two."""
    radii, other_radii = _radii(centred), _radii(other)
    first = int(radii.argmax())
    along = _heights(centred, first, radii)
    second = int((radii**2 - along**2).argmax())
    placed = _in_axes(centred, first, second)
    for i in range(len(other)):
        if other_numbers[i] != numbers[first] or abs(other_radii[i] - radii[first]) > within:
            continue
        other_along = _heights(other, i, other_radii)
        for j in range(len(other)):
            if (
                max(abs(other_radii[j] - radii[second]), abs(other_along[j] - along[second]))
                > within
            ):
                continue
            turned = _in_axes(other, i, j)
            for _ in range(2):
                if _coincide(numbers, placed, other_numbers, turned, within):
                    return True
                turned[:, 2] *= -1
    return False


@compiled
def _radii(centred: Floats) -> Floats:
    return np.array([np.sqrt(_dot(atom, atom)) for atom in centred])


@compiled
def _heights(centred: Floats, top: int, radii: Floats) -> Floats:
    """Each atom's coordinate along the axis through the atom `top`."""
    return np.array([_dot(atom, centred[top]) / radii[top] for atom in centred])


@compiled
def _in_axes(centred: Floats, first: int, second: int) -> Floats:
    """Coordinates with one atom on the x axis and another in the xy plane."""
    x = centred[first] / np.sqrt(_dot(centred[first], centred[first]))
    y = centred[second] - x * _dot(x, centred[second])
    y /= max(np.sqrt(_dot(y, y)), 1e-9)  # a linear molecule has no plane, and needs none
    z = np.array([x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]])
    placed = np.empty_like(centred)
    for at, atom in enumerate(centred):
        placed[at] = _dot(atom, x), _dot(atom, y), _dot(atom, z)
    return placed


@compiled
def _coincide(
    numbers: Numbers, positions: Floats, other_numbers: Numbers, other: Floats, within: float
) -> bool:
    """Atoms lie much further apart than `within`, so none can be matched twice."""
    for i in range(len(numbers)):
        for step in range(len(numbers)):
            j = (i + step) % len(numbers)
            if numbers[i] == other_numbers[j] and _near(positions[i], other[j], within):
                break
        else:
            return False
    return True
