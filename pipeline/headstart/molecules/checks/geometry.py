"""Checks of the coordinates."""

from dataclasses import replace

import numpy as np

from headstart.molecules.elements import RADII, UNKNOWN_ELEMENT
from headstart.molecules.settings import DataSettingsError
from headstart.molecules.structures import Floats, Indices, Molecule, Molecules
from headstart.molecules.table import MoleculeTable

_PLAUSIBLE_SHORTEST_BOND = (0.65, 1.35)
"""For the median structure, in units of covalent radii. It is near 0.9 in Å, and 1.7 in bohr."""
_OVERLAP = 0.4
_NOBLE_GASES = (2, 10, 18, 36, 54, 86)
MIN_VACUUM_ANGSTROM = 5.0
_ATOMS_AT_ONCE = 2**15
_LARGE = 200
"""Above so many atoms, a search for neighbours is quicker than all pairs."""


def check_geometry(table: MoleculeTable) -> None:
    molecules = table.molecules
    table.refuse(molecules.total(molecules.numbers == UNKNOWN_ELEMENT) > 0, "an unknown element")
    sums = np.add.reduceat(molecules.positions.ravel(), 3 * molecules.offsets[:-1])
    table.refuse(~np.isfinite(sums), "a missing or non-finite coordinate")
    shortest = _shortest_bonds(molecules)

    # One structure may rightly have no bond; a whole data set of them means another unit.
    noble = [z for z in molecules.elements if z in _NOBLE_GASES]
    bonding = molecules.sizes - sum(molecules.total(molecules.numbers == z) for z in noble)
    judged = np.flatnonzero((shortest > 0) & (bonding > 1))
    if len(judged) and "length-unit" not in table.settings.skip_checks:
        typical = judged[np.argsort(shortest[judged])[(len(judged) - 1) // 2]]
        low, high = _PLAUSIBLE_SHORTEST_BOND
        if not low < shortest[typical] < high:
            unit, length = table.settings.length_unit, _closest_pair(molecules[typical])[2]
            raise DataSettingsError(
                f"{table.source}: the positions do not seem to be in {unit}. Read that way, the "
                f"shortest bond of a typical structure, {molecules.ids[typical]}, is "
                f'{length:.3g} Å. Set [data] length_unit to "angstrom" or "bohr"; if '
                'the structures really are like that, set skip_checks = ["length-unit"].'
            )
    if (overlapping := shortest < _OVERLAP).any():
        first, second, distance = _closest_pair(molecules[int(overlapping.argmax())])
        table.refuse(
            overlapping,
            f"overlapping atoms (in the first, atoms {first} and {second} are "
            f"{distance:.2f} Å apart)",
        )


def _shortest_bonds(molecules: Molecules) -> Floats:
    """Each structure's least distance, in units of the two radii.

    In NumPy, for structures of one size at a time: numba takes long to import for one molecule.
    """
    least, sizes = np.full(len(molecules), np.inf), molecules.sizes
    for size in np.flatnonzero(np.bincount(sizes)):
        alike = np.flatnonzero(sizes == size)
        if size > _LARGE:
            least[alike] = [_shortest_of_large(molecules[row]) ** 2 for row in alike.tolist()]
            continue
        for rows in np.array_split(alike, 1 + len(alike) * size // _ATOMS_AT_ONCE):
            atoms = molecules.offsets[rows] + np.arange(size)[:, None]
            axes = np.ascontiguousarray(np.moveaxis(molecules.positions[atoms], 2, 0))
            radii, found = RADII[molecules.numbers[atoms]], least[rows]
            for atom in range(1, size):
                apart = axes[:, :atom] - axes[:, atom, None]
                squares = np.einsum("xas,xas->as", apart, apart) / (radii[:atom] + radii[atom]) ** 2
                found = np.minimum(found, squares.min(axis=0))
            least[rows] = found
    return np.sqrt(least)


def _shortest_of_large(molecule: Molecule) -> float:
    from scipy.spatial import KDTree  # slow to import

    positions, radii = molecule.positions, RADII[molecule.numbers]

    def least(first: Indices, second: Indices) -> float:
        distances = np.linalg.norm(positions[first] - positions[second], axis=1)
        return float((distances / (radii[first] + radii[second])).min(initial=np.inf))

    # Any pair bounds the answer, and so the distance within which a closer pair lies.
    atoms = np.arange(len(radii))
    bound = least(atoms[1:], atoms[:-1])
    tree = KDTree(positions, balanced_tree=False, compact_nodes=False)
    pairs = tree.query_pairs(2 * radii.max() * bound, output_type="ndarray")
    return min(bound, least(*pairs.T))


def _closest_pair(molecule: Molecule) -> tuple[int, int, float]:
    """The atoms of its shortest bond, counted from 1, and their distance."""
    first, second = np.triu_indices(len(molecule.numbers), 1)
    distances = np.linalg.norm(molecule.positions[first] - molecule.positions[second], axis=1)
    radii = RADII[molecule.numbers]
    pair = np.argmin(distances / (radii[first] + radii[second]))
    return int(first[pair]) + 1, int(second[pair]) + 1, float(distances[pair])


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
