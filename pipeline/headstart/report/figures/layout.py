"""Where the parts of a panel stand, in pixels. Text is measured by its letters, not by a font,
so that every machine draws the same picture."""

import textwrap
from itertools import pairwise
from typing import NamedTuple

from headstart.report.figures.chart import Axis, Panel, Rule
from headstart.report.markup import one_line

WIDTH, HEIGHT = 380, 340
FONT, FONT_SIZE = "Helvetica, Arial, Liberation Sans, sans-serif", 12.5
INK, GRID = "#444b54", "#e6e8eb"
LETTER, LINE = 6.6, 16
"""The width of an average letter, and the height of a line."""


class Margins(NamedTuple):
    """Around the plot, for its axes."""

    left: int
    right: int
    top: int
    bottom: int

    @property
    def plot_size(self) -> tuple[int, int]:
        return WIDTH - self.left - self.right, HEIGHT - self.top - self.bottom


class RuleLabel(NamedTuple):
    rule: Rule
    right: bool
    below: bool


def wrapped(text: str, width: float, letter: float = LETTER) -> list[str]:
    return textwrap.wrap(one_line(text), int(width / letter), break_on_hyphens=False)


def shortened(text: str, letters: int) -> str:
    text = one_line(text)
    return text if len(text) <= letters else f"{text[: letters - 1]}…"


def axis_title(title: str) -> list[str]:
    return wrapped(title, 300, 6)


def title_height(axis: Axis) -> int:
    return len(axis_title(axis.title)) * LINE


def margins(panel: Panel) -> Margins:
    beside, under = title_height(panel.y), title_height(panel.x)
    widest = max((len(label) for _, label in panel.y.ticks), default=0)
    return Margins(round(beside + 12 + max(widest, 4) * LETTER), 16, 8, under + 34)


def rule_labels(panel: Panel) -> list[RuleLabel]:
    """The rules within the axis, each with the corner where its label hides least."""
    width, height = margins(panel).plot_size
    places = [(panel.x.share(dot.x) * width, panel.y.share(dot.y) * height) for dot in panel.dots]
    taken = [(x, y, 3) for x, y in places] + [
        (x + (to_x - x) * step / 8, y + (to_y - y) * step / 8, 1)
        for (one, (x, y)), (other, (to_x, to_y)) in pairwise(zip(panel.dots, places, strict=True))
        if one.look == other.look and panel.style != "marks"
        for step in range(1, 8)
    ]
    shown = [rule for rule in panel.rules if panel.y.domain[0] <= rule.y <= panel.y.domain[1]]
    levels = [panel.y.share(rule.y) * height for rule in shown]
    labels = []
    for rule, level in zip(shown, levels, strict=True):
        length = min(len(rule.label) * LETTER + 8, width)
        corners = []
        for right, below in ((False, False), (False, True), (True, False), (True, True)):
            x, y = width - length if right else 0, level - LINE * below
            hidden = sum(n for u, v, n in taken if x <= u <= x + length and y <= v <= y + LINE)
            crossed = sum(y < other < y + LINE for other in levels if other != level)
            outside = not 0 <= y <= height - LINE
            corners.append((hidden + 10 * crossed + 100 * outside, right, below, x, y))
        _, right, below, x, y = min(corners)
        taken += [(x + at, y + up, 30) for at in range(0, int(length), 20) for up in (1, LINE - 1)]
        labels.append(RuleLabel(rule, right, below))
    return labels
