"""A study's data: read, checked and identified once, then kept in the cache."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow as pa

from headstart.errors import InputError
from headstart.files import atomic_write, fingerprint
from headstart.molecules.checks.energies import read_energies
from headstart.molecules.composition import Counts, composition
from headstart.molecules.duplicates import first_copies
from headstart.molecules.identity import Identities, identify
from headstart.molecules.readers.files import FILE_COLUMN
from headstart.molecules.readers.names import find_column
from headstart.molecules.readers.source import Source, locate
from headstart.molecules.reading import read_molecules
from headstart.molecules.settings import DataSettings
from headstart.molecules.structures import Floats, Indices, Molecules
from headstart.molecules.table import MoleculeTable, Texts, texts
from headstart.workers.batches import BatchMap, in_this_process

_PROSE = {"name", "level", "credit", "url", "public", "reactions"}
_OWN = "headstart:"
"""Starts the names of the cache's own columns, which stand beside those of the file."""


@dataclass(frozen=True)
class DataSet(MoleculeTable):
    """The structures of a study, without isolated atoms and excluded ids."""

    energy_kcal: Floats
    origins: Texts
    identity: Indices
    """Equal for structures of one chemical molecule."""
    geometry: Indices
    """For each structure, the row of the first one with the same geometry, charge and spin."""
    fingerprint: str
    """Of the content, whatever the file's name and format."""
    fingerprint_ids: Texts
    """What fingerprints call the structures: their own ids or their places, never their paths."""
    remarks: tuple[str, ...]
    smiles_mismatches: tuple[str, ...]
    isolated_ids: tuple[str, ...]

    @property
    def isolated_atoms(self) -> int:
        return len(self.isolated_ids)

    @property
    def excluded_ids(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.settings.exclude)))

    @cached_property
    def composition(self) -> Counts:
        return composition(self.molecules)


def load_dataset(
    settings: DataSettings, folder: Path, cache: Path, batch_map: BatchMap = in_this_process
) -> DataSet:
    """`folder` is the study file's."""
    if settings.molecules is None:
        raise InputError("The study file names no molecules. Set [data] molecules.")
    source = locate(settings.molecules, folder)
    code = [path.read_text("utf-8") for path in sorted(Path(__file__).parent.rglob("*.py"))]
    libraries = [version(name) for name in ("ase", "rdkit")]
    key = fingerprint(source.digests(), settings.model_dump(exclude=_PROSE), code, libraries)
    path = cache / f"dataset-{fingerprint(settings.molecules)}.arrow"
    if dataset := _from_cache(path, key, source.name, settings):
        return dataset
    dataset = _build(source, settings, batch_map)
    _to_cache(path, key, dataset)
    return dataset


def read_new_table(path: Path, settings: DataSettings) -> MoleculeTable:
    """Molecules to predict, with their columns. They need no energies."""
    table, _ = read_molecules(locate(str(path), Path()), settings, study=False)
    if table.molecules.smiles.any():
        _check_smiles(table, identify(table.molecules))
    return table


def _check_smiles(table: MoleculeTable, identities: Identities) -> None:
    table.refuse(
        identities.smiles_invalid,
        "an invalid SMILES",
        "Mend or empty it, or list the ids under [data] exclude or the column under "
        "[data] ignore_columns.",
    )
    if not (table.settings.charge or find_column(table.columns.column_names, "charge")):
        table.refuse(
            identities.smiles_charged,
            "the SMILES of an ion, but would be taken as neutral",
            "Add a column `charge`, or name it with [data] charge.",
        )


def _build(source: Source, settings: DataSettings, batch_map: BatchMap) -> DataSet:
    table, isolated_ids = read_molecules(source, settings, study=True)
    molecules = table.molecules
    energy_kcal, remarks = read_energies(table)
    remarks += [f"The authors switched off the {check} check." for check in settings.skip_checks]
    origins = np.full(len(molecules), "", dtype=object)
    if name := settings.origin or find_column(table.columns.column_names, "origin", FILE_COLUMN):
        origins = texts(table.column(name, "[data] origin"))
    identities = identify(molecules, batch_map)
    _check_smiles(table, identities)
    content = hashlib.sha256()
    for labels in (molecules.ids, molecules.smiles, origins):
        content.update(json.dumps(labels.tolist()).encode())
    for array in (
        *(molecules.numbers, molecules.positions, molecules.offsets),
        *(molecules.charge, molecules.unpaired, energy_kcal),
    ):
        content.update(np.ascontiguousarray(array).data)
    return DataSet(
        source.name,
        settings,
        molecules,
        table.columns,
        energy_kcal=energy_kcal,
        origins=origins,
        identity=identities.molecule,
        geometry=first_copies(molecules, identities.molecule),
        fingerprint_ids=molecules.ids,
        fingerprint=content.hexdigest()[:16],
        remarks=tuple(remarks),
        smiles_mismatches=tuple(molecules.ids[identities.smiles_mismatch]),
        isolated_ids=tuple(isolated_ids),
    )


def _to_cache(path: Path, key: str, dataset: DataSet) -> None:
    molecules = dataset.molecules
    own = {
        "id": molecules.ids,
        "numbers": pa.LargeListArray.from_arrays(molecules.offsets, molecules.numbers),
        "positions": pa.LargeListArray.from_arrays(
            3 * molecules.offsets, molecules.positions.ravel()
        ),
        "charge": molecules.charge,
        "unpaired": molecules.unpaired,
        "smiles": molecules.smiles,
        "energy": dataset.energy_kcal,
        "origin": dataset.origins,
        "identity": dataset.identity,
        "geometry": dataset.geometry,
    }
    table = dataset.columns.combine_chunks()
    for name, values in own.items():
        table = table.append_column(_OWN + name, pa.array(values))
    facts = [
        dataset.fingerprint,
        dataset.remarks,
        dataset.smiles_mismatches,
        dataset.isolated_ids,
    ]
    table = table.replace_schema_metadata({"key": key, "facts": json.dumps(facts)})
    with atomic_write(path) as stream, pa.ipc.new_file(stream, table.schema) as writer:
        writer.write_table(table)


def _from_cache(path: Path, key: str, source: str, settings: DataSettings) -> DataSet | None:
    try:
        with pa.OSFile(str(path)) as stream:
            reader = pa.ipc.open_file(stream)
            if (reader.schema.metadata or {}).get(b"key") != key.encode():
                return None
            table = reader.read_all()
    except (OSError, pa.ArrowException):
        return None

    def own(name: str) -> pa.Array:
        column = table[_OWN + name]
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    def array(name: str) -> np.ndarray:
        return np.asarray(own(name).to_numpy(zero_copy_only=False))

    content, remarks, mismatches, isolated_ids = json.loads(table.schema.metadata[b"facts"])
    molecules = Molecules(
        ids=array("id"),
        numbers=own("numbers").values.to_numpy(),
        positions=own("positions").values.to_numpy().reshape(-1, 3),
        offsets=own("numbers").offsets.to_numpy(),
        charge=array("charge"),
        unpaired=array("unpaired"),
        smiles=array("smiles"),
    )
    return DataSet(
        source,
        settings,
        molecules,
        table.select([name for name in table.column_names if not name.startswith(_OWN)]),
        energy_kcal=array("energy"),
        origins=array("origin"),
        identity=array("identity"),
        geometry=array("geometry"),
        fingerprint_ids=molecules.ids,
        fingerprint=content,
        remarks=tuple(remarks),
        smiles_mismatches=tuple(mismatches),
        isolated_ids=tuple(isolated_ids),
    )
