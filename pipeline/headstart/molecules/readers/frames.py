"""What every reader yields, and what they add up to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from headstart.molecules.elements import Numbers
from headstart.molecules.structures import Floats, Indices

_BLOCKS_PER_BATCH = 4096

type Values = str | NDArray[Any] | pa.ChunkedArray
"""A text for all structures of a block, or one value for each."""


class Block(NamedTuple):
    """One structure, or several that a file stores together."""

    numbers: Numbers
    positions: Floats
    sizes: Indices | tuple[int]
    values: Mapping[str, Values]
    cells: Floats | None = None
    group: str = ""
    """Its path within its file."""


@dataclass(frozen=True)
class Frames:
    """Structures as their files hold them."""

    numbers: Numbers
    positions: Floats
    sizes: Indices
    columns: pa.Table
    """Everything that has one value for each structure."""
    cells: Floats | None = None
    """(structures, 3, 3), with a row of zeros for each direction that is not periodic."""
    paths: Mapping[str, int] = field(default_factory=dict)
    """How many structures each file or group gave, in order. A lone file's path is empty."""


def periodic_cells(vectors: ArrayLike, periodic: ArrayLike) -> Floats | None:
    """As `Frames.cells`, or None if nothing is periodic. A period of unknown length is NaN."""
    if not np.any(periodic):
        return None
    cells = np.array(vectors, dtype=np.float64).reshape(-1, 3, 3)
    cells[~cells.any(axis=2)] = np.nan
    return np.where(np.asarray(periodic, dtype=bool)[..., None], cells, 0.0)


def joined(blocks: Iterable[Block]) -> Frames | None:
    """One after another. A column that a block lacks is empty there."""
    # Positions are nearly all of the memory: one growing buffer never holds them twice.
    numbers, positions, sizes = bytearray(), bytearray(), bytearray()
    cells: dict[int, Floats] = {}
    batches: list[tuple[int, Mapping[str, Values]]] = []
    waiting: list[tuple[int, Mapping[str, Values]]] = []
    total = 0
    for block in blocks:
        numbers += np.ascontiguousarray(block.numbers, dtype=np.uint8).data
        positions += np.ascontiguousarray(block.positions, dtype=np.float64).data
        sizes += np.ascontiguousarray(block.sizes, dtype=np.int64).data
        if block.cells is not None:
            cells[total] = block.cells
        total += len(block.sizes)
        waiting.append((len(block.sizes), block.values))
        if len(waiting) == _BLOCKS_PER_BATCH:  # Arrow holds text in a tenth of Python's memory
            batches.append((sum(count for count, _ in waiting), _columns(waiting)))
            waiting = []
    if not total:
        return None
    if waiting:
        batches.append((sum(count for count, _ in waiting), _columns(waiting)))
    all_cells = np.zeros((total if cells else 0, 3, 3))
    for first, each in cells.items():
        all_cells[first : first + len(each)] = each
    return Frames(
        np.frombuffer(numbers, np.uint8),
        np.frombuffer(positions).reshape(-1, 3),
        np.frombuffer(sizes, np.int64),
        pa.table(_columns(batches)),
        all_cells if cells else None,
    )


def _columns(parts: Sequence[tuple[int, Mapping[str, Values]]]) -> dict[str, pa.ChunkedArray]:
    counts = [count for count, _ in parts]
    names = dict.fromkeys(name for _, values in parts for name in values)
    return {name: _column([values.get(name) for _, values in parts], counts) for name in names}


def _column(pieces: Sequence[Any], counts: Sequence[int]) -> pa.ChunkedArray:
    if all(piece is None or isinstance(piece, str) for piece in pieces):
        texts = text_array(pieces)
        if sum(counts) > len(counts):
            texts = texts.take(np.repeat(np.arange(len(counts)), counts))
        return pa.chunked_array([texts])
    if all(isinstance(piece, np.ndarray) and piece.dtype.kind in "iuf" for piece in pieces):
        return pa.chunked_array([np.concatenate(pieces)])
    tables = [
        pa.table({"": _as_arrow(piece, count)}) for piece, count in zip(pieces, counts, strict=True)
    ]
    try:
        return pa.concat_tables(tables, promote_options="permissive")[0]
    except pa.ArrowException:  # numbers in one shard and text in another
        as_text = pa.schema({"": pa.large_string()})
        return pa.concat_tables([table.cast(as_text) for table in tables])[0]


def _as_arrow(piece: Values | None, count: int) -> Values:
    if piece is None:
        return pa.nulls(count)
    return pa.repeat(piece, count) if isinstance(piece, str) else piece


def text_array(texts: Sequence[str | None]) -> pa.Array:
    """As `pa.array`, which imports pandas: that takes longer than predicting a molecule."""
    encoded = [text.encode() if text else b"" for text in texts]
    valid = np.packbits([text is not None for text in texts], bitorder="little")
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [pa.py_buffer(each) for each in (valid, ends, b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(texts), buffers)
