"""Tables and charts as HTML, each with its download."""

import base64

from headstart.report.cache import Cache
from headstart.report.figures import layout
from headstart.report.figures.anchors import every_table
from headstart.report.figures.chart import Chart
from headstart.report.figures.plotter import is_drawing, plot
from headstart.report.figures.skeleton import skeleton
from headstart.report.figures.svg import drawn_panels, svg_file
from headstart.report.figures.table import Table
from headstart.report.figures.templates import render
from headstart.report.points import PointIndex


def _data_address(media_type: str, text: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(text.encode()).decode()}"


def _chart_html(chart: Chart) -> str:
    drawn = drawn_panels(chart)
    file = svg_file(chart, drawn, columns=min(len(drawn), 2))
    download = _data_address("image/svg+xml", file)
    return render("chart.html", chart=chart, drawn=drawn, layout=layout, download=download)


def begin_drawing(figure: Chart | Table, cache: Cache) -> None:
    """Has the second core draw what `figure_html` will need."""
    if isinstance(figure, Chart) and cache.read(repr(figure)) is None:
        for panel in figure.panels:
            plot(panel)


def build_tables_while_drawing(index: PointIndex) -> None:
    """An article must wait for Vega to start. The results page, which follows, needs the tables."""
    tables = every_table(index)
    while is_drawing() and next(tables, None):
        pass


def figure_html(figure: Chart | Table, cache: Cache | None = None) -> str:
    if isinstance(figure, Table):
        download = _data_address("text/csv", "\ufeff" + figure.csv())
        return render("table.html", table=figure, skeleton=skeleton, download=download)
    return cache.fetch(repr(figure), lambda: _chart_html(figure)) if cache else _chart_html(figure)
