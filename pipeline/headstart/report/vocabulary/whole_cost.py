"""The whole cost of a model: reference labels, baseline and training, and then each prediction."""

from dataclasses import replace
from statistics import fmean

from headstart.report.points import Id, Point, PointIndex, Size
from headstart.report.quantity import Quantity
from headstart.report.rounding import CORE_HOURS
from headstart.report.unavailable import UnavailableError, maybe
from headstart.report.vocabulary import costs, study
from headstart.report.vocabulary.costs import SECONDS_PER_HOUR
from headstart.results.description import DELTA, DIRECT
from headstart.results.schema import Run

TABLE = "table-total-cost"


def _labels(index: PointIndex, run: Run) -> int:
    split = index.description.split
    return run.labels or run.train_size + (split.validation if split else 0)


def counts_validation(index: PointIndex) -> bool:
    """Imported runs may not say how large their validation set was."""
    return bool(index.description.split) or all(run.labels for run in index.results.finished)


def labels(index: PointIndex, model: Id, target: Id, size: Size = None) -> Quantity:
    """The reference energies that a run used: those of its draw and of the validation set.

    For imported runs that record no validation set, those of the draw.
    """
    point = index.point(model, target, size)
    count = round(fmean(_labels(index, run) for run in point.runs))
    unknown = (
        "" if counts_validation(index) else ", without any validation set that is not recorded"
    )
    label = f"Reference energies used by {index.title(point.key)}{unknown}"
    return Quantity(count, "", label, TABLE, point.ids)


def label_cost(index: PointIndex) -> Quantity:
    """One reference energy, on average."""
    seconds = index.description.data.label_cpu_seconds
    if seconds is None:
        spent = [
            (run.label_cpu_seconds, _labels(index, run))
            for run in index.results.finished
            if run.label_cpu_seconds is not None
        ]
        seconds = sum(s for s, _ in spent) / sum(n for _, n in spent) if spent else None
    hours = study.known(seconds, "what a label costs (label_cpu_seconds)") / SECONDS_PER_HOUR
    return Quantity(hours, CORE_HOURS, "Cost of one reference energy", "whole-cost")


def single_point_cost(index: PointIndex, target: Id = DELTA) -> Quantity:
    """The target's baseline for one structure, on average."""
    known, baseline = index.target(target), study.baseline_of(index, target)
    seconds = baseline.cpu_seconds if baseline else None
    if seconds is None:
        runs = [run for point in costs.sharing_baseline(index, known) for run in point.runs]
        spent = [(run.baseline_cpu_seconds, _labels(index, run)) for run in runs]
        timed = [(s, count) for s, count in spent if s]
        seconds = sum(s for s, _ in timed) / sum(n for _, n in timed) if timed else None
    name = study.baseline_name(index, known)
    hours = study.known(seconds, f"the cost of {name}") / SECONDS_PER_HOUR
    return Quantity(hours, CORE_HOURS, f"Cost of {name} for one structure", "table-baselines")


def _part(index: PointIndex, point: Point, name: str, seconds: list[float]) -> Quantity:
    label = f"Cost of {name} {index.title(point.key)}"
    return Quantity(fmean(seconds) / SECONDS_PER_HOUR, CORE_HOURS, label, TABLE, point.ids)


def labels_part(index: PointIndex, point: Point) -> Quantity:
    seconds = [run.label_cpu_seconds for run in point.runs if run.label_cpu_seconds is not None]
    if not seconds:
        hours = label_cost(index).value * labels(index, *point.key[:3]).value
        seconds = [hours * SECONDS_PER_HOUR]
    return _part(index, point, "the labels for", seconds)


def baseline_part(index: PointIndex, point: Point) -> Quantity | None:
    """None if the point uses no baseline, or its cost is not recorded."""
    if not (costs.uses_baseline(index, point) and (hours := costs.baseline_hours(point))):
        return None
    return _part(index, point, "the baseline for", [hours * SECONDS_PER_HOUR])


def training_part(index: PointIndex, point: Point) -> Quantity:
    if costs.device_of(point) != "cpu":
        raise UnavailableError(f"{index.title(point.key)} has no cost in core-hours.")
    seconds = [run.train_cpu_seconds or 0 for run in costs.timed_runs(point)]
    return _part(index, point, "training", seconds)


def _with_baseline(
    index: PointIndex, point: Point, own: Quantity, baseline: Quantity | None, kind: str
) -> Quantity:
    """A baseline of unknown cost is not free: the sum is then only a limit."""
    label = f"{kind} {index.title(point.key)}"
    if baseline is not None:
        return (own + baseline).named(label, TABLE)
    if costs.uses_baseline(index, point):
        own, label = replace(own, bound="more than"), f"{label}; its baseline's is not recorded"
    return own.named(label, TABLE)


def computing_cost(index: PointIndex, model: Id, target: Id, size: Size = None) -> Quantity:
    """All but the labels."""
    point = index.point(model, target, size)
    parts = training_part(index, point), baseline_part(index, point)
    return _with_baseline(index, point, *parts, "Cost of the baseline and training of")


def total_cost(index: PointIndex, model: Id, target: Id, size: Size = None) -> Quantity:
    """Labels, baseline and training together. It needs `label_cpu_seconds`, and a run on a CPU.

    Where the baseline's cost is not recorded, as for a column, it is a limit: "more than".
    """
    point = index.point(model, target, size)
    own = labels_part(index, point) + training_part(index, point)
    return _with_baseline(index, point, own, baseline_part(index, point), "Whole cost of")


def prediction_cost(index: PointIndex, model: Id, target: Id, size: Size = None) -> Quantity:
    """One prediction, with the baseline that must be computed again for it.

    Where the baseline's cost is not recorded it is a limit.
    """
    point = index.point(model, target, size)
    seconds = [r.eval_cpu_seconds for r in point.runs if r.eval_cpu_seconds and r.device == "cpu"]
    if not seconds:
        raise UnavailableError(f"{index.title(point.key)} records no CPU time for its predictions.")
    tested = study.count(index, "test").value
    own = _part(index, point, "one evaluation of", [each / tested for each in seconds])
    source = DELTA if point.key.target == DIRECT else point.key.target
    uses = costs.uses_baseline(index, point)
    baseline = maybe(single_point_cost, index, source) if uses else None
    return _with_baseline(index, point, own, baseline, "Cost of one prediction by")


def totals(index: PointIndex, target: Id) -> list[tuple[Quantity, Point]]:
    """The target's points that have a whole cost."""
    points = study.standing_for_target(index, index.select(None, target))
    found = [(maybe(total_cost, index, *point.key[:3]), point) for point in points]
    return [(total, point) for total, point in found if total is not None]
