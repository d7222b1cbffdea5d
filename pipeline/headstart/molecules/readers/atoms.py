"""Whatever ASE reads."""

import re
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
from headstart.molecules.checks import limits
from headstart.molecules.readers import sdf, xyz
from headstart.molecules.readers.frames import LAST_ELEMENT, UNKNOWN_ELEMENT, Frames
from headstart.molecules.readers.names import is_summed
from headstart.molecules.readers.source import is_xyz
from headstart.molecules.settings import DataSettings

_STRUCTURES_PER_BATCH = 4096
# These formats state a charge and a multiplicity, which ASE does not pass on.
_STATE_PATTERNS = {
    "gaussian-in": r"\n\s*\n *([+-]?\d+)[ ,]+(\d+)[\d ,+-]*\n",
    "gaussian-out": r"(?m)Charge = *(-?\d+) Multiplicity = *(\d+) *$",
    "orca-output": r"Total Charge +Charge +\.+ +(-?\d+)\s+Multiplicity +Mult +\.+ +(\d+)",
}


def read_with_ase(path: Path, settings: DataSettings) -> Iterator[Frames]:
    for batch in batched(_structures(path), _STRUCTURES_PER_BATCH):
        structures = [atoms for atoms, _ in batch]
        rows = [_row(atoms, values, settings) for atoms, values in batch]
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
    elif kind in ("sdf", "mol"):
        found = sdf.read_structures(path)
    else:
        state = _stated_state(path, _STATE_PATTERNS[kind]) if kind in _STATE_PATTERNS else {}
        images = ase.io.iread(name, ":", format=kind, do_not_split_by_at_sign=True)
        found = ((atoms, state) for atoms in images)
    for number, (atoms, values) in enumerate(found, 1):
        if not len(atoms):
            raise InputError(f"{path}: structure {number} has no atoms. Take it out.")
        limits.check_atoms(len(atoms), f"{path}: structure {number}")
        yield atoms, values


def _stated_state(path: Path, pattern: str) -> dict[str, Any]:
    states = set(re.findall(pattern, path.read_text(errors="replace")))
    if len(states) != 1:
        raise InputError(
            f"{path}: it does not state one charge and multiplicity for all its structures. "
            "Convert it to extended XYZ, with `charge` and `multiplicity` for each."
        )
    return dict(zip(("charge", "multiplicity"), states.pop(), strict=True))


def _row(atoms: Atoms, values: dict[str, Any], settings: DataSettings) -> dict[str, str]:
    """The structure's single values, as text: their types may differ from one to the next."""
    results = atoms.calc.results if atoms.calc else {}
    row = {}
    for name, value in {**atoms.arrays, **results, **atoms.info, **values}.items():
        if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
            if value.size != 1 and not (value.ndim == 1 and is_summed(str(name), settings)):
                continue
            value = value.sum()
        if isinstance(value, str | int | float | np.number):
            row[str(name)] = str(float(value) if isinstance(value, np.floating) else value)
    return row


def _cell(atoms: Atoms) -> Any:
    cell = atoms.cell.array * atoms.pbc[:, None]
    cell[atoms.pbc & ~cell.any(axis=1)] = np.nan
    return cell
