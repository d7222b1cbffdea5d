"""Molecules beside the other columns of their file."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from headstart.errors import InputError, listing
from headstart.molecules.readers.names import require_column
from headstart.molecules.settings import DataSettings
from headstart.molecules.structures import Floats, Mask, Molecules

Texts = NDArray[np.object_]


def texts(column: pa.ChunkedArray) -> Texts:
    """Trimmed text, which is empty where a value is missing."""
    try:
        column = column.cast(pa.large_string())
    except pa.ArrowException:  # UUIDs and hashes
        values = (v.hex() if isinstance(v, bytes) else v and str(v) for v in column.to_pylist())
        column = pa.chunked_array([list(values)], pa.large_string())
    trimmed = pc.utf8_trim_whitespace(column).fill_null("")
    return np.asarray(trimmed.to_numpy(), dtype=object)


@dataclass(frozen=True)
class MoleculeTable:
    """Structures in Å, with everything else that their file says about each."""

    source: str
    """What messages call the file."""
    settings: DataSettings
    molecules: Molecules
    columns: pa.Table

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.molecules.ids)}

    def refuse(self, faulty: Mask, problem: str, cure: str = "") -> None:
        """Raise if any structure is faulty, naming the first few."""
        if count := int(faulty.sum()):
            which = "1 structure has" if count == 1 else f"{count:,} structures have"
            names = listing(self.molecules.ids[faulty].tolist())
            cure = cure or "Mend the file, or list the ids under [data] exclude."
            raise InputError(f"{self.source}: {which} {problem}: {names}. {cure}")

    def column(self, name: str, key: str) -> pa.ChunkedArray:
        """`key` is the setting that names it, such as `[data] energy`."""
        return self.columns[require_column(self.columns.column_names, [name], key, self.source)]

    def numbers(self, name: str, key: str) -> Floats:
        """A column of numbers, which is NaN where a value is missing."""
        column = self.column(name, key)
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            return np.array(column.cast(pa.float64(), safe=False).to_numpy(), dtype=np.float64)
        written = texts(column)
        parsed = [_number(text) for text in written]
        if None in parsed:
            example = written[parsed.index(None)]
            self.refuse(
                np.array([number is None for number in parsed]),
                f"text such as {example[:40]!r} in the column {name!r}",
                "Write plain numbers, with a decimal point and no unit.",
            )
        return np.array(parsed, dtype=np.float64)


def _number(text: str) -> float | None:
    if text.lower() in ("", "none", "null", "na", "n/a"):
        return math.nan
    try:
        return float(text.lower().replace("d", "e").replace("−", "-"))  # Fortran writes 1.5D+02
    except ValueError:
        return None
