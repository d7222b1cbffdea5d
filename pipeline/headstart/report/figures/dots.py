"""What the charts' contents share: their marks, their error axis and their notes."""

from collections.abc import Iterable

from headstart.report.figures.axes import log_axis
from headstart.report.figures.cells import is_useful
from headstart.report.figures.chart import Axis, Dot, Rule
from headstart.report.figures.looks import Look, look
from headstart.report.figures.wording import baseline_title, is_marked, reader_note
from headstart.report.points import Key, Point, PointIndex
from headstart.report.quantity import Range
from headstart.report.vocabulary.accuracy import CHEMICAL_ACCURACY, KCAL
from headstart.results.description import Target

ERROR = f"Mean absolute error ({KCAL})"
MARKED = "Reads a calculation"
ACCURACY = Rule(f"{CHEMICAL_ACCURACY} {KCAL}", CHEMICAL_ACCURACY)
# An interval from two seeds can span decades. The axis follows it only this far.
_WIDEST_BAR = 1.5
_FURTHEST_RULE = 10


def error_axis(dots: Iterable[Dot], others: Iterable[float] = (), title: str = ERROR) -> Axis:
    values = list(others)
    for dot in dots:
        low, high = dot.interval or (dot.y, dot.y)
        values += [max(low, dot.y / _WIDEST_BAR), min(high, dot.y * _WIDEST_BAR)]
    return log_axis(title, values)


def accuracy_if_near(dots: Iterable[Dot]) -> list[float]:
    """For the axis to hold, unless that would squeeze the curves."""
    is_near = any(1 / _FURTHEST_RULE <= dot.y / ACCURACY.y <= _FURTHEST_RULE for dot in dots)
    return [ACCURACY.y] * is_near


def stretch(index: PointIndex, key: Key) -> int:
    """How many gaps lie before a point on its curve."""
    earlier = [each for each in index.planned(key.model, key.target) if each.size < key.size]
    return sum(each not in index.points for each in earlier)


def point_dot(
    index: PointIndex, point: Point, x: float, y: float, tip: str, limits: Range | None = None
) -> Dot:
    """A model's mark. Its tip gains the interval, and what the point lacks or reads."""
    key, shown = point.key, limits if limits and is_useful(limits) else None
    tip += f" (95% interval {shown.low} to {shown.high})" if shown else ""
    return Dot(
        look(index, key.model),
        x,
        y,
        ". ".join(filter(None, [tip + index.lost_seeds(point.ids), reader_note(index, [key])])),
        (shown.low.value, shown.high.value) if shown else None,
        stretch(index, key),
        marked=is_marked(index, key),
    )


def target_look(index: PointIndex, target: Target, remark: str = "") -> Look:
    """For a series that is a target. Its shape is that of no model."""
    place = len(index.models) + index.description.targets.index(target)
    return Look(place, baseline_title(index, target) + remark)


def log_note(dots: Iterable[Dot], y: Axis) -> str:
    bars = [dot.interval for dot in dots if dot.interval]
    clipped = any(low < y.domain[0] or high > y.domain[1] for low, high in bars)
    cut = ", but those that reach the edge are cut off there" * clipped
    return "Both axes are logarithmic." + f" Bars are 95% intervals{cut}." * bool(bars)


def flat(groups: Iterable[Iterable[Dot]]) -> list[Dot]:
    return [dot for group in groups for dot in group]
