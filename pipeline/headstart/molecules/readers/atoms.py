"""ASE's `Atoms`, as blocks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from ase import Atoms

from headstart.errors import InputError
from headstart.molecules.checks import limits
from headstart.molecules.elements import numbers_of
from headstart.molecules.readers.frames import Block, periodic_cells
from headstart.molecules.readers.names import find_column, is_ignored, is_summed
from headstart.molecules.settings import DataSettings
from headstart.molecules.table import parse_number


def block_of(atoms: Atoms, values: Mapping[str, Any], settings: DataSettings, where: str) -> Block:
    """A database's row serves as `atoms` too."""
    size = len(atoms.numbers)
    if not size:
        raise InputError(f"{where} has no atoms. Take it out.")
    limits.check_atoms(size, where)
    return Block(
        numbers_of(atoms.numbers),
        atoms.positions,
        (size,),
        _single_values(values, settings),
        periodic_cells(atoms.cell, atoms.pbc) if any(atoms.pbc) else None,
    )


def block_with_state(atoms: Atoms, settings: DataSettings, where: str) -> Block:
    """With the columns `charge` and `unpaired`, wherever this structure states them."""
    if not isinstance(atoms, Atoms):
        raise InputError(
            f"{where} is of the type {type(atoms).__name__}. Give a list of ase.Atoms."
        )
    block = block_of(atoms, atoms.arrays | atoms.info, settings, where)
    values = {
        name: str(text) for name, text in block.values.items() if not is_ignored(name, settings)
    }

    def take(*names: str | None) -> str | None:
        name = find_column(list(values), *filter(None, names))
        return values.pop(name) if name else None

    in_smiles = (settings.charge or "").lower() == (settings.smiles or "smiles").lower()
    charge = take(None if in_smiles else settings.charge, "charge", "initial_charges") or "0"
    unpaired = take(settings.unpaired)
    if not unpaired and (multiplicity := take(settings.multiplicity, "multiplicity")):
        number = parse_number(multiplicity)
        unpaired = multiplicity if number is None else str(number - 1)
    # The sign of a magnetic moment only says which way the spins point.
    unpaired = unpaired or take("unpaired") or (take("initial_magmoms") or "0").lstrip("-")
    return block._replace(values=values | {"charge": charge, "unpaired": unpaired})


def _single_values(values: Mapping[str, Any], settings: DataSettings) -> dict[str, str]:
    """As text: their types may differ from one structure to the next."""
    row = {}
    for name, value in values.items():
        if isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
            if value.size != 1 and not (value.ndim == 1 and is_summed(str(name), settings)):
                continue
            value = value.sum()
        if isinstance(value, str | int | float | np.number):
            row[str(name)] = str(float(value) if isinstance(value, np.floating) else value)
    return row
