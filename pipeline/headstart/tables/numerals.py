"""Numbers as people type them into tables, with either decimal mark.

`1,234` and `1.234` can each be read two ways. The other cells resolve which, or nothing does.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

_SIGN = r"(?P<sign>[-+]?)"
_EXPONENT = r"(?P<exponent>[eE][-+]?[0-9]{1,4})?"
_PLAIN = re.compile(
    rf"{_SIGN}(?=[.,]?[0-9])(?P<whole>[0-9]*)(?:(?P<point>[.,])(?P<fraction>[0-9]*))?{_EXPONENT}"
)
_GROUPED = re.compile(
    rf"{_SIGN}(?P<whole>[1-9][0-9]{{0,2}}(?P<group>[., '’_])[0-9]{{3}}(?:(?P=group)[0-9]{{3}})*)"
    r"(?:(?!(?P=group))(?P<point>[.,])(?P<fraction>[0-9]*))?"
)
_WIDE_FORMS = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFF5F)}
_LOOKALIKES = str.maketrans("−–\u00a0\u2009\u202f", "--   ") | _WIDE_FORMS


@dataclass(frozen=True, slots=True)
class Numeral:
    """The readings of one cell. It is ambiguous if it has both."""

    plain: float | None
    """Its value if no mark separates thousands."""
    grouped: float | None
    """Its value if `group` separates thousands."""
    point: str | None = None
    group: str | None = None


def parse_numeral(text: str) -> Numeral | None:
    """Every way to read `text` as a number, or None if there is none."""
    text = text.translate(_LOOKALIKES).strip()
    plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
    if not (either := plain or grouped):
        return None
    return Numeral(_value(plain), _value(grouped), either["point"], grouped and grouped["group"])


def _value(match: re.Match[str] | None) -> float | None:
    if match is None:
        return None
    parts = match.groupdict("")
    whole = re.sub("[^0-9]", "", parts["whole"])
    return float(f"{parts['sign']}0{whole}.{parts['fraction']}{parts.get('exponent', '')}")


@dataclass(frozen=True)
class Marks:
    """The marks that some cells use beyond doubt."""

    points: frozenset[str]
    groups: frozenset[str]


def marks_of(numerals: Iterable[Numeral], *, whole: bool = False) -> Marks:
    """What these cells show. Among `whole` numbers, `2,500` cannot be two and a half."""
    points, groups = set(), set()
    for numeral in numerals:
        if numeral.plain is None or numeral.grouped is None:
            points.add(numeral.point)
            groups.add(numeral.group)
        elif whole and not numeral.plain.is_integer():
            groups.add(numeral.group)
    return Marks(frozenset(filter(None, points)), frozenset(filter(None, groups)))


def resolve(numeral: Numeral, column: Marks, table: Marks, *, whole: bool = False) -> float | None:
    """The value of a cell, given what its column and its table show. None if it stays in doubt."""
    if numeral.plain is None or numeral.grouped is None:
        return numeral.grouped if numeral.plain is None else numeral.plain
    mark = numeral.point
    if (mark in column.points) != (mark in column.groups):
        return numeral.plain if mark in column.points else numeral.grouped
    if whole:
        is_group = mark not in table.points and (mark == "," or "," in table.points)
        return numeral.grouped if is_group else None
    # A lone `1.234` among decimal commas is as likely pasted from elsewhere as it is thousands.
    return numeral.plain if (table.points or {"."}) == {mark} and not column.groups else None
