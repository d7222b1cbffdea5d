"""Checks of the coordinates."""

from dataclasses import replace

import numpy as np

from headstart.errors import InputError
from headstart.molecules.graphs import closest_pairs
from headstart.molecules.readers.frames import UNKNOWN_ELEMENT
from headstart.molecules.structures import Floats, Molecules
from headstart.molecules.table import MoleculeTable

_PLAUSIBLE_SHORTEST_BOND = (0.65, 1.35)
"""For the median structure, in units of covalent radii. It is near 0.9 in Å, and 1.7 in bohr."""
_OVERLAP = 0.4
_NOBLE_GASES = (2, 10, 18, 36, 54, 86)
MIN_VACUUM_ANGSTROM = 5.0


def check_geometry(table: MoleculeTable) -> None:
    molecules = table.molecules
    table.refuse(molecules.total(molecules.numbers == UNKNOWN_ELEMENT) > 0, "an unknown element")
    sums = np.add.reduceat(molecules.positions.ravel(), 3 * molecules.offsets[:-1])
    table.refuse(~np.isfinite(sums), "a missing or non-finite coordinate")
    shortest, pairs = closest_pairs(molecules.numbers, molecules.positions, molecules.offsets)

    def distance(row: int) -> float:
        return float(np.linalg.norm(np.subtract(*molecules.positions[pairs[row]])))

    # One structure may rightly have no bond; a whole data set of them means another unit.
    noble = [z for z in molecules.elements if z in _NOBLE_GASES]
    bonding = molecules.sizes - sum(molecules.total(molecules.numbers == z) for z in noble)
    judged = np.flatnonzero((shortest > 0) & (bonding > 1))
    if len(judged) and "length-unit" not in table.settings.skip_checks:
        typical = judged[np.argsort(shortest[judged])[(len(judged) - 1) // 2]]
        low, high = _PLAUSIBLE_SHORTEST_BOND
        if not low < shortest[typical] < high:
            unit = table.settings.length_unit
            raise InputError(
                f"{table.source}: the positions do not seem to be in {unit}. Read that way, the "
                f"shortest bond of a typical structure, {molecules.ids[typical]}, is "
                f'{distance(typical):.3g} Å. Set [data] length_unit to "angstrom" or "bohr"; if '
                'the structures really are like that, set skip_checks = ["length-unit"].'
            )
    if (overlapping := shortest < _OVERLAP).any():
        row = int(overlapping.argmax())
        first, second = pairs[row] - molecules.offsets[row] + 1
        table.refuse(
            overlapping,
            f"overlapping atoms (in the first, atoms {first} and {second} are "
            f"{distance(row):.2f} Å apart)",
        )


def out_of_boxes(table: MoleculeTable, cells: Floats) -> Molecules:
    """The molecules without their periodic cells, and whole where a cell's face cut them."""
    molecules = table.molecules
    periodic = cells.any(axis=(1, 2))
    if not table.settings.allow_box:
        table.refuse(
            periodic,
            "a periodic cell",
            "Only isolated molecules are supported. If these are molecules in a large box of "
            "vacuum, set [data] allow_box = true.",
        )
    positions = molecules.positions.copy()
    crowded = np.zeros(len(molecules), dtype=bool)
    for row in np.flatnonzero(periodic):
        atoms = slice(molecules.offsets[row], molecules.offsets[row + 1])
        crowded[row] = not _unwrap(positions[atoms], cells[row][cells[row].any(axis=1)])
    table.refuse(
        crowded,
        f"a periodic cell without {MIN_VACUUM_ANGSTROM:g} Å of vacuum in each direction",
        "Only isolated molecules are supported. List the ids under [data] exclude.",
    )
    return replace(molecules, positions=positions)


def _unwrap(positions: Floats, vectors: Floats) -> bool:
    """Gather the atoms between the widest slabs of vacuum, in place; False if one is too thin."""
    if not np.isfinite(vectors).all():
        return False
    for vector, normal in zip(vectors, np.linalg.pinv(vectors).T, strict=True):
        fractions = positions @ normal
        wrapped = np.sort(fractions % 1)
        gaps = np.diff(wrapped, append=wrapped[0] + 1)
        if gaps.max() < MIN_VACUUM_ANGSTROM * np.linalg.norm(normal):
            return False
        shifts = np.floor(fractions - wrapped[gaps.argmax()] - gaps.max() / 2)
        positions -= np.outer(shifts - shifts[0], vector)
    return True
