"""A study's data: read, checked and identified once, then kept in the cache."""

import hashlib
import json
import logging
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from ase import Atoms

from headstart.errors import listing
from headstart.files import atomic_write, file_digest, fingerprint
from headstart.molecules.checks.energies import read_energies
from headstart.molecules.composition import Counts, composition
from headstart.molecules.readers.files import FILE_COLUMN
from headstart.molecules.readers.names import find_column
from headstart.molecules.readers.source import Source, locate
from headstart.molecules.reading import molecules_of_atoms, read_molecules, read_new_molecules
from headstart.molecules.settings import DataSettings, DataSettingsError
from headstart.molecules.structures import Floats, Indices, Molecules
from headstart.molecules.table import MoleculeTable, Texts, texts
from headstart.workers.batches import BatchMap, in_this_process

if TYPE_CHECKING:
    from headstart.molecules.identity import Identities

_NOT_READ = {"name", "level", "credit", "url", "public", "reactions", "label_cpu_seconds"}
_OWN = "headstart:"
"""Starts the names of the cache's own columns, which stand beside those of the file."""


@dataclass(frozen=True)
class DataSet(MoleculeTable):
    """The structures of a study, without isolated atoms and excluded ids."""

    energy_kcal: Floats
    origins: Texts
    identity: Indices
    """Equal for structures of one chemical molecule."""
    parts: tuple[Indices, Indices]
    """Pairs of a complex's row, ascending, and the `identity` of a molecule in it."""
    geometry: Indices
    """For each structure, the row of the first one with the same geometry, charge and spin."""
    fingerprint: str
    """Of the content, whatever the file's name and format."""
    fingerprint_ids: Texts
    """What fingerprints call the structures: their own ids or their places, never their paths."""
    remarks: tuple[str, ...]
    smiles_mismatches: tuple[str, ...]
    isolated_ids: tuple[str, ...]
    spare_rows: tuple[str, ...]
    """The rows of `[data] table` that name no structure."""
    unlabelled: int
    """How many structures `[data] drop_unlabelled` left out."""

    @property
    def isolated_atoms(self) -> int:
        return len(self.isolated_ids)

    @property
    def excluded_ids(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.settings.exclude)))

    @cached_property
    def composition(self) -> Counts:
        return composition(self.molecules)

    def molecules_inside(self, rows: Indices) -> Indices:
        """The identities of the molecules that are parts of the complexes among `rows`."""
        complexes, parts = self.parts
        return np.unique(parts[np.isin(complexes, rows)])


def load_dataset(
    settings: DataSettings,
    folder: Path,
    cache: Path,
    batch_map: BatchMap = in_this_process,
    other_energies: Collection[str] = (),
) -> DataSet:
    """`folder` is the study file's. `other_energies` are the columns of its baselines."""
    if settings.molecules is None:
        raise DataSettingsError("The study file names no molecules. Set [data] molecules.")
    source = locate(settings.molecules, folder, settings.table)
    key = _cache_key(source, settings, other_energies)
    path = cache / f"dataset-{fingerprint(settings.molecules)}.arrow"
    if (dataset := _from_cache(path, key, source.name, settings)) is None:
        dataset = _build(source, settings, batch_map, other_energies)
        _to_cache(path, key, dataset)
    if rows := dataset.spare_rows:
        note = f"{source.table}: these rows name no structure, and are not used: {listing(rows)}."
        logging.getLogger("headstart").warning(note)
    return dataset


def read_new_table(path: Path | str, settings: DataSettings) -> MoleculeTable:
    """Molecules to predict, from a file, a folder or a pattern. They need no energies.

    `settings.table` is their own, relative to the working folder, and not that of the study.
    """
    source = locate(str(path), Path(), settings.table)
    return _with_checked_smiles(read_new_molecules(source, settings))


def table_of_atoms(images: Iterable[Atoms], settings: DataSettings) -> MoleculeTable:
    """Molecules to predict, in Å and numbered from 1. The values of `info` are the columns.

    Charge and spin come from `info`, under the study's names or the usual ones, or else from the
    initial charges and magnetic moments.
    """
    return _with_checked_smiles(molecules_of_atoms(images, settings))


def _with_checked_smiles(table: MoleculeTable) -> MoleculeTable:
    if table.molecules.smiles.any():
        _identify(table, in_this_process)
    return table


def _identify(table: MoleculeTable, batch_map: BatchMap) -> "Identities":
    from headstart.molecules.identity import identify  # RDKit, SciPy and numba are slow to import

    identities = identify(table.molecules, batch_map)
    table.refuse(
        identities.smiles_invalid,
        "an invalid SMILES",
        "Mend or empty it, or list the ids under [data] exclude or the column under "
        "[data] ignore_columns.",
    )
    if not (table.settings.charge or find_column(table.columns.column_names, "charge")):
        table.refuse(
            identities.smiles_charged & (table.molecules.charge == 0),
            "the SMILES of an ion, but would be taken as neutral",
            "Name the column of charges with [data] charge, or take them from the SMILES with "
            f'charge = "{table.settings.smiles or "smiles"}".',
        )
    return identities


def _build(
    source: Source, settings: DataSettings, batch_map: BatchMap, other_energies: Collection[str]
) -> DataSet:
    # These are as slow to import as `identify`.
    from headstart.molecules.complexes import parts_of_complexes
    from headstart.molecules.duplicates import first_copies

    reading = read_molecules(source, settings)
    table, molecules = reading.table, reading.table.molecules
    energy_kcal, remarks = read_energies(table, other_energies)
    remarks += [f"The authors switched off the {check} check." for check in settings.skip_checks]
    if spare := len(reading.spare_rows):
        remarks.append(f"The data's table has rows that name no structure: {spare:,}.")
    origins = np.full(len(molecules), "", dtype=object)
    if name := settings.origin or find_column(table.columns.column_names, "origin", FILE_COLUMN):
        origins = texts(table.column(name, "[data] origin"))
    identities = _identify(table, batch_map)
    content = hashlib.sha256()
    for labels in (reading.fingerprint_ids, molecules.smiles, origins):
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
        parts=parts_of_complexes(molecules, identities),
        geometry=first_copies(molecules, identities.molecule),
        fingerprint_ids=reading.fingerprint_ids,
        fingerprint=content.hexdigest()[:16],
        remarks=tuple(remarks),
        smiles_mismatches=tuple(molecules.ids[identities.smiles_mismatch]),
        isolated_ids=reading.isolated_ids,
        spare_rows=reading.spare_rows,
        unlabelled=reading.unlabelled,
    )


def _cache_key(source: Source, settings: DataSettings, other_energies: Collection[str]) -> str:
    package = Path(__file__).parent.parent
    paths = [*(package / "molecules").rglob("*.py"), *(package / "tables").glob("*.py")]
    code = [path.read_text("utf-8") for path in sorted([*paths, package / "units.py"])]
    libraries = [version(name) for name in ("ase", "rdkit")]
    chosen = "energy" in settings.model_fields_set or sorted(other_energies)
    values = settings.model_dump(exclude=_NOT_READ)
    return fingerprint(source.digests(), source.is_file, values, chosen, code, libraries)


def _to_cache(path: Path, key: str, dataset: DataSet) -> None:
    molecules, (complexes, parts) = dataset.molecules, dataset.parts
    own = {
        "id": molecules.ids,
        "fingerprint_id": dataset.fingerprint_ids,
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
        "parts": pa.LargeListArray.from_arrays(
            np.searchsorted(complexes, np.arange(len(molecules) + 1)), parts
        ),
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
        dataset.spare_rows,
        dataset.unlabelled,
    ]
    table = table.replace_schema_metadata({"facts": json.dumps(facts)})
    with atomic_write(path) as stream, pa.ipc.new_file(stream, table.schema) as writer:
        writer.write_table(table)
    # Arrow's format has no checksum.
    with atomic_write(path.with_suffix(".sha256")) as stream:
        stream.write(f"{key} {file_digest(path)}".encode())


def _as_numpy(values: pa.Array) -> np.ndarray:
    """As `to_numpy`, which imports pandas."""
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return np.from_dlpack(values)
    return np.array(values.to_pylist(), dtype=object)


def _from_cache(path: Path, key: str, source: str, settings: DataSettings) -> DataSet | None:
    """None unless it is current and whole."""
    try:
        stored_key, _, digest = path.with_suffix(".sha256").read_bytes().partition(b" ")
        if stored_key != key.encode():
            return None
        with pa.OSFile(os.fsencode(path)) as stream:
            stored = stream.read_buffer()
    except OSError:
        return None
    if hashlib.sha256(stored).hexdigest().encode() != digest:
        return None
    table = pa.ipc.open_file(stored).read_all()

    def own(name: str) -> pa.Array:
        column = table[_OWN + name]
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    def array(name: str) -> np.ndarray:
        return _as_numpy(own(name))

    facts = json.loads(table.schema.metadata[b"facts"])
    content, remarks, mismatches, isolated_ids, spare_rows, unlabelled = facts
    molecules = Molecules(
        ids=array("id"),
        numbers=_as_numpy(own("numbers").values),
        positions=_as_numpy(own("positions").values).reshape(-1, 3),
        offsets=_as_numpy(own("numbers").offsets),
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
        parts=(_as_numpy(own("parts").value_parent_indices()), _as_numpy(own("parts").values)),
        geometry=array("geometry"),
        fingerprint_ids=array("fingerprint_id"),
        fingerprint=content,
        remarks=tuple(remarks),
        smiles_mismatches=tuple(mismatches),
        isolated_ids=tuple(isolated_ids),
        spare_rows=tuple(spare_rows),
        unlabelled=unlabelled,
    )
