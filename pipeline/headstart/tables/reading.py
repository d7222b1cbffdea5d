"""A user's table (CSV, TSV, xlsx, JSON or parquet), read as it was really saved."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from headstart.errors import InputError, listing, suggest
from headstart.tables.numerals import Marks, Numeral, marks_of, parse_numeral, resolve
from headstart.tables.rows import cell_text, check_quotes, check_widths, without_remarks
from headstart.tables.sheets import Row, Sheet, read_sheets

HEADER_WITHIN_ROWS = 100

_WITH_UNIT = re.compile(r"(?P<name>[^(\[]*)[(\[](?P<unit>.*)[)\]]")
_NO_VALUE = {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "none", "null"}
_UNIT = "unit"
_UNIT_HEADINGS = ("unit", "units", "energy unit", "energy units", "error unit", "mae unit")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

Columns = dict[str, list[float | None]]


@dataclass(frozen=True)
class UserTable:
    """The columns that were asked for, under their proper names. Absent ones read as None."""

    path: Path
    places: tuple[str, ...]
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
        return [cell_text(cell) or None for cell in self._cells(column)]

    def flags(self, column: str) -> list[bool | None]:
        words = [cell_text(cell).casefold() for cell in self._cells(column)]
        for row, word in enumerate(words):
            if word not in _FLAGS and word not in _NO_VALUE:
                raise self.fault(row, column, f"{word!r} is neither true nor false.")
        return [_FLAGS.get(word) for word in words]

    def numbers(self, column: str, units: Mapping[str, float] = {}) -> list[float | None]:
        """Finite numbers; None for an empty cell, `NaN` or `n/a`.

        If the heading states a unit, it must be among `units`, and their factor is applied.
        """
        self._check_spills(column)
        return self._values(column, units, whole=False)

    def energies(self, columns: Sequence[str], units: Mapping[str, float]) -> Columns:
        """Like `numbers`, for columns whose unit a heading or the `unit` column may state."""
        row_units = self.texts(_UNIT)
        other = self._foreign_unit(columns, units)
        values: Columns = {}
        for column in columns:
            heading = self._factor(column, units)
            values[column] = self.numbers(column, units)
            for row, (value, unit) in enumerate(zip(values[column], row_units, strict=True)):
                if value is None:
                    continue
                if unit:
                    factor = self._known(unit, units, f"{self.places[row]}, column {_UNIT!r}")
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
        for row, value in enumerate(values):
            if value is not None and not (value.is_integer() and abs(value) < 2**53):
                raise self.fault(
                    row, column, f"{value:g} is not a whole number of up to 15 digits."
                )
        return [None if value is None else int(value) for value in values]

    def _cells(self, column: str) -> Sequence[object]:
        return self.columns.get(column, [None] * len(self.places))

    @cached_property
    def _numerals(self) -> dict[str, list[Numeral | None]]:
        return {name: list(map(_numeral, cells)) for name, cells in self.columns.items()}

    @cached_property
    def _marks(self) -> Marks:
        return marks_of(each for column in self._numerals.values() for each in column if each)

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

    def _values(self, column: str, units: Mapping[str, float], whole: bool) -> list[float | None]:
        factor = self._factor(column, units)
        numerals = self._numerals.get(column, [None] * len(self.places))
        marks = marks_of(filter(None, numerals), whole=whole)
        values: list[float | None] = []
        for row, (cell, numeral) in enumerate(zip(self._cells(column), numerals, strict=True)):
            if numeral is None:
                if cell_text(cell).casefold() not in _NO_VALUE:
                    problem = f"{cell_text(cell)[:60]!r} is not a number. Keep only the number here"
                    raise self.fault(row, column, f"{problem}; a unit goes in the heading.")
                values.append(None)
            elif (value := resolve(numeral, marks, self._marks, whole=whole)) is None:
                raise self.fault(
                    row,
                    column,
                    f"{cell_text(cell)!r} could mean {numeral.plain:g} or {numeral.grouped:g}. "
                    "Write thousands without a separator, or give a decimal one more digit.",
                )
            elif not math.isfinite(value * factor):
                raise self.fault(row, column, f"{cell_text(cell)[:60]!r} is not a finite number.")
            else:
                values.append(value * factor)
        return values


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    aliases: Mapping[str, str] = {},
    sheet: str | None = None,
) -> UserTable:
    """Find the header that has the `required` columns, and read the rows below it.

    Headings match whatever their case, spacing and punctuation. `aliases` maps further headings to
    columns. A workbook with several such tables needs `sheet`.
    """
    wanted = {name: name for name in (*required, *optional)} | dict(aliases)
    wanted |= dict.fromkeys(_UNIT_HEADINGS, _UNIT)
    known = {plain_name(heading): column for heading, column in wanted.items()}
    sheets = _chosen(path, read_sheets(path), sheet)
    source, (*titles, header) = _find_header(path, sheets, required, known)
    place, headings = header[0], [cell_text(cell) for cell in header[1]]

    positions: dict[str, int] = {}
    units = {}
    for position, heading in enumerate(headings):
        column, unit = _heading(heading, known)
        if column and positions.setdefault(column, position) != position:
            raise InputError(
                f"{path}, {place}: both {headings[positions[column]]!r} and {heading!r} name the "
                f"column {column!r}. Rename or delete one."
            )
        if column and unit:
            units[column] = unit

    # Joined files repeat their header.
    rows = [row for row in source.rows if any(map(cell_text, row[1])) and row[1] != header[1]]
    if source.separator:
        check_quotes(path, [header, *rows], source.separator, len(required))
    remarks: list[Row] = []
    if source.separator or source.name:
        rows, remarks = without_remarks(path, rows)
    if not rows:
        raise InputError(f"{path}: has a header ({place}) but no rows below it.")
    named = max(at for at, heading in enumerate(headings) if heading)
    has_commas = source.separator == ","
    if source.separator:
        ends_filled = named in [positions[column] for column in required]
        check_widths(path, headings, rows, may_spill=has_commas and not ends_filled)
    unused = [at for at, heading in enumerate(headings) if heading and at not in positions.values()]
    return UserTable(
        path,
        places=tuple(place for place, _ in rows),
        columns={name: [cells[at] for _, cells in rows] for name, at in positions.items()},
        units=units,
        ignored=tuple(headings[at] for at in unused),
        remarks=tuple(cell_text(cell) for _, cells in (*titles, *remarks) for cell in cells),
        left_out=tuple(place for place, cells in remarks if len(cells) > 1 and cell_text(cells[1])),
        spills={
            name: [cells[at + 1] for _, cells in rows]
            for name, at in positions.items()
            if has_commas and at + 1 in unused
        },
    )


def plain_name(text: str) -> str:
    """A heading or keyword without its case, spacing and punctuation."""
    return re.sub(r"[^\w%]|_", "", unicodedata.normalize("NFKC", text).casefold())


def _chosen(path: Path, sheets: list[Sheet], name: str | None) -> list[Sheet]:
    if name is None:
        return sheets
    if chosen := [sheet for sheet in sheets if sheet.name == name]:
        return chosen
    names = [sheet.name for sheet in sheets if sheet.name]
    raise InputError(f"{path}: has no sheet {name!r}. {suggest(name, names)}")


def _find_header(
    path: Path, sheets: list[Sheet], required: Sequence[str], known: Mapping[str, str]
) -> tuple[Sheet, list[Row]]:
    """The sheet, and its rows down to the header."""
    found = []
    nearest: tuple[int, list[str], list[str]] = (-1, [], list(required))
    for sheet in sheets:
        top = []
        for row in islice(sheet.rows, HEADER_WITHIN_ROWS):
            top.append(row)
            headings = [text for cell in row[1] if (text := cell_text(cell))]
            present = {_heading(text, known)[0] for text in headings}
            missing = [column for column in required if column not in present]
            if not missing:
                found.append((sheet, top))
                break
            matches = len(present - {None})
            if headings and (matches, len(headings)) > (nearest[0], len(nearest[1])):
                nearest = (matches, headings, missing)
    if len(found) > 1 and found[0][0].name:
        raise InputError(
            f"{path}: the sheets {listing([repr(sheet.name) for sheet, _ in found])} each hold "
            "such a table. Choose one with --sheet."
        )
    if found:
        return found[0]
    _, headings, missing = nearest
    if not headings:
        raise InputError(f"{path}: is empty. It needs the columns {', '.join(required)}.")
    raise InputError(
        f"{path}: has no column {listing([repr(column) for column in missing])}. Its headings are "
        f"{listing([repr(text[:60]) for text in headings], 30)}. Add or rename what is missing."
    )


def _heading(text: str, known: Mapping[str, str]) -> tuple[str | None, str]:
    """The column that a heading names, and the unit in its brackets."""
    match = _WITH_UNIT.fullmatch(text)
    if plain_name(text) in known or not match:
        return known.get(plain_name(text)), ""
    return known.get(plain_name(match["name"])), match["unit"].strip()


def _numeral(cell: object) -> Numeral | None:
    if isinstance(cell, str):
        return parse_numeral(cell)
    # A typed cell has one reading, and shows nothing about the marks of text cells.
    numeral = parse_numeral(cell_text(cell))
    return numeral and Numeral(numeral.plain, None)
