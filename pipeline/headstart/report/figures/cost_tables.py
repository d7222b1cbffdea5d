"""Tables of what runs cost."""

from collections.abc import Sequence
from dataclasses import replace

from headstart.report.figures.cells import model_cell
from headstart.report.figures.table import Cell, Entry, Table
from headstart.report.points import Point, PointIndex
from headstart.report.quantity import Quantity, UnavailableError, maybe
from headstart.report.vocabulary import accuracy, costs
from headstart.results.description import Target


def timed_devices(index: PointIndex, target: Target) -> list[str]:
    if devices := [device for device in costs.UNITS if costs.priced(index, target, device)]:
        return devices
    raise UnavailableError(f"no {target} run has a recorded cost.")


def _cost_cells(index: PointIndex, point: Point) -> list[Entry]:
    """One column for each kind of device, so that their hours are never read as one unit."""
    cost = costs.cost(index, *point.key[:3])
    return [cost if cost.unit == unit else None for unit in costs.UNITS.values()]


def _cost_headings() -> list[str]:
    return [unit[0].upper() + unit[1:] for unit in costs.UNITS.values()]


def _paths(point: Point) -> str | None:
    return ", ".join(sorted({run.path for run in costs.timed_runs(point) if run.path})) or None


def _frontiers(index: PointIndex, target: Target) -> Sequence[Point]:
    devices = timed_devices(index, target)
    return [point for device in devices for point in costs.frontier_points(index, target, device)]


def cost(index: PointIndex, target: Target) -> Table:
    frontier = _frontiers(index, target)

    def row(point: Point) -> list[Entry]:
        own, full = (each(index, *point.key[:3]) for each in (costs.cost, costs.full_cost))
        baseline = costs.baseline_hours(point)
        charged = costs.pays_for_baseline(index, point) and costs.device_of(point) == "cpu"
        error = Cell(accuracy.mae(index, *point.key[:3]))
        return [
            model_cell(index, point.key.model),
            Quantity(point.key.size),
            *_cost_cells(index, point),
            Quantity(baseline) if charged and baseline is not None else None,
            full if full.value != own.value else None,
            replace(error, mark="best") if point in frontier else error,
            _paths(point),
        ]

    return Table(
        f"table-cost-{target}",
        f"Cost and error of every point, {target} target",
        [
            *("Model", "Training size", *_cost_headings()),
            *("Of which baseline", "With the baseline", f"Error ({accuracy.KCAL})", "Code path"),
        ],
        [row(point) for point in index.select(None, target) if costs.device_of(point)],
        notes=["Shaded: on the frontier. Costs are means over seeds."],
    )


def frontier(index: PointIndex, target: Target) -> Table:
    rows: list[list[Entry]] = [
        [
            model_cell(index, point.key.model),
            Quantity(point.key.size),
            *_cost_cells(index, point),
            accuracy.mae(index, *point.key[:3]),
        ]
        for point in _frontiers(index, target)
    ]
    return Table(
        f"table-frontier-{target}",
        f"The frontier, {target} target (errors in {accuracy.KCAL})",
        ["Model", "Size", *_cost_headings(), "Error"],
        rows,
    )


def study_cost(index: PointIndex) -> Table:
    if not index.results.runs:
        raise UnavailableError("there are no runs.")

    def row(model: str | None) -> list[Entry]:
        return [
            model_cell(index, model) if model else "All models",
            Quantity(len(costs.runs_of(index, model))),
            maybe(costs.early_stops, index, model),
            *(maybe(costs.study_cost, index, model, part) for part in costs.STUDY_PARTS),
        ]

    return Table(
        "table-study-cost",
        "Runs and measured cost by model (core-hours)",
        ["Model", "Runs", "Stopped early", "Training", "Scoring", "Set-up", "In all", "GPU-hours"],
        [row(model) for model in index.models],
        row(None),
        ["Controls and failed runs are included."],
    )
