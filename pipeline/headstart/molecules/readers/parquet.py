"""Parquet, with one row for each structure."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from headstart.errors import InputError
from headstart.molecules.checks import limits
from headstart.molecules.elements import UNKNOWN_ELEMENT, Numbers, atomic_number
from headstart.molecules.readers.frames import Block
from headstart.molecules.readers.names import (
    ELEMENTS,
    POSITIONS,
    find_column,
    is_ignored,
    is_summed,
    require_column,
)
from headstart.molecules.settings import DataSettings
from headstart.molecules.structures import Floats, Indices

_ROWS_PER_BATCH = 8192


def read_parquet(path: Path, settings: DataSettings) -> Iterator[Block]:
    # Not a Python file: Arrow's reading thread would need the interpreter to free its buffers,
    # and aborts the process if that is already shutting down, as it is after a refusal.
    with pa.OSFile(os.fsencode(path)) as stream, pq.ParquetFile(stream) as file:
        limits.check_structures(file.metadata.num_rows, path)
        groups = (file.metadata.row_group(index) for index in range(file.num_row_groups))
        limits.check_bytes(sum(group.total_byte_size for group in groups), path)
        schema = _flattened(pa.Table.from_batches([], file.schema_arrow)).schema
        names = [name for name in schema.names if not is_ignored(name, settings)]
        if len(set(names)) < len(names):
            raise InputError(f"{path}: two columns have one name. Rename one of them.")
        scalars = [name for name in names if not _is_nested(schema.field(name).type)]
        lists = [name for name in names if name not in scalars]

        def per_atom(key: str, given: str | None, usual: tuple[str, ...]) -> str:
            wanted = (given,) if given else usual
            return find_column(lists, *wanted) or require_column(
                names, wanted, f"[data] {key}", path
            )

        elements = per_atom("elements", settings.elements, ELEMENTS)
        positions = per_atom("positions", settings.positions, POSITIONS)
        box = [find_column(names, "pbc"), find_column(lists, "cell", "lattice")]
        energy = find_column(lists, settings.energy)
        summed = [
            name
            for name in lists
            if name not in (elements, positions)
            and _holds_numbers(schema.field(name).type)
            and (name == energy or is_summed(name, settings))
        ]
        wanted = list(dict.fromkeys([*scalars, *summed, elements, positions, *filter(None, box)]))
        first = 0
        for batch in file.iter_batches(_ROWS_PER_BATCH, columns=wanted, use_threads=False):
            table = _flattened(pa.Table.from_batches([batch]))
            symbols, sizes = _flat(table, elements, path)
            coordinates, counts = _flat(table, positions, path)
            if len(wrong := np.flatnonzero((counts != 3 * sizes) | (sizes == 0))):
                raise InputError(
                    f"{path}: row {first + wrong[0] + 1} has {sizes[wrong[0]]} atoms in "
                    f"{elements!r} and {counts[wrong[0]]} numbers in {positions!r}. A structure "
                    "needs at least one atom, and three numbers for each."
                )
            limits.check_atoms(int(sizes.max()), f"{path}: row {first + sizes.argmax() + 1}")
            columns = {name: _plain(table[name]) for name in scalars}
            columns |= {name: _sums(table, name, path, single=name == energy) for name in summed}
            yield Block(
                _atomic_numbers(symbols),
                _floats(coordinates).reshape(-1, 3),
                sizes,
                columns,
                _cells(table, *box, path=path),
            )
            first += batch.num_rows


def _flattened(table: pa.Table) -> pa.Table:
    """A struct's fields become columns such as `info.charge`."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the dictionary encoding of a pandas category."""
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _is_nested(kind: pa.DataType) -> bool:
    """A tensor is, too."""
    return bool(pa.types.is_nested(getattr(kind, "storage_type", kind)))


def _holds_numbers(kind: pa.DataType) -> bool:
    inner = getattr(kind, "value_type", pa.null())
    return bool(pa.types.is_integer(inner) or pa.types.is_floating(inner))


def _sums(table: pa.Table, name: str, path: Path, *, single: bool) -> Floats:
    """Each row's sum, or NaN where it is empty."""
    values, counts = _flat(table, name, path)
    if single and counts.max() > 1:
        raise InputError(
            f"{path}: a row of {name!r} holds {counts.max()} values. "
            "Store one structure, with one energy, in each row."
        )
    sums = np.bincount(np.repeat(np.arange(len(counts)), counts), _floats(values), len(counts))
    return np.where(counts > 0, sums, np.nan)


def _flat(table: pa.Table, name: str, path: Path) -> tuple[pa.Array, Indices]:
    """The values in a column of lists, however deeply nested, and their number in each row."""
    values = table[name].combine_chunks()
    ends = np.arange(len(values) + 1)
    depth = 0
    while True:
        if isinstance(values, pa.ExtensionArray):
            _check_tensor(values.type, name, path)
            values = values.storage
        if not pa.types.is_nested(values.type) or not hasattr(values.type, "value_type"):
            break
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        if depth and len(lengths) and lengths.max() > 3:
            raise InputError(
                f"{path}: the inner lists of {name!r} hold up to {lengths.max()} values. "
                "Store one structure in each row, and its positions as [x, y, z] for each atom."
            )
        ends = np.concatenate([[0], np.cumsum(lengths)])[ends]
        values, depth = values.flatten(), depth + 1
    if not depth or pa.types.is_nested(values.type):
        raise InputError(
            f"{path}: column {name!r} must hold a list of values in each row, "
            f"but its type is {table[name].type}."
        )
    return values, np.diff(ends)


def _check_tensor(kind: pa.DataType, name: str, path: Path) -> None:
    """A tensor's values lie flat, in the order of its shape."""
    shape = [length for length in getattr(kind, "shape", ()) if length > 1]
    permutation = list(getattr(kind, "permutation", None) or ())
    if (len(shape) > 1 and shape[1:] != [3]) or permutation != sorted(permutation):
        raise InputError(
            f"{path}: {name!r} holds tensors of shape {kind.shape}, or permuted ones. Store one "
            "structure in each row, and its positions as [x, y, z] for each atom."
        )


def _floats(values: pa.Array) -> Floats:
    return np.asarray(values.cast(pa.float64()).to_numpy(zero_copy_only=False), dtype=np.float64)


def _atomic_numbers(values: pa.Array) -> Numbers:
    encoded = values.dictionary_encode()
    known = [atomic_number(value) for value in encoded.dictionary.to_pylist()]
    places = encoded.indices.cast(pa.int32()).fill_null(len(known)).to_numpy()
    numbers: Numbers = np.array([*known, UNKNOWN_ELEMENT], dtype=np.uint8)[places]
    return numbers


def _cells(table: pa.Table, pbc: str | None, cell: str | None, *, path: Path) -> Floats | None:
    """A cell is periodic unless `pbc` says otherwise. One of unknown size is NaN."""
    if not (pbc or cell):
        return None
    cells = np.full((table.num_rows, 3, 3), np.nan if pbc else 0.0)
    if cell:
        values, counts = _flat(table, cell, path)
        owner_count = np.repeat(counts, counts)
        cells[counts == 9] = _floats(values)[owner_count == 9].reshape(-1, 3, 3)
        cells[counts == 3] = _floats(values)[owner_count == 3].reshape(-1, 3, 1) * np.eye(3)
        cells[~np.isin(counts, (0, 3, 9))] = np.nan
    if pbc:
        for row, flags in enumerate(table[pbc].to_pylist()):
            if isinstance(flags, str):
                flags = [word[0] in "Tt1" for word in flags.strip("[]()").split()]
            cells[row, ~np.resize(np.array(flags or False, dtype=bool), 3)] = 0
    return cells if cells.any() else None
