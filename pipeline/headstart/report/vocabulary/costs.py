"""What training costs, and who is charged for the baseline."""

from statistics import fmean

from headstart.report.points import Id, Point, PointIndex, Size, choose
from headstart.report.quantity import Quantity
from headstart.report.rounding import CORE_HOURS, GPU_HOURS
from headstart.report.unavailable import UnavailableError
from headstart.report.vocabulary.accuracy import Result, result
from headstart.report.vocabulary.study import baseline_name
from headstart.results.description import DELTA, DIRECT, TARGETS
from headstart.results.schema import Run

SECONDS_PER_HOUR = 3600
UNITS = {"cpu": CORE_HOURS, "cuda": GPU_HOURS}
STUDY_PARTS = {
    "training": ("train_cpu_seconds",),
    "scoring": ("eval_cpu_seconds",),
    "setup": ("setup_cpu_seconds",),
    "all": ("train_cpu_seconds", "eval_cpu_seconds", "setup_cpu_seconds"),
    "gpu": ("device_seconds",),
}


def _seconds(run: Run) -> float | None:
    return run.train_cpu_seconds if run.device == "cpu" else run.device_seconds


def timed_runs(point: Point) -> list[Run]:
    """Those that its cost is the mean of. CPU and GPU times are never averaged together."""
    timed = [run for run in point.runs if _seconds(run)]
    return [run for run in timed if run.device == "cpu"] or timed


def device_of(point: Point) -> str | None:
    return next((run.device for run in timed_runs(point)), None)


def uses_baseline(index: PointIndex, point: Point) -> bool:
    return point.key.target != DIRECT or index.models[point.key.model].needs_baseline


def pays_for_baseline(index: PointIndex, point: Point) -> bool:
    """Within one target. On top of a baseline all need it, which would shift every cost alike."""
    return point.key.target == DIRECT and uses_baseline(index, point)


def baseline_hours(point: Point) -> float | None:
    seconds = [run.baseline_cpu_seconds for run in point.runs]
    recorded = [each for each in seconds if each is not None]
    return fmean(recorded) / SECONDS_PER_HOUR if recorded else None


def _cost(index: PointIndex, point: Point, charged: bool) -> Quantity:
    if not (runs := timed_runs(point)):
        raise UnavailableError(f"{index.title(point.key)} has no recorded cost.")
    hours = fmean(_seconds(run) or 0 for run in runs) / SECONDS_PER_HOUR
    label = f"Cost of training {index.title(point.key)}"
    if charged:
        baseline = baseline_hours(point) if runs[0].device == "cpu" else None
        hours += baseline or 0
        label += ", without the baseline" if baseline is None else ", with the baseline"
    anchor = index.anchor("table-cost", point.key.target)
    return Quantity(hours, UNITS[runs[0].device], label, anchor, tuple(run.id for run in runs))


def cost(index: PointIndex, model: Id, target: Id, size: Size = None) -> Quantity:
    """One training run, for comparisons within a target.

    The baseline is charged only on the direct target, to a model that needs it.
    """
    point = index.point(model, target, size)
    return _cost(index, point, pays_for_baseline(index, point))


def full_cost(index: PointIndex, model: Id, target: Id, size: Size = None) -> Quantity:
    """One training run, for comparisons across targets.

    Every run that uses a baseline pays for it, where its time is recorded.
    """
    point = index.point(model, target, size)
    return _cost(index, point, uses_baseline(index, point))


def sharing_baseline(index: PointIndex, target: Id, size: Size = None) -> list[Point]:
    """The points whose runs record the time of this target's baseline."""
    known = index.target(target)
    sharing = TARGETS if known in TARGETS else (known,)
    return [point for each in sharing for point in index.select(None, each, size)]


def baseline_cost(index: PointIndex, size: Size = None, target: Id = DELTA) -> Quantity:
    """The target's baseline over a draw and the validation set."""
    drawn = index.size_or_largest(size, None)
    index.require(size=drawn)
    points = sharing_baseline(index, target, drawn)
    draws = {
        run.seed: run.baseline_cpu_seconds
        for point in points
        for run in point.runs
        if run.baseline_cpu_seconds is not None
    }
    if not draws:
        raise UnavailableError("the runs record no cost of the baseline.")
    name = baseline_name(index, index.target(target))
    label = f"Cost of {name} for {drawn:,} structures and the validation set"
    return Quantity(fmean(draws.values()) / SECONDS_PER_HOUR, UNITS["cpu"], label, "study-cost")


def runs_of(index: PointIndex, model: Id | None) -> list[Run]:
    """Controls and failed runs included."""
    return [run for run in index.results.runs if not model or run.model == index.model(model).id]


def whose(index: PointIndex, model: Id | None) -> str:
    return f"all runs of {index.model(model).name}" if model else "all runs"


def study_cost(index: PointIndex, model: Id | None = None, part: str = "all") -> Quantity:
    """All runs together. The other parts are `"training"`, `"scoring"`, `"setup"` and `"gpu"`."""
    columns = STUDY_PARTS[choose("part", part, STUDY_PARTS)]
    spent = {
        run.id: sum(seconds)
        for run in runs_of(index, model)
        if (seconds := [getattr(run, name) for name in columns if getattr(run, name) is not None])
    }
    if not spent:
        raise UnavailableError("the runs record no such cost.")
    return Quantity(
        sum(spent.values()) / SECONDS_PER_HOUR,
        UNITS["cuda" if part == "gpu" else "cpu"],
        f"Measured cost of {whose(index, model)}" + ("" if part == "all" else f" ({part})"),
        "table-study-cost",
        tuple(spent),
    )


def early_stops(index: PointIndex, model: Id | None = None) -> Quantity:
    """How many runs stopped early."""
    if not (runs := [run for run in runs_of(index, model) if run.early_stopped is not None]):
        raise UnavailableError("the runs do not record how training ended.")
    label = f"Runs that stopped early, among {whose(index, model)}"
    stopped = tuple(run.id for run in runs if run.early_stopped)
    return Quantity(len(stopped), label=label, anchor="table-study-cost", runs=stopped)


def priced(index: PointIndex, target: Id, device: str) -> list[tuple[Quantity, Point]]:
    """The points timed on one kind of device."""
    points = [point for point in index.select(None, target) if device_of(point) == device]
    return [(cost(index, *point.key[:3]), point) for point in points]


def unbeaten(priced_points: list[tuple[Quantity, Point]]) -> list[tuple[Quantity, Point]]:
    """Those for which no other is both cheaper and more accurate, cheapest first."""
    kept: list[tuple[Quantity, Point]] = []
    for price, point in sorted(priced_points, key=lambda pair: (pair[0].value, pair[1].mean)):
        level = kept and (price.value, point.mean) == (kept[-1][0].value, kept[-1][1].mean)
        if not kept or level or point.mean < kept[-1][1].mean:
            kept.append((price, point))
    return kept


def frontier_points(index: PointIndex, target: Id, device: str) -> list[Point]:
    return [point for _, point in unbeaten(priced(index, target, device))]


def frontier(
    index: PointIndex, target: Id, device: str = "cpu", strict: bool = True
) -> list[Result]:
    """The points on the frontier of `cost`, cheapest first, among those with a recorded cost.

    `"cuda"` gives that of GPU runs.
    """
    index.require(None, target, None, strict)
    if not (points := frontier_points(index, target, choose("device", device, UNITS))):
        raise UnavailableError(f"no {target} run has a cost in {UNITS[device]}.")
    return [result(index, point) for point in points]
