"""Finding a table's header among its sheets and titles, and the column that each heading names."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from headstart.errors import InputError, listing, suggest
from headstart.tables.cells import cell_texts, first_error
from headstart.tables.numerals import is_numeral
from headstart.tables.sheets import Row, Sheet, read_sheets

HEADER_WITHIN_ROWS = 100

_WITH_UNIT = re.compile(r"(?P<name>[^(\[\uff08]*)[(\[\uff08](?P<unit>.*)[)\]\uff09]")


def plain_name(text: str) -> str:
    """A heading or keyword without its case, spacing and punctuation."""
    return re.sub(r"[^\w%]|_", "", unicodedata.normalize("NFKC", text).casefold())


def split_unit(heading: str) -> tuple[str, str]:
    """`MAE (eV)` gives `MAE` and `eV`."""
    match = _WITH_UNIT.fullmatch(heading)
    return (match["name"].strip(), match["unit"].strip()) if match else (heading, "")


@dataclass(frozen=True)
class Wanted:
    """The header that a reader looks for."""

    columns: Mapping[str, str]
    """By the plain name of each heading that may stand for one."""
    needed: Sequence[Sequence[str]]
    """It must have one column of each of these groups."""
    prefixes: Collection[str]
    any_headings: bool = False
    """If no row has those, the header is the last row of words above the first number."""

    def named_by(self, headings: Sequence[str]) -> list[tuple[str | None, str]]:
        """The column that each heading names, and the unit in its brackets."""
        found = list(map(self._column, headings))
        bare = {column for column, _ in found}
        for position, text in enumerate(headings):
            for prefix in self.prefixes if found[position][0] is None else ():
                if rest := re.fullmatch(rf"{prefix}[./:_](.+)", text, re.IGNORECASE):
                    column, unit = self._column(rest[1])
                    if column not in bare:
                        found[position] = column, unit
        return found

    def _column(self, heading: str) -> tuple[str | None, str]:
        name, unit = (heading, "") if plain_name(heading) in self.columns else split_unit(heading)
        return self.columns.get(plain_name(name)), unit


def find_header(path: Path, wanted: Wanted, sheet: str | None) -> tuple[Sheet, list[Row]]:
    """The sheet that has the table, and its rows down to the header."""
    found, faults, guessed = [], [], []
    nearest: tuple[tuple[int, int], list[str], Sequence[Sequence[str]]] = (
        (-1, 0),
        [],
        wanted.needed,
    )
    for each in _chosen(path, read_sheets(path), sheet):
        top, failed = [], []
        for number, row in enumerate(islice(each.rows, HEADER_WITHIN_ROWS)):
            top.append(row)
            if error := first_error(texts := cell_texts(row)):
                failed.append(f"{path}, {each.place(number)}, cell {error[0] + 1}: {error[1]}")
            headings = list(filter(None, texts))
            present = {column for column, _ in wanted.named_by(headings)} - {None}
            missing = [group for group in wanted.needed if present.isdisjoint(group)]
            if not missing and len(headings) > 1:
                found.append((each, top))
                faults += failed  # a title or a heading may have stated a unit
                break
            likeness = (len(present), sum(not is_numeral(text) for text in headings))
            if headings and likeness > nearest[0]:
                nearest = (likeness, headings, missing)
        else:
            if wanted.any_headings and not failed and (rows := _down_to_numbers(top)):
                guessed.append((replace(each, rows=chain(top[len(rows) :], each.rows)), rows))
    found = found or guessed
    if len(found) > 1 and found[0][0].name:
        raise InputError(
            f"{path}: the sheets {listing([repr(each.name) for each, _ in found])} each hold "
            "such a table. Choose one with --sheet, or save it as a file of its own."
        )
    if faults:
        raise InputError(faults[0])
    if found:
        return found[0]
    _, headings, lacking = nearest
    names = listing([" or ".join(map(repr, group[:3])) for group in lacking])
    if not headings:
        raise InputError(f"{path}: is empty. It needs the columns {names}.")
    # An export has dozens of headings: show those most like the missing ones.
    parts = [part for group in lacking for column in group for part in column.split("_")]
    headings.sort(key=lambda text: not any(part in text.casefold() for part in parts))
    raise InputError(
        f"{path}: has {f'no column {names}' if names else 'only one column'}. Its headings are "
        f"{listing([repr(text[:40]) for text in headings], 12)}. Add or rename what is missing."
    )


def _down_to_numbers(rows: list[Row]) -> list[Row]:
    """Down to the last row of several words above the first row with a number, if there is one."""
    header = 0
    for count, row in enumerate(rows, 1):
        texts = list(filter(None, cell_texts(row)))
        if len(texts) > 1:
            if any(map(is_numeral, texts)):
                return rows[:header]
            header = count
    return []


def _chosen(path: Path, sheets: list[Sheet], name: str | None) -> list[Sheet]:
    if name is None:
        return sheets
    if chosen := [sheet for sheet in sheets if sheet.name == name]:
        return chosen
    names = [sheet.name for sheet in sheets if sheet.name]
    raise InputError(f"{path}: has no sheet {name!r}. {suggest(name, names)}")
