"""Named arrays, as an npz file (MD17, PhysNet) or a group of an HDF5 file holds them."""

import zipfile
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headstart.errors import InputError
from headstart.molecules.checks import limits
from headstart.molecules.elements import Numbers, numbers_of
from headstart.molecules.readers.frames import Block, Values, periodic_cells
from headstart.molecules.readers.names import (
    ELEMENTS,
    POSITIONS,
    find_column,
    is_ignored,
    is_summed,
    require_column,
)
from headstart.molecules.settings import DataSettings
from headstart.molecules.structures import Floats, Indices

Shapes = Mapping[str, tuple[int, ...]]
Load = Callable[[str], NDArray[Any]]
"""Reads one array. Forces and the like are most of a file, and are never asked for."""
_SIZES = ("n", "natoms", "n_atoms", "num_atoms")


@lru_cache(maxsize=256)
def find_among(present: tuple[str, ...], wanted: tuple[str, ...]) -> str | None:
    """As `find_column`, for the many groups of a file, which have the same names."""
    return find_column(present, *wanted)


def read_npz(path: Path, settings: DataSettings) -> Iterator[Block]:
    headers = {1: np.lib.format.read_array_header_1_0, 2: np.lib.format.read_array_header_2_0}
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), path)
        for member in archive.namelist():
            with archive.open(member) as stream:
                shape, _, kind = headers[np.lib.format.read_magic(stream)[0]](stream)
            name = member.removesuffix(".npy")
            if not kind.hasobject:
                shapes[name] = shape
            elif not is_ignored(name, settings):  # it may be the charges
                raise InputError(
                    f"{path}: {name!r} holds pickled objects, which could run code. Save it as "
                    "a plain array, padded with zeros, or list it under [data] ignore_columns."
                )
    with np.load(path) as arrays:
        yield block_of_arrays(shapes, arrays.__getitem__, settings, str(path))


def block_of_arrays(shapes: Shapes, load: Load, settings: DataSettings, where: str) -> Block:
    """The columns are the arrays that have one value, or one for each structure."""
    shapes = {name: shape for name, shape in shapes.items() if not is_ignored(name, settings)}

    def named(key: str, given: str | None, usual: tuple[str, ...]) -> str:
        wanted = (given,) if given else usual
        found = find_among(tuple(shapes), wanted)
        return found or require_column(list(shapes), wanted, f"[data] {key}", where)

    elements = named("elements", settings.elements, ELEMENTS)
    positions = named("positions", settings.positions, POSITIONS)
    *_, atoms, axes = (0, 0, *shapes[positions])
    count = shapes[positions][0] if len(shapes[positions]) == 3 else 1
    fits = shapes[elements] in ((atoms,), (1, atoms), (atoms, 1), (count, atoms))
    if axes != 3 or len(shapes[positions]) > 3 or not atoms or not fits:
        raise InputError(
            f"{where} has {positions!r} of shape {shapes[positions]} and {elements!r} of shape "
            f"{shapes[elements]}. They must be (structures, atoms, 3), and (atoms) or "
            "(structures, atoms)."
        )
    sizes = _sizes_of_joined(shapes, load, atoms) if count == 1 else None
    count = count if sizes is None else len(sizes)
    limits.check_atoms(atoms if sizes is None else int(sizes.max()), where)
    limits.check_structures(count, where)
    values: dict[str, Values] = {}
    for name, shape in shapes.items():
        if name in (elements, positions):
            continue
        if name.lower() == "smiles" and (text := load(name)).dtype == "S1":  # ANI's spells it out
            values[name] = b"".join(text.ravel()).decode()
        elif shape in ((), (1,), (1, 1), (count,), (count, 1)):
            if (each := _one_for_each(load(name), count)) is not None:
                values[name] = each
        elif shape in ((atoms,), (count, atoms), (count, atoms, 1)) and is_summed(name, settings):
            starts = [0] if sizes is None else np.cumsum(sizes) - sizes
            sums = np.add.reduceat(load(name).reshape(-1, atoms), starts, axis=1)
            values[name] = np.broadcast_to(sums.ravel(), count)
    if sizes is None:
        geometry = _unpadded(load(elements).reshape(-1, atoms), load(positions), count)
    else:
        geometry = numbers_of(load(elements)).ravel(), load(positions).reshape(-1, 3), sizes
    if not geometry[2].all():
        raise InputError(f"{where}: structure {geometry[2].argmin() + 1} has no atoms.")
    return Block(*geometry, values, _cells(shapes, load, count))


def _sizes_of_joined(shapes: Shapes, load: Load, atoms: int) -> Indices | None:
    """The atoms of all structures may follow one another, as in DimeNet's QM9."""
    name = find_among(tuple(shapes), _SIZES)
    if not name or len(shapes[name]) != 1 or (sizes := load(name)).dtype.kind not in "iu":
        return None
    return sizes.astype(np.int64) if sizes.sum() == atoms and sizes.min() > 0 else None


def _one_for_each(array: NDArray[Any], count: int) -> Values | None:
    if array.dtype.kind in "biuf":
        return array.ravel() if array.size == count else np.full(count, array.item())
    items = array.ravel().tolist()
    if not all(isinstance(item, str | bytes) for item in items):
        return None
    texts = [item.decode(errors="replace") if isinstance(item, bytes) else item for item in items]
    return str(texts[0]) if len(texts) == 1 else np.array(texts, dtype=object)


def _unpadded(
    elements: NDArray[Any], positions: Floats, count: int
) -> tuple[Numbers, Floats, Indices]:
    """Rows of different molecules are filled up with the element 0 or -1."""
    numbers, positions = numbers_of(elements), positions.reshape(-1, 3)
    if len(elements) == 1:
        return numbers.repeat(count, axis=0).ravel(), positions, np.full(count, numbers.size)
    real = elements > 0 if elements.dtype.kind in "iuf" else elements.astype(bool)
    return numbers[real], positions[real.ravel()], real.sum(axis=1)


def _cells(shapes: Shapes, load: Load, count: int) -> Floats | None:
    """A cell is periodic unless `pbc` says otherwise."""
    names = {name.lower(): name for name in shapes}
    cell, pbc = names.get("cell") or names.get("lattice"), names.get("pbc")
    if not (cell or pbc):
        return None
    vectors = np.broadcast_to(load(cell).reshape(-1, 3, 3) if cell else 0.0, (count, 3, 3))
    return periodic_cells(vectors, load(pbc) if pbc else vectors.any(axis=2))
