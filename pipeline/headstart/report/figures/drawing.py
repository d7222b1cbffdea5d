"""One panel as an Altair chart. No text of the study's authors enters it."""

import json
from collections.abc import Sequence
from typing import Any

import altair as alt

from headstart.report.figures.chart import Axis, Dot, Panel

WIDTH, HEIGHT = 380, 380
FONT = "Helvetica, Arial, sans-serif"
INK, GRID = "#444b54", "#e6e8eb"
GUIDE = "guide"
_PADDING = {"left": 56, "right": 14, "top": 30, "bottom": 46}


def _channel(axis: Axis) -> dict[str, Any]:
    values, labels = zip(*axis.ticks, strict=True) if axis.ticks else ((), ())
    return {
        "type": "quantitative",
        "scale": alt.Scale(
            type="log" if axis.log else "linear", domain=list(axis.domain), nice=False, zero=False
        ),
        "axis": alt.Axis(
            title=axis.title,
            values=list(values),
            labelExpr=f"{json.dumps(labels)}[indexof({json.dumps(values)}, datum.value)]",
        ),
    }


def _chart(rows: Sequence[dict[str, object]]) -> Any:
    return alt.Chart(alt.InlineData(values=rows))


def _row(number: int, dot: Dot, domain: tuple[float, float]) -> dict[str, object]:
    low, high = dot.interval or (dot.y, dot.y)
    return {
        "dot": str(number),
        "x": dot.x,
        "y": dot.y,
        "low": max(low, domain[0]),
        "high": min(high, domain[1]),
        "line": f"{dot.look.place:04}-{dot.stretch}",
        "colour": dot.look.colour,
        "shape": dot.look.shape,
        "opacity": 0.62 if dot.faint else 1,
        "area": 64 if dot.faint else 96,
    }


def panel_chart(panel: Panel) -> Any:
    """Each mark's description is the number of its dot, by which it is found in the SVG."""
    x, y = alt.X("x", **_channel(panel.x)), alt.Y("y", **_channel(panel.y))
    rows = [_row(number, dot, panel.y.domain) for number, dot in enumerate(panel.dots)]
    pale = any(dot.faint for dot in panel.dots)

    def layer(chosen: Sequence[dict[str, object]]) -> Any:
        colour = alt.Color("colour:N", scale=None)
        return _chart(chosen).encode(x, y, colour, description="dot:N")

    layers = [
        layer(rows)
        .mark_line(strokeWidth=1.1 if pale else 1.8, opacity=0.5 if pale else 0.9, order=False)
        .encode(detail="line:N"),
        layer([row for row, dot in zip(rows, panel.dots, strict=True) if dot.interval])
        .mark_rule(strokeWidth=1.4, opacity=0.6)
        .encode(y=alt.Y("low", **_channel(panel.y)), y2="high"),
        layer(rows)
        .mark_point(filled=True, stroke="#ffffff", strokeWidth=0.8)
        .encode(
            shape=alt.Shape("shape:N", scale=None),
            opacity=alt.Opacity("opacity:Q", scale=None),
            size=alt.Size("area:Q", scale=None),
        ),
    ]
    if guide := panel.guide:
        steps = guide.style == "steps"
        line = _chart([{"x": at, "y": to} for at, to in guide.corners]).mark_line(
            color=INK,
            strokeWidth=1.3,
            strokeDash=[] if steps else [5, 4],
            interpolate="step-after" if steps else "linear",
            description=GUIDE,
        )
        layers.insert(0, line.encode(x, y))
    text = {"Font": FONT, "FontSize": 12.5, "Color": INK}
    return (
        alt.layer(*layers)
        .properties(
            width=WIDTH - _PADDING["left"] - _PADDING["right"],
            height=HEIGHT - _PADDING["top"] - _PADDING["bottom"],
            padding=_PADDING,
            autosize="none",
            background="transparent",
            title=alt.Title(
                panel.title, anchor="start", frame="group", font=FONT, fontSize=14, color=INK
            ),
        )
        .configure_title(offset=10)
        .configure_view(stroke=None)
        .configure_axis(
            **{part + key: value for part in ("label", "title") for key, value in text.items()},
            titleFontWeight="normal",
            titlePadding=9,
            labelPadding=6,
            labelOverlap=False,
            labelFlush=False,
            gridColor=GRID,
            domain=False,
            ticks=False,
        )
        .configure_axisY(titleX=-42)
    )
