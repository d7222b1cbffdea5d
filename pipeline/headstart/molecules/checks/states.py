"""Total charge and spin: which columns hold them, and whether they fit the electrons."""

import re
from dataclasses import replace

import numpy as np

from headstart.errors import InputError
from headstart.molecules.readers.names import find_column, seems_charge, seems_spin
from headstart.molecules.structures import Indices, Molecules
from headstart.molecules.table import MoleculeTable

_ROUNDING = 0.1
"""How far a sum of rounded partial charges may be from a whole number."""


def with_states(table: MoleculeTable) -> Molecules:
    """The table's molecules, with their charge and unpaired electrons filled in."""
    settings, present = table.settings, table.columns.column_names
    charge_name = settings.charge or find_column(present, "charge")
    unpaired_name = settings.unpaired
    multiplicity_name = settings.multiplicity
    if not (unpaired_name or multiplicity_name):
        multiplicity_name = find_column(present, "multiplicity")
        unpaired_name = None if multiplicity_name else find_column(present, "unpaired")

    charge, unpaired = np.zeros((2, len(table.molecules)), dtype=np.int64)
    if charge_name:
        charge = _integers(table, charge_name, "charge")
    if multiplicity_name:
        unpaired = _integers(table, multiplicity_name, "multiplicity") - 1
    elif unpaired_name:
        unpaired = _integers(table, unpaired_name, "unpaired")
    spin_name = multiplicity_name or unpaired_name

    for name in present:
        if not charge_name and seems_charge(name) and _holds_other(table, name, 0):
            raise _unmapped(table, name, "the total charge", f'charge = "{name}"')
        closed_shell = 1 if "mult" in name.lower() else 0
        if not spin_name and seems_spin(name) and _holds_other(table, name, closed_shell):
            cure = f'multiplicity = "{name}" if it is 2S + 1 or unpaired = "{name}" if it is 2S'
            raise _unmapped(table, name, "the spin, in a convention that is not stated", cure)

    electrons = table.molecules.total(table.molecules.numbers) - charge
    spin = f"the column {spin_name!r}" if spin_name else "no column, so all are taken as singlets"
    table.refuse(
        (unpaired < 0) | (unpaired > electrons) | ((electrons - unpaired) % 2 == 1),
        "a charge and spin that do not fit the number of electrons",
        f"The charge comes from {f'the column {charge_name!r}' if charge_name else 'no column'}, "
        f"and the spin from {spin}. Under [data], set charge, and multiplicity (2S + 1) or "
        "unpaired (2S), to the right columns, or list the ids under exclude.",
    )
    return replace(table.molecules, charge=charge, unpaired=unpaired)


def _integers(table: MoleculeTable, name: str, key: str) -> Indices:
    values = table.numbers(name, f"[data] {key}")
    table.refuse(
        ~(np.abs(values) < 1000),
        f"no usable value in the column {name!r}",
        "State it for every structure, also for neutral singlets.",
    )
    table.refuse(np.abs(values - values.round()) > _ROUNDING, f"a fraction in the column {name!r}")
    return values.round().astype(np.int64)


def _holds_other(table: MoleculeTable, name: str, usual: int) -> bool:
    try:
        return bool(np.any(np.abs(table.numbers(name, "") - usual) > _ROUNDING))
    except InputError:
        # Words such as "triplet" need a decision; a list of partial charges does not.
        values = table.columns[name][:100].to_pylist()
        return not any(re.search(r"\d[ ,]+[-+]?\.?\d", str(value)) for value in values)


def _unmapped(table: MoleculeTable, name: str, meaning: str, cure: str) -> InputError:
    return InputError(
        f"{table.source}: the column {name!r} seems to hold {meaning}, and is not in use. "
        f'Under [data], set {cure}; if it is something else, set ignore_columns = ["{name}"].'
    )
