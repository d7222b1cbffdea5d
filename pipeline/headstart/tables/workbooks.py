"""The cells of a workbook. One that its spreadsheet failed to fill never reads as empty."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError

from headstart.errors import InputError
from headstart.tables.cells import UNCOMPUTED

Grid = list[list[object]]

_HAS_FORMULA = re.compile(rb"[<:]f[ >/]")


def read_workbook(path: Path) -> dict[str, Grid]:
    """Each sheet, from its cell A1."""
    kind = path.suffix.lower()
    has_merges = kind != ".ods"
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=has_merges)
                for name in book.sheet_names
            }
        grids = {name: _grid(sheet, kind) for name, sheet in sheets.items()}
        # calamine gives a formula's stored result, and cannot tell whether there is one.
        if kind == ".ods":
            _refuse_uncomputed_in_ods(path)
        elif kind != ".xls":
            for name, row, column in _uncomputed_in_xlsx(path):
                _put(grids[name], row, column)
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        raise InputError(f"{path}: is not a readable workbook ({error}). Save it again.") from None
    for name, grid in grids.items():
        for (top, left), (bottom, _) in sheets[name].merged_cell_ranges if has_merges else ():
            for cells in grid[top + 1 : bottom + 1]:  # a model named once beside its runs
                cells[left : left + 1] = grid[top][left : left + 1]
    return grids


def _grid(sheet: CalamineSheet, kind: str) -> Grid:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    # Scripts that write .xls store an empty text as the result of every formula.
    empty = UNCOMPUTED if kind == ".xls" else None
    return [
        [cell.value if type(cell) is CellError else empty if cell == "" else cell for cell in row]
        for row in rows
    ]


def _put(grid: Grid, row: int, column: int) -> None:
    """It may lie beyond the last cell that has a value."""
    grid += ([] for _ in range(row + 1 - len(grid)))
    grid[row] += [None] * (column + 1 - len(grid[row]))
    grid[row][column] = UNCOMPUTED


def _uncomputed_in_xlsx(path: Path) -> Iterator[tuple[str, int, int]]:
    with zipfile.ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.attrib["Id"]: PurePosixPath("/xl", link.attrib["Target"]) for link in links}
        # XlsxWriter stores 0 for every result, and asks whoever opens the file to compute them.
        flags = {each.get("fullCalcOnLoad") for each in book.iterfind("{*}calcPr")}
        placeholders = ("", "0") if flags & {"1", "true"} else ("",)
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            [link] = (value for key, value in sheet.attrib.items() if key.endswith("}id"))
            part = str(parts[link]).removeprefix("/")
            if _HAS_FORMULA.search(archive.read(part)):
                for row, column, cell in _formulas(archive, part):
                    result = cell.findtext("{*}v")
                    gave_text = cell.get("t") == "str" and result is not None
                    if not gave_text and (result or "") in placeholders:
                        yield sheet.attrib["name"], row, column


def _formulas(
    archive: zipfile.ZipFile, part: str
) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """A row or a cell that states no place follows the one before it."""
    row = -1
    with archive.open(part) as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag.endswith("}row"):
                row, column = int(element.get("r", row + 2)) - 1, -1
                for cell in element:
                    column = _column(cell.attrib["r"]) if "r" in cell.attrib else column + 1
                    if len(cell) and cell[0].tag.endswith("}f"):
                        yield row, column, cell
                element.clear()


def _column(reference: str) -> int:
    number = 0
    for letter in filter(str.isalpha, reference.upper()):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _refuse_uncomputed_in_ods(path: Path) -> None:
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as stream:
        for _, element in ElementTree.iterparse(stream):
            given = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
            if "formula" in given and "value-type" not in given and not len(element):
                raise InputError(
                    f"{path}: the formula {given['formula'][:60]!r} was never computed. Open the "
                    "workbook in a spreadsheet program, recalculate it and save it."
                )
            element.clear()
