"""Tables of where the models fail, and of whether they had finished learning."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from headstart.report.figures.cells import READER, model_cell, sign_notes, target_cell
from headstart.report.figures.table import Cell, Entry, Heading, Table
from headstart.report.figures.wording import figure_id, is_marked, reader_note
from headstart.report.points import Point, PointIndex
from headstart.report.quantity import Quantity
from headstart.report.unavailable import UnavailableError
from headstart.report.vocabulary import convergence as training
from headstart.report.vocabulary import groups, study
from headstart.report.vocabulary.accuracy import KCAL
from headstart.results.description import Target
from headstart.results.scores import hardest

WORST_SHOWN = 10
MOST_GROUPS = 100


def _model_headings(index: PointIndex, points: list[Point], what: str) -> list[Heading]:
    names = {point: index.models[point.key.model].name for point in points}
    return [
        Heading(name + f" {READER}" * is_marked(index, point.key), f"{what} of {name}")
        for point, name in names.items()
    ]


def _model_notes(index: PointIndex, points: list[Point]) -> list[str]:
    readers = reader_note(index, (point.key for point in points))
    sizes = groups.size_note(index, [points[0].key.target])
    return [sizes, *[f"{READER} {readers}"] * bool(readers)]


def error_by_size(index: PointIndex, target: Target) -> Table:
    """Each model's error by the number of heavy atoms."""
    points, sizes = groups.resolved_points(index, target), groups.size_groups(index)
    errors = zip(*(groups.size_errors(index, point, sizes) for point in points), strict=True)
    return Table(
        index.anchor("table-error-by-size", target),
        f"Mean absolute error by number of heavy atoms, {target} target ({KCAL})",
        ["Heavy atoms", "Test structures", *_model_headings(index, points, "MAE")],
        [[g.title, Quantity(g.structures), *own] for g, own in zip(sizes, errors, strict=True)],
        notes=_model_notes(index, points),
    )


def _error_by(index: PointIndex, target: Target, by: str, note: str = "") -> Table:
    points, members = groups.resolved_points(index, target), groups.members(index, by)
    if len(members) < 2:
        raise UnavailableError(f"the test structures do not differ in {by}.")
    errors = {point: point.absolute_errors() for point in points}
    typical = np.mean(list(errors.values()), axis=0)
    ranked = sorted(members, key=lambda group: -typical[members[group]].mean())
    rows: list[list[Entry]] = [
        [
            group,
            Quantity(len(members[group])),
            *(groups.group_error(index, point, errors[point], by, group) for point in points),
        ]
        for group in ranked[:MOST_GROUPS]
    ]
    shown = f", {MOST_GROUPS} of {len(ranked):,}" * (len(ranked) > MOST_GROUPS)
    return Table(
        index.anchor(f"table-error-by-{by}", target),
        f"Mean absolute error by {by}, {target} target ({KCAL})",
        [by.capitalize(), "Test structures", *_model_headings(index, points, "MAE")],
        rows,
        notes=[f"The hardest come first{shown}. {note}".strip(), *_model_notes(index, points)],
    )


def error_by_element(index: PointIndex, target: Target) -> Table:
    """Each model's error on the structures that hold each element."""
    return _error_by(index, target, "element", "A structure counts for each of its elements.")


def error_by_charge(index: PointIndex, target: Target) -> Table:
    """Each model's error by total charge."""
    return _error_by(index, target, "charge")


def error_by_origin(index: PointIndex, target: Target) -> Table:
    """Each model's error by the origin of the test structures."""
    return _error_by(index, target, "origin")


def reaction_sets(index: PointIndex, target: Target) -> Table:
    """Each model's error on each set of reactions, beside the baseline alone."""
    points, scored = groups.resolved_points(index, target), index.scored("reactions")
    sets = np.array([reaction.set or "" for reaction in index.description.reactions])
    if not (scored and index.description.test_set and len(names := np.unique(sets)) > 1):
        raise UnavailableError("the study has no reactions of several sets.")
    alone = index.description.test_set.baseline_errors.get(target)
    columns = [scored.absolute([np.array(alone)]) if alone else None]
    columns += [scored.absolute(point.errors) for point in points]
    rows: list[list[Entry]] = [
        [
            str(name) or None,
            Quantity(int((sets == name).sum())),
            *(None if own is None else Quantity(own[sets == name].mean(), KCAL) for own in columns),
        ]
        for name in names
    ]
    baseline = f"{study.baseline_name(index, target)} alone"
    return Table(
        index.anchor("table-reaction-sets", target),
        f"Mean absolute error of reaction energies by set, {target} target ({KCAL})",
        ["Set", "Reactions", baseline, *_model_headings(index, points, "MAE")],
        rows,
        notes=_model_notes(index, points),
    )


def worst_molecules(index: PointIndex, target: Target) -> Table:
    """The test structures with the largest errors, drawn if the data is public."""
    points = groups.resolved_points(index, target)
    test_set = index.description.test_set
    assert test_set  # per-molecule errors are valid only with one
    drawings = {drawing.structure: drawing for drawing in index.description.drawings}

    def structure(at: int) -> Cell:
        """All about it is in one cell, which leaves a narrow screen room for its errors."""
        drawing, origin = drawings.get(at), test_set.origins[at]
        size = drawing.formula if drawing else f"heavy atoms: {test_set.heavy_atoms[at]}"
        remark = size + f", origin: {origin}" * bool(origin)
        return Cell(test_set.ids[at], code=True, drawing=drawing, remark=remark)

    rows: list[list[Entry]] = [
        [structure(at), *(Quantity(fmean(float(e[at]) for e in p.errors), KCAL) for p in points)]
        for at in hardest(index.results, target, WORST_SHOWN)
    ]
    private = "The data is private, so structures and origins go by number."
    return Table(
        index.anchor("table-worst-molecules", target),
        f"The hardest test structures and their signed errors, {target} target ({KCAL})",
        ["Structure", *_model_headings(index, points, "Error")],
        rows,
        notes=[
            "Ranked by the mean absolute error of the models.",
            *[private] * (not index.description.data.public),
            *_model_notes(index, points),
        ],
    )


def _convergence_row(index: PointIndex, point: Point) -> list[Entry]:
    gains = [gain for run in point.runs if (gain := training.late_gain(run)) is not None]
    improving = [run.seed for run in point.runs if training.was_improving(run)]
    seeds = f"seed{'s' * (len(improving) > 1)} {', '.join(map(str, improving))}"
    return [
        model_cell(index, point.key.model, point.key.target),
        target_cell(point.key),
        Quantity(point.key.size),
        Quantity(len(gains)),
        Quantity(sum(bool(run.early_stopped) for run in point.runs)),
        Cell(Quantity(len(improving)), remark=seeds * bool(improving)),
        Quantity(fmean(gains), "%", decimals=1),
    ]


def convergence(index: PointIndex, targets: Sequence[Target]) -> Table:
    """Which runs stopped early, and which were still improving."""
    rows = [
        _convergence_row(index, point)
        for key, point in index.points.items()
        if key.target in targets and any(training.late_gain(run) is not None for run in point.runs)
    ]
    if not rows:
        raise UnavailableError("the runs record no history of their validation error.")
    return Table(
        figure_id(index, "table-convergence", targets),
        "How training ended",
        ["Model", "Target", "Size", "Runs", "Stopped early", "Still improving", "Late gain"],
        rows,
        notes=[f"{training.RULE} The late gain is that fall.", *sign_notes(index, rows)],
    )
