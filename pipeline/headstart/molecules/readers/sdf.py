"""SDF and MOL files, through RDKit. ASE reads only the first record, and none of its charges."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ase import Atoms
from rdkit import Chem, rdBase

from headstart.errors import InputError


def read_structures(path: Path) -> Iterator[tuple[Atoms, dict[str, Any]]]:
    """Each record, with its data fields. Those win over the charge and spin of its atoms."""
    with path.open("rb") as stream, rdBase.BlockLogs():
        records = Chem.ForwardSDMolSupplier(stream, sanitize=False, removeHs=False)
        for number, record in enumerate(records, 1):
            where = f"{path}: record {number}"
            if record is None or not record.GetNumAtoms():
                raise InputError(f"{where} cannot be read. Mend it, or take it out.")
            record.UpdatePropertyCache(strict=False)
            atoms = list(record.GetAtoms())
            if any(atom.GetTotalNumHs() for atom in atoms) or not record.GetConformer().Is3D():
                raise InputError(f"{where} needs 3D coordinates for every atom, hydrogens too.")
            values = {
                "name": record.GetProp("_Name"),
                "charge": Chem.GetFormalCharge(record),
                "unpaired": sum(atom.GetNumRadicalElectrons() for atom in atoms),
            }
            values |= {name.lower(): record.GetProp(name) for name in record.GetPropNames()}
            numbers = [atom.GetAtomicNum() for atom in atoms]
            yield Atoms(numbers, record.GetConformer().GetPositions()), values
