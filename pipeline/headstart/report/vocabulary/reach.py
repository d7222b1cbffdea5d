"""What it takes to reach a wanted error, read off a learning curve."""

import math
from collections.abc import Callable
from itertools import accumulate

import numpy as np

from headstart.report.points import Id, PointIndex
from headstart.report.quantity import Quantity, Range
from headstart.report.rounding import Limit, number_text
from headstart.report.unavailable import UnavailableError
from headstart.report.uncertainty import UNKNOWN_NOISE, error_interval, ratio_interval
from headstart.report.vocabulary import whole_cost
from headstart.report.vocabulary.accuracy import CHEMICAL_ACCURACY, KCAL, wanted_error

TABLE = "table-size-for"
FURTHEST_PROJECTION = 30
"""Times the largest measured size."""
Measure = Callable[[PointIndex, str, str, int], Quantity]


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


def _goal(index: PointIndex, model: Id, target: Id, error: float) -> str:
    name = index.model(model).name
    return f"{name}, {index.target(target)} to reach {number_text(error)} {KCAL}"


def needed(
    index: PointIndex,
    model: Id,
    target: Id,
    error: object,
    strict: bool,
    measure: Measure,
    kind: str,
) -> Quantity:
    """Any measure of a curve's points, where the curve reaches an error."""
    wanted, points = wanted_error(error), index.require(model, target, None, strict)
    sizes = [point.key.size for point in points]
    size, bound = size_needed(sizes, [point.mean for point in points], wanted)
    measured = [measure(index, *point.key[:3]) for point in points]
    label = f"{kind} for {_goal(index, model, target, wanted)}"
    if any(each.bound for each in measured):
        if bound == "less than":
            raise UnavailableError(f"{label} is not known, as the baseline's cost is not.")
        bound = "more than"
    value = float(np.interp(size, sizes, [each.value for each in measured]))
    runs = tuple(run for point in points for run in point.ids)
    decimals = None if measured[0].unit else 0
    return Quantity(value, measured[0].unit, label, TABLE, runs, bound, decimals=decimals)


def training_size(index: PointIndex, model: str, target: str, size: int) -> Quantity:
    return Quantity(size)


def size_for(
    index: PointIndex, model: Id, target: Id, error: float = CHEMICAL_ACCURACY, strict: bool = True
) -> Quantity:
    """The training size that reaches an error, by log-log interpolation on the curve's running
    minimum. Outside the measured range it is a limit: "more than" or "less than".
    """
    return needed(index, model, target, error, strict, training_size, "Training size")


def labels_for(
    index: PointIndex, model: Id, target: Id, error: float = CHEMICAL_ACCURACY, strict: bool = True
) -> Quantity:
    """The `labels` at the training size that reaches an error."""
    return needed(index, model, target, error, strict, whole_cost.labels, "Labels")


def cost_for(
    index: PointIndex, model: Id, target: Id, error: float = CHEMICAL_ACCURACY, strict: bool = True
) -> Quantity:
    """The `total_cost` at the training size that reaches an error."""
    return needed(index, model, target, error, strict, whole_cost.total_cost, "Whole cost")


def projected_size(
    index: PointIndex, model: Id, target: Id, error: float = CHEMICAL_ACCURACY, strict: bool = True
) -> Range:
    """For an error that the curve does not reach, the range of sizes at which it would.

    This is a projection, so say so. It continues the power law between the third-last size and the
    last, from both ends of the 95% intervals of its slope and of the last error. A curve that
    levels off needs more. There is no answer beyond 30 times the largest size. In the example,
    18 of 22 projections from 1,000 structures to 2,500 held.
    """
    wanted, points = wanted_error(error), index.require(model, target, None, strict)
    goal = _goal(index, model, target, wanted)
    if wanted >= min(point.mean for point in points):
        raise UnavailableError(f"no projection is needed for {goal}: use size_for.")
    if len(points) < 3:
        raise UnavailableError(f"a projection needs three sizes for {goal}.")
    first, last = points[-3], points[-1]
    start = error_interval(index.estimate(last))
    fall = ratio_interval(index.estimate(first), index.estimate(last))
    if not (start and fall):
        raise UnavailableError(f"there is no projection: {UNKNOWN_NOISE}.")
    shallow, steep = np.log(fall) / math.log(last.key.size / first.key.size)
    near, far = np.log(np.maximum(np.divide(start, wanted), 1))
    if far >= shallow * math.log(FURTHEST_PROJECTION):
        raise UnavailableError(f"it would take a projection too far from the data for {goal}.")
    low, high = (
        Quantity(
            last.key.size * math.exp(distance),
            label=f"Projected, not measured: {end} end of the training size for {goal}",
            anchor=TABLE,
            runs=first.ids + last.ids,
            digits=2,
        )
        for end, distance in (("lower", near / steep), ("upper", far / shallow))
    )
    return Range(low, high)
