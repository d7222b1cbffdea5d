"""SDF and MOL files, through RDKit. ASE reads only the first record, and none of its charges."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from rdkit import Chem, rdBase

from headstart.errors import InputError
from headstart.molecules.checks import limits
from headstart.molecules.elements import RADII, Numbers
from headstart.molecules.readers.frames import Block
from headstart.molecules.readers.names import (
    is_ignored,
    names_charge,
    names_spin,
    seems_multiplicity,
)
from headstart.molecules.readers.text import read_lines
from headstart.molecules.settings import DataSettings
from headstart.molecules.structures import Floats

_RADICALS = re.compile(r"^M  RAD...(.*)|^M  V30 .* RAD=(\d)", re.MULTILINE)
_UNPAIRED = {"2": 1, "3": 2}
"""An atom's mark is a multiplicity, but RDKit gives a singlet carbene two radical electrons."""
_WHOLE = re.compile(r"\s*([-+]?\d{1,3})(?:\.0*)?\s*")
_BOND_LENGTHS = (0.7, 1.25)
"""In units of the two covalent radii."""


def read_sdf(path: Path, settings: DataSettings) -> Iterator[Block]:
    supplier = Chem.SDMolSupplier()
    with rdBase.BlockLogs():
        for number, text in enumerate(_records(path), 1):
            where = f"{path}: record {number}"
            supplier.SetData(text, sanitize=False, removeHs=False)
            record = next(supplier, None)
            if record is None or not (size := record.GetNumAtoms()):
                raise InputError(f"{where} cannot be read. Mend it, or take it out.")
            limits.check_atoms(size, where)
            yield _structure(record, text, settings, where)


def _records(path: Path) -> Iterator[str]:
    lines: list[str] = []
    for line in read_lines(path):
        lines.append(line)
        if line.startswith("$$$$"):
            yield "\n".join(lines) + "\n"
            lines = []
    if any(map(str.strip, lines)):
        yield "\n".join(lines) + "\n\n$$$$\n"


def _structure(record: Chem.Mol, text: str, settings: DataSettings, where: str) -> Block:
    """A record's data fields win over the charge and spin of its atoms."""
    size, conformer = record.GetNumAtoms(), record.GetConformer()
    numbers = np.array([record.GetAtomWithIdx(i).GetAtomicNum() for i in range(size)], np.uint8)
    positions = conformer.GetPositions()
    fields = {name.lower(): record.GetProp(name) for name in record.GetPropNames()}
    marked = Chem.GetFormalCharge(record), _unpaired(text) if "RAD" in text else 0
    charge = _stated(fields, settings, lambda name: name != "q" and names_charge(name))
    spin = _stated(fields, settings, lambda name: names_spin(name) and seems_multiplicity(name))
    state = marked[0] if charge is None else charge, marked[1] if spin is None else spin - 1

    # An ion or radical that only a field declares looks as if it lacked a hydrogen.
    record.UpdatePropertyCache(strict=False)
    lacking = record.GetNumAtoms(onlyExplicit=False) - size
    if lacking > abs(state[0] - marked[0]) + abs(state[1] - marked[1]):
        raise InputError(f"{where} needs 3D coordinates for every atom, hydrogens too.")
    if not conformer.Is3D() and _is_drawing(record, numbers, positions):
        raise InputError(f"{where} is a 2D drawing. It needs 3D coordinates, in Å.")
    values = {"name": record.GetProp("_Name"), "charge": str(state[0]), "unpaired": str(state[1])}
    return Block(numbers, positions, (size,), values | fields)


def _unpaired(text: str) -> int:
    marks = (listed.split()[1::2] or [single] for listed, single in _RADICALS.findall(text))
    return sum(_UNPAIRED.get(mark, 0) for line in marks for mark in line)


def _stated(
    fields: dict[str, str], settings: DataSettings, is_wanted: Callable[[str], bool]
) -> int | None:
    for name in filter(is_wanted, fields):
        if (whole := _WHOLE.fullmatch(fields[name])) and not is_ignored(name, settings):
            return int(whole[1])
    return None


def _is_drawing(record: Chem.Mol, numbers: Numbers, positions: Floats) -> bool:
    """A molecule that is really flat has no tetrahedral carbon, and bonds of natural lengths."""
    bonded = Chem.GetAdjacencyMatrix(record)
    first, second = np.nonzero(bonded)
    lengths = np.linalg.norm(positions[first] - positions[second], axis=1)
    ratios = lengths / (RADII[numbers[first]] + RADII[numbers[second]])
    natural = (ratios > _BOND_LENGTHS[0]) & (ratios < _BOND_LENGTHS[1])
    return not natural.all() or bool((bonded[numbers == 6].sum(axis=1) > 3).any())
