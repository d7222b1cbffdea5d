"""A user's table (CSV, TSV, xlsx, JSON or parquet), read as it was really saved."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headstart.errors import InputError, suggest
from headstart.tables.cells import cell_text, cell_texts, first_error
from headstart.tables.header import Wanted, find_header, plain_name, split_unit
from headstart.tables.numerals import (
    Floats,
    Marks,
    Mask,
    Numerals,
    marks_of,
    parse_numerals,
    resolve,
)
from headstart.tables.rows import Places, check_quotes, check_widths, column_of, data_and_remarks

_NO_VALUE = {"", "-", "–", "—", "na", "n/a", "nan", "none", "null"}
_UNIT = "unit"
_UNIT_HEADINGS = ("unit", "units", "energy unit", "energy units", "error unit", "mae unit")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

Columns = dict[str, list[float | None]]


@dataclass(frozen=True)
class UserTable:
    """The columns that were asked for, under their proper names. Absent ones read as None."""

    path: Path
    places: Sequence[str]
    """Where each row is in the file, such as `line 7`."""
    columns: Mapping[str, Sequence[object]]
    units: Mapping[str, str]
    """Units stated in headings, as in `energy (eV)`."""
    ignored: tuple[str, ...]
    """The other headings."""
    remarks: tuple[str, ...]
    """What stands above the header, and in the rows that start with `#`."""
    left_out: tuple[str, ...]
    """The places of whole rows that `#` took out."""
    spills: Mapping[str, Sequence[object]]
    """Between commas, the cells of an unused column that follows one of these."""

    def fault(self, row: int, column: str, problem: str) -> InputError:
        return InputError(f"{self.path}, {self.places[row]}, column {column!r}: {problem}")

    def texts(self, column: str) -> list[str | None]:
        return [text or None for text in self._sound(column)]

    def emptied(self, columns: Collection[str], rows: Collection[int]) -> "UserTable":
        """The table as if these cells held nothing."""
        cleared = {
            name: [None if row in rows else cell for row, cell in enumerate(cells)]
            for name, cells in self.columns.items()
            if name in columns
        }
        return replace(self, columns={**self.columns, **cleared})

    def flags(self, column: str) -> list[bool | None]:
        words = [text.casefold() for text in self._sound(column)]
        for row, word in enumerate(words):
            if word not in _FLAGS and word not in _NO_VALUE:
                raise self.fault(row, column, f"{word!r} is neither true nor false.")
        return [_FLAGS.get(word) for word in words]

    def numbers(self, column: str, units: Mapping[str, float] = {}) -> list[float | None]:
        """Finite numbers; None for an empty cell, `NaN` or `n/a`.

        If the heading states a unit, it must be among `units`, and their factor is applied.
        """
        self._check_spills(column)
        values = self._values(column, units, whole=False)
        return _listed(values, np.isnan(values))

    def energies(self, columns: Sequence[str], units: Mapping[str, float]) -> Columns:
        """Like `numbers`, for columns whose unit a heading or the `unit` column may state."""
        row_units = self.texts(_UNIT)
        other = self._foreign_unit(columns, units)
        values: Columns = {}
        factors: dict[str, float] = {}
        for column in columns:
            heading = self._factor(column, units)
            values[column] = self.numbers(column, units)
            if _UNIT not in self.columns and (column in self.units or not other):
                continue
            for row, (value, unit) in enumerate(zip(values[column], row_units, strict=True)):
                if value is None:
                    continue
                if unit:
                    if unit not in factors:
                        where = f"{self.places[row]}, column {_UNIT!r}"
                        factors[unit] = self._known(unit, units, where)
                    factor = factors[unit]
                    if column in self.units and factor != heading:
                        problem = f"its heading says {self.units[column]}, but the row says {unit}."
                        raise self.fault(row, column, f"{problem} Make them agree.")
                    values[column][row] = value if column in self.units else value * factor
                elif column not in self.units and other:
                    problem = f"states no unit, while the table mentions {other}."
                    raise self.fault(row, column, f"{problem} State it in the heading.")
        return values

    def _foreign_unit(self, columns: Sequence[str], units: Mapping[str, float]) -> str | None:
        """One that would need converting, if the table mentions it anywhere."""
        stated = {*(self.units.get(column) for column in columns), *self.texts(_UNIT)}
        text = " ".join(filter(None, [*self.remarks, *stated])).casefold()
        words = set(re.findall(r"[^\W_]+\b(?!\W+fock)", text))
        foreign = (unit for unit, factor in units.items() if factor != 1)
        return next((unit for unit in foreign if unit.casefold().split("/")[0] in words), None)

    def integers(self, column: str, units: Mapping[str, float] = {}) -> list[int | None]:
        """Like `numbers`, for counts."""
        values = self._values(column, units, whole=True)
        absent = np.isnan(values)
        values[absent] = 0
        for row in np.flatnonzero((values != values.round()) | (abs(values) >= 2**53)).tolist():
            problem = f"{values[row]:g} is not a whole number of up to 15 digits."
            raise self.fault(row, column, problem)
        return _listed(values.astype(np.int64), absent)

    @cached_property
    def _texts(self) -> dict[str, list[str]]:
        return {name: cell_texts(cells) for name, cells in self.columns.items()}

    def _sound(self, column: str) -> list[str]:
        """Its texts, unless a spreadsheet failed to fill one: that must not pass for empty."""
        texts = self._texts.get(column) or [""] * len(self.places)
        if error := first_error(texts):
            raise self.fault(error[0], column, error[1])
        return texts

    @cached_property
    def _numerals(self) -> Callable[[str], Numerals]:
        return cache(lambda name: parse_numerals(self._texts[name], _typed(self.columns[name])))

    @cached_property
    def _marks(self) -> Marks:
        return marks_of(map(self._numerals, self.columns))

    def _factor(self, column: str, units: Mapping[str, float]) -> float:
        if column not in self.units:
            return 1.0
        return self._known(self.units[column], units, f"column {column!r}")

    def _known(self, stated: str, units: Mapping[str, float], where: str) -> float:
        factors = {plain_name(unit): factor for unit, factor in units.items()}
        if (factor := factors.get(plain_name(stated))) is None:
            raise InputError(
                f"{self.path}, {where}: the unit {stated[:60]!r} is not known. "
                f"{suggest(stated, units)}"
            )
        return factor

    def _check_spills(self, column: str) -> None:
        """With no decimal mark in the table, `1,52` may be one number or two."""
        if column in self.spills and not self._marks.points:
            for row, cells in enumerate(
                zip(self.columns[column], self.spills[column], strict=True)
            ):
                whole, rest = map(cell_text, cells)
                if whole.lstrip("-").isdecimal() and rest.isdecimal():
                    problem = f"'{whole},{rest}' could be one number or two"
                    raise self.fault(row, column, f"{problem}. Write {whole}.{rest} or {whole}.0.")

    def _values(self, column: str, units: Mapping[str, float], whole: bool) -> Floats:
        """NaN where there is none."""
        if column not in self.columns:
            return np.full(len(self.places), np.nan)
        factor = self._factor(column, units)
        texts, numerals = self._sound(column), self._numerals(column)
        with np.errstate(over="ignore"):
            values = resolve(numerals, lambda: self._marks, whole=whole) * factor
        absent = numerals.absent
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            shown = repr(texts[row][:60])
            if not absent[row]:
                raise self.fault(
                    row,
                    column,
                    f"{shown} could mean {numerals.plain[row]:g} or {numerals.grouped[row]:g}. "
                    "Write thousands without a separator, or give a decimal one more digit."
                    if np.isnan(values[row])
                    else f"{shown} is not a finite number.",
                )
            if texts[row].casefold() not in _NO_VALUE:
                cure = "Keep only the number here; a unit goes in the heading."
                raise self.fault(row, column, f"{shown} is not a number. {cure}")
        return values


def _typed(cells: Sequence[object]) -> Mask:
    if set(map(type, cells)) == {str}:
        return np.zeros(len(cells), dtype=bool)
    return np.array([not isinstance(cell, str) for cell in cells], dtype=bool)


def _listed(values: NDArray[Any], absent: Mask) -> list[Any]:
    listed: list[Any] = (
        np.where(absent, np.array(None), values) if absent.any() else values
    ).tolist()
    return listed


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    aliases: Mapping[str, str] = {},
    one_of: Sequence[str] = (),
    every_column: bool = False,
    prefixes: Collection[str] = (),
    sheet: str | None = None,
) -> UserTable:
    """Find the header that has the `required` columns and `one_of` those, and read its rows.

    Headings match whatever their case, spacing and punctuation. `aliases` maps further headings to
    columns. With `metrics` among the `prefixes`, `metrics.mae` is `mae` unless the table has that
    too. With `every_column`, all are read, under their headings as written, and `one_of` only
    helps to find the header. A workbook with several such tables needs `sheet`.
    """
    names = {name: name for name in (*required, *optional, *one_of)} | dict(aliases)
    names |= dict.fromkeys(_UNIT_HEADINGS, _UNIT)
    known = {plain_name(heading): column for heading, column in names.items()}
    needed = [*([name] for name in required), *filter(None, [one_of])]
    wanted = Wanted(known, needed, prefixes, any_headings=every_column and not required)
    source, rows = find_header(path, wanted, sheet)
    header, headings = len(rows) - 1, cell_texts(rows[-1])
    columns = wanted.named_by(headings)

    positions: dict[str, int] = {}
    units = {}
    for position, (column, unit) in enumerate(columns):
        if every_column and column != _UNIT:
            column, unit = headings[position], split_unit(headings[position])[1]
        if column and positions.setdefault(column, position) != position:
            raise InputError(
                f"{path}, {source.place(header)}: both {headings[positions[column]]!r} and "
                f"{headings[position]!r} name the column {column!r}. Rename or delete one."
            )
        if column and unit:
            units[column] = unit

    rows += source.rows
    check_quotes(path, source, rows, header, max(len(required), 2))
    numbers, remarks = data_and_remarks(path, source, rows, header)
    if not numbers:
        raise InputError(f"{path}: has a header ({source.place(header)}) but no rows below it.")
    data, places = [rows[number] for number in numbers], Places(source, numbers)
    named = max(at for at, heading in enumerate(headings) if heading)
    has_commas = source.separator == ","
    if source.separator:
        ends_filled = columns[named][0] in required
        check_widths(path, headings, data, places, may_spill=has_commas and not ends_filled)
    unused = [at for at, heading in enumerate(headings) if heading and at not in positions.values()]
    return UserTable(
        path,
        places,
        columns={name: column_of(data, at) for name, at in positions.items()},
        units=units,
        ignored=tuple(headings[at] for at in unused),
        remarks=tuple(text for at in (*range(header), *remarks) for text in cell_texts(rows[at])),
        left_out=tuple(source.place(at) for at in remarks if any(cell_texts(rows[at][1:2]))),
        spills={
            name: column_of(data, at + 1)
            for name, at in positions.items()
            if has_commas and at + 1 in unused
        },
    )
