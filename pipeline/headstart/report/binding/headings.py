"""The unit that a Markdown table's headings give to a number in one of its cells."""

import html
import re

from headstart.report.markup import TABLE_RULE
from headstart.units import Unit, read_unit

_BAR = re.compile(r"(?<!\\)\|")
_MARKUP = re.compile(r"<[^<>]*>|\\(?:math|text)[a-z]*|\\[,; ]|[*_${}\\]")
# As in "Error (eV)", "Error [eV]", "Error in eV", "Error / eV" and "Error, eV".
_BEFORE_UNIT = re.compile(r"^|[(\[,/]|\bin\s")
_UNIT_ENDS = re.compile(r"\s*(?:[)\],;]|$)")


def _cells(row: str) -> list[str]:
    return _BAR.split(row.lstrip(" \t>").removeprefix("|"))


def _unit_of(heading: str) -> Unit | None:
    text = html.unescape(_MARKUP.sub("", heading))
    for rest in (text[start.end() :] for start in _BEFORE_UNIT.finditer(text)):
        if (unit := read_unit(rest)) and _UNIT_ENDS.match(rest.partition(unit.typed)[2]):
            return unit
    return None


def heading_unit(markdown: str, at: int) -> Unit | None:
    """That of its row's first cell, or else of its column's heading."""
    line = markdown.rfind("\n", 0, at) + 1
    row = _cells(markdown[line:at])
    if len(row) == 1 and not markdown[line:at].lstrip(" \t>").startswith("|"):
        return None
    block = markdown.rfind("\n\n", 0, line) + 1
    if not (rule := TABLE_RULE.search(markdown, block, line)):
        return None
    headings = _cells(markdown[block : rule.start()].rstrip("\n").rpartition("\n")[2])
    candidates = row[:-1][:1] + headings[len(row) - 1 : len(row)]
    return next(filter(None, map(_unit_of, candidates)), None)
