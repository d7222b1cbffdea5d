"""Errors on the test set."""

from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from headstart.errors import InputError
from headstart.report.name import Name
from headstart.report.points import Id, Point, PointIndex, Size, choose
from headstart.report.quantity import Quantity, Range, as_quantity
from headstart.report.subsets import DIFFERENCES, SUBSETS, Subset
from headstart.report.unavailable import UnavailableError
from headstart.report.uncertainty import (
    NO_SPREAD,
    UNKNOWN_NOISE,
    Estimate,
    error_interval,
    sampling,
)
from headstart.report.vocabulary import study
from headstart.results.description import MAIN, Target

KCAL = "kcal/mol"
CHEMICAL_ACCURACY = 1
ALL_POINTS = "table-points"
_KINDS: dict[Subset, str] = {
    "all": "Mean absolute error",
    "interpolation": "Mean absolute error in interpolation",
    "extrapolation": "Mean absolute error in extrapolation",
    "conformers": "Mean absolute error in the conformer energies",
    "reactions": "Mean absolute error in the reaction energies",
}


@dataclass(frozen=True)
class Result:
    """A point as a page sees it."""

    model: Name
    target: Name
    size: Quantity
    mae: Quantity

    def __str__(self) -> str:
        return f"{self.model}, {self.target}, {self.size}: {self.mae} {KCAL}"

    __repr__ = __str__


def curves_table(index: PointIndex, target: Target, subset: Subset = "all") -> str:
    return index.anchor(f"table-{'learning-curves' if subset == 'all' else subset}", target)


def result(index: PointIndex, point: Point, subset: str = "all") -> Result:
    model, target, size, variant = point.key
    return Result(
        study.name(index, model),
        study.target_name(index, target),
        study.size(index, size),
        mae(index, model, target, size, subset, variant),
    )


def wanted_error(error: object) -> float:
    """An error that a page asks about."""
    given = as_quantity(error)
    if given.unit not in ("", KCAL) or float(given) <= 0:
        raise InputError(f"an error is a number above zero, in {KCAL}, not {given!r}")
    return float(given)


def mae(
    index: PointIndex,
    model: Id,
    target: Id,
    size: Size = None,
    subset: str = "all",
    variant: Id = MAIN,
) -> Quantity:
    """The mean absolute error."""
    point, part = index.point(model, target, size, variant), choose("subset", subset, SUBSETS)
    estimate = index.estimate(point, part)
    has_curve = point.key.variant == MAIN and part in ("all", *DIFFERENCES)
    anchor = curves_table(index, point.key.target, part) if has_curve else ALL_POINTS
    label = f"{_KINDS[part]} of {index.title(point.key)}"
    return Quantity(estimate.mean, KCAL, label, anchor, point.ids, estimate=estimate)


def interval_of(mean: Quantity) -> Range:
    if not (limits := mean.estimate and error_interval(mean.estimate)):
        raise UnavailableError(f"there is no interval: {UNKNOWN_NOISE}.")
    low, high = (
        Quantity(
            limit, KCAL, f"{mean.label}: {end} end of the 95% interval", mean.anchor, mean.runs
        )
        for limit, end in zip(limits, ("lower", "upper"), strict=True)
    )
    return Range(low, high)


def interval(
    index: PointIndex,
    model: Id,
    target: Id,
    size: Size = None,
    subset: str = "all",
    variant: Id = MAIN,
) -> Range:
    """The 95% interval of the mean absolute error, as a range."""
    return interval_of(mae(index, model, target, size, subset, variant))


def seeds(
    index: PointIndex, model: Id, target: Id, size: Size = None, variant: Id = MAIN
) -> Quantity:
    """How many seeds finished."""
    point = index.point(model, target, size, variant)
    return _of_point(index, point, len(point.runs), "", "Seeds")


def _of_point(index: PointIndex, point: Point, value: float, unit: str, kind: str) -> Quantity:
    return Quantity(value, unit, f"{kind} of {index.title(point.key)}", ALL_POINTS, point.ids)


def with_errors(index: PointIndex, point: Point) -> Point:
    if not point.errors:
        raise UnavailableError(f"{index.title(point.key)} has no per-molecule errors.")
    return point


def rmse(
    index: PointIndex, model: Id, target: Id, size: Size = None, variant: Id = MAIN
) -> Quantity:
    """The root-mean-square error."""
    point = with_errors(index, index.point(model, target, size, variant))
    value = fmean(np.sqrt(np.square(each, dtype=np.float64).mean()) for each in point.errors)
    return _of_point(index, point, value, KCAL, "Root-mean-square error")


def bias(
    index: PointIndex, model: Id, target: Id, size: Size = None, variant: Id = MAIN
) -> Quantity:
    """The mean of prediction minus reference."""
    point = with_errors(index, index.point(model, target, size, variant))
    value = fmean(each.mean(dtype=np.float64) for each in point.errors)
    return _of_point(index, point, value, KCAL, "Mean signed error")


def extrapolation_ratio(index: PointIndex, model: Id, target: Id, size: Size = None) -> Quantity:
    """The extrapolation error divided by the interpolation error."""
    outside, inside = (
        mae(index, model, target, size, subset) for subset in ("extrapolation", "interpolation")
    )
    title = index.title(index.point(model, target, size).key)
    label = f"Extrapolation over interpolation error of {title}"
    return (outside / inside).named(label, ALL_POINTS, "×")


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


def _reference(index: PointIndex, value: float, target: Id, which: str) -> Quantity:
    known = index.target(target)
    label = f"Error of the composition fit alone on the {known} target, {which}"
    return Quantity(value, KCAL, label, curves_table(index, known))


def _baseline_alone(index: PointIndex, target: Target, subset: Subset) -> Quantity:
    test_set, scored = index.description.test_set, index.scored(subset)
    stored = test_set.baseline_errors.get(target) if test_set else None
    if not (scored and stored and (errors := scored.absolute([np.array(stored)])).any()):
        raise UnavailableError(f"the file has no baseline error for the {subset} of {target}.")
    estimate = Estimate(float(errors.mean()), 1, NO_SPREAD, sampling(errors, scored.units, subset))
    label = f"{_KINDS[subset]} of {study.baseline_name(index, target)} alone"
    anchor = curves_table(index, target, subset)
    return Quantity(estimate.mean, KCAL, label, anchor, estimate=estimate)


def reference_mae(
    index: PointIndex, target: Id, size: Size = None, subset: str = "all"
) -> Quantity:
    """The error with no learning: that of the composition fit, on top of the target's baseline.

    For `"conformers"` and `"reactions"` the fit cancels, which leaves the baseline alone at every
    size. `beats` and `tied` can compare a model with that.
    """
    if (part := choose("subset", subset, ("all", *DIFFERENCES))) != "all":
        return _baseline_alone(index, index.target(target), part)
    drawn = index.size_or_largest(size, target)
    mean = fmean(_references(index, target, drawn))
    return _reference(index, mean, target, f"over the draws of {drawn:,} structures")


def reference_range(index: PointIndex, target: Id, strict: bool = True) -> Range:
    """The range of the error with no learning, over all draws."""
    if strict:  # any one model records the fit of its draw
        drawn = {point.key.size for point in index.select(None, target)}
        index.refuse_gaps(key for key in index.planned(None, target) if key.size not in drawn)
    values = _references(index, target, None)
    return Range(
        _reference(index, values[0], target, "lowest of all draws"),
        _reference(index, values[-1], target, "highest of all draws"),
    )


def gain(
    index: PointIndex, model: Id, target: Id, size: Size = None, variant: Id = MAIN
) -> Quantity:
    """The error with no learning divided by the model's."""
    point = index.point(model, target, size, variant)
    references = [run.reference_mae for run in point.runs if run.reference_mae is not None]
    if len(references) < len(point.runs):
        raise UnavailableError(f"{index.title(point.key)} has no error of the composition fit.")
    unlearnt = _reference(index, fmean(references), target, "over the draws of these runs")
    label = f"Error of the composition fit over that of {index.title(point.key)}"
    return (unlearnt / mae(index, model, target, size, "all", variant)).named(
        label, ALL_POINTS, "×"
    )


def control_change(index: PointIndex, control: Id) -> Quantity:
    """The change in error from the main run to a control, as a percentage."""
    controls = {each.name: each for each in index.description.controls}
    chosen = controls[choose("control", control, controls)]
    where = chosen.model, chosen.target, chosen.size
    own, main = (mae(index, *where, variant=variant) for variant in (chosen.name, MAIN))
    title = index.title(index.point(*where, chosen.name).key)
    label = f"Change in error from the main run to {title}"
    return replace(((own / main - 1) * 100).named(label, "table-controls", "%"), decimals=0)


def slope(
    index: PointIndex, model: Id, target: Id, strict: bool = True, subset: str = "all"
) -> Quantity:
    """The fitted slope of the learning curve on log-log axes."""
    points = curve(index, model, target, strict, subset)
    name, known = index.model(model).name, index.target(target)
    if len(points) < 2:
        raise UnavailableError(f"a slope needs two sizes, and {name} has one on {known}.")
    log_sizes, log_errors = np.log([(point.size.value, point.mae.value) for point in points]).T
    which = "" if subset == "all" else f" ({subset})"
    return Quantity(
        float(np.polyfit(log_sizes, log_errors, 1)[0]),
        label=f"Slope of log error{which} against log training size for {name}, {known}",
        anchor=points[0].mae.anchor,
        runs=tuple(run for point in points for run in point.mae.runs),
        decimals=2,
    )


def curve(
    index: PointIndex, model: Id, target: Id, strict: bool = True, subset: str = "all"
) -> list[Result]:
    """The model's points, by rising size."""
    return [result(index, point, subset) for point in index.require(model, target, None, strict)]
