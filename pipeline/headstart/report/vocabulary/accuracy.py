"""Errors on the test set, and who has the lowest."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from headstart.report.points import SUBSETS, Id, Point, PointIndex, Size, choose
from headstart.report.quantity import Name, Quantity, Range, UnavailableError
from headstart.report.uncertainty import UNKNOWN_NOISE, compare, error_interval
from headstart.report.vocabulary import study
from headstart.results.description import MAIN, TARGETS

KCAL = "kcal/mol"
ALL_POINTS = "table-points"


@dataclass(frozen=True)
class Result:
    """A point as a page sees it."""

    model: Name
    target: Name
    size: Quantity
    mae: Quantity

    def __str__(self) -> str:
        return f"{self.model}, {self.target}, {self.size}: {self.mae} {KCAL}"


def curves_table(target: str) -> str:
    return f"table-learning-curves-{target}"


def result(index: PointIndex, point: Point) -> Result:
    model, target, size, variant = point.key
    return Result(
        study.name(index, model),
        study.target_name(target),
        study.size(index, size),
        mae(index, model, target, size, variant=variant),
    )


def mae(
    index: PointIndex,
    model: Id,
    target: Id,
    size: Size = None,
    subset: str = "all",
    variant: Id = MAIN,
) -> Quantity:
    point, part = index.point(model, target, size, variant), choose("subset", subset, SUBSETS)
    estimate = index.estimate(point, part)
    anchor = curves_table(point.key.target) if (part, variant) == ("all", MAIN) else ALL_POINTS
    kind = "Mean absolute error" if part == "all" else f"Mean absolute error in {part}"
    label = f"{kind} of {index.title(point.key)}"
    return Quantity(estimate.mean, KCAL, label, anchor, point.ids, estimate=estimate)


def interval(
    index: PointIndex,
    model: Id,
    target: Id,
    size: Size = None,
    subset: str = "all",
    variant: Id = MAIN,
) -> Range:
    mean = mae(index, model, target, size, subset, variant)
    if not (limits := mean.estimate and error_interval(mean.estimate)):
        raise UnavailableError(f"there is no interval: {UNKNOWN_NOISE}.")
    low, high = (
        Quantity(
            limit, KCAL, f"{mean.label}: {end} end of the 95% interval", mean.anchor, mean.runs
        )
        for limit, end in zip(limits, ("lower", "upper"), strict=True)
    )
    return Range(low, high)


def seeds(
    index: PointIndex, model: Id, target: Id, size: Size = None, variant: Id = MAIN
) -> Quantity:
    point = index.point(model, target, size, variant)
    return _of_point(index, point, len(point.runs), "", "Seeds")


def _of_point(index: PointIndex, point: Point, value: float, unit: str, kind: str) -> Quantity:
    return Quantity(value, unit, f"{kind} of {index.title(point.key)}", ALL_POINTS, point.ids)


def _with_errors(index: PointIndex, point: Point) -> Point:
    if not point.errors:
        raise UnavailableError(f"{index.title(point.key)} has no per-molecule errors.")
    return point


def rmse(
    index: PointIndex, model: Id, target: Id, size: Size = None, variant: Id = MAIN
) -> Quantity:
    point = _with_errors(index, index.point(model, target, size, variant))
    value = fmean(np.sqrt(np.square(each, dtype=np.float64).mean()) for each in point.errors)
    return _of_point(index, point, value, KCAL, "Root-mean-square error")


def bias(
    index: PointIndex, model: Id, target: Id, size: Size = None, variant: Id = MAIN
) -> Quantity:
    point = _with_errors(index, index.point(model, target, size, variant))
    value = fmean(each.mean(dtype=np.float64) for each in point.errors)
    return _of_point(index, point, value, KCAL, "Mean signed error")


def extrapolation_ratio(index: PointIndex, model: Id, target: Id, size: Size = None) -> Quantity:
    outside, inside = (
        mae(index, model, target, size, subset).value
        for subset in ("extrapolation", "interpolation")
    )
    point = index.point(model, target, size)
    return _of_point(index, point, outside / inside, "×", "Extrapolation over interpolation error")


def _references(index: PointIndex, target: Id, size: Size) -> list[float]:
    """One for each draw: the models of a draw share its fit."""
    draws = {
        (run.train_size, run.seed, run.reference_mae)
        for point in index.require(None, target, size)
        for run in point.runs
    }
    if values := sorted(value for _, _, value in draws if value is not None):
        return values
    raise UnavailableError(f"the {target} runs record no error of the composition fit.")


def _reference(value: float, target: Id, which: str) -> Quantity:
    known = choose("target", target, TARGETS)
    label = f"Error of the composition fit alone on the {known} target, {which}"
    return Quantity(value, KCAL, label, curves_table(known))


def reference_mae(index: PointIndex, target: Id, size: Size = None) -> Quantity:
    drawn = index.largest_size(target) if size is None else size
    mean = fmean(_references(index, target, drawn))
    return _reference(mean, target, f"over the draws of {int(drawn):,} structures")


def reference_range(index: PointIndex, target: Id, strict: bool = True) -> Range:
    if strict:  # any one model records the fit of its draw
        drawn = {point.key.size for point in index.select(None, target)}
        index.refuse_gaps(key for key in index.planned(None, target) if key.size not in drawn)
    values = _references(index, target, None)
    return Range(
        _reference(values[0], target, "lowest of all draws"),
        _reference(values[-1], target, "highest of all draws"),
    )


def gain(
    index: PointIndex, model: Id, target: Id, size: Size = None, variant: Id = MAIN
) -> Quantity:
    point = index.point(model, target, size, variant)
    references = [run.reference_mae for run in point.runs if run.reference_mae is not None]
    if len(references) < len(point.runs):
        raise UnavailableError(f"{index.title(point.key)} has no error of the composition fit.")
    kind = "Error of the composition fit over that"
    return _of_point(index, point, fmean(references) / point.mean, "×", kind)


def control_change(index: PointIndex, control: Id) -> Quantity:
    controls = {each.name: each for each in index.description.controls}
    chosen = controls[choose("control", control, controls)]
    own, main = (
        index.point(chosen.model, chosen.target, chosen.size, variant)
        for variant in (chosen.name, MAIN)
    )
    label = f"Change in error from the main run to {index.title(own.key)}"
    change = 100 * (own.mean / main.mean - 1)
    return Quantity(change, "%", label, "table-controls", own.ids + main.ids, decimals=0)


def slope(index: PointIndex, model: Id, target: Id, strict: bool = True) -> Quantity:
    points = index.require(model, target, None, strict)
    name, known = index.model(model).name, points[0].key.target
    if len(points) < 2:
        raise UnavailableError(f"a slope needs two sizes, and {name} has one on {known}.")
    log_sizes, log_errors = np.log([(point.key.size, point.mean) for point in points]).T
    return Quantity(
        float(np.polyfit(log_sizes, log_errors, 1)[0]),
        label=f"Slope of log error against log training size for {name}, {known}",
        anchor=curves_table(known),
        runs=tuple(run for point in points for run in point.ids),
        decimals=2,
    )


def curve(index: PointIndex, model: Id, target: Id, strict: bool = True) -> list[Result]:
    return [result(index, point) for point in index.require(model, target, None, strict)]


def least(points: list[Point], measure: Callable[[Point], tuple[float, ...]]) -> list[Point]:
    """Several if they are exactly level."""
    lowest = min(map(measure, points))
    return [point for point in points if measure(point) == lowest]


def lowest_errors(points: list[Point]) -> list[Point]:
    return least(points, lambda point: (point.mean,))


def sole(index: PointIndex, level: list[Point], strict: bool) -> Result:
    """The order in which a study lists its models decides nothing."""
    if strict and len(level) > 1:
        one, other = (index.title(point.key) for point in level[:2])
        raise UnavailableError(
            f"{one} and {other} are exactly level. To take the first listed, add strict=false."
        )
    return result(index, level[0])


def best_point(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> Result:
    return sole(index, lowest_errors(index.require(None, target, size, strict)), strict)


def worst_point(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> Result:
    points = index.require(None, target, size, strict)
    return sole(index, least(points, lambda point: (-point.mean,)), strict)


def _size(index: PointIndex, target: Id, size: Size, strict: bool) -> Size:
    if size is not None:
        return size
    return index.largest_size(target) if strict else study.sizes(index, target)[-1]


def best(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> Name:
    return best_point(index, target, _size(index, target, size, strict), strict).model


def worst(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> Name:
    return worst_point(index, target, _size(index, target, size, strict), strict).model


def _ranked(index: PointIndex, target: Id, size: Size, strict: bool) -> list[Point]:
    points = index.require(None, target, _size(index, target, size, strict), strict)
    return sorted(points, key=lambda point: point.mean)


def ranking(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> list[Name]:
    return [study.name(index, point.key.model) for point in _ranked(index, target, size, strict)]


def leaders(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> list[Name]:
    points = _ranked(index, target, size, strict)
    lowest = lowest_errors(points)
    return [
        study.name(index, point.key.model)
        for point in points
        if point in lowest
        or any(compare(index.estimate(each), index.estimate(point)) == "tied" for each in lowest)
    ]
