"""Tables of errors by training size."""

from collections.abc import Sequence
from dataclasses import replace

from headstart.report.figures.cells import (
    error_cell,
    gap_cell,
    model_cell,
    seed_remark,
    sign_notes,
    size_headings,
    target_cell,
)
from headstart.report.figures.table import Cell, Entry, Mark, Table
from headstart.report.figures.wording import ENERGIES, figure_id
from headstart.report.points import Key, PointIndex
from headstart.report.quantity import Quantity
from headstart.report.subsets import Subset
from headstart.report.unavailable import UnavailableError, maybe
from headstart.report.uncertainty import compare
from headstart.report.vocabulary import accuracy, groups, rankings, study
from headstart.report.vocabulary.accuracy import KCAL
from headstart.results.description import MAIN, Target


def _marks(index: PointIndex, target: Target, subset: Subset) -> dict[Key, Mark]:
    marks: dict[Key, Mark] = {}
    for size in index.planned_sizes(target):
        field = [p for p in index.select(None, target, size) if index.maes(p, subset)]
        if len(field) > 1:
            level = rankings.level_points(index, field, subset)
            errors = [index.estimate(point, subset).mean for point in level]
            for point, error in zip(level, errors, strict=True):
                marks[point.key] = "best" if error == errors[0] else "tied"
    return marks


def _curves(index: PointIndex, target: Target, subset: Subset, footer: list[Entry]) -> Table:
    if not any(index.maes(point, subset) for point in index.require(None, target)):
        raise UnavailableError(f"no {target} run has errors for {subset}.")
    sizes, marks = index.planned_sizes(target), _marks(index, target, subset)
    alone = None if subset == "all" else maybe(accuracy.reference_mae, index, target, None, subset)

    def cell(key: Key) -> Cell:
        plain = error_cell(index, key, subset)
        own = None if plain.number is None else plain.number.estimate
        if own and alone and alone.estimate and compare(own, alone.estimate) == "higher":
            plain = replace(plain, remark=", ".join(filter(None, ["worse", plain.remark])))
        return replace(plain, mark=marks.get(key, plain.mark))

    rows: list[list[Entry]] = [
        [
            model_cell(index, model, target),
            *(cell(Key(model, target, size)) for size in sizes),
            maybe(accuracy.slope, index, model, target, False, subset),
        ]
        for model in index.models
        if index.planned(model, target)
    ]
    what = f" of {ENERGIES[subset]}" if subset in ENERGIES else ""
    is_worse = any("worse" in c.remark for row in rows for c in row if isinstance(c, Cell))
    return Table(
        accuracy.curves_table(index, target, subset),
        f"Mean absolute error{what} by training size, {target} target ({KCAL})",
        ["Model", *size_headings(sizes, "MAE"), "Slope"],
        rows,
        footer,
        [
            *["Bold: the lowest error of its size."] * bool(marks),
            *["≈ Tied with it."] * ("tied" in marks.values()),
            *["Worse: than the baseline alone, beyond the noise."] * is_worse,
            "The slope is that of a straight line on log-log axes.",
            *sign_notes(index, [*rows, footer]),
        ],
    )


def learning_curves(index: PointIndex, target: Target) -> Table:
    """Each model's error at each training size, with intervals and slopes."""
    errors = [maybe(accuracy.reference_mae, index, target, n) for n in index.planned_sizes(target)]
    return _curves(index, target, "all", ["No learning", *errors, None] if any(errors) else [])


def _differences(index: PointIndex, target: Target, subset: Subset) -> Table:
    footer: list[Entry] = []
    if alone := maybe(accuracy.reference_mae, index, target, None, subset):
        cell = Cell(alone, accuracy.interval_of(alone))
        name = f"{study.baseline_name(index, target)} alone"
        footer = [name, *[cell] * len(index.planned_sizes(target)), None]
    return _curves(index, target, subset, footer)


def conformers(index: PointIndex, target: Target) -> Table:
    """The error of conformer energies at each training size, beside the baseline alone."""
    return _differences(index, target, "conformers")


def reactions(index: PointIndex, target: Target) -> Table:
    """The error of reaction energies at each training size, beside the baseline alone."""
    return _differences(index, target, "reactions")


def share_within(index: PointIndex, targets: Sequence[Target]) -> Table:
    """The share of test structures within 1 kcal/mol, at each training size."""
    sizes = sorted({size for target in targets for size in index.planned_sizes(target)})

    def cell(key: Key) -> Cell:
        if key not in index.points:
            return gap_cell(index, key)
        return Cell(maybe(groups.share_within, index, *key[:3]), remark=seed_remark(index, key))

    rows: list[list[Entry]] = [
        [model_cell(index, model, target), target, *(cell(Key(model, target, n)) for n in sizes)]
        for target in targets
        for model in index.models
        if any(point.errors for point in index.select(model, target))
    ]
    if not rows:
        raise UnavailableError("no run has per-molecule errors.")
    return Table(
        figure_id(index, "table-share-within", targets),
        f"Test structures within 1 {KCAL}, by training size",
        ["Model", "Target", *size_headings(sizes, f"Within 1 {KCAL}")],
        rows,
        notes=sign_notes(index, rows),
    )


def extrapolation(index: PointIndex, targets: Sequence[Target]) -> Table:
    """Each model's error within and beyond the pool's range of molecule sizes."""
    rows: list[list[Entry]] = [
        [
            model_cell(index, point.key.model, target),
            target,
            Quantity(point.key.size),
            replace(error_cell(index, point.key, "interpolation"), remark=""),
            replace(error_cell(index, point.key, "extrapolation"), remark=""),
            Cell(ratio, remark=seed_remark(index, point.key)),
        ]
        for target in targets
        for point in index.largest_points(target)
        if (ratio := maybe(accuracy.extrapolation_ratio, index, *point.key[:3]))
    ]
    if not rows:
        raise UnavailableError("no run has errors for both interpolation and extrapolation.")
    return Table(
        figure_id(index, "table-extrapolation", targets),
        f"Mean absolute error within and beyond the training range ({KCAL})",
        ["Model", "Target", "Training size", "Interpolation", "Extrapolation", "Ratio"],
        rows,
        notes=sign_notes(index, rows),
    )


def _point_row(index: PointIndex, key: Key) -> list[Entry]:
    return [
        model_cell(index, key.model, key.target),
        target_cell(key),
        Quantity(key.size),
        accuracy.seeds(index, *key),
        *(
            maybe(accuracy.mae, index, *key[:3], subset, key.variant)
            for subset in ("all", "interpolation", "extrapolation")
        ),
        maybe(accuracy.extrapolation_ratio, index, *key[:3]) if key.variant == MAIN else None,
        *(maybe(each, index, *key) for each in (accuracy.rmse, accuracy.bias, accuracy.gain)),
    ]


def points(index: PointIndex, targets: Sequence[Target]) -> Table:
    """Every point, controls included, with its RMSE, bias and gain."""
    rows = [_point_row(index, key) for key in index.points if key.target in targets]
    return Table(
        figure_id(index, accuracy.ALL_POINTS, targets),
        f"Every point (errors in {KCAL})",
        [
            *("Model", "Target", "Size", "Seeds", "MAE"),
            *("Interpolation", "Extrapolation", "Ratio", "RMSE", "Bias", "Gain"),
        ],
        rows,
        notes=[
            "Each figure is the mean over seeds. Bias is prediction minus reference. "
            "Gain is the error with no learning divided by the model's.",
            *sign_notes(index, rows),
        ],
    )
