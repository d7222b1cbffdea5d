"""Numbers as people type them into tables, with either decimal mark, a whole column at a time.

`1,234` and `1.234` can each be read two ways. The other cells resolve which, or nothing does.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_POINTS = ".,"
_GROUPS = ".,' _"
_PLAIN = r"^[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]{1,4})?$"
_GROUPED = {
    mark: rf"^[-+]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+([{_POINTS.replace(mark, '')}][0-9]*)?$"
    for mark in _GROUPS
}
_ANY_GROUPED = "|".join(_GROUPED.values())
_WIDE_FORMS = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)}
_LOOKALIKES = str.maketrans("−–\u00a0\u2009\u202f’", "--   '") | _WIDE_FORMS


@dataclass(frozen=True)
class Numerals:
    """The readings of each cell, NaN where there is none. A cell that has both is ambiguous."""

    plain: Floats
    """Its value if no mark separates thousands."""
    grouped: Floats
    """Its value if `group` separates thousands."""
    point: NDArray[np.str_]
    group: NDArray[np.str_]

    @property
    def absent(self) -> Mask:
        return np.isnan(self.plain) & np.isnan(self.grouped)

    @property
    def ambiguous(self) -> Mask:
        return ~np.isnan(self.plain) & ~np.isnan(self.grouped)


def is_numeral(text: str) -> bool:
    return bool(re.match(f"{_PLAIN}|{_ANY_GROUPED}", _ascii(text)))


def parse_numerals(texts: Sequence[str], typed: Mask) -> Numerals:
    """A `typed` cell was stored as a number: it has one reading, and shows nothing about marks."""
    cells = pa.array(texts if "".join(texts).isascii() else map(_ascii, texts), pa.large_string())
    plain, grouped = np.full((2, len(cells)), np.nan)
    point, group = np.full((2, len(cells)), "")

    def read(rows: NDArray[np.intp], digits: pa.Array, values: Floats) -> None:
        values[rows] = pc.replace_substring(digits, ",", ".").cast(pa.float64())
        for mark in _POINTS:
            point[rows[_matching(digits, f"[{mark}]") & ~typed[rows]]] = mark

    candidates = np.flatnonzero(_matching(cells, _ANY_GROUPED) & ~typed)
    for mark, pattern in _GROUPED.items():
        rows = candidates[_matching(cells.take(candidates), pattern)]
        read(rows, pc.replace_substring(cells.take(rows), mark, ""), grouped)
        group[rows] = mark
    rows = np.flatnonzero(_matching(cells, _PLAIN))
    read(rows, cells.take(rows), plain)
    return Numerals(plain, grouped, point, group)


def _ascii(text: str) -> str:
    return text.translate(_LOOKALIKES).strip().encode("ascii", "replace").decode()


def _matching(cells: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(cells, pattern), dtype=bool)


@dataclass(frozen=True)
class Marks:
    """The marks that some cells use beyond doubt."""

    points: frozenset[str]
    groups: frozenset[str]


def marks_of(columns: Iterable[Numerals], *, whole: bool = False) -> Marks:
    """What these cells show. Among `whole` numbers, `2,500` cannot be two and a half."""
    points: set[str] = set()
    groups: set[str] = set()
    for each in columns:
        sure = ~each.ambiguous
        points.update(mark for mark in _POINTS if (sure & (each.point == mark)).any())
        sure |= whole & (each.plain != np.floor(each.plain))
        groups.update(mark for mark in _GROUPS if (sure & (each.group == mark)).any())
    return Marks(frozenset(points), frozenset(groups))


def resolve(numerals: Numerals, table: Callable[[], Marks], *, whole: bool = False) -> Floats:
    """Each cell's value, given what its column and its table show. NaN if it stays in doubt."""
    column = marks_of([numerals], whole=whole)
    values = np.where(np.isnan(numerals.plain), numerals.grouped, numerals.plain)
    for mark in _POINTS:
        doubtful = numerals.ambiguous & (numerals.point == mark)
        match _is_point(mark, column, table, whole) if doubtful.any() else True:
            case False:
                values[doubtful] = numerals.grouped[doubtful]
            case None:
                values[doubtful] = np.nan
    return values


def _is_point(mark: str, column: Marks, table: Callable[[], Marks], whole: bool) -> bool | None:
    if (mark in column.points) != (mark in column.groups):
        return mark in column.points
    points = table().points
    if whole:
        is_group = mark not in points and (mark == "," or "," in points)
        return False if is_group else None
    # A lone `1.234` among decimal commas is as likely pasted from elsewhere as it is thousands.
    return True if (points or {"."}) == {mark} and not column.groups else None
