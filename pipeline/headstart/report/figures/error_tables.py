"""Tables of errors: learning curves, the head start and extrapolation."""

from dataclasses import replace

import numpy as np

from headstart.report.facts import Facts, Key, Point
from headstart.report.figures.cells import (
    BORROWED,
    error_cell,
    gap_cell,
    interval_notes,
    model_cell,
    seed_remark,
)
from headstart.report.figures.table import Cell, Entry, Mark, Table
from headstart.report.quantity import Quantity, UnavailableError, maybe
from headstart.report.uncertainty import compare
from headstart.report.vocabulary import accuracy, molecule_size, worth
from headstart.report.vocabulary.accuracy import KCAL
from headstart.results.description import MAIN, TARGETS, Target

WORST_SHOWN = 10


def learning_curves(facts: Facts, target: Target) -> Table:
    facts.require(None, target)
    sizes = facts.planned_sizes(target)
    marks: dict[Key, Mark] = {}
    for size in sizes:
        if len(field := facts.select(None, target, size)) > 1:
            for leader in accuracy.leaders(facts, target, size, strict=False):
                marks[Key(leader.value, target, size)] = "tied"
            marks.update((point.key, "best") for point in accuracy.lowest_errors(field))

    def cell(model: str, size: int) -> Cell:
        plain = error_cell(facts, key := Key(model, target, size))
        return replace(plain, mark=marks.get(key, plain.mark))

    rows: list[list[Entry]] = [
        [
            model_cell(facts, model),
            *(cell(model, size) for size in sizes),
            maybe(accuracy.slope, facts, model, target, strict=False),
        ]
        for model in facts.models
        if facts.planned(model, target)
    ]
    references = [maybe(accuracy.reference_mae, facts, target, size) for size in sizes]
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


def _both_targets(facts: Facts) -> list[str]:
    models = [m for m in facts.models if all(facts.select(m, target) for target in TARGETS)]
    if not models:
        raise UnavailableError("no model has finished runs on both targets.")
    return models


def _ratio_cell(facts: Facts, model: str, size: int) -> Cell:
    keys = [Key(model, target, size) for target in TARGETS]
    if absent := [key for key in keys if key not in facts.points]:
        return gap_cell(facts, absent[0])
    direct, delta = (facts.estimate(facts.points[key]) for key in keys)
    tie = "tied" if compare(direct, delta) == "tied" else ""
    return Cell(
        worth.error_ratio(facts, model, size),
        worth.ratio_limits(facts, model, size),
        sign=BORROWED if any(error_cell(facts, key).sign for key in keys) else "",
        remark=", ".join(filter(None, [tie, seed_remark(facts, *keys)])),
    )


def error_ratio(facts: Facts) -> Table:
    worth.error_ratios(facts, strict=False)
    sizes = facts.planned_sizes("delta")
    rows: list[list[Entry]] = [
        [model_cell(facts, model), *(_ratio_cell(facts, model, size) for size in sizes)]
        for model in _both_targets(facts)
    ]
    return Table(
        "table-error-ratio",
        "Direct error divided by delta error, at equal training size",
        ["Model", *(f"{size:,}" for size in sizes)],
        rows,
        notes=["Above one, the head start helps.", *interval_notes(rows)],
    )


def _factor_cell(facts: Facts, model: str, size: int) -> Cell:
    if (key := Key(model, "delta", size)) not in facts.points:
        return gap_cell(facts, key)
    remark = seed_remark(facts, key, *facts.planned(model, "direct"))
    return Cell(worth.data_factor(facts, model, size, strict=False), remark=remark)


def data_factor(facts: Facts) -> Table:
    sizes = facts.planned_sizes("delta")
    return Table(
        "table-data-factor",
        "How many times more data the direct target needs to match delta at each size",
        ["Model", *(f"{size:,}" for size in sizes)],
        [
            [model_cell(facts, model), *(_factor_cell(facts, model, size) for size in sizes)]
            for model in _both_targets(facts)
        ],
    )


def _subsets(facts: Facts, key: Key) -> list[Entry]:
    model, target, size, variant = key
    return [
        *(
            maybe(accuracy.mae, facts, model, target, size, subset, variant)
            for subset in ("interpolation", "extrapolation")
        ),
        maybe(accuracy.extrapolation_ratio, facts, *key[:3]) if variant == MAIN else None,
    ]


def _subset_cell(facts: Facts, point: Point, subset: str) -> Cell:
    where = *point.key[:3], subset
    limits = maybe(accuracy.interval, facts, *where)
    sign = error_cell(facts, point.key).sign if limits else ""
    return Cell(maybe(accuracy.mae, facts, *where), limits, sign=sign)


def extrapolation(facts: Facts) -> Table:
    rows: list[list[Entry]] = [
        [
            model_cell(facts, point.key.model),
            point.key.target,
            Quantity(point.key.size),
            _subset_cell(facts, point, "interpolation"),
            _subset_cell(facts, point, "extrapolation"),
            Cell(ratio, remark=seed_remark(facts, point.key)),
        ]
        for target in facts.targets
        for point in molecule_size.largest_points(facts, target)
        if (ratio := maybe(accuracy.extrapolation_ratio, facts, *point.key[:3]))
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


def error_by_size(facts: Facts, target: Target) -> Table:
    points, groups = molecule_size.resolved_points(facts, target), molecule_size.groups(facts)
    return Table(
        f"table-error-by-size-{target}",
        f"Mean absolute error by number of heavy atoms, {target} target ({KCAL})",
        ["Model", *(group.title for group in groups)],
        [
            [model_cell(facts, point.key.model), *molecule_size.group_errors(facts, point, groups)]
            for point in points
        ],
        ["Test structures", *(Quantity(group.structures) for group in groups)],
        [molecule_size.size_note(facts, [target])],
    )


def points(facts: Facts) -> Table:
    facts.require()
    return Table(
        accuracy.ALL_POINTS,
        f"Every point (errors in {KCAL})",
        [
            *("Model", "Target", "Size", "Control", "Seeds", "MAE"),
            *("Interpolation", "Extrapolation", "Ratio", "RMSE", "Bias", "Gain"),
        ],
        [
            [
                model_cell(facts, key.model),
                key.target,
                Quantity(key.size),
                None if key.variant == MAIN else key.variant,
                accuracy.seeds(facts, *key),
                accuracy.mae(facts, *key[:3], variant=key.variant),
                *_subsets(facts, key),
                *(
                    maybe(each, facts, *key)
                    for each in (accuracy.rmse, accuracy.bias, accuracy.gain)
                ),
            ]
            for key in facts.points
        ],
        notes=[
            "Each figure is the mean over seeds. Bias is prediction minus reference. "
            "Gain is the error with no learning divided by the model's."
        ],
    )


def worst_molecules(facts: Facts, target: Target) -> Table:
    chosen = molecule_size.resolved_points(facts, target)
    test_set = facts.description.test_set
    assert test_set  # per-molecule errors are valid only with one
    typical = np.median([point.absolute_errors() for point in chosen], axis=0)
    return Table(
        f"table-worst-molecules-{target}",
        f"The hardest test structures and their signed errors, {target} target ({KCAL})",
        ["Structure", "Origin", "Heavy atoms", *(facts.models[p.key.model].name for p in chosen)],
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
            molecule_size.size_note(facts, [target]),
        ],
    )
