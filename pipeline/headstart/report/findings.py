"""The conclusions that the results page draws. They go by the finished runs."""

from itertools import takewhile
from typing import NamedTuple

from headstart.report.name import Name
from headstart.report.points import Point, PointIndex, remembered
from headstart.report.quantity import Quantity, Range
from headstart.report.subsets import Subset
from headstart.report.unavailable import maybe
from headstart.report.uncertainty import Outcome
from headstart.report.vocabulary import (
    accuracy,
    baselines,
    groups,
    rankings,
    reach,
    study,
    whole_cost,
    worth,
)
from headstart.report.vocabulary.accuracy import Result, result
from headstart.report.vocabulary.claims import outcome
from headstart.results.description import DIRECT, Target


class Saving(NamedTuple):
    """What one baseline saves one model. What the runs do not tell is None."""

    model: Name
    direct: Result | None
    helped: Result | None
    """Both at the largest size that they share."""
    outcome: Outcome | None
    error: Quantity
    """At which the rest is counted."""
    data: Quantity | None
    labels: Quantity | None
    cost: Quantity | None
    break_even: Quantity | None
    is_dearer: bool


class Advice(NamedTuple):
    """Which baseline to use."""

    target: Name
    budget: Quantity | None
    """The whole cost at which it has the lowest error; None if it was chosen on equal data."""
    error: Quantity
    rivals: list[tuple[Name, Quantity]]
    """The others that were compared with it, and their errors."""
    tied: list[Name]
    """Those of them that equal data cannot tell from it."""
    early_leads: list[tuple[Result, Result]]
    """Those of them that win with little data only: where each last wins, and what it beats."""
    uncosted: list[Result]
    """Baselines with a lower error on equal data, but no recorded cost."""
    saving: Saving | None


class Need(NamedTuple):
    """The least training data with which a model reaches 1 kcal/mol."""

    model: Name
    target: Name
    size: Quantity
    projection: Range | None


class Differences(NamedTuple):
    """How learning on top of a baseline changes conformer or reaction energies."""

    subset: Subset
    target: Name
    alone: Quantity
    best: Result
    outcome: Outcome
    """Of the best model against the baseline alone."""
    worse: list[Name]
    """Models that lose to the baseline alone."""
    rising: list[Name]
    """Models whose largest size loses to their smallest."""


class WeakSpot(NamedTuple):
    by: str
    group: str
    error: Quantity


def lowest(index: PointIndex) -> Result | None:
    points = index.select()
    return result(index, rankings.lowest_errors(points)[0]) if points else None


@remembered
def saving(index: PointIndex, target: Target) -> Saving | None:
    if not (model := baselines.witness(index)) or not index.select(model, target):
        return None
    direct = helped = None
    if sizes := worth.paired_sizes(index, model, target):
        direct, helped = (result(index, index.point(model, t, sizes[-1])) for t in (DIRECT, target))
    data, labels, cost = (
        worth.telling(maybe(factor, index, model, target, False))
        for factor in (worth.data_saved, worth.labels_saved, worth.cost_saved)
    )
    return Saving(
        study.name(index, model),
        direct,
        helped,
        outcome(helped, direct) if helped and direct else None,
        worth.matched_error(index, model, target, False),
        data,
        labels if whole_cost.counts_validation(index) else None,
        cost,
        maybe(worth.break_even, index, model, target, False),
        cost is not None and cost.value < 1,
    )


@remembered
def advice(index: PointIndex) -> Advice | None:
    """A baseline of unknown cost may be as dear as the labels, so it is only ever mentioned."""
    if not (points := maybe(baselines.comparable_points, index)):
        return None
    equal_data = {target: result(index, point) for target, point in points.items()}
    costed = [t for t in equal_data if maybe(whole_cost.single_point_cost, index, t) is not None]
    errors = {t: e for t in costed if (e := maybe(baselines.error_at_budget, index, t))}
    budget = baselines.budget(index) if len(errors) > 1 else None
    if budget is None:
        errors = {target: equal_data[target].mae for target in costed or equal_data}
    first, *others = sorted(errors, key=lambda target: errors[target].value)
    own = equal_data[first]
    return Advice(
        own.target,
        budget,
        errors[first],
        [(equal_data[target].target, errors[target]) for target in others],
        [equal_data[t].target for t in others if outcome(own, equal_data[t]) == "tied"],
        [lead for target in others if (lead := _early_lead(index, target, first))],
        [each for t, each in equal_data.items() if t not in costed and each.mae < own.mae],
        saving(index, first),
    )


def _early_lead(index: PointIndex, rival: Target, advised: Target) -> tuple[Result, Result] | None:
    pairs = [
        (result(index, points[rival]), result(index, points[advised]))
        for points in baselines.comparable_curves(index)
    ]
    won = list(takewhile(lambda pair: outcome(*pair) == "lower", pairs))
    return won[-1] if 0 < len(won) < len(pairs) else None


def need(index: PointIndex, target: Target) -> Need | None:
    """On the direct target, of the models that learn from scratch, if there are any."""
    models = list(dict.fromkeys(point.key.model for point in index.select(None, target)))
    if target == DIRECT:
        models = [model for model in models if not study.reads_calculation(index, model)] or models
    sizes = {model: reach.size_for(index, model, target, strict=False) for model in models}

    def shortfall(model: str) -> tuple[float, float]:
        errors = [point.mean for point in index.select(model, target)]
        if sizes[model].bound == "more than":
            return float("inf"), min(errors)
        return sizes[model].value, errors[0]

    if (model := min(models, key=shortfall, default=None)) is None:
        return None
    projection = maybe(reach.projected_size, index, model, target, strict=False)
    return Need(
        study.name(index, model), study.target_name(index, target), sizes[model], projection
    )


def is_too_few(index: PointIndex, subset: Subset) -> bool:
    """A handful of conformers or reactions, often mere repeats, supports no conclusion."""
    scored = index.scored(subset)
    return scored is not None and len(scored.units) < groups.FEWEST_STRUCTURES


def differences(index: PointIndex, target: Target, subset: Subset) -> Differences | None:
    """For each model at its largest size."""
    if is_too_few(index, subset):
        return None
    curves = [
        [result(index, p, subset) for p in index.select(model, target) if index.maes(p, subset)]
        for model in index.models
    ]
    alone = maybe(accuracy.reference_mae, index, target, None, subset)
    if not (alone and (curves := [curve for curve in curves if curve])):
        return None
    best = min((curve[-1] for curve in curves), key=lambda each: each.mae.value)
    return Differences(
        subset,
        best.target,
        alone,
        best,
        outcome(best, alone),
        [curve[-1].model for curve in curves if outcome(curve[-1], alone) == "higher"],
        [curve[0].model for curve in curves if outcome(curve[-1], curve[0]) == "higher"],
    )


def examined(index: PointIndex) -> Point | None:
    """The point whose failures are put into words: the best on the advised baseline, if any."""
    advised = found.target.value if (found := advice(index)) else None
    resolved = (maybe(groups.resolved_points, index, target) or [] for target in index.targets)
    points = [point for each in resolved for point in each]
    return min(points, key=lambda point: (point.key.target != advised, point.mean), default=None)


def weak_spots(index: PointIndex, point: Point) -> list[WeakSpot]:
    """Its hardest element, charge and origin, among those with enough structures for a mean."""
    errors, found = point.absolute_errors(), []
    for by in groups.KINDS:
        members = maybe(groups.members, index, by) or {}
        sizable = [name for name, own in members.items() if len(own) >= groups.FEWEST_STRUCTURES]
        if len(sizable) > 1:
            group = max(sizable, key=lambda name: errors[members[name]].mean())
            found.append(WeakSpot(by, group, groups.group_error(index, point, errors, by, group)))
    return found


def size_trend(index: PointIndex, point: Point) -> list[tuple[str, Quantity]]:
    """Its errors on the smallest and the largest test molecules within the pool's range."""
    split = index.description.split
    inside = [g for g in groups.size_groups(index) if split and g.high <= split.extrapolation_above]
    ends = [inside[0], inside[-1]] if len(inside) > 1 else []
    return [(g.title, e) for g, e in zip(ends, groups.size_errors(index, point, ends), strict=True)]
