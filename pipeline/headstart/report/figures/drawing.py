"""Charts in Altair: each panel for the page, and a whole chart for a notebook."""

import json
from functools import lru_cache
from typing import Any

import altair as alt

from headstart.report.figures import layout
from headstart.report.figures.chart import Axis, Chart, Dot, Panel
from headstart.report.figures.layout import FONT, FONT_SIZE, GRID, INK, LETTER
from headstart.report.figures.looks import Look
from headstart.report.markup import one_line

Row = dict[str, object]
_DASHES = ([1, 0], [7, 3], [2, 3])
_LINE_NAMES = {"dashed": "Dashed line", "steps": "Stepped line"}
_TEXT = {"Font": FONT, "FontSize": FONT_SIZE, "Color": INK}
_STYLE: dict[str, Any] = {
    "view": {"stroke": None},
    "text": {"font": FONT, "fontSize": FONT_SIZE},
    "title": {"font": FONT, "color": INK, "subtitleFont": FONT, "subtitleColor": INK},
    "axis": {
        **{part + key: value for part in ("label", "title") for key, value in _TEXT.items()},
        "titleFontWeight": "normal",
        "titleLineHeight": layout.LINE,
        "titleLimit": 0,
        "labelPadding": 6,
        "labelLimit": 0,
        "labelOverlap": False,
        "labelFlush": False,
        "gridColor": GRID,
        "domain": False,
        "ticks": False,
    },
}


def _channel(axis: Axis, **style: Any) -> dict[str, Any]:
    values = [value for value, _ in axis.ticks]
    labels = [one_line(label) for _, label in axis.ticks]
    return {
        "type": "quantitative",
        "scale": {
            "type": "log" if axis.log else "linear",
            "domain": list(axis.domain),
            "nice": False,
            "zero": False,
        },
        "axis": {
            "title": layout.axis_title(axis.title) or None,
            "values": values,
            "labelExpr": f"{json.dumps(labels)}[indexof({json.dumps(values)}, datum.value)]",
            **style,
        },
    }


def _dot_rows(panel: Panel, number: int, dot: Dot) -> list[Row]:
    """A row's `part` chooses its layer, and its `name` finds it again in the SVG."""
    place: Row = {"x": dot.x, "y": dot.y, "series": one_line(dot.look.name)}
    following = panel.dots[number + 1 : number + 2]
    quiet = panel.style == "lines" and any(other.look == dot.look for other in following)
    mark: Row = {
        "part": "hollow" if dot.marked else "dot",
        "opacity": 0 if quiet else 0.62 if dot.faint else 1,
        "area": 64 if dot.faint else 96,
        "tip": panel.tip(dot),
    }
    rows = [mark]
    if panel.style != "marks":
        rows.append({"part": "line", "stretch": dot.stretch, "order": number})
    if dot.interval:
        low, high = max(dot.interval[0], panel.y.domain[0]), min(dot.interval[1], panel.y.domain[1])
        rows.append({"part": "bar", "y": low, "to": high})
    return [place | row | {"name": f"{row['part']} {number}"} for row in rows]


def _rows(panel: Panel) -> list[Row]:
    rows = [row for number, dot in enumerate(panel.dots) for row in _dot_rows(panel, number, dot)]
    if guide := panel.guide:
        rows += [
            {"part": guide.style, "name": "guide", "x": x, "y": y, "tip": guide.label}
            for x, y in guide.corners
        ]
    start, end = panel.x.domain
    letters = int(layout.margins(panel).plot_size[0] / LETTER)
    for rule, right, below in layout.rule_labels(panel):
        label = {"text": layout.shortened(rule.label, letters), "right": right, "below": below}
        rows += [
            {"part": "rule", "name": "rule", "x": start, "to": end, "y": rule.y},
            {"part": "label", "name": "label", "x": end if right else start, "y": rule.y} | label,
        ]
    return rows


def _dashes(looks: tuple[Look, ...]) -> list[list[int]]:
    """Series that share a colour differ in their line."""
    hues = [look.hue for look in looks]
    return [_DASHES[hues[:at].count(hue) % len(_DASHES)] for at, hue in enumerate(hues)]


@lru_cache(maxsize=16)
def _layers(looks: tuple[Look, ...], pale: bool, legend: bool) -> dict[str, Any]:
    """From the back to the front. They are slow to make, and most panels share them.

    Altair would check a channel that is a plain dictionary against its whole schema.
    """

    def by_series(values: list[Any], named: bool = legend) -> dict[str, Any]:
        return {
            "field": "series",
            "type": "nominal",
            "scale": {"domain": [one_line(look.name) for look in looks], "range": values},
            "legend": {"title": None, "labelLimit": 0, "symbolLimit": 0} if named else None,
        }

    base = alt.Chart().encode(description="name:N")
    series = base.encode(color=alt.Color(**by_series([look.colour for look in looks])))
    points = series.encode(
        shape=alt.Shape(**by_series([look.shape for look in looks])),
        opacity=alt.Opacity("opacity:Q", scale=None),
        size=alt.Size("area:Q", scale=None),
        tooltip="tip:N",
    )
    guide, grey = base.encode(tooltip="tip:N"), dict[str, Any](color=INK, strokeWidth=1.3)
    line = dict[str, Any](strokeWidth=1.1 if pale else 1.8, opacity=0.5 if pale else 0.9)
    layers = {
        "rule": base.mark_rule(strokeDash=[1.5, 3], **grey).encode(x2="to"),
        "dashed": guide.mark_line(strokeDash=[5, 4], **grey),
        "steps": guide.mark_line(interpolate="step-after", **grey),
        "line": series.mark_line(**line).encode(
            strokeDash=alt.StrokeDash(**by_series(_dashes(looks), named=False)),
            detail="stretch:N",
            order="order:Q",
        ),
        "bar": series.mark_rule(strokeWidth=1.4, opacity=0.6).encode(y2="to"),
        "label": base.mark_text(
            align=alt.ExprRef("datum.right ? 'right' : 'left'"),
            dy=alt.ExprRef("datum.below ? 10 : -8"),
            dx=alt.ExprRef("datum.right ? -3 : 3"),
            color=INK,
        ).encode(text="text:N"),
        "dot": points.mark_point(filled=True, stroke="#ffffff", strokeWidth=0.8),
        "hollow": points.mark_point(fill="#ffffff", strokeWidth=1.3),
    }
    return {part: each.transform_filter(f"datum.part == '{part}'") for part, each in layers.items()}


def _plot(panel: Panel, looks: list[Look], legend: bool, **properties: Any) -> Any:
    rows, margins = _rows(panel), layout.margins(panel)
    parts = {row["part"] for row in rows}
    layers = _layers(tuple(looks), any(dot.faint for dot in panel.dots), legend)
    across = {"titleY": margins.bottom - 6 - layout.title_height(panel.x), "titleBaseline": "top"}
    up = {"titleX": 2 - margins.left, "titleBaseline": "top"}
    encoding: Any = {
        "x": {"field": "x", **_channel(panel.x, **across)},
        "y": {"field": "y", **_channel(panel.y, **up)},
    }
    return alt.LayerChart(
        data=alt.InlineData(values=rows),
        layer=[layer for part, layer in layers.items() if part in parts],
        encoding=encoding,
        width=margins.plot_size[0],
        height=margins.plot_size[1],
        **properties,
    )


def panel_chart(panel: Panel) -> Any:
    """Without its title and legend, which the page sets itself so that they can wrap."""
    return _plot(
        panel,
        sorted({dot.look for dot in panel.dots}),
        legend=False,
        padding=layout.margins(panel)._asdict(),
        autosize="none",
        background="transparent",
        config=_STYLE,
    )


def _title(text: str, note: str, width: float, size: int) -> alt.Title:
    lines, below = layout.wrapped(text, width, size * 0.56), layout.wrapped(note, width, 5.8)
    return alt.Title(lines, subtitle=below, anchor="start", fontSize=size, offset=8)


def altair_chart(chart: Chart) -> alt.ConcatChart:
    """The whole chart, with its title, notes, legend and tooltips, for a notebook."""
    columns = min(len(chart.panels), 2)
    keys = [f"{_LINE_NAMES[guide.style]}: {guide.label}." for guide in chart.guides]
    keys += [f"Hollow marks: {chart.marked}."] * chart.has_marked
    panels = [
        _plot(
            panel,
            chart.looks,
            legend=True,
            title=_title(panel.title, panel.note, layout.WIDTH - 20, 13),
        )
        for panel in chart.panels
    ]
    return alt.ConcatChart(
        concat=panels,
        columns=columns,
        title=_title(chart.title, " ".join([chart.note, *keys]), layout.WIDTH * columns, 16),
        config=alt.Config(**_STYLE),
    )
