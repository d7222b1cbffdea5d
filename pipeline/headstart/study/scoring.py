"""`headstart score`: a run from other code's predictions on the exported test set."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from headstart.errors import InputError, listing, suggest
from headstart.models.registry import model_ids
from headstart.molecules.ids import NO_ROW, find_rows
from headstart.molecules.structures import Floats
from headstart.results.description import ModelInfo, RunId
from headstart.results.schema import Run
from headstart.results.scores import mean_errors
from headstart.study.exporting import draw_name, draw_stamp, settle_draws
from headstart.study.recording import ResultsFile
from headstart.study.run_data import RunData
from headstart.tables.reading import read_table
from headstart.units import KCAL_PER
from headstart.validation import validated

_TIMES_UNLEARNED = 100
_CLEARLY_LOWER = 0.85
"""No honest run of the example study comes below 0.93 on another draw."""


def score_predictions(
    file: ResultsFile, run: RunId, table: Path, core_hours: float | None, *, replace: bool
) -> Run:
    """Add a run from its predictions of the target, one for each test molecule."""
    prepared, study = file.prepared, file.prepared.study
    if study.architecture(run.model) in model_ids():
        raise InputError(
            f"{run.model!r} is the id of a model that headstart trains itself. Give yours another."
        )
    if not (replace or file.lacking(file.read(), [run])):
        raise InputError(f"{file.path} has the run {run} already. Pass --replace to replace it.")
    if run.target not in (targets := {planned.target: None for planned in prepared.plans}):
        raise InputError(
            f"{study.file} has no target {run.target!r}. {suggest(run.target, targets)}"
        )
    if not any(run[1:4] == planned[1:4] for planned in prepared.plans):
        raise InputError(
            f"{study.file} has no draw of size {run.train_size:,} with seed {run.seed} "
            f"on the {run.target} target. Add it to [grid], and export again."
        )
    settled, exported = settle_draws(file)
    settled.refuse_without_baseline(prepared, [run.target])
    data = RunData.of(prepared, settled, run)
    fit = data.composition_fit()
    predictions, is_named = _predictions(table, data)
    misses = predictions - data.test.targets_kcal(fit)
    if np.abs(misses).mean() > _TIMES_UNLEARNED * np.abs(data.test.targets_kcal(fit)).mean():
        raise InputError(
            f"{table}: the predictions are off by {np.abs(misses).mean():,.0f} kcal/mol. "
            "They must be of the exported `target_kcal`, not total energies."
        )
    if not is_named:
        others = (RunData.of(prepared, settled, each) for each in exported)
        _refuse_other_draw(table, run, predictions, float(np.abs(misses).mean()), others)

    description, spec = file.describe(settled), study.model(run.model)
    model = ModelInfo(id=run.model, name=spec.name or run.model, summary=spec.summary)
    errors = misses.astype(np.float32)
    cost = {"train_cpu_seconds": core_hours and core_hours * 3600}
    columns = data.columns(fit) | mean_errors(errors, description) | cost
    row = validated(Run, columns | {"errors": errors, "imported": True}, str(table))
    file.record(settled.draws, description, row, outside=model)
    return row


def _refuse_other_draw(
    table: Path, run: RunId, predictions: Floats, own_error: float, draws: Iterable[RunData]
) -> None:
    """Each draw's target has its own composition fit, so predictions show which one they are of."""
    errors = {}
    for data in draws:
        targets = data.test.targets_kcal(data.composition_fit())
        error = np.abs(predictions - targets).mean()
        if error < _CLEARLY_LOWER * min(own_error, np.abs(targets).mean()):
            errors[data.run] = error
    if errors:
        other = min(errors, key=errors.__getitem__)
        raise InputError(
            f"{table}: these seem to be predictions for {draw_name(other)}, where their error is "
            f"{errors[other]:.3g} kcal/mol, and not for {draw_name(run)}, where it is "
            f"{own_error:.3g}. Name the right run; or, if this is it, copy the exported column "
            "`draw` into the table."
        )


def _predictions(path: Path, data: RunData) -> tuple[Floats, bool]:
    """In the order of the test set, and whether the table names its draw."""
    table = read_table(path, ("id", "prediction"), ("draw",), aliases={"target_kcal": "prediction"})
    named = set(filter(None, table.texts("draw")))
    if others := sorted(named - {stamp := draw_stamp(data)}):
        raise InputError(
            f"{path}: its column `draw` says {listing(others)}, but {data.run} is of {stamp}. "
            "Name the run that these predictions are of. If only the ending differs, the study "
            "has changed since the export: export again, and train on that."
        )
    ids, values = table.texts("id"), table.energies(["prediction"], KCAL_PER)["prediction"]
    expected = data.test.molecules.ids.tolist()
    rows = find_rows(expected, [name or "" for name in ids])
    ids = [name if row == NO_ROW else expected[row] for name, row in zip(ids, rows, strict=True)]
    given = dict(zip(ids, values, strict=True))
    faults = {
        "are given twice": [name for name, count in Counter(ids).items() if count > 1],
        "are not in the test set": sorted(given.keys() - {*expected}, key=str),
        "have no prediction": [name for name in expected if given.get(name) is None],
    }
    if found := [f"{len(of):,} {fault} ({listing(of)})" for fault, of in faults.items() if of]:
        raise InputError(
            f"{path}: it must cover the test set molecule for molecule. Of the ids, "
            f"{'; '.join(found)}."
        )
    return np.array([given[name] for name in expected], dtype=np.float64), bool(named)
