"""What the head start is worth: the delta target against the direct one."""

import math
from itertools import accumulate

from headstart.report.points import Id, Point, PointIndex, Size
from headstart.report.quantity import Limit, Quantity, Range, UnavailableError
from headstart.report.uncertainty import compare, ratio_interval
from headstart.report.vocabulary.accuracy import Result, least, lowest_errors, sole
from headstart.report.vocabulary.costs import device_of, full_cost
from headstart.results.description import TARGETS


def _planned_pairs(index: PointIndex, model: Id) -> list[int]:
    return sorted({*index.planned_sizes("direct", model)} & {*index.planned_sizes("delta", model)})


def paired_sizes(index: PointIndex, model: Id) -> list[int]:
    """Where the model has finished on both targets."""
    direct = {point.key.size for point in index.select(model, "direct")}
    return [point.key.size for point in index.select(model, "delta") if point.key.size in direct]


def error_ratio(index: PointIndex, model: Id, size: Size = None) -> Quantity:
    if size is None and (both := _planned_pairs(index, model)):
        size = both[-1]
    delta = index.point(model, "delta", size)
    direct = index.point(model, "direct", delta.key.size)
    label = f"Direct over delta error of {index.model(model).name} at {delta.key.size:,} structures"
    return Quantity(
        direct.mean / delta.mean, "×", label, "table-error-ratio", direct.ids + delta.ids
    )


def ratio_limits(index: PointIndex, model: Id, size: Size) -> Range | None:
    """The paired 95% interval of `error_ratio`."""
    limits = ratio_interval(*(index.estimate(index.point(model, t, size)) for t in TARGETS))
    return Range(*map(Quantity, limits)) if limits else None


def error_ratios(index: PointIndex, size: Size = None, strict: bool = True) -> list[Quantity]:
    if strict:
        pairs = {model: _planned_pairs(index, model) for model in index.models}
        index.refuse_gaps(key for key in index.planned(size=size) if key.size in pairs[key.model])
    ratios = [
        error_ratio(index, model, each)
        for model in index.models
        for each in paired_sizes(index, model)
        if size is None or size == each
    ]
    if not ratios:
        raise UnavailableError("no model has finished on both targets at such a size.")
    return ratios


def size_needed(sizes: list[int], errors: list[float], wanted: float) -> tuple[float, Limit]:
    """Where a curve's running minimum first reaches an error. Never beyond its ends."""
    floor = list(accumulate(errors, min))
    if wanted < floor[-1]:
        return sizes[-1], "more than"
    if wanted >= floor[0]:
        return sizes[0], "less than" if wanted > floor[0] else ""
    after = next(at for at, error in enumerate(floor) if error <= wanted)
    share = math.log(wanted / floor[after - 1]) / math.log(floor[after] / floor[after - 1])
    return sizes[after - 1] * (sizes[after] / sizes[after - 1]) ** share, ""


def data_factor(index: PointIndex, model: Id, size: Size = None, strict: bool = True) -> Quantity:
    if size is None:
        size = min(index.planned_sizes("delta", model), default=None)
    delta = index.point(model, "delta", size)
    direct = index.require(model, "direct", None, strict)
    needed, bound = size_needed(
        [point.key.size for point in direct], [point.mean for point in direct], delta.mean
    )
    label = f"How many times more data the direct target needs to match {index.title(delta.key)}"
    runs = delta.ids + tuple(run for point in direct for run in point.ids)
    return Quantity(needed / delta.key.size, "×", label, "table-data-factor", runs, bound)


def _wins(index: PointIndex, beyond_noise: bool, strict: bool) -> list[Point]:
    """The delta points that are better than the best direct one."""
    rivals = lowest_errors(index.require(None, "direct", None, strict))
    wins = [p for p in index.require(None, "delta", None, strict) if p.mean < rivals[0].mean]
    if beyond_noise:
        for rival in map(index.estimate, rivals):
            wins = [point for point in wins if compare(index.estimate(point), rival) == "lower"]
    if not wins:
        relation = "beats" if beyond_noise else "has a lower error than"
        raise UnavailableError(f"no delta run {relation} {index.title(rivals[0].key)}.")
    return wins


def unpriced_wins(index: PointIndex, beyond_noise: bool) -> list[Point]:
    """Those that may be the cheapest, but ran on a GPU or record no cost."""
    return [point for point in _wins(index, beyond_noise, False) if device_of(point) != "cpu"]


def cheapest_win(index: PointIndex, beyond_noise: bool = True, strict: bool = True) -> Result:
    wins, unpriced = _wins(index, beyond_noise, strict), unpriced_wins(index, beyond_noise)
    if unpriced == wins:
        raise UnavailableError("none of the winning delta runs has a cost in core-hours.")
    if unpriced and strict:
        raise UnavailableError(
            f"{index.title(unpriced[0].key)} wins too, but has no cost in core-hours. "
            "To leave it out, add strict=false."
        )
    priced = [point for point in wins if point not in unpriced]
    return sole(
        index, least(priced, lambda p: (full_cost(index, *p.key[:3]).value, p.mean)), strict
    )


def smallest_win(index: PointIndex, beyond_noise: bool = True, strict: bool = True) -> Result:
    wins = _wins(index, beyond_noise, strict)
    return sole(index, least(wins, lambda point: (point.key.size, point.mean)), strict)
