"""From files, or ASE's `Atoms`, to molecules whose ids, geometry, charge and spin are checked."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from ase import Atoms

from headstart.errors import InputError, listing
from headstart.molecules.checks.energies import LEAVE_UNLABELLED, is_labelled
from headstart.molecules.checks.geometry import check_geometry, out_of_boxes
from headstart.molecules.checks.states import with_states
from headstart.molecules.ids import NO_ROW, check_ids, find_rows, numbered, path_ids
from headstart.molecules.readers.atoms import blocks_with_states
from headstart.molecules.readers.files import read_frames
from headstart.molecules.readers.frames import Frames, joined
from headstart.molecules.readers.names import find_column, require_column
from headstart.molecules.readers.source import Source
from headstart.molecules.settings import DataSettings, DataSettingsError
from headstart.molecules.side_table import Join, join_table
from headstart.molecules.structures import Mask, Molecules
from headstart.molecules.table import MoleculeTable, Texts, texts
from headstart.units import ANGSTROM_PER


@dataclass(frozen=True)
class Reading:
    """The structures of a study, and what was set aside on the way."""

    table: MoleculeTable
    fingerprint_ids: Texts
    isolated_ids: tuple[str, ...]
    spare_rows: tuple[str, ...]
    """The rows of `[data] table` that name no structure."""
    unlabelled: int
    """How many structures `[data] drop_unlabelled` left out."""


def read_molecules(source: Source, settings: DataSettings) -> Reading:
    """A study's structures, without isolated atoms and excluded ids. No energy unit is needed."""
    frames = read_frames(source, settings)
    has_ids = find_column(frames.columns.column_names, settings.id or "id")
    frames, join = _with_table(frames, source, settings)
    ids = _ids(frames, join, settings, source.name)
    fingerprint_ids = ids if has_ids else numbered(len(ids))

    keep = ~_excluded(ids, fingerprint_ids, settings, source.name)
    isolated = keep & (frames.sizes == 1)
    keep &= ~isolated
    if not keep.any():
        raise InputError(f"{source.name}: holds only isolated atoms and excluded structures.")
    frames = _subset(frames, keep)
    table, unlabelled = _table(frames, ids[keep], settings, source.name), 0
    if settings.drop_unlabelled:
        labelled = is_labelled(table.numbers(settings.energy, "[data] energy"))
        if not labelled.any():
            raise DataSettingsError(
                f"{source.name}: no structure has an energy in {settings.energy!r}. Name another "
                "column with [data] energy."
            )
        keep[keep.copy()], unlabelled = labelled, int((~labelled).sum())
        frames = _subset(frames, labelled)
        table = _table(frames, ids[keep], settings, source.name)
    if join:
        join.require_rows(table, keep, LEAVE_UNLABELLED)
    return Reading(
        _checked(table, frames),
        fingerprint_ids[keep],
        tuple(ids[isolated]),
        join.spare_rows if join else (),
        unlabelled,
    )


def read_new_molecules(source: Source, settings: DataSettings) -> MoleculeTable:
    """Molecules to predict. They may lack the study's labels."""
    frames, join = _with_table(read_frames(source, settings), source, settings)
    settings = _for_new_molecules(settings, frames)
    table = _table(frames, _ids(frames, join, settings, source.name), settings, source.name)
    if join:
        join.require_rows(table, slice(None), "Or name only the other files.")
    return _checked(table, frames)


def molecules_of_atoms(images: Iterable[Atoms], settings: DataSettings) -> MoleculeTable:
    """As `read_new_molecules`. They are in Å, and numbered from 1."""
    source = "the list of Atoms"
    if (frames := joined(blocks_with_states(images, settings, source))) is None:
        raise InputError(f"{source} is empty.")
    settings = _for_new_molecules(settings, frames)
    usual: dict[str, object] = {"length_unit": "angstrom", "multiplicity": None, "unpaired": None}
    if not (settings.charge_from_smiles and "smiles" in frames.columns.column_names):
        usual["charge"] = None
    settings = settings.model_copy(update=usual)
    return _checked(_table(frames, numbered(len(frames.sizes)), settings, source), frames)


def _with_table(
    frames: Frames, source: Source, settings: DataSettings
) -> tuple[Frames, Join | None]:
    if source.table is None:
        return frames, None
    join = join_table(source.table, frames, source, settings)
    return replace(frames, columns=join.columns), join


def _for_new_molecules(settings: DataSettings, frames: Frames) -> DataSettings:
    """They may lack the study's labels, and give their state under the usual names."""

    def has(*names: str | None) -> bool:
        return bool(find_column(frames.columns.column_names, *filter(None, names)))

    unset = [key for key in ("id", "smiles") if not has(getattr(settings, key))]
    if has("charge") and (settings.charge_from_smiles or not has(settings.charge)):
        unset.append("charge")
    if has("multiplicity", "unpaired") and not has(settings.multiplicity, settings.unpaired):
        unset += ["multiplicity", "unpaired"]
    return settings.model_copy(update={**dict.fromkeys(unset), "exclude": ()})


def _excluded(ids: Texts, fingerprint_ids: Texts, settings: DataSettings, where: str) -> Mask:
    """A structure that has no id of its own may also be named by its place."""
    if not settings.exclude:
        return np.zeros(len(ids), dtype=bool)
    listed = set(settings.exclude)
    excluded = np.array([name in listed for name in ids])
    names = sorted(listed.difference(ids))
    by_name, by_place = find_rows(ids, names), find_rows(fingerprint_ids, names)
    for name, row, place in zip(names, by_name, by_place, strict=True):
        if NO_ROW not in (row, place) and row != place:
            raise DataSettingsError(
                f"{where}: {name} under [data] exclude may be {ids[row]}, or structure number "
                f"{name}, which is {ids[place]}. Write one of these in its place."
            )
    rows = np.maximum(by_name, by_place)
    if unknown := [name for name, row in zip(names, rows, strict=True) if row == NO_ROW]:
        raise DataSettingsError(
            f"{where}: has no structure with the id {listing(unknown)}; its ids are such as "
            f"{ids[0]}. Mend it, or take it out of [data] exclude."
        )
    excluded[rows] = True
    return excluded


def _subset(frames: Frames, keep: Mask) -> Frames:
    if keep.all():
        return frames
    atoms = np.repeat(keep, frames.sizes)
    return Frames(
        frames.numbers[atoms],
        frames.positions[atoms],
        frames.sizes[keep],
        frames.columns.filter(keep) if frames.columns.num_columns else frames.columns,
        None if frames.cells is None else frames.cells[keep],
    )


def _labels(frames: Frames, key: str, given: str | None, where: str) -> Texts | None:
    present = frames.columns.column_names
    name = require_column(present, [given], f"[data] {key}", where) if given else None
    name = name or find_column(present, key)
    return texts(frames.columns[name]) if name else None


def _ids(frames: Frames, join: Join | None, settings: DataSettings, where: str) -> Texts:
    if (ids := _labels(frames, "id", settings.id, where)) is None:
        return path_ids(frames.paths)
    if join and not join.has_row.all():  # the table may be what gives the ids
        return np.where(join.has_row | (ids != ""), ids, path_ids(frames.paths))
    return ids


def _table(frames: Frames, ids: Texts, settings: DataSettings, where: str) -> MoleculeTable:
    """Unchecked, and with neutral singlets."""
    check_ids(ids, where)
    scale = ANGSTROM_PER[settings.length_unit]
    smiles = np.full(len(ids), None, dtype=object)
    if (written := _labels(frames, "smiles", settings.smiles, where)) is not None:
        smiles[written != ""] = written[written != ""]
    molecules = Molecules(
        ids=ids,
        numbers=frames.numbers,
        positions=frames.positions if scale == 1 else frames.positions * scale,
        offsets=np.concatenate([[0], np.cumsum(frames.sizes)]),
        charge=np.zeros(len(ids), dtype=np.int64),
        unpaired=np.zeros(len(ids), dtype=np.int64),
        smiles=smiles,
    )
    return MoleculeTable(where, settings, molecules, frames.columns)


def _checked(table: MoleculeTable, frames: Frames) -> MoleculeTable:
    if frames.cells is not None:
        cells = frames.cells * ANGSTROM_PER[table.settings.length_unit]
        table = replace(table, molecules=out_of_boxes(table, cells))
    check_geometry(table)
    return replace(table, molecules=with_states(table))
