"""What a head start is worth: a baseline's target against the direct one."""

from dataclasses import replace

from headstart.report.points import Id, Point, PointIndex, Size
from headstart.report.quantity import Quantity, Range
from headstart.report.rounding import CORE_HOURS, Limit
from headstart.report.unavailable import UnavailableError
from headstart.report.uncertainty import compare, ratio_interval
from headstart.report.vocabulary import reach, whole_cost
from headstart.report.vocabulary.accuracy import Result, mae
from headstart.report.vocabulary.costs import device_of, full_cost
from headstart.report.vocabulary.rankings import least, lowest_errors, sole
from headstart.report.vocabulary.study import (
    NONE_STANDS_FOR_DIRECT,
    baseline_target,
    standing_for_target,
)
from headstart.results.description import DELTA, DIRECT

SAVINGS = "table-savings"
_OPPOSITE: dict[Limit, Limit] = {"": "", "more than": "less than", "less than": "more than"}


def _planned_pairs(index: PointIndex, model: Id | None, target: Id) -> list[int]:
    sizes = [{*index.planned_sizes(each, model)} for each in (DIRECT, target)]
    return sorted(sizes[0] & sizes[1])


def paired_sizes(index: PointIndex, model: Id, target: Id) -> list[int]:
    """Where the model has finished on both targets."""
    direct = {point.key.size for point in index.select(model, DIRECT)}
    return [point.key.size for point in index.select(model, target) if point.key.size in direct]


def paired_models(index: PointIndex, target: Id) -> list[str]:
    """Those with a finished run on both targets, of whatever sizes."""
    return [m for m in index.models if index.select(m, DIRECT) and index.select(m, target)]


def error_ratio(index: PointIndex, model: Id, size: Size = None, target: Id = DELTA) -> Quantity:
    """The direct error divided by the target's; by default at the largest size that both plan."""
    known = baseline_target(index, target)
    if size is None:
        size = max(_planned_pairs(index, None, known), default=None)
    helped = index.point(model, known, size).key
    errors = [mae(index, model, each, helped.size) for each in (DIRECT, known)]
    label = f"Direct over {known} error of {index.model(model).name} at {helped.size:,} structures"
    return (errors[0] / errors[1]).named(label, "table-error-ratio", "×")


def ratio_limits(index: PointIndex, model: Id, size: Size, target: Id) -> Range | None:
    """The paired 95% interval of `error_ratio`."""
    estimates = (index.estimate(index.point(model, each, size)) for each in (DIRECT, target))
    return Range(*map(Quantity, limits)) if (limits := ratio_interval(*estimates)) else None


def error_ratios(
    index: PointIndex, size: Size = None, strict: bool = True, target: Id = DELTA
) -> list[Quantity]:
    """The `error_ratio` of every model; without a size, at every size."""
    known = baseline_target(index, target)
    if strict:
        pairs = {model: _planned_pairs(index, model, known) for model in index.models}
        keys = [key for each in (DIRECT, known) for key in index.planned(None, each, size)]
        index.refuse_gaps(key for key in keys if key.size in pairs[key.model])
    ratios = [
        error_ratio(index, model, each, known)
        for model in index.models
        for each in paired_sizes(index, model, known)
        if size is None or size == each
    ]
    if not ratios:
        raise UnavailableError("no model has finished on both targets at such a size.")
    return ratios


def _factor(above: Quantity, below: Quantity, label: str, anchor: str) -> Quantity:
    """A quotient in which either number may be a limit."""
    bounds = {above.bound, _OPPOSITE[below.bound]} - {""}
    if len(bounds) > 1:
        raise UnavailableError(f"the runs set no limit to this: {label}.")
    if not bounds:
        return (above / below).named(label, anchor, "×")
    runs = tuple(dict.fromkeys(above.runs + below.runs))
    return Quantity(above.value / below.value, "×", label, anchor, runs, bounds.pop())


def telling(factor: Quantity | None) -> Quantity | None:
    """A saving, unless it is a limit that leaves open whether anything is saved."""
    if factor is None or not factor.bound:
        return factor
    tells = factor.value >= 1.05 if factor.bound == "more than" else factor.value <= 0.95
    return factor if tells else None


def _helped(index: PointIndex, model: Id, size: Size, target: Id) -> Point:
    known = baseline_target(index, target)
    smallest = min(index.planned_sizes(known), default=None)
    return index.point(model, known, smallest if size is None else size)


def data_factor(
    index: PointIndex, model: Id, size: Size = None, strict: bool = True, target: Id = DELTA
) -> Quantity:
    """How many times more training structures the direct target needs to match the target at that
    size, by default its smallest. Outside the measured range it is a limit.
    """
    point = _helped(index, model, size, target)
    title = index.title(point.key)
    own = Quantity(point.key.size, "", f"Training size of {title}", "learning-curves", point.ids)
    label = f"How many times more data the direct target needs to match {title}"
    direct = reach.size_for(index, model, DIRECT, point.mean, strict)
    return _factor(direct, own, label, "table-data-factor")


def label_factor(
    index: PointIndex, model: Id, size: Size = None, strict: bool = True, target: Id = DELTA
) -> Quantity:
    """Like `data_factor`, but counted in `labels`, so with the validation set on both sides."""
    point = _helped(index, model, size, target)
    label = f"How many times more labels the direct target needs to match {index.title(point.key)}"
    direct = reach.labels_for(index, model, DIRECT, point.mean, strict)
    return _factor(direct, whole_cost.labels(index, *point.key[:3]), label, "table-label-factor")


def matched_error(
    index: PointIndex, model: Id, target: Id = DELTA, strict: bool = True
) -> Quantity:
    """The lowest error that the model reaches both on the direct target and on this one."""
    both = DIRECT, baseline_target(index, target)
    lowest = (lowest_errors(index.require(model, each, None, strict))[0] for each in both)
    return mae(index, *max(lowest, key=lambda point: point.mean).key[:3])


def to_match(
    index: PointIndex, model: Id, target: Id, strict: bool, measure: reach.Measure, kind: str
) -> tuple[Quantity, Quantity]:
    """What the direct target and this one take to reach `matched_error`."""
    error = matched_error(index, model, target, strict)
    direct, helped = (
        replace(reach.needed(index, model, each, error, strict, measure, kind), anchor=SAVINGS)
        for each in (DIRECT, target)
    )
    return direct, helped


def _saved(
    index: PointIndex, model: Id, target: Id, strict: bool, measure: reach.Measure, kind: str
) -> Quantity:
    pair = to_match(index, model, target, strict, measure, kind)
    label = f"{kind}, direct over {target}, for {index.model(model).name} at equal error"
    return _factor(*pair, label, SAVINGS)


def data_saved(index: PointIndex, model: Id, target: Id = DELTA, strict: bool = True) -> Quantity:
    """The training size that direct needs to reach `matched_error`, divided by the target's."""
    return _saved(index, model, target, strict, reach.training_size, "Training size")


def labels_saved(index: PointIndex, model: Id, target: Id = DELTA, strict: bool = True) -> Quantity:
    """The `labels` that direct needs to reach `matched_error`, divided by the target's."""
    return _saved(index, model, target, strict, whole_cost.labels, "Labels")


def cost_saved(index: PointIndex, model: Id, target: Id = DELTA, strict: bool = True) -> Quantity:
    """The `total_cost` of direct at `matched_error`, divided by the target's."""
    return _saved(index, model, target, strict, whole_cost.total_cost, "Whole cost")


def break_even(index: PointIndex, model: Id, target: Id = DELTA, strict: bool = True) -> Quantity:
    """The price of one label above which the target reaches `matched_error` more cheaply than
    direct. It is zero where the head start pays at any price, and needs no `label_cpu_seconds`.
    """
    name = index.model(model).name
    labels = to_match(index, model, target, strict, whole_cost.labels, "Labels")
    direct, helped = to_match(index, model, target, strict, whole_cost.computing_cost, "Computing")
    if direct.bound or helped.bound == "more than":
        raise UnavailableError(f"the runs of {name} do not tell when {target} pays.")
    if (fewer := labels[0].value - labels[1].value) <= 0:
        raise UnavailableError(f"{target} is not shown to save {name} any labels.")
    price = max(helped.value - direct.value, 0) / fewer
    label = f"Price of a label above which {target} pays for {name}"
    bound = helped.bound if price else ""
    return Quantity(price, CORE_HOURS, label, SAVINGS, direct.runs + helped.runs, bound)


def _best_direct(index: PointIndex, strict: bool) -> list[Point]:
    if points := standing_for_target(index, index.require(None, DIRECT, None, strict)):
        return lowest_errors(points)
    raise UnavailableError(NONE_STANDS_FOR_DIRECT)


def best_direct(index: PointIndex, strict: bool = True) -> Result:
    """The direct point with the lowest error, among the models that have no head start there.

    A model that reads a calculation's electronic structure has one, and is left out.
    """
    return sole(index, _best_direct(index, strict), strict)


def _wins(index: PointIndex, target: Id, beyond_noise: bool, strict: bool) -> list[Point]:
    """The target's points that are better than the best direct one."""
    rivals = _best_direct(index, strict)
    own = index.require(None, baseline_target(index, target), None, strict)
    wins = [point for point in own if point.mean < rivals[0].mean]
    if beyond_noise:
        for rival in map(index.estimate, rivals):
            wins = [point for point in wins if compare(index.estimate(point), rival) == "lower"]
    if not wins:
        relation = "beats" if beyond_noise else "has a lower error than"
        raise UnavailableError(f"no {target} run {relation} {index.title(rivals[0].key)}.")
    return wins


def unpriced_wins(index: PointIndex, target: Id, beyond_noise: bool) -> list[Point]:
    """Those that may be the cheapest, but ran on a GPU or record no cost."""
    return [p for p in _wins(index, target, beyond_noise, False) if device_of(p) != "cpu"]


def cheapest_win(
    index: PointIndex, beyond_noise: bool = True, strict: bool = True, target: Id = DELTA
) -> Result:
    """The target's point with the lowest `full_cost` that beats `best_direct`.

    With `beyond_noise=false`, a lower mean is enough. A winner without a cost in core-hours fails
    the build, or with `strict=false` is left out.
    """
    wins = _wins(index, target, beyond_noise, strict)
    unpriced = unpriced_wins(index, target, beyond_noise)
    if unpriced == wins:
        raise UnavailableError(f"none of the winning {target} runs has a cost in core-hours.")
    if unpriced and strict:
        raise UnavailableError(
            f"{index.title(unpriced[0].key)} wins too, but has no cost in core-hours. "
            "To leave it out, add strict=false."
        )
    priced = [point for point in wins if point not in unpriced]
    return sole(
        index, least(priced, lambda p: (full_cost(index, *p.key[:3]).value, p.mean)), strict
    )


def smallest_win(
    index: PointIndex, beyond_noise: bool = True, strict: bool = True, target: Id = DELTA
) -> Result:
    """Like `cheapest_win`, but the point with the smallest training size."""
    wins = _wins(index, target, beyond_noise, strict)
    return sole(index, least(wins, lambda point: (point.key.size, point.mean)), strict)
