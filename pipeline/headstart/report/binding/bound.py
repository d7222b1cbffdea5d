"""What binding a page yields."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple
from zlib import crc32

from headstart.errors import InputError
from headstart.report.cache import Cache

if TYPE_CHECKING:
    from headstart.report.figures.chart import Chart
    from headstart.report.figures.table import Table

Kind = Literal["number", "name", "text", "literal"]
_PLACEHOLDER = re.compile(r'<figure [^<>]*data-hs-slot="(\d+)"[^<>]*></figure>')
_FORMULA = re.compile(r'<var data-hs-formula="(\d+)">.*?</var>')


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Fault:
    message: str
    place: Place
    column: int | None = None
    """None for what concerns a whole passage, as a false claim does."""

    @property
    def position(self) -> str:
        return f"{self.place}:{self.column}" if self.column else str(self.place)

    def __str__(self) -> str:
        return f"{self.position}: {self.message}"

    @property
    def mark(self) -> str:
        """Stands in the bound page where the fault is, for the preview to fill."""
        return f'<span data-hs-fault="{crc32(str(self).encode())}"></span>'


@dataclass(frozen=True)
class Formula:
    opening: str
    tex: str
    """With its numbers filled in."""
    place: Place
    column: int

    @property
    def display(self) -> bool:
        return self.opening not in ("$", "\\(")

    @property
    def closing(self) -> str:
        return self.opening.replace("(", ")").replace("[", "]")

    @property
    def source(self) -> str:
        return self.opening + self.tex + self.closing


@dataclass(frozen=True)
class PrintedValue:
    """One printed number or name."""

    expression: str
    value: float | str
    text: str
    kind: Kind
    place: Place
    label: str = ""


@dataclass(frozen=True)
class Claim:
    expression: str
    holds: bool
    wording: str
    """As a reader sees it, with its numbers filled in."""
    actual: tuple[str, ...]
    """What each part of the expression came to."""
    place: Place


@dataclass(frozen=True)
class Figure:
    id: str
    kind: Literal["table", "chart"]
    content: "Chart | Table"

    def html(self, cache: Cache | None = None) -> str:
        from headstart.report.figures.html import figure_html

        return figure_html(self.content, cache)


def placeholder(figure_id: str, slot: int) -> str:
    """Stands in for a figure while Markdown is converted, which is quicker and cannot mangle it."""
    return f'<figure id="{figure_id}" data-hs-slot="{slot}"></figure>'


def formula_mark(number: int, text: str) -> str:
    return f'<var data-hs-formula="{number}">{text}</var>'


def fill_formulas(text: str, formula: Callable[[int], str]) -> str:
    return _FORMULA.sub(lambda match: formula(int(match[1])), text)


def fill_placeholders(html: str, figures: list[str]) -> str:
    return _PLACEHOLDER.sub(lambda match: figures[int(match[1])], html)


@dataclass(frozen=True)
class Bound:
    """A page with its tags replaced, and a record of each in the order of the page."""

    markdown: str
    values: tuple[PrintedValue, ...]
    claims: tuple[Claim, ...]
    figures: tuple[Figure, ...]
    faults: tuple[Fault, ...]
    formulas: tuple[Formula, ...] = ()
    meta: Mapping[str, str] = field(default_factory=dict)
    """The texts of the front matter that hold tags, as plain text."""

    def with_formulas(self, write: Callable[[Formula], str]) -> str:
        """The Markdown, in which a formula otherwise stands as the mere text of its TeX."""
        return fill_formulas(self.markdown, lambda number: write(self.formulas[number]))

    def raise_faults(self) -> None:
        if self.faults:
            raise InputError("\n".join(map(str, self.faults)))

    def expand(self, html: str, cache: Cache | None = None) -> str:
        """Puts the figures into the HTML that `markdown` was converted to."""
        return fill_placeholders(html, [figure.html(cache) for figure in self.figures])
