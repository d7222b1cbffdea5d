"""Molecules beside the other columns of their file."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from headstart.errors import InputError, listing
from headstart.molecules.readers.names import require_column, unit_in
from headstart.molecules.settings import DataSettings, DataSettingsError
from headstart.molecules.structures import Floats, Mask, Molecules
from headstart.tables.header import split_unit
from headstart.units import KCAL_PER, read_unit

Texts = NDArray[np.object_]

FAULT = b"headstart:fault"
"""In the metadata of a column of text: why its table's reader could not take it as numbers."""


def texts(column: pa.ChunkedArray) -> Texts:
    """Trimmed text, which is empty where a value is missing."""
    if column.type not in (pa.string(), pa.large_string()):
        try:
            column = column.cast(pa.large_string())
        except pa.ArrowException:  # UUIDs and hashes
            values = (v.hex() if isinstance(v, bytes) else v and str(v) for v in column.to_pylist())
            column = pa.chunked_array([list(values)], pa.large_string())
    # Not to_numpy, which imports pandas.
    return np.array([text.strip() if text else "" for text in column.to_pylist()], dtype=object)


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
            raise DataSettingsError(f"{self.source}: {which} {problem}: {names}. {cure}")

    def column(self, name: str, key: str) -> pa.ChunkedArray:
        """`key` is the setting that names it, such as `[data] energy`."""
        return self.columns[self._heading(name, key)]

    def seconds(self, name: str, key: str) -> Floats:
        """A column of times, in the unit that its heading states: `cost (h)`, or `core_hours`."""
        heading = self._heading(name, key)
        words, bracketed = split_unit(heading.lower())
        unit = read_unit(bracketed or re.split(r"[\W_]+", words)[-1])
        if bracketed and not (unit and unit.kind == "time"):
            raise InputError(
                f"{self.source}: the column {heading!r} is a cost, but {bracketed!r} is no unit "
                "of time. Write s, min, h or days in its heading."
            )
        per_unit = 3600 * unit.size if unit and unit.kind == "time" else 1
        return self.numbers(name, key) * per_unit

    def numbers(self, name: str, key: str) -> Floats:
        """A column of numbers, which is NaN where a value is missing."""
        heading = self._heading(name, key)
        if fault := (self.columns.field(heading).metadata or {}).get(FAULT):
            raise InputError(fault.decode())
        column = self.columns[heading]
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            parsed = column.to_pylist()
        elif None in (parsed := list(map(parse_number, written := texts(column)))):
            self.refuse(
                np.array([number is None for number in parsed]),
                f"text such as {written[parsed.index(None)][:40]!r} in the column {name!r}",
                "Write plain numbers, with a decimal point and no unit, or list the ids under "
                "[data] exclude.",
            )
        return np.array(parsed, dtype=np.float64)

    def unit_of(self, name: str, stated: str | None, key: str) -> str:
        """A column's energy unit: that of its heading, or of the setting `key`, or of the data."""
        heading = self._heading(name, key)
        found = unit_in(heading)
        unit = found.name if found else str(stated or self.settings.unit)
        if unit not in KCAL_PER:
            raise InputError(
                f"{self.source}: {heading!r} is in {unit}. Convert it to one of: "
                f"{', '.join(KCAL_PER)}."
            )
        if stated not in (None, unit):
            raise DataSettingsError(
                f'{self.source}: the column {heading!r} is not in {stated}. Set {key} = "{unit}".'
            )
        return unit

    def _heading(self, name: str, key: str) -> str:
        return require_column(self.columns.column_names, [name], key, self.source)


def parse_number(text: str) -> float | None:
    """NaN for a missing value, and None for text that is no number."""
    if text.lower() in ("", "none", "null", "na", "n/a"):
        return math.nan
    try:  # Fortran writes 1.5D+02, and CP2K a comma after each value
        return float(text.lower().replace("d", "e").replace("−", "-").rstrip(",;"))
    except ValueError:
        return None
