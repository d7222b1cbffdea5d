"""ASE's `Atoms`, as blocks."""

from collections.abc import Iterable, Mapping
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


def blocks_with_states(images: Iterable[Atoms], settings: DataSettings, source: str) -> list[Block]:
    """With the columns `charge` and `unpaired`, if any structure states them in any way."""
    blocks = [
        _block_with_state(atoms, settings, f"{source}: structure {number}")
        for number, atoms in enumerate(images, 1)
    ]
    usual = {name: "0" for name in ("charge", "unpaired") if any(name in b.values for b in blocks)}
    return [block._replace(values={**usual, **block.values}) for block in blocks]


def _block_with_state(atoms: Atoms, settings: DataSettings, where: str) -> Block:
    if not isinstance(atoms, Atoms):
        raise InputError(f"{where} is of the type {type(atoms).__name__}. Give a list of Atoms.")
    block = block_of(atoms, atoms.arrays | atoms.info, settings, where)
    values = {
        name: str(text) for name, text in block.values.items() if not is_ignored(name, settings)
    }

    def take(*names: str | None) -> str:
        name = find_column(list(values), *filter(None, names))
        return values.pop(name) if name else ""

    charge = take(None if settings.charge_from_smiles else settings.charge, "charge")
    unpaired = take(settings.unpaired)
    if not unpaired and (multiplicity := take(settings.multiplicity, "multiplicity")):
        number = parse_number(multiplicity)
        unpaired = multiplicity if number is None else str(number - 1)
    state = {
        "charge": charge or take("initial_charges"),
        # The sign of a magnetic moment only says which way the spins point.
        "unpaired": unpaired or take("unpaired") or take("initial_magmoms").lstrip("-"),
    }
    return block._replace(values=values | {name: text for name, text in state.items() if text})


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
