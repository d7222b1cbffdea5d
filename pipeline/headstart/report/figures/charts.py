"""The charts of a study. Panels that stand side by side share their scales."""

from collections.abc import Iterable, Sequence

from headstart.report.figures.axes import count_axis, log_axis, size_axis
from headstart.report.figures.chart import Axis, Chart, Dot, Guide, Panel
from headstart.report.figures.rendering import look
from headstart.report.points import Key, Point, PointIndex
from headstart.report.quantity import Range, UnavailableError, maybe
from headstart.report.vocabulary import accuracy, costs, molecule_size, printing, worth
from headstart.report.vocabulary.accuracy import KCAL
from headstart.results.description import TARGETS, Target

TITLES = {"direct": "Direct: from scratch", "delta": "Delta: with the head start"}
_ERROR = f"Mean absolute error ({KCAL})"
# An interval from two seeds can span decades. The axis follows it only this far.
_WIDEST_INTERVAL = 1.5


def _chart_id(name: str, index: PointIndex, targets: Sequence[Target]) -> str:
    return f"chart-{name}" if list(targets) == index.targets else f"chart-{name}-{targets[0]}"


def _error_axis(dots: Iterable[Dot], others: Iterable[float] = (), title: str = _ERROR) -> Axis:
    values = list(others)
    for dot in dots:
        low, high = dot.interval or (dot.y, dot.y)
        values += [max(low, dot.y / _WIDEST_INTERVAL), min(high, dot.y * _WIDEST_INTERVAL)]
    return log_axis(title, values)


def _stretch(index: PointIndex, key: Key) -> int:
    """How many gaps lie before a point on its curve."""
    gaps = [gap for gap in index.gaps if gap not in index.points and gap.size < key.size]
    return sum(gap._replace(size=key.size) == key for gap in gaps)


def _ends(limits: Range | None) -> tuple[float, float] | None:
    return (limits.low.value, limits.high.value) if limits else None


def _interval_text(limits: Range | None) -> str:
    return f" (95% interval {limits.low} to {limits.high})" if limits else ""


def _log_note(dots: Iterable[Dot], y: Axis) -> str:
    bars = [dot.interval for dot in dots if dot.interval]
    clipped = any(low < y.domain[0] or high > y.domain[1] for low, high in bars)
    cut = ", but those that reach the edge are cut off there" * clipped
    return "Both axes are logarithmic." + f" Bars are 95% intervals{cut}." * bool(bars)


def _curve_dot(index: PointIndex, point: Point) -> Dot:
    where = point.key[:3]
    limits = maybe(accuracy.interval, index, *where)
    tip = f"{index.title(point.key)}: {accuracy.mae(index, *where)} {KCAL}"
    return Dot(
        look(index, point.key.model),
        point.key.size,
        point.mean,
        tip + _interval_text(limits) + index.lost_seeds(point.ids),
        _ends(limits),
        _stretch(index, point.key),
    )


def learning_curves(index: PointIndex, targets: Sequence[Target]) -> Chart:
    dots = {t: tuple(_curve_dot(index, point) for point in index.require(None, t)) for t in targets}
    references = {
        target: tuple(
            (float(size), error.value)
            for size in index.planned_sizes(target)
            if (error := maybe(accuracy.reference_mae, index, target, size))
        )
        for target in targets
    }
    sizes = sorted({size for target in targets for size in index.planned_sizes(target)})
    x = size_axis("Training structures", sizes)
    y = _error_axis(
        (dot for each in dots.values() for dot in each),
        (error for each in references.values() for _, error in each),
    )
    panels = []
    for target, corners in references.items():
        if len(corners) == 1:
            corners = tuple((end, corners[0][1]) for end in x.domain)
        lowest = accuracy.lowest_errors(index.select(None, target))
        named = " and ".join(str(accuracy.result(index, point)) for point in lowest)
        summary = f"Learning curves. The lowest error is {named}."
        guide = Guide("No learning", "dashed", corners) if corners else None
        panels.append(Panel(TITLES[target], summary, x, y, dots[target], guide))
    return Chart(
        _chart_id("learning-curves", index, targets),
        "Error against training size",
        tuple(panels),
        _log_note((dot for each in dots.values() for dot in each), y),
    )


def _ratio_dot(index: PointIndex, model: str, size: int, shift: float) -> Dot:
    ratio, limits = worth.error_ratio(index, model, size), worth.ratio_limits(index, model, size)
    return Dot(
        look(index, model),
        size * shift,
        ratio.value,
        f"{ratio.label}: {ratio}×{_interval_text(limits)}{index.lost_seeds(ratio.runs)}",
        _ends(limits),
        sum(_stretch(index, Key(model, target, size)) for target in TARGETS),
    )


def error_ratio(index: PointIndex, targets: Sequence[Target]) -> Chart:
    ratios = printing.span(index, worth.error_ratios(index, strict=False))
    paired = {model: own for model in index.models if (own := worth.paired_sizes(index, model))}
    x = size_axis("Training structures", sorted({n for own in paired.values() for n in own}))
    # The ratios of all models lie close together, so their bars would hide each other.
    step = (x.domain[1] / x.domain[0]) ** min(0.012, 0.06 / len(paired))
    dots = tuple(
        _ratio_dot(index, model, size, step ** (at - (len(paired) - 1) / 2))
        for at, (model, own) in enumerate(paired.items())
        for size in own
    )
    y = _error_axis(dots, [1], "Direct error ÷ delta error")
    guide = Guide("No gain", "dashed", tuple((end, 1) for end in x.domain))
    summary = f"The ratio runs from {ratios.low} to {ratios.high}."
    panel = Panel("Higher: the head start helps more", summary, x, y, dots, guide)
    note = _log_note(dots, y) + " Marks of one size are set slightly apart." * (len(paired) > 1)
    return Chart("chart-error-ratio", "Gain from the head start", (panel,), note)


def _cost_dots(index: PointIndex, target: Target, device: str) -> tuple[Dot, ...]:
    frontier = costs.frontier_points(index, target, device)
    return tuple(
        Dot(
            look(index, point.key.model),
            cost.value,
            point.mean,
            f"{accuracy.result(index, point)} for {cost} {cost.unit}",
            stretch=_stretch(index, point.key),
            faint=point not in frontier,
        )
        for cost, point in sorted(costs.priced(index, target, device), key=lambda p: p[1].key)
    )


def cost(index: PointIndex, targets: Sequence[Target]) -> Chart:
    dots = {
        (device, target): found
        for device in costs.UNITS
        for target in targets
        if (found := _cost_dots(index, target, device))
    }
    if not dots:
        raise UnavailableError("no run has a recorded cost.")
    y = _error_axis(dot for each in dots.values() for dot in each)
    panels = []
    for (device, target), own in dots.items():
        hours = [dot.x for (other, _), each in dots.items() if other == device for dot in each]
        x = log_axis(f"Cost of one run ({costs.UNITS[device]})", hours, across=True)
        steps = sorted((dot.x, dot.y) for dot in own if not dot.faint)
        guide = Guide("Frontier", "steps", (*steps, (x.domain[1], steps[-1][1])))
        names = dict.fromkeys(dot.look.name for dot in own if not dot.faint)
        summary = f"Error against cost. On the frontier: {', '.join(names)}."
        title = TITLES[target] + ", on a GPU" * (device != "cpu")
        panels.append(Panel(title, summary, x, y, own, guide))
    return Chart(
        _chart_id("cost", index, targets),
        "Error against the cost of one training run",
        tuple(panels),
        "Both axes are logarithmic. Each mark is a training size; pale ones are off the frontier.",
    )


def _size_dots(index: PointIndex, target: Target) -> tuple[Dot, ...]:
    points, groups = molecule_size.resolved_points(index, target), molecule_size.groups(index)
    return tuple(
        Dot(
            look(index, point.key.model),
            group.mean_heavy_atoms,
            error.value,
            f"{index.title(point.key)}: {error} {KCAL} on {group.structures:,} test structures "
            f"with {group.title} heavy atoms",
        )
        for point in points
        for group, error in zip(
            groups, molecule_size.group_errors(index, point, groups), strict=True
        )
        if error.value > 0  # a zero has no place on a log axis
    )


def error_by_size(index: PointIndex, targets: Sequence[Target]) -> Chart:
    dots = {target: found for target in targets if (found := maybe(_size_dots, index, target))}
    if not dots:
        raise UnavailableError("no run has per-molecule errors.")
    everything = [dot for each in dots.values() for dot in each]
    x = count_axis("Heavy atoms in the test molecule", [dot.x for dot in everything])
    y = _error_axis(everything)
    guide = None
    if (split := index.description.split) and all(mask.any() for mask in index.masks.values()):
        edge = tuple((split.extrapolation_above + 0.5, end) for end in y.domain)
        guide = Guide("Limit of the training pool", "dashed", edge)
    summary = "Error against molecule size. The numbers are in the tables below."
    return Chart(
        _chart_id("error-by-size", index, targets),
        "Error against molecule size",
        tuple(Panel(TITLES[target], summary, x, y, own, guide) for target, own in dots.items()),
        f"{molecule_size.size_note(index, dots)} Rare molecule sizes are pooled.",
    )
