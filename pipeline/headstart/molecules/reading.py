"""From files to molecules whose ids, geometry, charge and spin have been checked."""

from collections import Counter
from dataclasses import replace

import numpy as np

from headstart.errors import InputError, listing
from headstart.molecules.checks.geometry import check_geometry, out_of_boxes
from headstart.molecules.checks.states import with_states
from headstart.molecules.readers.files import read_frames
from headstart.molecules.readers.frames import Frames
from headstart.molecules.readers.names import find_column, require_column
from headstart.molecules.readers.source import Source
from headstart.molecules.settings import DataSettings
from headstart.molecules.structures import Mask, Molecules
from headstart.molecules.table import MoleculeTable, Texts, texts
from headstart.units import ANGSTROM_PER


def read_molecules(
    source: Source, settings: DataSettings, *, study: bool
) -> tuple[MoleculeTable, list[str]]:
    """The checked structures, and the ids of the isolated atoms that a `study` sets aside."""
    frames = read_frames(source, settings)
    if not study:  # new molecules may lack the study's labels
        present = frames.columns.column_names
        labels = {"id": settings.id, "smiles": settings.smiles}
        absent = {
            key: None for key, name in labels.items() if not find_column(present, name or key)
        }
        settings = settings.model_copy(update={**absent, "exclude": ()})
    ids = _ids(frames, settings, source.name)
    keep = np.ones(len(ids), dtype=bool)
    if settings.exclude:
        excluded = set(settings.exclude)
        if unknown := sorted(excluded.difference(ids)):
            raise InputError(
                f"{source.name}: has no structure with the id {listing(unknown)}. "
                "Take it out of [data] exclude."
            )
        keep = np.array([name not in excluded for name in ids])
    isolated = keep & (frames.sizes == 1) & study
    keep &= ~isolated
    isolated_ids = ids[isolated].tolist()
    if not keep.any():
        raise InputError(f"{source.name}: holds only isolated atoms and excluded structures.")
    if not keep.all():
        frames, ids = _subset(frames, keep), ids[keep]
    _check_ids(ids, source.name)

    scale = ANGSTROM_PER[settings.length_unit]
    smiles = np.full(len(ids), None, dtype=object)
    if written := _text_column(frames, "smiles", settings.smiles, source.name):
        smiles = texts(frames.columns[written])
        smiles[smiles == ""] = None
    molecules = Molecules(
        ids=ids,
        numbers=frames.numbers,
        positions=frames.positions if scale == 1 else frames.positions * scale,
        offsets=np.concatenate([[0], np.cumsum(frames.sizes)]),
        charge=np.zeros(len(ids), dtype=np.int64),
        unpaired=np.zeros(len(ids), dtype=np.int64),
        smiles=smiles,
    )
    table = MoleculeTable(source.name, settings, molecules, frames.columns)
    if frames.cells is not None:
        table = replace(table, molecules=out_of_boxes(table, frames.cells * scale))
    check_geometry(table)
    return replace(table, molecules=with_states(table)), isolated_ids


def _subset(frames: Frames, keep: Mask) -> Frames:
    atoms = np.repeat(keep, frames.sizes)
    return Frames(
        frames.numbers[atoms],
        frames.positions[atoms],
        frames.sizes[keep],
        frames.columns.filter(keep) if frames.columns.num_columns else frames.columns,
        None if frames.cells is None else frames.cells[keep],
    )


def _text_column(frames: Frames, key: str, given: str | None, where: str) -> str | None:
    present = frames.columns.column_names
    return (
        require_column(present, [given], f"[data] {key}", where)
        if given
        else find_column(present, key)
    )


def _ids(frames: Frames, settings: DataSettings, where: str) -> Texts:
    """Without a column of ids, a structure is called by its place in the data set, from 1."""
    if name := _text_column(frames, "id", settings.id, where):
        return texts(frames.columns[name])
    return np.arange(1, len(frames.sizes) + 1).astype(str).astype(object)


def _check_ids(ids: Texts, where: str) -> None:
    if (missing := ids == "").any():
        place = f"the one after {ids[missing.argmax() - 1]}" if missing.argmax() else "the first"
        raise InputError(
            f"{where}: {missing.sum():,} of the structures have no id, such as {place}. "
            "Give each an id, or name another column with [data] id."
        )
    if len(set(ids)) < len(ids):
        counts = Counter(ids)
        repeated = [f"{name} ({count} times)" for name, count in counts.items() if count > 1]
        raise InputError(
            f"{where}: has duplicate ids: {listing(repeated)}. Give each structure its own id, "
            "name another column with [data] id, or list the column under [data] ignore_columns "
            "to have the structures numbered."
        )
