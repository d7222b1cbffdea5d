"""The rows below a table's header, and the slips of typing that would change what they say."""

import math
import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from headstart.errors import InputError
from headstart.tables.numerals import parse_numeral
from headstart.tables.sheets import Row

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}(?:\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?")


def cell_text(cell: object) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():  # a workbook stores 7 as 7.0
        return str(int(cell))
    return unicodedata.normalize("NFC", " ".join(str(cell).split()))


def without_remarks(path: Path, rows: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    """The rows that hold data, and those that `#` makes a remark of."""
    data: list[Row] = []
    remarks: list[Row] = []
    for place, cells in rows:
        first, is_alone = cell_text(cells[0]), not any(map(cell_text, cells[1:]))
        is_remark = first.startswith(("#", "```") if is_alone else "# ")
        (remarks if is_remark else data).append((place, cells))
    marked = [place for place, cells in data if cell_text(cells[0]).startswith("#")]
    if 0 < len(marked) < len(data):
        raise InputError(
            f"{path}, {marked[0]}: starts with '#'. Put a space after it to leave the row out, or "
            "delete the '#' to keep the row."
        )
    return data, remarks


def check_quotes(path: Path, rows: Sequence[Row], separator: str, least_cells: int) -> None:
    """An unclosed quotation mark makes one cell of the rows below it."""
    for place, cells in rows:
        for line in (line for cell in cells for line in str(cell).splitlines()[1:]):
            pieces = [piece.strip('" ') for piece in line.split(separator)]
            if len(pieces) >= least_cells and any(map(parse_numeral, pieces)):
                raise InputError(
                    f"{path}, {place}: a quotation mark is not closed, so the rows below it would "
                    "be lost. Close it, or keep that cell on one line."
                )


def check_widths(path: Path, headings: Sequence[str], rows: Sequence[Row], may_spill: bool) -> None:
    """One separator too many or too few would shift values into the wrong columns.

    With `may_spill`, the separator is a comma and the last column may be left empty.
    """
    named = max(position for position, heading in enumerate(headings, 1) if heading)
    widths = {len(cells) for _, cells in rows}
    for place, cells in rows:
        trails = len(widths) == 1 and len(cells) > named and not (may_spill and _joins(cells))
        if not (trails or len(cells) in (len(headings), named)) or any(
            map(cell_text, cells[named:])
        ):
            cure = (
                "Put quotes around a value that holds the separator, such as a decimal comma, "
                "and end no row with a spare separator"
                if len(cells) > named
                else "Complete the row, or delete it if it is a remark"
            )
            raise InputError(
                f"{path}, {place}: has {len(cells)} cells, but the header has {named}. {cure}."
            )


def _joins(cells: Sequence[object]) -> bool:
    """Whether two neighbours could be one number that its comma has split."""
    texts = list(map(cell_text, cells))
    split = _THOUSANDS if any(map(_DECIMAL_POINT.fullmatch, texts)) else _DECIMAL_COMMA
    return any(split.fullmatch(",".join(pair)) for pair in pairwise(texts))
