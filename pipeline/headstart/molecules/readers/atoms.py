"""Whatever ASE reads."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import ase.db
import ase.io
import numpy as np
import pyarrow as pa
from ase import Atoms
from ase.io.formats import filetype

from headstart.errors import InputError
from headstart.molecules import limits
from headstart.molecules.readers import xyz
from headstart.molecules.readers.frames import LAST_ELEMENT, UNKNOWN_ELEMENT, Frames
from headstart.molecules.readers.source import is_xyz

_STRUCTURES_PER_BATCH = 4096
_SUMMED_ARRAYS = ("initial_charges", "initial_magmoms")
"""Where ASE keeps charge and spin. Their sums become columns."""


def read_with_ase(path: Path) -> Iterator[Frames]:
    for batch in batched(_structures(path), _STRUCTURES_PER_BATCH):
        structures = [atoms for atoms, _ in batch]
        rows = [_row(atoms, values) for atoms, values in batch]
        numbers = np.concatenate([atoms.numbers for atoms in structures])
        cells = np.array([_cell(atoms) for atoms in structures])
        yield Frames(
            np.where((numbers > 0) & (numbers <= LAST_ELEMENT), numbers, UNKNOWN_ELEMENT).astype(
                np.uint8
            ),
            np.concatenate([atoms.positions for atoms in structures]),
            np.array([len(atoms) for atoms in structures]),
            pa.table(
                {
                    name: pa.array([row.get(name) for row in rows], pa.string())
                    for name in dict.fromkeys(name for row in rows for name in row)
                }
            ),
            cells if cells.any() else None,
        )


def _structures(path: Path) -> Iterator[tuple[Atoms, dict[str, Any]]]:
    # An absolute path, since ASE takes a name that starts with `mysql` for a server.
    name = str(path.absolute())
    kind = "extxyz" if is_xyz(path) else filetype(name)
    if kind in ("xyz", "extxyz"):
        yield from xyz.read_structures(path)
        return
    found: Iterator[tuple[Atoms, dict[str, Any]]]
    if kind in ("db", "json"):  # ase.io leaves out a database's own columns
        rows = ase.db.connect(name, type="json" if kind == "json" else "extract_from_name").select()
        found = ((row.toatoms(), {**row.data, **row.key_value_pairs}) for row in rows)
    else:
        images = ase.io.iread(name, ":", format=kind, do_not_split_by_at_sign=True)
        found = ((atoms, {}) for atoms in images)
    for number, (atoms, values) in enumerate(found, 1):
        if not len(atoms):
            raise InputError(f"{path}: structure {number} has no atoms. Take it out.")
        limits.check_atoms(len(atoms), f"{path}: structure {number}")
        yield atoms, values


def _row(atoms: Atoms, values: dict[str, Any]) -> dict[str, str]:
    """The structure's single values, as text: their types may differ from one to the next."""
    sums = {name: round(atoms.arrays[name].sum(), 3) for name in _SUMMED_ARRAYS if atoms.has(name)}
    results = atoms.calc.results if atoms.calc else {}
    return {
        str(name): str(float(value) if isinstance(value, np.floating) else value)
        for name, value in {**sums, **results, **atoms.info, **values}.items()
        if isinstance(value, str | int | float | np.number)
    }


def _cell(atoms: Atoms) -> Any:
    cell = atoms.cell.array * atoms.pbc[:, None]
    cell[atoms.pbc & ~cell.any(axis=1)] = np.nan
    return cell
