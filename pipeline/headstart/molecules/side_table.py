"""`[data] table`: more columns, joined to the structures by id or file name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa

from headstart.errors import InputError, listing
from headstart.molecules.ids import NO_ROW, find_rows, numbered, path_ids
from headstart.molecules.readers.frames import Frames
from headstart.molecules.readers.names import (
    bare_name,
    find_column,
    is_ignored,
    seems_energy,
    unit_in,
)
from headstart.molecules.readers.source import Source
from headstart.molecules.settings import DataSettings, DataSettingsError
from headstart.molecules.structures import Indices, Mask
from headstart.molecules.table import FAULT, MoleculeTable, Texts, parse_number, texts
from headstart.tables.cells import cell_texts
from headstart.tables.header import plain_name, split_unit
from headstart.tables.reading import UserTable, read_table
from headstart.units import KCAL_PER

_ID_KEYS = ("id", "name", "structure", "molecule")
_FILE_KEYS = ("file", "filename", "path")
_FOLDER_KEYS = ("folder", "top_folder")
_LABELS = ("id", "origin", "smiles")


@dataclass(frozen=True)
class Join:
    """The structures' own columns and those of the table."""

    columns: pa.Table
    has_row: Mask
    spare_rows: tuple[str, ...]
    """The rows that name no structure, each with its place."""
    path: Path

    def require_rows(self, table: MoleculeTable, kept: Mask | slice, other_cure: str) -> None:
        cure = f"Add their rows. {other_cure}"
        if self.spare_rows:
            cure += f" These rows name no structure: {listing(self.spare_rows)}."
        table.refuse(~self.has_row[kept], f"no row in {self.path}", cure)


def join_table(path: Path, frames: Frames, source: Source, settings: DataSettings) -> Join:
    own = frames.columns.column_names
    headings = [*_ID_KEYS, *_FILE_KEYS, *filter(None, [settings.id]), settings.energy, *own]
    table = read_table(path, [], one_of=headings, every_column=True)
    key, rows, label_of = _matched(table, frames, source, settings)
    line_of = np.full(label_of.max() + 1, NO_ROW)
    names = table.texts(key)
    for line, row in enumerate(rows.tolist()):
        if row != NO_ROW:
            if line_of[row] != NO_ROW:
                problem = f"{names[line]!r} names the structure of {table.places[line_of[row]]}"
                raise table.fault(line, key, f"{problem} again. Keep one of the two rows.")
            line_of[row] = line
    line_of = line_of[label_of]
    shared = np.flatnonzero(np.bincount(line_of[line_of != NO_ROW]) > 1).tolist()
    lines = pa.array(line_of, mask=line_of == NO_ROW)
    columns = frames.columns
    gives_ids = settings.id and find_column([key], settings.id) and not find_column(own, key)
    for heading in table.columns:
        if not is_ignored(heading, settings) and (heading != key or gives_ids):
            field, values = _column(table, heading, settings)
            if shared and _varies_with_geometry(values, shared):
                problem = (
                    f"{names[shared[0]]!r} names several structures, which cannot share this "
                    f"value. Give each its own row, such as {_id_of(frames, line_of, shared[0])}."
                )
                fault = str(table.fault(shared[0], heading, problem))
                field = field.with_metadata({FAULT: fault})
            columns = _with_column(columns, field, pa.chunked_array([values.take(lines)]))
    unmatched = np.flatnonzero(rows == NO_ROW).tolist()
    spare = (f"{names[at] or '(empty)'} ({table.places[at]})" for at in unmatched)
    return Join(columns, line_of != NO_ROW, tuple(spare), path)


def _varies_with_geometry(values: pa.Array, lines: list[int]) -> bool:
    """An energy or a cost does, unlike a charge, a spin or a label."""
    numbers = values.take(lines).to_pylist()
    return any(isinstance(each, float) and (each % 0.5 or abs(each) > 20) for each in numbers)


def _id_of(frames: Frames, line_of: Indices, line: int) -> str:
    return str(path_ids(frames.paths)[np.argmax(line_of == line)])


def _matched(
    table: UserTable, frames: Frames, source: Source, settings: DataSettings
) -> tuple[str, Indices, Indices]:
    """The first column that names any structure, the label that each row names, and each
    structure's label. The frames of one file may share a label."""
    for key, labels in _pairings(table, frames, source, settings):
        places = {label: at for at, label in enumerate(dict.fromkeys(labels))}
        names = [name or "" for name in table.texts(key)]
        if ((rows := find_rows(places, names)) == NO_ROW).all():  # paths of another machine
            rows = find_rows(places, _without_shared_folders(names))
        if (rows != NO_ROW).any():
            return key, rows, np.array([places[label] for label in labels])
    column = find_column(frames.columns.column_names, settings.id or "id")
    ids = texts(frames.columns[column]) if column else path_ids(frames.paths)
    first = [f"{table.texts(key)[0]!r:.60}" for key in list(table.columns)[:3]]
    raise DataSettingsError(
        f"{table.path}: none of its rows names one structure of {source.name}. Its first row has "
        f"{listing(first)}, while the structures are called {listing(ids.tolist(), 3)}. Give it a "
        "column `id` with these."
    )


def _without_shared_folders(names: Sequence[str]) -> list[str]:
    paths = [re.split(r"[/\\]", name) for name in names]
    folders = zip(*(parts[:-1] for parts in paths if parts != [""]), strict=False)
    shared = len(list(takewhile(lambda level: len({*level}) == 1, folders)))
    return ["/".join(parts[shared:]) for parts in paths]


def _pairings(
    table: UserTable, frames: Frames, source: Source, settings: DataSettings
) -> Iterator[tuple[str, Texts]]:
    """Each column that may name structures, with what it may call them; the likeliest first."""
    headings, own, count = list(table.columns), frames.columns.column_names, len(frames.sizes)

    def keys(*names: str) -> list[str]:
        found = [
            each for name in names for each in headings if plain_name(each) == plain_name(name)
        ]
        return list(dict.fromkeys([*found, headings[0]]))

    id_keys = keys(settings.id or "id", *_ID_KEYS)
    if has_ids := find_column(own, settings.id or "id"):
        yield from ((key, texts(frames.columns[has_ids])) for key in id_keys)
    root = "" if source.is_file else f"{source.root.resolve().as_posix()}/"
    counts = frames.paths if any(frames.paths) else {source.files[0]: count}
    files = root + np.repeat(np.array(list(counts), dtype=object), list(counts.values()))
    for key in (path_keys := keys(*_FILE_KEYS, *id_keys)):
        names_frames = any("#" in name for name in table.texts(key) if name)
        yield key, root + path_ids(counts) if names_frames or len(counts) == 1 else files
    shared = [(key, find_column(own, key)) for key in headings if not seems_energy(key)]
    shared += [(key, find_column(own, "name")) for key in id_keys]  # an SDF's titles
    shared += [(key, has_ids) for key in keys(*_FILE_KEYS)]
    for key, name in shared:
        if name and len({*(ids := texts(frames.columns[name]))}) == len(ids):
            yield key, ids
    if not (has_ids or any(frames.paths)):
        yield from ((key, numbered(count)) for key in id_keys)
    # Last, what many structures have in common: a lone file, a folder or a molecule's name.
    for key in keys(*path_keys, *_FOLDER_KEYS):
        if len(counts) == 1:
            yield key, files
        common = [*_FOLDER_KEYS, *[key] * (plain_name(key) in _ID_KEYS)]
        for name in filter(None, (find_column(own, each) for each in common)):
            yield key, texts(frames.columns[name])


def _column(table: UserTable, heading: str, settings: DataSettings) -> tuple[pa.Field, pa.Array]:
    """Numbers if it holds them, else text. A fault counts only if the column is used."""
    labels = [*_LABELS, *filter(None, (settings.id, settings.origin, settings.smiles))]
    if find_column([heading], *labels):
        return pa.field(heading, pa.string()), pa.array(table.texts(heading), pa.string())
    if settings.unit and find_column([heading], settings.energy.removeprefix("table.")):
        name, energies = _energies(table, heading, settings.unit)
        return pa.field(name, pa.float64()), pa.array(energies, pa.float64())
    try:
        numbers = table.numbers(heading, {table.units.get(heading, ""): 1.0})
    except InputError as error:
        field = pa.field(heading, pa.string(), metadata={FAULT: str(error)})
        return field, pa.array(cell_texts(table.columns[heading]), pa.string())
    return pa.field(heading, pa.float64()), pa.array(numbers, pa.float64())


def _energies(table: UserTable, heading: str, unit: str) -> tuple[str, list[float | None]]:
    """In the study's unit, whichever the heading or a column `unit` states; and the new heading."""
    name, bracketed = split_unit(heading)
    stated = found if (found := unit_in(heading)) and found.kind == "energy" else None
    sizes = {bracketed: stated.size if stated else KCAL_PER[unit], **KCAL_PER}
    factors = {each: size / KCAL_PER[unit] for each, size in sizes.items() if each}
    return f"{name} ({unit})" if stated else heading, table.energies([heading], factors)[heading]


def _with_column(columns: pa.Table, field: pa.Field, values: pa.ChunkedArray) -> pa.Table:
    """Where the files have another column of that name, neither keeps it: the user must choose."""
    kept = list(zip(columns.schema, columns.columns, strict=True))
    spellings = (field.name.lower(), bare_name(field.name))
    if name := next((each for each in columns.column_names if each.lower() in spellings), None):
        own_field, own = kept.pop(columns.column_names.index(name))
        if not _agree(texts(own).tolist(), texts(values).tolist()):
            kept.append((own_field.with_name(f"file.{name}"), own))
            field = field.with_name(f"table.{field.name}")
    fields, arrays = zip(*kept, (field, values), strict=True)
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _agree(these: Sequence[str], those: Sequence[str]) -> bool:
    for this, that in zip(these, those, strict=True):
        if this and that and this != that:
            first, second = parse_number(this), parse_number(that)
            if first is None or second is None or abs(first - second) > 1e-8 * abs(first):
                return False
    return True
