"""A table as plain data, and its numbers as a data frame or CSV."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

from headstart.report.figures.looks import Look
from headstart.report.name import Name
from headstart.report.quantity import Quantity, Range
from headstart.results.description import Drawing
from headstart.spreadsheet import csv_text

if TYPE_CHECKING:
    import pandas as pd

Mark = Literal["", "best", "tied", "frontier", "failed", "missing", "flag"]
_MEANINGS = {"best": "best", "tied": "tied with the best", "frontier": "on the frontier"}
Stored = float | str | None


class Heading(NamedTuple):
    """For a column whose heading says too little away from the table's title."""

    text: str
    full: str
    """For downloads, without the unit: the cells know that."""


@dataclass(frozen=True)
class Cell:
    content: Quantity | Name | str | None = None
    interval: Range | None = None
    mark: Mark = ""
    sign: str = ""
    """Points to the note under the table that starts with it."""
    remark: str = ""
    look: Look | None = None
    code: bool = False
    drawing: Drawing | None = None

    @property
    def number(self) -> Quantity | None:
        return self.content if isinstance(self.content, Quantity) else None

    @property
    def text(self) -> str:
        if self.number is not None:
            return _printed(self.number) + "×" * (self.number.unit == "×")
        return "–" if self.content is None else str(self.content)

    @property
    def interval_text(self) -> str:
        ends = [_printed(end) for end in self.interval or ()]
        return (" to " if any(" " in end or "−" in end for end in ends) else "–").join(ends)

    @property
    def bold(self) -> bool:
        return self.mark in ("best", "frontier")

    @property
    def meaning(self) -> str:
        return _MEANINGS.get(self.mark, "")


def _printed(number: Quantity) -> str:
    return replace(number, spoken=True).text


Entry = Cell | Quantity | Name | str | None


class Column(NamedTuple):
    heading: Heading
    cells: list[Cell]

    @property
    def numeric(self) -> bool:
        return any(c.number is not None or c.mark in ("failed", "missing") for c in self.cells)


@dataclass(frozen=True)
class Table:
    kind: ClassVar[Literal["table"]] = "table"

    id: str
    title: str
    headings: Sequence[str | Heading]
    rows: Sequence[Sequence[Entry]]
    footer: Sequence[Entry] = ()
    notes: Sequence[str] = ()
    folded: bool = False
    """The page shows only its title, until the reader or a link opens it."""

    @cached_property
    def columns(self) -> list[Column]:
        """With the footer last, and without those that would be empty."""
        rows = [*self.rows, self.footer] if self.footer else self.rows
        cells = [[each if isinstance(each, Cell) else Cell(each) for each in row] for row in rows]
        headings = [Heading(h, h) if isinstance(h, str) else h for h in self.headings]
        return [
            Column(heading, list(column))
            for heading, *column in zip(headings, *cells, strict=True)
            if any(cell.content is not None for cell in column)
        ]

    @property
    def cells(self) -> list[tuple[Cell, ...]]:
        """The same cells, row by row."""
        return list(zip(*(column.cells for column in self.columns), strict=True))

    @cached_property
    def anchors(self) -> dict[tuple[int, int], str]:
        """The id of each cell that a number may lead to, by row and column."""
        places: dict[str, tuple[int, int]] = {}
        for across, column in enumerate(self.columns):
            for down, cell in enumerate(column.cells):
                if cell.number is not None and cell.number.anchor == self.id:
                    name = f"{self.id}-{zlib.crc32(cell.number.label.encode()):08x}"
                    places.setdefault(name, (down, across))
        return {place: name for name, place in places.items()}

    @cached_property
    def _anchor_by_number(self) -> dict[object, str]:
        found: dict[object, str] = {}
        for (down, across), name in self.anchors.items():
            cell = self.columns[across].cells[down]
            for number in (cell.number, *(cell.interval or ())):
                for key in _identities(number) if number is not None else ():
                    found.setdefault(key, name)
        return found

    def anchor_of(self, number: Quantity) -> str:
        """The id of the cell that shows a number, or else the table's own."""
        known = self._anchor_by_number
        return next((known[key] for key in _identities(number) if key in known), self.id)

    def _note(self, cell: Cell, numeric: bool) -> str | None:
        explained = (n.removeprefix(cell.sign) for n in self.notes if n.startswith(cell.sign))
        parts = [
            cell.text if numeric and cell.number is None and cell.content is not None else "",
            cell.meaning,
            cell.remark,
            cell.sign and next(explained, cell.sign).strip(),
        ]
        return "; ".join(filter(None, parts)) or None

    def _stored(self, column: Column) -> Iterator[tuple[str, list[Stored]]]:
        """A column of numbers holds nothing else: limits and words get columns beside it."""
        name, cells = column.heading.full, column.cells
        if not column.numeric:
            yield name, [None if cell.content is None else cell.text for cell in cells]
        else:
            numbers = [cell.number for cell in cells]
            units = {n.unit for n in numbers[: len(self.rows)] if n is not None}
            unit = "".join(units).replace("×", "ratio") if len(units) == 1 else ""
            name = name.removesuffix(f" ({unit})")
            suffix = f" ({unit})" * (unit.lower() not in ("", name.lower()))
            for bound in sorted({"", *(n.bound for n in numbers if n is not None)}):
                values = [n.value if n is not None and n.bound == bound else None for n in numbers]
                yield name + f": {bound}" * bool(bound) + suffix, list(values)
            if len(units) > 1:
                yield f"{name}: unit", [None if n is None else n.unit or None for n in numbers]
            if any(cell.interval for cell in cells):
                for at, end in enumerate(Range._fields):
                    ends = [cell.interval[at] if cell.interval else None for cell in cells]
                    exact = [None if each is None or each.bound else each.value for each in ends]
                    yield f"{name}: 95% {end}{suffix}", list(exact)
        if any(notes := [self._note(cell, column.numeric) for cell in cells]):
            yield f"{name}: note", list(notes)

    def stored_columns(self) -> list[tuple[str, list[Stored]]]:
        """At full precision, with units in the headings."""
        return [stored for column in self.columns for stored in self._stored(column)]

    def frame(self) -> "pd.DataFrame":
        """The title and notes are in its `attrs`."""
        import pandas as pd

        columns = [
            pd.Series(cells, name=name, dtype=None if any(cells) else float)
            for name, cells in self.stored_columns()
        ]
        frame = pd.concat(columns, axis=1) if columns else pd.DataFrame()
        frame.attrs = {"title": self.title, "notes": list(self.notes)}
        return frame

    def csv(self) -> str:
        """The title and notes stand in a last column, so that every row has one length."""
        columns = [[name, *cells] for name, cells in self.stored_columns()]
        about: list[Stored] = ["About this table", " ".join([f"{self.title}.", *self.notes])]
        return csv_text(zip_longest(*columns, about))


def _identities(number: Quantity) -> list[object]:
    """One number may go by two labels, as a cost does to which the baseline adds nothing."""
    return [number.label, *[(number.value, number.unit, number.runs)] * bool(number.runs)]
