"""Tables of what runs cost."""

from collections.abc import Sequence
from dataclasses import replace

from headstart.report.figures.cells import model_cell, sign_notes
from headstart.report.figures.table import Cell, Entry, Table
from headstart.report.figures.wording import charging_rule, figure_id, labels_note
from headstart.report.points import Point, PointIndex
from headstart.report.quantity import Quantity
from headstart.report.rounding import CORE_HOURS
from headstart.report.unavailable import UnavailableError, maybe
from headstart.report.vocabulary import accuracy, costs, whole_cost
from headstart.results.description import Target


def timed_devices(index: PointIndex, target: Target) -> list[str]:
    if devices := [device for device in costs.UNITS if costs.priced(index, target, device)]:
        return devices
    raise UnavailableError(f"no {target} run has a recorded cost.")


def _cost_cells(index: PointIndex, point: Point) -> list[Entry]:
    """One column for each kind of device, so that their hours are never read as one unit."""
    cost = costs.cost(index, *point.key[:3])
    return [cost if cost.unit == unit else None for unit in costs.UNITS.values()]


def _notes(index: PointIndex, target: Target, rows: list[list[Entry]]) -> list[str]:
    rules = [charging_rule(index, target, device) for device in timed_devices(index, target)]
    return [*rules, "Costs are means over seeds.", *sign_notes(index, rows)]


def _paths(point: Point) -> str | None:
    return ", ".join(sorted({run.path for run in costs.timed_runs(point) if run.path})) or None


def _frontiers(index: PointIndex, target: Target) -> Sequence[Point]:
    devices = timed_devices(index, target)
    return [point for device in devices for point in costs.frontier_points(index, target, device)]


def cost(index: PointIndex, target: Target) -> Table:
    """The cost and error of every point, with the rule for charging the baseline."""
    frontier = _frontiers(index, target)

    def row(point: Point) -> list[Entry]:
        own, full = (each(index, *point.key[:3]) for each in (costs.cost, costs.full_cost))
        baseline = costs.baseline_hours(point)
        charged = costs.pays_for_baseline(index, point) and costs.device_of(point) == "cpu"
        error = Cell(accuracy.mae(index, *point.key[:3]))
        return [
            model_cell(index, point.key.model, target),
            Quantity(point.key.size),
            *_cost_cells(index, point),
            Quantity(baseline, CORE_HOURS) if charged and baseline is not None else None,
            full if full.value != own.value else None,
            replace(error, mark="frontier") if point in frontier else error,
            _paths(point),
        ]

    rows = [row(point) for point in index.select(None, target) if costs.device_of(point)]
    return Table(
        index.anchor("table-cost", target),
        f"Cost and error of every point, {target} target",
        [
            *("Model", "Training size", "Cost", "GPU time"),
            *("Of which baseline", "With the baseline", f"Error ({accuracy.KCAL})", "Code path"),
        ],
        rows,
        notes=["Bold: on the frontier.", *_notes(index, target, rows)],
    )


def frontier(index: PointIndex, target: Target) -> Table:
    """The points on the frontier."""
    rows: list[list[Entry]] = [
        [
            model_cell(index, point.key.model, target),
            Quantity(point.key.size),
            *_cost_cells(index, point),
            accuracy.mae(index, *point.key[:3]),
        ]
        for point in _frontiers(index, target)
    ]
    return Table(
        index.anchor("table-frontier", target),
        f"The frontier, {target} target (errors in {accuracy.KCAL})",
        ["Model", "Size", "Cost", "GPU time", "Error"],
        rows,
        notes=_notes(index, target, rows),
    )


def _total_row(index: PointIndex, point: Point) -> list[Entry]:
    where = point.key[:3]
    return [
        model_cell(index, point.key.model, point.key.target),
        point.key.target,
        Quantity(point.key.size),
        whole_cost.labels(index, *where),
        accuracy.mae(index, *where),
        maybe(whole_cost.labels_part, index, point),
        whole_cost.baseline_part(index, point),
        maybe(whole_cost.training_part, index, point),
        maybe(whole_cost.total_cost, index, *where),
        maybe(whole_cost.prediction_cost, index, *where),
    ]


def total_cost(index: PointIndex, targets: Sequence[Target]) -> Table:
    """Every point's labels, the parts of its whole cost, and the cost of one prediction."""
    rows = [_total_row(index, point) for target in targets for point in index.select(None, target)]
    has_limit = any(isinstance(each, Quantity) and each.bound for row in rows for each in row)
    return Table(
        figure_id(index, whole_cost.TABLE, targets),
        "The whole cost of every point, and of one prediction",
        [
            *("Model", "Target", "Size", "Labels", f"Error ({accuracy.KCAL})", "Cost of labels"),
            *("Cost of baseline", "Cost of training", "Whole cost", "One prediction"),
        ],
        rows,
        notes=[
            labels_note(index),
            "Every run that uses a baseline pays for it, and again for each prediction.",
            *["More than: the baseline's own cost is not recorded."] * has_limit,
            *sign_notes(index, rows),
        ],
    )


def study_cost(index: PointIndex) -> Table:
    """What all runs of each model cost."""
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
        "Runs and measured cost by model",
        ["Model", "Runs", "Stopped early", "Training", "Scoring", "Set-up", "In all", "GPU time"],
        [row(model) for model in index.models],
        row(None),
        ["Controls and failed runs are included."],
    )
