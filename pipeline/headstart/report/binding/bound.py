"""What binding a page yields."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from headstart.errors import InputError
from headstart.report.cache import Cache

Kind = Literal["number", "name", "text", "literal"]
_PLACEHOLDER = re.compile(r'<figure [^<>]*data-hs-slot="(\d+)"[^<>]*></figure>')


class Place(NamedTuple):
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True)
class Fault:
    message: str
    place: Place

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


@dataclass(frozen=True)
class Value:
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


class Drawable(Protocol):
    """A table or a chart."""

    @property
    def id(self) -> str: ...

    def html(self, cache: Cache | None) -> str: ...


@dataclass(frozen=True)
class Figure:
    id: str
    kind: Literal["table", "chart"]
    content: Drawable

    def html(self, cache: Cache | None = None) -> str:
        return self.content.html(cache)


def placeholder(figure_id: str, slot: int) -> str:
    """Stands in for a figure while Markdown is converted, which is quicker and cannot mangle it."""
    return f'<figure id="{figure_id}" data-hs-slot="{slot}"></figure>'


def fill_placeholders(html: str, figures: list[str]) -> str:
    return _PLACEHOLDER.sub(lambda match: figures[int(match[1])], html)


@dataclass(frozen=True)
class Bound:
    """A page with its tags replaced, and a record of each in the order of the page."""

    markdown: str
    values: tuple[Value, ...]
    claims: tuple[Claim, ...]
    figures: tuple[Figure, ...]
    faults: tuple[Fault, ...]

    def raise_faults(self) -> None:
        if self.faults:
            raise InputError("\n".join(map(str, self.faults)))

    def expand(self, html: str, cache: Cache | None = None) -> str:
        """Puts the figures into the HTML that `markdown` was converted to."""
        return fill_placeholders(html, [figure.html(cache) for figure in self.figures])
