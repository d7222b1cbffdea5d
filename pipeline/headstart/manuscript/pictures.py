"""A chart as the files that a journal takes."""

from collections.abc import Iterator

import vl_convert

from headstart.report.figures.chart import Chart
from headstart.report.figures.svg import drawn_panels, svg_file

COLUMN_POINTS = 240
"""3.33 inches, or 8.5 cm."""
PANELS_IN_A_COLUMN = 2
_DOTS_PER_INCH = 600


def chart_files(chart: Chart) -> Iterator[tuple[str, bytes]]:
    """A chart too tall for one column spans two."""
    columns = 1 if len(chart.panels) <= PANELS_IN_A_COLUMN else 2
    svg = svg_file(chart, drawn_panels(chart), columns, points=COLUMN_POINTS * columns)
    yield f"{chart.id}.svg", svg.encode()
    unitless = svg.replace('pt"', '"', 2)  # vl-convert makes a point of each pixel
    yield f"{chart.id}.pdf", vl_convert.svg_to_pdf(unitless)
    yield f"{chart.id}.png", vl_convert.svg_to_png(unitless, ppi=_DOTS_PER_INCH)
