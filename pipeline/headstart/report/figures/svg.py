"""A chart's panels as lean SVG for the page, and the whole chart as a file."""

import re
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from markupsafe import Markup

from headstart.report.figures import layout
from headstart.report.figures.chart import Chart, Panel
from headstart.report.figures.layout import GRID, HEIGHT, LINE, WIDTH, wrapped
from headstart.report.figures.plotter import plot
from headstart.report.figures.templates import render
from headstart.report.markup import one_line

_DROPPED = ("class", "role", "aria-", "pointer-events", "font-family", "stroke-miterlimit")
_DEFAULTS = {"opacity": "1", "transform": "translate(0,0)", "stroke-dasharray": "1,0"}
_LONG_NUMBER = re.compile(r"\d+\.\d{3,}")
_CLASSES = {"guide": "hs-guide", "rule": "hs-guide", "label": "hs-label", "bar": "hs-line"}
_CLASSES |= {"line": "hs-line", "dot": "hs-dot", "hollow": "hs-dot hs-hollow"}
_TITLE_LETTER, _NOTE_LETTER, _KEY_LETTER, _KEY_WIDTH, _INSET = 7.6, 6, 7, 30, 8


class Drawn(NamedTuple):
    """A panel with the lines of text above it."""

    panel: Panel
    title: list[str]
    note: list[str]
    plot: Markup

    @property
    def head(self) -> int:
        return LINE * len(self.title + self.note) + 4


class LegendEntry(NamedTuple):
    x: float
    y: float
    lines: list[str]


def _tidied(element: Element, panel: Panel) -> list[Element]:
    """Without Vega's scaffolding, and with the classes by which the page colours it."""
    if element.get("class") in ("background", "foreground") or element.tag.endswith("rect"):
        return []
    lean = Element(element.tag.rpartition("}")[2])
    lean.text = element.text
    for name, value in element.items():
        if not name.startswith(_DROPPED) and _DEFAULTS.get(name) != value:
            lean.set(name, _LONG_NUMBER.sub(lambda match: f"{float(match[0]):.2f}", value))
    lean.extend(part for child in element for part in _tidied(child, panel))
    part, _, number = element.get("aria-label", "").partition(" ")
    if part in _CLASSES and number:
        dot = panel.dots[int(number)]
        lean.set("class", f"{_CLASSES[part]} hs-hue-{dot.look.hue}")
        lean.set("data-hs-model", str(dot.look.place))
        if part in ("dot", "hollow"):
            SubElement(lean, "title").text = one_line(panel.tip(dot))
    elif part in _CLASSES or lean.get("stroke") == GRID:
        lean.set("class", _CLASSES.get(part, "hs-grid"))
    return list(lean) if lean.tag == "g" and not (lean.attrib and len(lean)) else [lean]


def drawn_panels(chart: Chart) -> list[Drawn]:
    drawn = []
    for panel, pending in [(panel, plot(panel)) for panel in chart.panels]:
        root = ElementTree.fromstring(pending.result())
        parts = [part for child in root for part in _tidied(child, panel)]
        markup = Markup("".join(ElementTree.tostring(part, encoding="unicode") for part in parts))
        title = wrapped(panel.title, WIDTH - 2 * _INSET, _TITLE_LETTER)
        note = wrapped(panel.note, WIDTH - 2 * _INSET, _NOTE_LETTER)
        drawn.append(Drawn(panel, title, note, markup))
    return drawn


def _legend(labels: list[str], width: int) -> list[LegendEntry]:
    keys: list[LegendEntry] = []
    x, y, tallest = _INSET, 0, 0
    for label in labels:
        lines = wrapped(label, width - 2 * _INSET - _KEY_WIDTH, _KEY_LETTER) or [""]
        length = _KEY_WIDTH + _KEY_LETTER * max(map(len, lines))
        if keys and x + length > width - _INSET:
            x, y, tallest = _INSET, y + tallest * LINE + 4, 0
        keys.append(LegendEntry(x, y, lines))
        x, tallest = x + length + 10, max(tallest, len(lines))
    return keys


def svg_file(chart: Chart, drawn: list[Drawn], columns: int, points: int | None = None) -> str:
    """With its legend. One for a paper is `points` wide, and leaves title and note to a caption."""
    captioned = points is None
    width = WIDTH * columns
    title = wrapped(chart.title, width - 2 * _INSET, 9) * captioned
    note = wrapped(chart.note, width - 2 * _INSET, _NOTE_LETTER) * captioned
    head, top = max(each.head for each in drawn), 20 * len(title) + 8 * captioned
    labels = [look.name for look in chart.looks] + [guide.label for guide in chart.guides]
    keys = _legend(labels + [chart.marked] * chart.has_marked, width)
    legend_top = top + (head + HEIGHT) * -(-len(drawn) // columns) + 14
    note_top = legend_top + max((key.y + LINE * len(key.lines) for key in keys), default=0)
    return render(
        "chart.svg",
        chart=chart,
        drawn=drawn,
        layout=layout,
        columns=columns,
        points=points,
        title=title,
        note=note,
        keys=keys,
        head=head,
        top=top,
        legend_top=legend_top,
        note_top=note_top,
    )
