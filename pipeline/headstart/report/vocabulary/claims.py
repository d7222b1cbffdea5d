"""Helpers for claims. Each answers with its evidence."""

from collections.abc import Iterable

from headstart.errors import InputError
from headstart.report.points import Id, PointIndex, Size, choose
from headstart.report.quantity import Quantity, Verdict
from headstart.report.rounding import number_text
from headstart.report.unavailable import UnavailableError
from headstart.report.uncertainty import UNKNOWN_NOISE, Estimate, Outcome, compare, ratio_interval
from headstart.report.vocabulary.accuracy import Result, mae
from headstart.report.vocabulary.costs import device_of, frontier_points
from headstart.report.vocabulary.rankings import entrants
from headstart.report.vocabulary.study import baseline_target
from headstart.results.description import DELTA, DIRECT

Error = Quantity | Result


def _estimate(error: object) -> Estimate:
    quantity = error.mae if isinstance(error, Result) else error
    if not isinstance(quantity, Quantity) or quantity.estimate is None:
        raise InputError("only errors as mae(...) gives them can be compared beyond the noise")
    return quantity.estimate


def outcome(one: Error, other: Error) -> Outcome:
    return compare(_estimate(one), _estimate(other))


def _verdict(wanted: Outcome, one: Error, other: Error) -> Verdict:
    first, second = _estimate(one), _estimate(other)
    means = f"{number_text(first.mean)} against {number_text(second.mean)} kcal/mol"
    if limits := ratio_interval(first, second):
        noise = f"95% interval of their ratio {number_text(limits[0])} to {number_text(limits[1])}"
    else:
        noise = UNKNOWN_NOISE
    return Verdict(compare(first, second) == wanted, f"{means}; {noise}")


def beats(index: PointIndex, one: Error, other: Error) -> Verdict:
    """The first error or point is lower than the second, beyond the noise."""
    return _verdict("lower", one, other)


def tied(index: PointIndex, one: Error, other: Error) -> Verdict:
    """Two errors or points differ by less than the noise."""
    return _verdict("tied", one, other)


def _lower(index: PointIndex, one: Error, other: Error) -> Verdict:
    return Verdict(_estimate(one).mean < _estimate(other).mean, beats(index, one, other).evidence)


def _all(cases: Iterable[tuple[str, Verdict]]) -> Verdict:
    if not (verdicts := list(cases)):
        raise UnavailableError("there is nothing to compare.")
    failures = [(case, verdict) for case, verdict in verdicts if not verdict]
    shown = failures or verdicts[:1]
    evidence = " | ".join(f"{case}: {verdict.evidence}" for case, verdict in shown)
    if not failures and len(verdicts) > 1:
        evidence = f"It holds in all {len(verdicts)} cases. The first is {evidence}"
    return Verdict(not failures, evidence)


def _intact(index: PointIndex, model: Id, target: Id, size: Size) -> Quantity:
    """The error. "Every" must not pass over a failed seed: the survivors flatter a model."""
    key = index.point(model, target, size).key
    if index.gaps.get(key) == "failed":
        raise UnavailableError(f"a seed of {index.title(key)} failed.")
    return mae(index, model, target, size)


def beats_all(index: PointIndex, model: Id, target: Id, size: Size = None) -> Verdict:
    """The model beats every other model of the target at that size."""
    own = index.point(model, target, index.largest_size(target) if size is None else size).key
    error = _intact(index, *own[:3])
    return _all(
        (index.models[other].name, beats(index, error, _intact(index, other, target, own.size)))
        for other in entrants(index, target)
        if other != own.model
    )


def at_every_size(
    index: PointIndex, one: list[Result], relation: str, other: list[Result]
) -> Verdict:
    """At every size, one `curve` is `"lower"` than, `"beats"` or is `"tied"` with the other."""
    relations = {"beats": beats, "tied": tied, "lower": _lower}
    test = relations[choose("relation", relation, relations)]
    if not all(isinstance(c, list) and c and isinstance(c[0], Result) for c in (one, other)):
        raise InputError("at_every_size compares two curves, as curve(model, target) gives them")
    curves = [(each[0].model.value, each[0].target.value) for each in (one, other)]
    sizes = sorted({key.size for curve in curves for key in index.planned(*curve)})
    for size in sizes:
        for curve in curves:
            _intact(index, *curve, size)
    if not len(one) == len(other) == len(sizes):
        raise InputError("at_every_size compares whole curves; for some sizes, use beats or tied")
    by_size = (sorted(each, key=lambda point: point.size.value) for each in (one, other))
    return _all((f"at {a.size}", test(index, a, b)) for a, b in zip(*by_size, strict=True))


def head_start_helps(
    index: PointIndex, model: Id | None = None, size: Size = None, target: Id = DELTA
) -> Verdict:
    """The target beats direct for every model and at every size, or for those given."""
    index.require(model, None, size)
    both = baseline_target(index, target), DIRECT
    keys = [key for each in both for key in index.planned(model, each, size)]
    return _all(
        (
            f"{index.models[each].name} at {count:,}",
            beats(index, *(_intact(index, each, one, count) for one in both)),
        )
        for each, count in dict.fromkeys((key.model, key.size) for key in keys)
    )


def on_frontier(
    index: PointIndex, model: Id, target: Id, size: Size = None, strict: bool = True
) -> Verdict:
    """The model is on the frontier of the device that it ran on; without a size, at any."""
    index.require(None, target, None, strict)
    own = index.require(model, target, size)
    devices = sorted({device for point in own if (device := device_of(point))})
    points = [point for device in devices for point in frontier_points(index, target, device)]
    holds = any(point in points for point in own)
    if not holds and (untimed := [point for point in own if not device_of(point)]):
        raise UnavailableError(f"{index.title(untimed[0].key)} has no recorded cost.")
    return Verdict(holds, "The frontier is " + "; ".join(index.title(p.key) for p in points))
