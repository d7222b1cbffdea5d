"""Charts of error against cost. Each panel says what its cost counts."""

from collections.abc import Sequence

from headstart.report.figures.axes import cost_axis
from headstart.report.figures.chart import Chart, Dot, Guide, Panel
from headstart.report.figures.dots import (
    ACCURACY,
    MARKED,
    accuracy_if_near,
    error_axis,
    flat,
    point_dot,
    target_look,
)
from headstart.report.figures.wording import (
    charging_rule,
    figure_id,
    labels_note,
    own_head_start_note,
    panel_title,
)
from headstart.report.points import Point, PointIndex
from headstart.report.quantity import Quantity, spoken
from headstart.report.unavailable import UnavailableError
from headstart.report.vocabulary import accuracy, costs, whole_cost
from headstart.results.description import Target

_SAME_COST = 0.1


def _dot(index: PointIndex, point: Point, cost: Quantity, remark: str = "") -> Dot:
    tip = f"{accuracy.result(index, point)} for {spoken(cost)}{remark}"
    return point_dot(index, point, cost.value, point.mean, tip)


def _cost_dots(index: PointIndex, target: Target, device: str) -> tuple[Dot, ...]:
    frontier, dots = costs.frontier_points(index, target, device), []
    for cost, point in costs.priced(index, target, device):
        full = costs.full_cost(index, *point.key[:3])
        remark = f", or {spoken(full)} with the baseline" * (full.value != cost.value)
        dots.append(_dot(index, point, cost, remark)._replace(faint=point not in frontier))
    return tuple(dots)


def cost(index: PointIndex, targets: Sequence[Target]) -> Chart:
    """Error against the `cost` of one training run, with the frontier."""
    dots = {
        (device, target): found
        for device in costs.UNITS
        for target in targets
        if (found := _cost_dots(index, target, device))
    }
    if not dots:
        raise UnavailableError("no run has a recorded cost.")
    y = error_axis(flat(dots.values()))
    panels = []
    for (device, target), own in dots.items():
        hours = [dot.x for (other, _), each in dots.items() if other == device for dot in each]
        x = cost_axis(f"{'CPU' if device == 'cpu' else 'GPU'} time of one run", hours)
        steps = sorted((dot.x, dot.y) for dot in own if not dot.faint)
        guide = Guide("Frontier", "steps", (*steps, (x.domain[1], steps[-1][1])))
        names = dict.fromkeys(dot.look.name for dot in own if not dot.faint)
        summary = f"Error against cost. On the frontier: {', '.join(names)}."
        title = panel_title(index, target) + ", on a GPU" * (device != "cpu")
        note = charging_rule(index, target, device)
        panels.append(Panel(title, summary, x, y, own, guide, note=note))
    return Chart(
        figure_id(index, "chart-cost", targets),
        "Error against the cost of one training run",
        tuple(panels),
        "Both axes are logarithmic. Each mark is a training size; pale ones are off the frontier.",
        MARKED,
    )


def _total_dots(index: PointIndex, target: Target) -> list[Dot]:
    frontier = costs.unbeaten(whole_cost.totals(index, target))
    is_limit = any(total.bound for total, _ in frontier)
    look = target_look(index, target, ", without the baseline's cost" * is_limit)
    dots = []
    for total, point in frontier:
        # Where labels outweigh training, all models of one size would pile up above the best.
        if any(1 < other.value / total.value < 1 + _SAME_COST for other, _ in frontier):
            continue
        parts = {
            "labels": whole_cost.labels_part(index, point),
            "baseline": whole_cost.baseline_part(index, point),
            "training": whole_cost.training_part(index, point),
        }
        listed = ", ".join(f"{name} {spoken(part)}" for name, part in parts.items() if part)
        dots.append(_dot(index, point, total, f" ({listed})")._replace(look=look, stretch=0))
    return dots


def total_cost(index: PointIndex, targets: Sequence[Target]) -> Chart:
    """Error against `total_cost`: one frontier for each target."""
    whole_cost.label_cost(index)
    if not (dots := tuple(flat(_total_dots(index, target) for target in targets))):
        raise UnavailableError("no run has a cost in core-hours.")
    panel = Panel(
        "The frontier of each target",
        f"The lowest error is {min(dots, key=lambda dot: dot.y).tip}",
        cost_axis("Whole cost in CPU time", [dot.x for dot in dots]),
        error_axis(dots, accuracy_if_near(dots)),
        dots,
        rules=(ACCURACY,),
        note=f"Labels, baseline and training are all charged. {labels_note(index)}",
    )
    return Chart(
        figure_id(index, "chart-total-cost", targets),
        "Error against the whole cost",
        (panel,),
        "Both axes are logarithmic. Each mark is a model at one training size. One is left out if "
        f"a more accurate one costs less than {_SAME_COST:.0%} more."
        + own_head_start_note(index, targets),
        MARKED,
    )
