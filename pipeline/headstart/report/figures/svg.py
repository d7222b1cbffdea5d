"""Draws a chart to SVG: lean for the page, and with its title and legend for download."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import vl_convert
from altair.utils.schemapi import debug_mode
from markupsafe import Markup

from headstart.report.figures.chart import Chart, Panel
from headstart.report.figures.drawing import FONT, GRID, GUIDE, HEIGHT, INK, WIDTH, panel_chart
from headstart.report.figures.rendering import data_address, render
from headstart.report.markup import one_line

_DROPPED = ("class", "role", "aria-", "pointer-events", "font-family", "stroke-miterlimit")
_DEFAULTS = {"opacity": "1", "transform": "translate(0,0)", "stroke-dasharray": ""}
_LONG_NUMBER = re.compile(r"\d+\.\d{3,}")
_LEGEND_LETTER, _LEGEND_ROW, _TOP = 7.6, 22, 34


def _tidied(element: Element, panel: Panel) -> list[Element]:
    """Without Vega's scaffolding, and with the classes by which the page colours it."""
    role, label = element.get("class"), element.get("aria-label", "")
    if role in ("background", "foreground") or element.tag.endswith("rect"):
        return []
    lean = Element(element.tag.rpartition("}")[2])
    lean.text = element.text
    for name, value in element.items():
        if not name.startswith(_DROPPED) and _DEFAULTS.get(name) != value:
            lean.set(name, _LONG_NUMBER.sub(lambda match: f"{float(match[0]):.2f}", value))
    lean.extend(part for child in element for part in _tidied(child, panel))
    if label.isdigit():
        dot, is_point = panel.dots[int(label)], "fill" in lean.attrib
        lean.set("class", f"hs-{'dot' if is_point else 'line'} hs-hue-{dot.look.hue}")
        lean.set("data-hs-model", str(dot.look.place))
        if is_point:
            SubElement(lean, "title").text = one_line(dot.tip)
    elif label == GUIDE or lean.get("stroke") == GRID:
        lean.set("class", "hs-guide" if label == GUIDE else "hs-grid")
    return list(lean) if lean.tag == "g" and not (lean.attrib and len(lean)) else [lean]


def _drawn(panel: Panel) -> Markup:
    with debug_mode(False):  # checking each part against the schema takes longer than drawing
        specification = panel_chart(panel).to_dict(validate=False)
    root = ElementTree.fromstring(vl_convert.vegalite_to_svg(specification, allowed_base_urls=[]))
    parts = [part for child in root for part in _tidied(child, panel)]
    return Markup("".join(ElementTree.tostring(part, encoding="unicode") for part in parts))


def _legend_places(labels: list[str], width: int, top: int) -> list[tuple[float, int]]:
    places, x, y = [], 16.0, top
    for label in labels:
        length = 44 + _LEGEND_LETTER * len(label)
        if x > 16 and x + length > width:
            x, y = 16, y + _LEGEND_ROW
        places.append((round(x, 1), y))
        x += length
    return places


def chart_html(chart: Chart) -> str:
    drawings = [_drawn(panel) for panel in chart.panels]
    columns = min(len(drawings), 2)
    labels = [look.name for look in chart.looks] + [guide.label for guide in chart.guides]
    bottom = _TOP + HEIGHT * -(-len(drawings) // columns)
    places = _legend_places(labels, WIDTH * columns, bottom + 14)
    shared = {"chart": chart, "drawings": drawings, "width": WIDTH, "height": HEIGHT, "font": FONT}
    file = render("chart.svg", **shared, columns=columns, places=places, top=_TOP, ink=INK)
    return render("chart.html", **shared, download=data_address("image/svg+xml", file))
