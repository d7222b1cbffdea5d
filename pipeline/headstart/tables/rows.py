"""The rows below a table's header, and the slips of typing that would change what they say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from pathlib import Path

from headstart.errors import InputError
from headstart.tables.cells import cell_text, cell_texts, is_error
from headstart.tables.numerals import is_numeral
from headstart.tables.sheets import Row, Sheet

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?")


@dataclass(frozen=True)
class Places(Sequence[str]):
    """Where some rows are in their file, in words that are only made when asked for."""

    sheet: Sheet
    numbers: Sequence[int]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, row: int) -> str:  # type: ignore[override]
        return self.sheet.place(self.numbers[row])


def data_and_remarks(
    path: Path, sheet: Sheet, rows: Sequence[Row], header: int
) -> tuple[Sequence[int], list[int]]:
    """The numbers of the rows that hold data, and of those that `#` makes a remark of."""
    start, heading = header + 1, cell_text(rows[header][0])
    firsts = cell_texts([cells[0] if cells else "" for cells in rows[start:]])
    unusual = [
        (number, first)
        for number, first in enumerate(firsts, start)
        if not first or first[0] in "#`" or first == heading
    ]
    skipped, remarks, marked = set(), [], []
    for number, first in unusual:
        is_alone = not any(map(cell_text, rows[number][1:]))
        if (is_alone and not first) or rows[number] == rows[header]:  # joined files repeat it
            skipped.add(number)
        elif (sheet.separator or sheet.name) and not is_error(first):
            if first.startswith(("#", "```") if is_alone else "# "):
                remarks.append(number)
            elif first.startswith("#"):
                marked.append(number)
    skipped.update(remarks)
    below = range(start, len(rows))
    data = [number for number in below if number not in skipped] if skipped else below
    if 0 < len(marked) < len(data):
        raise InputError(
            f"{path}, {sheet.place(marked[0])}: starts with '#'. Put a space after it to leave the "
            "row out, or delete the '#' to keep the row."
        )
    return data, remarks


def column_of(rows: Sequence[Row], position: int) -> list[object]:
    """A workbook's rows may end early."""
    try:
        return list(map(itemgetter(position), rows))
    except IndexError:
        return [cells[position] if position < len(cells) else None for cells in rows]


def check_quotes(
    path: Path, sheet: Sheet, rows: Sequence[Row], header: int, least_cells: int
) -> None:
    """An unclosed quotation mark makes one cell of the rows below it."""
    for number, cells in enumerate(rows[header:] if sheet.has_quotes else (), header):
        for cell in cells:
            for line in str(cell).splitlines()[1:] if "\n" in str(cell) else ():
                pieces = [piece.strip('" ') for piece in line.split(sheet.separator)]
                if len(pieces) >= least_cells and any(map(is_numeral, pieces)):
                    raise InputError(
                        f"{path}, {sheet.place(number)}: a quotation mark is not closed, so the "
                        "rows below it would be lost. Close it, or keep that cell on one line."
                    )


def check_widths(
    path: Path, headings: Sequence[str], rows: Sequence[Row], places: Places, may_spill: bool
) -> None:
    """One separator too many or too few would shift values into the wrong columns.

    With `may_spill`, the separator is a comma and the last column may be left empty.
    """
    named = max(position for position, heading in enumerate(headings, 1) if heading)
    widths = set(map(len, rows))
    for row, cells in enumerate(rows if widths != {named} else ()):
        trails = len(widths) == 1 and len(cells) > named
        fits = len(cells) in (len(headings), named) or (
            trails and not (may_spill and _joins(cells))
        )
        if not fits or any(map(cell_text, cells[named:])):
            cure = (
                "Put quotes around a value that holds the separator, such as a decimal comma, "
                "and end no row with a spare separator"
                if len(cells) > named
                else "Complete the row, or delete it if it is a remark"
            )
            raise InputError(
                f"{path}, {places[row]}: has {len(cells)} cells, but the header has {named}. "
                f"{cure}."
            )


def _joins(cells: Row) -> bool:
    """Whether two neighbours could be one number that its comma has split."""
    texts = cell_texts(cells)
    split = _THOUSANDS if any(map(_DECIMAL_POINT.fullmatch, texts)) else _DECIMAL_COMMA
    return any(split.fullmatch(",".join(pair)) for pair in pairwise(texts))
