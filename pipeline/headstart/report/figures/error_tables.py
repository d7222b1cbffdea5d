"""Tables of errors: learning curves, the head start and extrapolation."""

from dataclasses import replace

import numpy as np

from headstart.report.figures.cells import (
    BORROWED,
    error_cell,
    gap_cell,
    interval_notes,
    model_cell,
    seed_remark,
)
from headstart.report.figures.table import Cell, Entry, Mark, Table
from headstart.report.points import Key, Point, PointIndex
from headstart.report.quantity import Quantity, UnavailableError, maybe
from headstart.report.uncertainty import compare
from headstart.report.vocabulary import accuracy, molecule_size, worth
from headstart.report.vocabulary.accuracy import KCAL
from headstart.results.description import MAIN, TARGETS, Target

WORST_SHOWN = 10


def learning_curves(index: PointIndex, target: Target) -> Table:
    index.require(None, target)
    sizes = index.planned_sizes(target)
    marks: dict[Key, Mark] = {}
    for size in sizes:
        if len(field := index.select(None, target, size)) > 1:
            for leader in accuracy.leaders(index, target, size, strict=False):
                marks[Key(leader.value, target, size)] = "tied"
            marks.update((point.key, "best") for point in accuracy.lowest_errors(field))

    def cell(model: str, size: int) -> Cell:
        plain = error_cell(index, key := Key(model, target, size))
        return replace(plain, mark=marks.get(key, plain.mark))

    rows: list[list[Entry]] = [
        [
            model_cell(index, model),
            *(cell(model, size) for size in sizes),
            maybe(accuracy.slope, index, model, target, strict=False),
        ]
        for model in index.models
        if index.planned(model, target)
    ]
    references = [maybe(accuracy.reference_mae, index, target, size) for size in sizes]
    return Table(
        accuracy.curves_table(target),
        f"Mean absolute error by training size, {target} target ({KCAL})",
        ["Model", *(f"{size:,}" for size in sizes), "Slope"],
        rows,
        ["No learning", *references, None] if any(references) else [],
        [
            *["Shaded: the lowest error of its size."] * bool(marks),
            *["≈ Tied with it."] * ("tied" in marks.values()),
            *interval_notes(rows),
        ],
    )


def _both_targets(index: PointIndex) -> list[str]:
    models = [m for m in index.models if all(index.select(m, target) for target in TARGETS)]
    if not models:
        raise UnavailableError("no model has finished runs on both targets.")
    return models


def _ratio_cell(index: PointIndex, model: str, size: int) -> Cell:
    keys = [Key(model, target, size) for target in TARGETS]
    if absent := [key for key in keys if key not in index.points]:
        return gap_cell(index, absent[0])
    direct, delta = (index.estimate(index.points[key]) for key in keys)
    tie = "tied" if compare(direct, delta) == "tied" else ""
    return Cell(
        worth.error_ratio(index, model, size),
        worth.ratio_limits(index, model, size),
        sign=BORROWED if any(error_cell(index, key).sign for key in keys) else "",
        remark=", ".join(filter(None, [tie, seed_remark(index, *keys)])),
    )


def error_ratio(index: PointIndex) -> Table:
    worth.error_ratios(index, strict=False)
    sizes = index.planned_sizes("delta")
    rows: list[list[Entry]] = [
        [model_cell(index, model), *(_ratio_cell(index, model, size) for size in sizes)]
        for model in _both_targets(index)
    ]
    return Table(
        "table-error-ratio",
        "Direct error divided by delta error, at equal training size",
        ["Model", *(f"{size:,}" for size in sizes)],
        rows,
        notes=["Above one, the head start helps.", *interval_notes(rows)],
    )


def _factor_cell(index: PointIndex, model: str, size: int) -> Cell:
    if (key := Key(model, "delta", size)) not in index.points:
        return gap_cell(index, key)
    remark = seed_remark(index, key, *index.planned(model, "direct"))
    return Cell(worth.data_factor(index, model, size, strict=False), remark=remark)


def data_factor(index: PointIndex) -> Table:
    sizes = index.planned_sizes("delta")
    return Table(
        "table-data-factor",
        "How many times more data the direct target needs to match delta at each size",
        ["Model", *(f"{size:,}" for size in sizes)],
        [
            [model_cell(index, model), *(_factor_cell(index, model, size) for size in sizes)]
            for model in _both_targets(index)
        ],
    )


def _subsets(index: PointIndex, key: Key) -> list[Entry]:
    model, target, size, variant = key
    return [
        *(
            maybe(accuracy.mae, index, model, target, size, subset, variant)
            for subset in ("interpolation", "extrapolation")
        ),
        maybe(accuracy.extrapolation_ratio, index, *key[:3]) if variant == MAIN else None,
    ]


def _subset_cell(index: PointIndex, point: Point, subset: str) -> Cell:
    where = *point.key[:3], subset
    limits = maybe(accuracy.interval, index, *where)
    sign = error_cell(index, point.key).sign if limits else ""
    return Cell(maybe(accuracy.mae, index, *where), limits, sign=sign)


def extrapolation(index: PointIndex) -> Table:
    rows: list[list[Entry]] = [
        [
            model_cell(index, point.key.model),
            point.key.target,
            Quantity(point.key.size),
            _subset_cell(index, point, "interpolation"),
            _subset_cell(index, point, "extrapolation"),
            Cell(ratio, remark=seed_remark(index, point.key)),
        ]
        for target in index.targets
        for point in molecule_size.largest_points(index, target)
        if (ratio := maybe(accuracy.extrapolation_ratio, index, *point.key[:3]))
    ]
    if not rows:
        raise UnavailableError("no run has errors for both interpolation and extrapolation.")
    return Table(
        "table-extrapolation",
        f"Mean absolute error within and beyond the training range ({KCAL})",
        ["Model", "Target", "Training size", "Interpolation", "Extrapolation", "Ratio"],
        rows,
        notes=interval_notes(rows),
    )


def error_by_size(index: PointIndex, target: Target) -> Table:
    points, groups = molecule_size.resolved_points(index, target), molecule_size.groups(index)
    return Table(
        f"table-error-by-size-{target}",
        f"Mean absolute error by number of heavy atoms, {target} target ({KCAL})",
        ["Model", *(group.title for group in groups)],
        [
            [model_cell(index, point.key.model), *molecule_size.group_errors(index, point, groups)]
            for point in points
        ],
        ["Test structures", *(Quantity(group.structures) for group in groups)],
        [molecule_size.size_note(index, [target])],
    )


def points(index: PointIndex) -> Table:
    index.require()
    return Table(
        accuracy.ALL_POINTS,
        f"Every point (errors in {KCAL})",
        [
            *("Model", "Target", "Size", "Control", "Seeds", "MAE"),
            *("Interpolation", "Extrapolation", "Ratio", "RMSE", "Bias", "Gain"),
        ],
        [
            [
                model_cell(index, key.model),
                key.target,
                Quantity(key.size),
                None if key.variant == MAIN else key.variant,
                accuracy.seeds(index, *key),
                accuracy.mae(index, *key[:3], variant=key.variant),
                *_subsets(index, key),
                *(
                    maybe(each, index, *key)
                    for each in (accuracy.rmse, accuracy.bias, accuracy.gain)
                ),
            ]
            for key in index.points
        ],
        notes=[
            "Each figure is the mean over seeds. Bias is prediction minus reference. "
            "Gain is the error with no learning divided by the model's."
        ],
    )


def worst_molecules(index: PointIndex, target: Target) -> Table:
    chosen = molecule_size.resolved_points(index, target)
    test_set = index.description.test_set
    assert test_set  # per-molecule errors are valid only with one
    typical = np.median([point.absolute_errors() for point in chosen], axis=0)
    return Table(
        f"table-worst-molecules-{target}",
        f"The hardest test structures and their signed errors, {target} target ({KCAL})",
        ["Structure", "Origin", "Heavy atoms", *(index.models[p.key.model].name for p in chosen)],
        [
            [
                Cell(test_set.ids[at], code=True),
                test_set.origins[at] or None,
                Quantity(test_set.heavy_atoms[at]),
                *(Quantity(float(np.mean([seed[at] for seed in p.errors]))) for p in chosen),
            ]
            for at in np.argsort(-typical, kind="stable")[:WORST_SHOWN]
        ],
        notes=[
            "Ranked by the median absolute error of the models.",
            molecule_size.size_note(index, [target]),
        ],
    )
