"""Tables of what each head start is worth."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from headstart.report.figures.cells import (
    error_cell,
    gap_cell,
    interval_cell,
    model_cell,
    seed_remark,
    sign_notes,
    size_headings,
)
from headstart.report.figures.table import Cell, Entry, Heading, Table
from headstart.report.figures.wording import baseline_title, figure_id, labels_note, with_baseline
from headstart.report.points import Key, PointIndex
from headstart.report.quantity import Quantity, spoken
from headstart.report.unavailable import UnavailableError, maybe
from headstart.report.uncertainty import compare
from headstart.report.vocabulary import accuracy, rankings, reach, whole_cost, worth
from headstart.report.vocabulary import baselines as ranked
from headstart.report.vocabulary.accuracy import KCAL
from headstart.results.description import DIRECT, Target

_UNTOLD = "unknown"
_UNTOLD_NOTE = "Unknown: the measured sizes do not tell whether anything is saved."


def _factor_cell(factor: Quantity | None, remark: str = "") -> Cell:
    is_untold = factor is not None and worth.telling(factor) is None
    return Cell(
        _UNTOLD if is_untold else factor, mark="missing" if is_untold else "", remark=remark
    )


def _notes(index: PointIndex, rows: list[list[Entry]]) -> list[str]:
    is_untold = any(cell.text == _UNTOLD for row in rows for cell in row if isinstance(cell, Cell))
    return [*sign_notes(index, rows), *[_UNTOLD_NOTE] * is_untold]


def _pairs(index: PointIndex, targets: Sequence[Target]) -> list[tuple[str, Target]]:
    pairs = [(m, t) for t in with_baseline(index, targets) for m in worth.paired_models(index, t)]
    if not pairs:
        raise UnavailableError("no model has finished runs on both targets.")
    return pairs


def _by_size(
    index: PointIndex,
    targets: Sequence[Target],
    name: str,
    title: str,
    cell: Callable[[Key], Cell],
    note: str,
) -> Table:
    pairs = _pairs(index, targets)
    sizes = sorted({size for pair in pairs for size in index.planned_sizes(pair[1], pair[0])})
    rows: list[list[Entry]] = [
        [
            model_cell(index, model, DIRECT),
            baseline_title(index, target) if len(index.baselines) > 1 else None,
            *(
                cell(key)
                if (key := Key(model, target, n)) in index.points
                else gap_cell(index, key)
                for n in sizes
            ),
        ]
        for model, target in pairs
    ]
    return Table(
        figure_id(index, f"table-{name}", with_baseline(index, targets)),
        title,
        ["Model", "Baseline", *size_headings(sizes, name.replace("-", " ").capitalize())],
        rows,
        notes=[note, *_notes(index, rows)],
    )


def error_ratio(index: PointIndex, targets: Sequence[Target]) -> Table:
    """`error_ratio` at each training size, with paired intervals."""

    def cell(key: Key) -> Cell:
        if (direct := key._replace(target=DIRECT)) not in index.points:
            return gap_cell(index, direct)
        where = index, key.model, key.size, key.target
        plain = interval_cell(
            index, worth.error_ratio(*where), worth.ratio_limits(*where), direct, key
        )
        is_tied = compare(*(index.estimate(index.points[k]) for k in (direct, key))) == "tied"
        return replace(plain, remark=", ".join(filter(None, ["tied" * is_tied, plain.remark])))

    if not any(worth.paired_sizes(index, *pair) for pair in _pairs(index, targets)):
        raise UnavailableError("no model has finished on both targets at one size.")
    title = "Direct error divided by the error with the head start, at each training size"
    return _by_size(index, targets, "error-ratio", title, cell, "Above one, the head start helps.")


def _factors(
    index: PointIndex, targets: Sequence[Target], factor: Callable[..., Quantity], what: str
) -> Table:
    def cell(key: Key) -> Cell:
        remark = seed_remark(index, key, *index.planned(key.model, DIRECT))
        return _factor_cell(factor(index, key.model, key.size, False, key.target), remark)

    title = f"How many times more {what} the direct target needs to match each training size"
    note = "Read off the direct curve by interpolation. Beyond its ends there is only a limit."
    return _by_size(index, targets, factor.__name__.replace("_", "-"), title, cell, note)


def data_factor(index: PointIndex, targets: Sequence[Target]) -> Table:
    """`data_factor` at each training size."""
    return _factors(index, targets, worth.data_factor, "training data")


def label_factor(index: PointIndex, targets: Sequence[Target]) -> Table:
    """`label_factor` at each training size."""
    if not whole_cost.counts_validation(index):
        raise UnavailableError('the runs record no validation set: use table("data-factor").')
    return _factors(index, targets, worth.label_factor, "labels")


def _savings_row(index: PointIndex, model: str, target: Target) -> list[Entry]:
    has_labels = whole_cost.counts_validation(index)
    labels = worth.to_match(index, model, target, False, whole_cost.labels, "Labels")
    price = maybe(worth.break_even, index, model, target, False)

    def saved(factor: Callable[..., Quantity]) -> Cell:
        return _factor_cell(maybe(factor, index, model, target, False))

    return [
        model_cell(index, model, DIRECT),
        baseline_title(index, target) if len(index.baselines) > 1 else None,
        worth.matched_error(index, model, target, False),
        *labels,
        saved(worth.data_saved),
        saved(worth.labels_saved) if has_labels else None,
        saved(worth.cost_saved),
        Cell(price, remark="any price" * (price is not None and not price)),
    ]


def savings(index: PointIndex, targets: Sequence[Target]) -> Table:
    """What each baseline saves each model at `matched_error`, and its `break_even` price."""
    rows = [_savings_row(index, *pair) for pair in _pairs(index, targets)]
    return Table(
        figure_id(index, worth.SAVINGS, with_baseline(index, targets)),
        "What the head start saves at equal error",
        [
            *("Model", "Baseline", f"Error to reach ({KCAL})", "Labels, direct"),
            *("Labels, head start", "Data saved", "Labels saved", "Whole cost saved"),
            "Pays above this price of a label",
        ],
        rows,
        notes=[
            "The error is the lowest that the model reaches on both targets. A saving is what the "
            "direct target needs divided by what the head start needs, by interpolation. Data "
            "counts the training draw.",
            labels_note(index),
            *_notes(index, rows),
        ],
    )


def baselines(index: PointIndex, targets: Sequence[Target]) -> Table:
    """Each baseline's error alone and after learning, its cost and the labels that it saves."""
    chosen, witness = with_baseline(index, targets), ranked.witness(index)
    comparable = maybe(ranked.comparable_points, index)
    points = comparable or {t: rankings.lowest_errors(index.select(None, t))[0] for t in chosen}

    def saved(factor: Callable[..., Quantity], target: Target) -> Quantity | None:
        return maybe(factor, index, witness, target, False) if witness else None

    has_labels = whole_cost.counts_validation(index)
    rows: list[list[Entry]] = [
        [
            Cell(baseline_title(index, target), remark=target),
            maybe(accuracy.reference_mae, index, target, points[target].key.size),
            error_cell(index, points[target].key),
            model_cell(index, points[target].key.model),
            None if comparable else Quantity(points[target].key.size),
            Cell(
                cost := maybe(whole_cost.single_point_cost, index, target),
                remark="not recorded" * (cost is None),
            ),
            _factor_cell(saved(worth.labels_saved if has_labels else worth.data_saved, target)),
            maybe(ranked.error_at_budget, index, target) if len(index.baselines) > 1 else None,
        ]
        for target in sorted(chosen, key=lambda target: points[target].mean)
    ]
    notes = ["Alone: with the composition fit, but no model."] * any(row[1] for row in rows)
    if comparable:
        size = points[chosen[0]].key.size
        notes.append(f"After learning: the best model at {size:,} training structures.")
    else:
        notes.append("No model has one size on all baselines, so each shows its own best point.")
    if witness:
        notes.append("Saved: against the same model on the direct target, at equal error.")
    saver = f" for {index.models[witness].name}" if witness else ""
    if any(row[-1] for row in rows):
        hours = spoken(ranked.budget(index))
        notes.append(f"Equal whole cost: {hours} for labels, baseline and training, interpolated.")
    return Table(
        figure_id(index, ranked.TABLE, chosen),
        f"The baselines, by their error after learning (errors in {KCAL})",
        [
            *("Baseline", "Error alone", "Error after learning", "Best model", "Training size"),
            *("Cost of one structure", f"{'Labels' if has_labels else 'Data'} saved{saver}"),
            "Error at equal whole cost",
        ],
        rows,
        notes=[*notes, *_notes(index, rows)],
    )


def size_for(index: PointIndex, targets: Sequence[Target]) -> Table:
    """The training size, labels and whole cost that reach 1 kcal/mol, with projections."""
    rows: list[list[Entry]] = [
        [
            model_cell(index, model, target),
            target,
            *(
                maybe(each, index, model, target, strict=False)
                for each in (reach.size_for, reach.labels_for, reach.cost_for)
            ),
            *(maybe(reach.projected_size, index, model, target, strict=False) or (None, None)),
        ]
        for target in targets
        for model in index.models
        if index.select(model, target)
    ]
    projection = (
        "A projection is not measured: it continues the end of the curve as a power law, from both "
        "ends of its 95% intervals. A curve that levels off needs more."
    )
    return Table(
        figure_id(index, reach.TABLE, targets),
        f"What it takes to reach 1 {KCAL}",
        [
            *("Model", "Target", "Training size", "Labels", "Whole cost"),
            *("Projected size, from", Heading("to", "Projected size, to")),
        ],
        rows,
        notes=[
            "Read off each curve by interpolation. Beyond its ends there is only a limit.",
            *[projection] * any(row[-1] for row in rows),
            *sign_notes(index, rows),
        ],
    )
