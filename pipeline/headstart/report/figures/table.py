"""A table, as HTML and as CSV."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from headstart.report.cache import Cache
from headstart.report.figures.rendering import Look, data_address, render
from headstart.report.quantity import Name, Quantity, Range
from headstart.spreadsheet import csv_text

Mark = Literal["", "best", "tied", "failed", "missing", "flag"]
_LIMIT_SIGNS = {"": "", "more than": ">", "less than": "<"}


@dataclass(frozen=True)
class Cell:
    content: Quantity | Name | str | None = None
    interval: Range | None = None
    mark: Mark = ""
    sign: str = ""
    """Points to a note under the table."""
    remark: str = ""
    look: Look | None = None
    code: bool = False

    @property
    def text(self) -> str:
        if isinstance(self.content, Quantity):
            return self.content.text + "×" * (self.content.unit == "×")
        return "–" if self.content is None else str(self.content)

    @property
    def stored(self) -> float | str:
        """At full precision, for the download."""
        if isinstance(self.content, Quantity):
            sign = _LIMIT_SIGNS[self.content.bound]
            return f"{sign}{self.content.value}" if sign else self.content.value
        return "" if self.content is None else str(self.content)

    @property
    def note(self) -> str:
        mark = self.mark if self.mark in ("best", "tied") else ""
        return " ".join(filter(None, [mark, self.sign, self.remark]))


Entry = Cell | Quantity | Name | str | None


@dataclass(frozen=True)
class Table:
    kind: ClassVar[Literal["table"]] = "table"

    id: str
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    footer: Sequence[Entry] = ()
    notes: Sequence[str] = ()

    def columns(self) -> list[tuple[str, list[Cell]]]:
        """With the footer last, and without those that would be empty."""
        rows = [*self.rows, self.footer] if self.footer else self.rows
        cells = [[each if isinstance(each, Cell) else Cell(each) for each in row] for row in rows]
        return [
            (heading, list(column))
            for heading, *column in zip(self.headings, *cells, strict=True)
            if any(cell.content is not None for cell in column)
        ]

    def csv(self) -> str:
        columns: list[list[float | str]] = []
        for heading, cells in self.columns():
            columns.append([heading, *(cell.stored for cell in cells)])
            if any(cell.interval for cell in cells):
                for end, name in enumerate(Range._fields):
                    ends = [cell.interval[end].value if cell.interval else "" for cell in cells]
                    columns.append([f"{heading}: 95% {name}", *ends])
            if any(cell.note for cell in cells):
                columns.append([f"{heading}: note", *(cell.note for cell in cells)])
        return csv_text(zip(*columns, strict=True))

    def html(self, cache: Cache | None = None) -> str:
        columns = self.columns()
        return render(
            "table.html",
            table=self,
            headings=[heading for heading, _ in columns],
            numeric=[any(_is_numeric(cell) for cell in cells) for _, cells in columns],
            rows=list(zip(*(cells for _, cells in columns), strict=True)),
            download=data_address("text/csv", "\ufeff" + self.csv()),
        )


def _is_numeric(cell: Cell) -> bool:
    return isinstance(cell.content, Quantity) or cell.mark in ("failed", "missing")
