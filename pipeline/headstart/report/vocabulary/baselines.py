"""Which baseline is best: by error, by its own cost, by labels saved and by the whole cost."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from headstart.report.name import Name
from headstart.report.points import Point, PointIndex, choose, remembered
from headstart.report.quantity import Quantity
from headstart.report.rounding import CORE_HOURS
from headstart.report.unavailable import UnavailableError, maybe
from headstart.report.vocabulary import costs, study, whole_cost, worth
from headstart.report.vocabulary.accuracy import KCAL, mae
from headstart.report.vocabulary.rankings import lowest_errors
from headstart.results.description import DIRECT, Target

TABLE = "table-baselines"


@remembered
def comparable_curves(index: PointIndex) -> list[dict[Target, Point]]:
    """Each baseline's best point among the models and sizes that all of them have, by size."""
    finished = [{(p.key.size, p.key.model) for p in index.select(None, t)} for t in index.baselines]
    if not (shared := set.intersection(*finished) if finished else set()):
        raise UnavailableError("no model has finished at one size on all baselines.")

    def best(target: Target, size: int) -> Point:
        models = [model for model in index.models if (size, model) in shared]
        return lowest_errors([index.point(model, target, size) for model in models])[0]

    sizes = sorted({size for size, _ in shared})
    return [{target: best(target, size) for target in index.baselines} for size in sizes]


def comparable_points(index: PointIndex) -> dict[Target, Point]:
    return comparable_curves(index)[-1]


@remembered
def witness(index: PointIndex) -> str | None:
    """The model whose savings stand for the study's: the best on the direct target.

    One that reads a calculation has much of the head start there already, so it comes last.
    """

    def merit(model: str) -> tuple[int, bool, bool, float]:
        return (
            -sum(bool(index.select(model, target)) for target in index.baselines),
            study.has_own_head_start(index, model),
            study.reads_calculation(index, model),
            min(point.mean for point in index.select(model, DIRECT)),
        )

    paired = [model for target in index.baselines for model in worth.paired_models(index, target)]
    return min(paired, key=merit, default=None)


@remembered
def _costed(index: PointIndex, target: Target) -> list[tuple[Quantity, Point]]:
    return [pair for pair in whole_cost.totals(index, target) if not pair[0].bound]


def budget(index: PointIndex) -> Quantity:
    """The largest whole cost that the runs of every baseline with a recorded cost extend to."""
    costed = [_costed(index, target) for target in index.baselines]
    spent = [max(total.value for total, _ in pairs) for pairs in costed if pairs]
    if not spent:
        raise UnavailableError("no baseline has runs with a whole cost.")
    return Quantity(min(spent), CORE_HOURS, "The whole cost at which baselines are compared", TABLE)


def error_at_budget(index: PointIndex, target: Target) -> Quantity:
    """The lowest of its models, by log-log interpolation along each one's own curve."""
    costed, hours, errors = _costed(index, target), budget(index).value, []
    for model in index.models:
        own = costs.unbeaten([pair for pair in costed if pair[1].key.model == model])
        if own and own[0][0].value <= hours:
            logs = np.log([(total.value, point.mean) for total, point in own]).T
            errors.append(np.exp(np.interp(np.log(hours), *logs)))
    if not errors:
        raise UnavailableError(f"no {target} run has a whole cost within that of the others.")
    label = f"Lowest error on the {target} target at equal whole cost, interpolated"
    runs = tuple(run for _, point in costed for run in point.ids)
    return Quantity(min(errors), KCAL, label, TABLE, runs)


def _error(index: PointIndex, target: Target) -> Quantity:
    return mae(index, *comparable_points(index)[target].key[:3])


def _labels(index: PointIndex, target: Target) -> Quantity:
    model = study.known(witness(index), "a model on both the direct target and a baseline")
    return worth.labels_saved(index, model, target, strict=False)


_MEASURES: dict[str, Callable[[PointIndex, Target], Quantity]] = {
    "error": _error,
    "cost": whole_cost.single_point_cost,
    "labels": _labels,
    "total_cost": error_at_budget,
}


def baselines(index: PointIndex, by: str = "error", strict: bool = True) -> list[Name]:
    """The baselines' targets, best first, as the table `"baselines"` compares them.

    They are ranked by `"error"` after learning on equal data, by the `"cost"` of a single point, by
    `"labels"` saved, or by the error at equal `"total_cost"`. Level ones go by error. One that
    lacks the measure fails the build, or with `strict=false` is left out. Savings that are only
    limits, and leave the order open, give no ranking.
    """
    measure = _MEASURES[choose("measure", by, _MEASURES)]
    if strict:
        index.refuse_gaps(key for key in index.planned() if key.target != DIRECT or by == "labels")
    values = {t: measure(index, t) if strict else maybe(measure, index, t) for t in index.baselines}
    known = {target: value for target, value in values.items() if value is not None}
    if not known:
        raise UnavailableError(f"no baseline can be ranked by {by}.")
    sign = -1 if by == "labels" else 1
    order = sorted(known, key=lambda t: (sign * known[t].value, maybe(_error, index, t) or 0))
    for one, other in pairwise(known[target] for target in order):
        if one.bound == "less than" or other.bound == "more than":
            raise UnavailableError(f"savings of {one!r} and of {other!r} cannot be ranked.")
    return [study.target_name(index, target) for target in order]
