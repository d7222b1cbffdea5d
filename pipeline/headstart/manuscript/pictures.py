"""A chart as the files that a journal takes."""

from collections.abc import Iterator
from dataclasses import replace

import vl_convert

from headstart.report.figures.chart import Chart
from headstart.report.figures.svg import drawn_panels, svg_file

COLUMN_POINTS = 240
"""3.33 inches, or 8.5 cm."""
_DOTS_PER_INCH, _PANELS_IN_A_COLUMN = 600, 2


def _files(name: str, chart: Chart, columns: int) -> Iterator[tuple[str, bytes]]:
    svg = svg_file(chart, drawn_panels(chart), columns, points=COLUMN_POINTS * columns)
    yield f"{name}.svg", svg.encode()
    unitless = svg.replace('pt"', '"', 2)  # vl-convert makes a point of each pixel
    yield f"{name}.pdf", vl_convert.svg_to_pdf(unitless)
    yield f"{name}.png", vl_convert.svg_to_png(unitless, ppi=_DOTS_PER_INCH)


def chart_files(chart: Chart) -> Iterator[tuple[str, bytes]]:
    """A chart too tall for one column spans two, and each of its panels also comes by itself."""
    fits = len(chart.panels) <= _PANELS_IN_A_COLUMN
    yield from _files(chart.id, chart, columns=1 if fits else 2)
    for number, panel in enumerate(() if fits else chart.panels, start=1):
        yield from _files(f"{chart.id}-panel-{number}", replace(chart, panels=(panel,)), columns=1)
