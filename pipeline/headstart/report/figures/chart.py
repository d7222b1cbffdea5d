"""A chart as plain data."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from headstart.report.figures.looks import Look


class Dot(NamedTuple):
    look: Look
    x: float
    y: float
    tip: str
    interval: tuple[float, float] | None = None
    stretch: int = 0
    """Dots of one model and stretch are joined by a line; a gap starts a new stretch."""
    faint: bool = False
    marked: bool = False
    """Drawn hollow. `Chart.marked` says what that means."""


class Axis(NamedTuple):
    title: str
    log: bool
    domain: tuple[float, float]
    ticks: tuple[tuple[float, str], ...]

    def share(self, value: float) -> float:
        """How far along it a value lies, from 0 to 1."""
        at, low, high = (math.log(each) if self.log else each for each in (value, *self.domain))
        return (at - low) / (high - low)


class Guide(NamedTuple):
    """A line that is not a model. The legend names it."""

    label: str
    style: Literal["dashed", "steps"]
    corners: tuple[tuple[float, float], ...]


class Rule(NamedTuple):
    """A horizontal line with its label beside it. One beyond the axis is left out."""

    label: str
    y: float


class Panel(NamedTuple):
    title: str
    summary: str
    """For readers who cannot see it."""
    x: Axis
    y: Axis
    dots: tuple[Dot, ...]
    guide: Guide | None = None
    rules: tuple[Rule, ...] = ()
    note: str = ""
    """What its values mean. It stands under the title, in every tooltip and in every download."""
    style: Literal["both", "marks", "lines"] = "both"

    def tip(self, dot: Dot) -> str:
        return f"{dot.tip.removesuffix('.')}. {self.note}" if self.note else dot.tip


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[Literal["chart"]] = "chart"

    id: str
    title: str
    panels: tuple[Panel, ...]
    note: str
    marked: str = ""
    """The legend's words for hollow marks."""

    @property
    def looks(self) -> list[Look]:
        return sorted({dot.look for panel in self.panels for dot in panel.dots})

    @property
    def guides(self) -> list[Guide]:
        return list({each.guide.label: each.guide for each in self.panels if each.guide}.values())

    @property
    def has_marked(self) -> bool:
        """Whether the legend explains hollow marks."""
        return bool(self.marked) and any(dot.marked for each in self.panels for dot in each.dots)
