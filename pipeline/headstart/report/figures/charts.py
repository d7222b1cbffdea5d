"""Charts of errors. Panels that stand side by side share their scales."""

from collections.abc import Sequence

from headstart.report.figures.axes import count_axis, log_axis, size_axis
from headstart.report.figures.chart import Axis, Chart, Dot, Guide, Panel, Rule
from headstart.report.figures.dots import (
    ACCURACY,
    MARKED,
    accuracy_if_near,
    error_axis,
    flat,
    log_note,
    point_dot,
    stretch,
    target_look,
)
from headstart.report.figures.wording import (
    ENERGIES,
    figure_id,
    own_head_start_note,
    panel_title,
    with_baseline,
)
from headstart.report.points import Point, PointIndex
from headstart.report.rounding import number_text
from headstart.report.subsets import Subset
from headstart.report.unavailable import UnavailableError, maybe
from headstart.report.vocabulary import accuracy, groups, rankings, study, worth
from headstart.report.vocabulary import convergence as training
from headstart.report.vocabulary.accuracy import KCAL
from headstart.results.description import DIRECT, Target

_MOST_VALIDATIONS = 30


def _size_axis(index: PointIndex, targets: Sequence[Target]) -> Axis:
    sizes = {size for target in targets for size in index.planned_sizes(target)}
    return size_axis("Training structures", sorted(sizes))


def _curve_dot(index: PointIndex, point: Point, subset: Subset = "all") -> Dot:
    error = accuracy.mae(index, *point.key[:3], subset)
    tip = f"{index.title(point.key)}: {error} {KCAL}"
    limits = maybe(accuracy.interval_of, error)
    return point_dot(index, point, point.key.size, error.value, tip, limits)


def _lowest(dots: Sequence[Dot]) -> str:
    lowest = min(dot.y for dot in dots)
    return f"The lowest error is {' and '.join(dot.tip for dot in dots if dot.y == lowest)}"


def learning_curves(index: PointIndex, targets: Sequence[Target]) -> Chart:
    """Error against training size, with the error of no learning and a line at 1 kcal/mol."""
    dots = {t: tuple(_curve_dot(index, point) for point in index.require(None, t)) for t in targets}
    references = {
        target: tuple(
            (float(size), error.value)
            for size in index.planned_sizes(target)
            if (error := maybe(accuracy.reference_mae, index, target, size))
        )
        for target in targets
    }
    everything, x = flat(dots.values()), _size_axis(index, targets)
    unlearnt = [error for each in references.values() for _, error in each]
    y = error_axis(everything, unlearnt + accuracy_if_near(everything))
    panels = []
    for target, corners in references.items():
        if len(corners) == 1:
            corners = tuple((end, corners[0][1]) for end in x.domain)
        guide = Guide("No learning", "dashed", corners) if corners else None
        title, own = panel_title(index, target), dots[target]
        panels.append(Panel(title, _lowest(own), x, y, own, guide, (ACCURACY,)))
    return Chart(
        figure_id(index, "chart-learning-curves", targets),
        "Error against training size",
        tuple(panels),
        log_note(everything, y),
        MARKED,
    )


def _differences(index: PointIndex, targets: Sequence[Target], subset: Subset) -> Chart:
    scored = {t: [p for p in index.select(None, t) if index.maes(p, subset)] for t in targets}
    dots = {t: tuple(_curve_dot(index, p, subset) for p in own) for t, own in scored.items() if own}
    if not dots:
        raise UnavailableError(f"no run has errors for {subset}.")
    alone = {
        target: (Rule(f"{study.baseline_name(index, target)} alone", error.value),)
        for target in dots
        if (error := maybe(accuracy.reference_mae, index, target, None, subset))
    }
    everything, x = flat(dots.values()), _size_axis(index, targets)
    y = error_axis(everything, (rule.y for (rule,) in alone.values()))
    return Chart(
        figure_id(index, f"chart-{subset}", targets),
        f"Error of {ENERGIES[subset]} against training size",
        tuple(
            Panel(panel_title(index, target), _lowest(own), x, y, own, rules=alone.get(target, ()))
            for target, own in dots.items()
        ),
        log_note(everything, y) + " Above the baseline's line, learning does harm." * bool(alone),
        MARKED,
    )


def conformers(index: PointIndex, targets: Sequence[Target]) -> Chart:
    """The error of conformer energies against training size, beside the baseline alone."""
    return _differences(index, targets, "conformers")


def reactions(index: PointIndex, targets: Sequence[Target]) -> Chart:
    """The error of reaction energies against training size, beside the baseline alone."""
    return _differences(index, targets, "reactions")


def baselines(index: PointIndex, targets: Sequence[Target]) -> Chart:
    """One curve for each target: the lowest error of any model at each training size."""
    dots = tuple(
        _curve_dot(index, rankings.lowest_errors(field)[0])._replace(
            look=target_look(index, target), stretch=0
        )
        for target in targets
        for size in index.planned_sizes(target)
        if (field := study.standing_for_target(index, index.select(None, target, size)))
    )
    if not dots:
        raise UnavailableError(study.NONE_STANDS_FOR_DIRECT)
    x, y = _size_axis(index, targets), error_axis(dots, accuracy_if_near(dots))
    return Chart(
        figure_id(index, "chart-baselines", targets),
        "The baselines side by side",
        (Panel("The best model at each size", _lowest(dots), x, y, dots, rules=(ACCURACY,)),),
        log_note(dots, y) + own_head_start_note(index, targets),
        MARKED,
    )


def _ratio_dots(index: PointIndex, target: Target, x: Axis) -> tuple[Dot, ...]:
    paired = {m: own for m in index.models if (own := worth.paired_sizes(index, m, target))}
    dots = []
    for at, (model, sizes) in enumerate(paired.items()):
        # The ratios of all models lie close together, so their bars would hide each other.
        step = (x.domain[1] / x.domain[0]) ** min(0.012, 0.06 / len(paired))
        for size in sizes:
            ratio = worth.error_ratio(index, model, size, target)
            helped = index.point(model, target, size)
            dot = point_dot(
                index,
                index.point(model, DIRECT, size),
                size * step ** (at - (len(paired) - 1) / 2),
                ratio.value,
                f"{ratio.label}{index.lost_seeds(helped.ids)}: {ratio}×",
                worth.ratio_limits(index, model, size, target),
            )
            dots.append(dot._replace(stretch=dot.stretch + stretch(index, helped.key)))
    return tuple(dots)


def error_ratio(index: PointIndex, targets: Sequence[Target]) -> Chart:
    """`error_ratio` against training size, for each baseline."""
    chosen = with_baseline(index, targets)
    x = _size_axis(index, chosen)
    dots = {target: own for target in chosen if (own := _ratio_dots(index, target, x))}
    if not (everything := flat(dots.values())):
        raise UnavailableError("no model has finished on both targets at one size.")
    y = error_axis(everything, [1], "Direct error ÷ error with the head start")
    guide = Guide("No gain", "dashed", tuple((end, 1) for end in x.domain))
    panels = []
    for target, own in dots.items():
        low, high = (number_text(end(dot.y for dot in own)) for end in (min, max))
        summary = f"The ratio runs from {low} to {high}."
        panels.append(Panel(panel_title(index, target), summary, x, y, own, guide))
    apart = " Marks of one size are set slightly apart." * (len({d.look for d in everything}) > 1)
    return Chart(
        figure_id(index, "chart-error-ratio", chosen),
        "Gain from the head start",
        tuple(panels),
        f"Higher: the head start helps more. {log_note(everything, y)}{apart}",
        f"{MARKED} on the direct target too",
    )


def _size_dots(index: PointIndex, target: Target) -> tuple[Dot, ...]:
    points, sizes = groups.resolved_points(index, target), groups.size_groups(index)
    return tuple(
        point_dot(
            index,
            point,
            group.mean_heavy_atoms,
            error.value,
            f"{index.title(point.key)}: {error} {KCAL} on {group.structures:,} test structures "
            f"with {group.title} heavy atoms",
        )
        for point in points
        for group, error in zip(sizes, groups.size_errors(index, point, sizes), strict=True)
        if error.value > 0  # a zero has no place on a log axis
    )


def error_by_size(index: PointIndex, targets: Sequence[Target]) -> Chart:
    """Error against the heavy atoms of the test molecule, with the limit of the pool."""
    dots = {target: found for target in targets if (found := maybe(_size_dots, index, target))}
    if not (everything := flat(dots.values())):
        raise UnavailableError("no run has per-molecule errors.")
    x = count_axis("Heavy atoms in the test molecule", [dot.x for dot in everything])
    y, guide, split = error_axis(everything), None, index.description.split
    if split and index.scored("interpolation") and index.scored("extrapolation"):
        edge = tuple((split.extrapolation_above + 0.5, end) for end in y.domain)
        guide = Guide("Limit of the training pool", "dashed", edge)
    summary = "Error against molecule size. The numbers are in the tables below."
    return Chart(
        figure_id(index, "chart-error-by-size", targets),
        "Error against molecule size",
        tuple(Panel(panel_title(index, t), summary, x, y, own, guide) for t, own in dots.items()),
        f"{groups.size_note(index, dots)} Rare molecule sizes are pooled.",
        MARKED,
    )


def _history_dots(index: PointIndex, target: Target) -> tuple[Dot, ...]:
    largest = {
        point.key.model: (point, run)
        for point in index.select(None, target)
        for run in reversed(point.runs)
        if training.history(run)
    }
    dots = []
    for point, run in largest.values():
        history = training.history(run)
        for step, error in history[:: -(1 + (len(history) - 1) // _MOST_VALIDATIONS)][::-1]:
            tip = (
                f"{index.title(point.key)}, seed {run.seed}: {number_text(error)} {KCAL} on the "
                f"validation set after {step:,} steps"
            )
            dots.append(point_dot(index, point, step, error, tip))
    return tuple(dots)


def convergence(index: PointIndex, targets: Sequence[Target]) -> Chart:
    """Validation error against steps, for each network's largest run."""
    dots = {target: found for target in targets if (found := _history_dots(index, target))}
    if not (everything := flat(dots.values())):
        raise UnavailableError("the runs record no history of their validation error.")
    x = log_axis("Training steps", [dot.x for dot in everything], across=True)
    y = error_axis(everything, title=f"Validation error ({KCAL})")
    return Chart(
        figure_id(index, "chart-convergence", targets),
        "Validation error during training",
        tuple(Panel(panel_title(index, t), _lowest(own), x, y, own) for t, own in dots.items()),
        "Both axes are logarithmic. Each model is shown at its largest size, with its first seed.",
        MARKED,
    )
