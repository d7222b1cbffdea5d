"""What every reader returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from headstart.molecules.structures import Floats, Indices

LAST_ELEMENT = 118
UNKNOWN_ELEMENT = 0


@dataclass(frozen=True)
class Frames:
    """Structures as a file holds them."""

    numbers: NDArray[np.uint8]
    positions: Floats
    sizes: Indices
    columns: pa.Table
    """Everything that has one value for each structure."""
    cells: Floats | None = None
    """(structures, 3, 3), with a row of zeros for each direction that is not periodic."""


def joined(frames: Iterable[Frames]) -> Frames | None:
    """One after another. A column that a part lacks is empty there."""
    # Positions are nearly all of the memory: one growing buffer never holds them twice.
    parts, positions = [], bytearray()
    for part in frames:
        positions += np.ascontiguousarray(part.positions, dtype=np.float64).data
        parts.append(replace(part, positions=np.empty((0, 3))))
    if not parts:
        return None
    cells = None
    if any(part.cells is not None for part in parts):
        cells = np.concatenate(
            [np.zeros((len(p.sizes), 3, 3)) if p.cells is None else p.cells for p in parts]
        )
    names = dict.fromkeys(name for part in parts for name in part.columns.column_names)
    return Frames(
        np.concatenate([part.numbers for part in parts]),
        np.frombuffer(positions).reshape(-1, 3),
        np.concatenate([part.sizes for part in parts]),
        pa.table({name: _joined_column(parts, name) for name in names}),
        cells,
    )


def _joined_column(parts: Sequence[Frames], name: str) -> pa.ChunkedArray:
    pieces = [
        part.columns.select([name])
        if name in part.columns.column_names
        else pa.table({name: pa.nulls(len(part.sizes))})
        for part in parts
    ]
    try:
        return pa.concat_tables(pieces, promote_options="permissive")[name]
    except pa.ArrowException:  # numbers in one shard and text in another
        as_text = pa.schema({name: pa.large_string()})
        return pa.concat_tables([piece.cast(as_text) for piece in pieces])[name]
