"""What follows from the study and needs no training, and so is renewed in old rows as in new."""

from collections.abc import Iterable

import numpy as np

from headstart.molecules.baselines.column import ColumnLookup
from headstart.molecules.draws import Draws
from headstart.results.description import DELTA, DIRECT, Description
from headstart.results.schema import Results, Run
from headstart.results.scores import scorer
from headstart.study.drawings import drawings_for
from headstart.study.prepared import PreparedStudy


def with_derived_values(
    prepared: PreparedStudy, draws: Draws, description: Description, runs: Iterable[Run]
) -> Results:
    """Each run's scores, prices and baseline's name, and the drawings of the hardest structures."""
    score = scorer(description)
    reading = {model.id for model in description.models if model.reads}

    def renewed(run: Run) -> Run:
        baseline = description.baseline_of(run.target)
        uses_it = run.target != DIRECT or run.model in reading
        columns: dict[str, object] = {"baseline": baseline.name if baseline and uses_it else None}
        if run.errors is not None:
            columns |= score(run.errors) | _prices(prepared, draws, run)
        return run.model_copy(update=columns)

    results = Results(description, tuple(sorted(map(renewed, runs), key=lambda run: run.id)))
    drawings = drawings_for(results, draws.dataset.molecules.take(draws.test))
    return Results(description.model_copy(update={"drawings": drawings}), results.runs)


def _prices(prepared: PreparedStudy, draws: Draws, run: Run) -> dict[str, object]:
    """Those that the study file states, and may change: of labels, and of a column's energies."""
    used = np.concatenate([draws.draw(run.seed, run.train_size), draws.validation])
    labels = prepared.label_cpu_seconds
    columns: dict[str, object] = {
        "labels": len(used),
        "label_cpu_seconds": None if labels is None else float(labels[used].sum()),
    }
    baseline = prepared.baselines.get(DELTA if run.target == DIRECT else run.target)
    if baseline and isinstance(column := baseline.provider, ColumnLookup):
        seconds = float(column.cpu_seconds[used].sum())
        columns["baseline_cpu_seconds"] = seconds if baseline.is_timed else None
    return columns
