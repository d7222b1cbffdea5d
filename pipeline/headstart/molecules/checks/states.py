"""Total charge and spin: which columns hold them, and whether they fit the electrons."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from headstart.errors import InputError
from headstart.molecules.readers.jobs import JOB_CHARGE, JOB_UNPAIRED
from headstart.molecules.readers.names import (
    find_column,
    names_charge,
    names_spin,
    seems_charge,
    seems_multiplicity,
    seems_spin,
)
from headstart.molecules.settings import DataSettingsError
from headstart.molecules.structures import Floats, Indices, Mask, Molecules
from headstart.molecules.table import MoleculeTable, texts

_ROUNDING = 0.1
"""How far a sum of rounded partial charges may be from a whole number."""
_PLAUSIBLE = 20
"""No molecule has a larger charge or multiplicity."""
_IONIC = re.compile(r"(?:di|tri)?(?:cation|anion)(?:ic)?", re.IGNORECASE)
_OPEN_SHELL = re.compile(r"doublet|triplet|quartet|quintet|sextet|septet|high.spin", re.IGNORECASE)


def with_states(table: MoleculeTable) -> Molecules:
    """The table's molecules, with their charge and unpaired electrons filled in."""
    settings, present = table.settings, table.columns.column_names
    charge_name = settings.charge or find_column(present, "charge", JOB_CHARGE)
    unpaired_name = settings.unpaired
    multiplicity_name = settings.multiplicity
    if not (unpaired_name or multiplicity_name):
        multiplicity_name = find_column(present, "multiplicity")
        unpaired_name = (
            None if multiplicity_name else find_column(present, "unpaired", JOB_UNPAIRED)
        )

    charge, unpaired = np.zeros((2, len(table.molecules)), dtype=np.int64)
    if settings.charge_from_smiles:
        charge = _formal_charges(table)
    elif charge_name:
        charge = _integers(table, charge_name, "charge")
    if multiplicity_name:
        unpaired = _integers(table, multiplicity_name, "multiplicity") - 1
    elif unpaired_name:
        unpaired = _integers(table, unpaired_name, "unpaired")
    spin_name = multiplicity_name or unpaired_name

    # Unless the study says which column is meant, no other may contradict the one that is taken.
    named = {charge_name, spin_name}
    for name in (name for name in present if name not in named):
        if not settings.charge and seems_charge(name):
            _check_charge_column(table, name, charge, is_alone=not charge_name)
        if not (settings.multiplicity or settings.unpaired) and seems_spin(name):
            _check_spin_column(table, name, unpaired, spin_name)

    electrons = table.molecules.total(table.molecules.numbers) - charge
    spin = f"the column {spin_name!r}" if spin_name else "no column, so all are taken as singlets"
    from_smiles = not charge_name and table.molecules.smiles.any()
    table.refuse(
        (unpaired < 0) | (unpaired > electrons) | ((electrons - unpaired) % 2 == 1),
        "a charge and spin that do not fit the number of electrons",
        f"The charge comes from {f'the column {charge_name!r}' if charge_name else 'no column'}, "
        f"and the spin from {spin}. Under [data], set charge, and multiplicity (2S + 1) or "
        "unpaired (2S), to the right columns, or list the ids under exclude."
        + f' charge = "{settings.smiles or "smiles"}" takes it from the SMILES.'
        * int(from_smiles),
    )
    return replace(table.molecules, charge=charge, unpaired=unpaired)


def _integers(table: MoleculeTable, name: str, key: str) -> Indices:
    values = table.numbers(name, f"[data] {key}")
    table.refuse(
        ~(np.abs(values) < 1000),
        f"no usable value in the column {name!r}",
        "State it for every structure, also for neutral singlets, or list the ids under "
        "[data] exclude.",
    )
    table.refuse(np.abs(values - values.round()) > _ROUNDING, f"a fraction in the column {name!r}")
    return values.round().astype(np.int64)


def _formal_charges(table: MoleculeTable) -> Indices:
    from rdkit import Chem, rdBase

    smiles = table.molecules.smiles
    with rdBase.BlockLogs():
        parsed = ((text, Chem.MolFromSmiles(text, sanitize=False)) for text in {*smiles} - {None})
        charges = {text: Chem.GetFormalCharge(each) for text, each in parsed if each is not None}
    table.refuse(np.array([text not in charges for text in smiles]), "no SMILES to give its charge")
    return np.array([charges[text] for text in smiles], dtype=np.int64)


def _check_charge_column(table: MoleculeTable, name: str, charge: Indices, is_alone: bool) -> None:
    is_plain = is_alone and names_charge(name)
    values = _values(table, name, is_plain, step=1)
    if values is None:
        contradicts = _says(table, name, is_plain, _IONIC) & (charge == 0)
    else:
        contradicts = _differ(values, 0) & _differ(values, charge)
    if contradicts.any():
        cure = f'charge = "{name}"'
        if table.molecules.smiles.all():  # as in SPICE, whose partial charges have gaps
            cure += f', or charge = "{table.settings.smiles or "smiles"}" for their formal charges'
        raise _unmapped(table, name, "the total charge", cure)


def _check_spin_column(
    table: MoleculeTable, name: str, unpaired: Indices, in_use: str | None
) -> None:
    is_plain = not in_use and names_spin(name)
    values = _values(table, name, is_plain, step=0.5)
    if values is None:
        contradicts = (_says(table, name, is_plain, _OPEN_SHELL) & (unpaired == 0)).any()
    else:
        stated = _differ(values, seems_multiplicity(name))
        readings = [unpaired + 1] if seems_multiplicity(name) else [unpaired, unpaired / 2]
        if unpaired.any() or (in_use and seems_multiplicity(in_use)):  # else 1 may be a triplet
            readings.append(unpaired + 1)
        contradicts = all((stated & _differ(np.abs(values), each)).any() for each in readings)
    if contradicts:
        cure = f'multiplicity = "{name}" if it is 2S + 1 or unpaired = "{name}" if it is 2S'
        raise _unmapped(table, name, "the spin, in a convention that is not stated", cure)


def _values(table: MoleculeTable, name: str, is_plain: bool, step: float) -> Floats | None:
    """None for text. Under a less plain name, numbers that no charge or spin has say nothing."""
    try:
        values = table.numbers(name, "")
    except InputError:
        return None
    is_other = _differ(values, (values / step).round() * step) | (np.abs(values) > _PLAUSIBLE)
    return values * np.nan if is_other.any() and not is_plain else values


def _says(table: MoleculeTable, name: str, is_plain: bool, words: re.Pattern[str]) -> Mask:
    """Under a plain name any words need a decision, though a list of partial charges does not."""
    written = texts(table.columns[name])
    if is_plain and not any(re.search(r"\d[ ,|]+[-+]?\.?\d", text) for text in written[:100]):
        return np.ones(len(written), dtype=bool)
    return np.array([bool(words.fullmatch(text)) for text in written])


def _differ(values: Floats, others: ArrayLike) -> Mask:
    """A missing value differs from nothing."""
    return np.asarray(
        (values > np.add(others, _ROUNDING)) | (values < np.subtract(others, _ROUNDING))
    )


def _unmapped(table: MoleculeTable, name: str, meaning: str, cure: str) -> DataSettingsError:
    return DataSettingsError(
        f"{table.source}: the column {name!r} seems to hold {meaning}, and is not in use. "
        f'Under [data], set {cure}; if it is something else, set ignore_columns = ["{name}"].'
    )
