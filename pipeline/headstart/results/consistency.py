"""The rules that tie the rows of a results file to each other and to its description."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from headstart.results.description import MAIN, TARGETS, Control, Description, RunId
from headstart.results.schema import Results
from headstart.results.scores import scorer

# Room for another summation order, and none for an edit of a printed digit.
MAE_TOLERANCE = 1e-6


def faults(results: Results) -> list[str]:
    """Every broken rule, a sentence each."""
    return [
        *_identity_faults(results),
        *_place_faults(results.description),
        *_error_faults(results),
        *_draw_faults(results),
    ]


def unknown_controls(controls: Iterable[Control], runs: Iterable[RunId]) -> list[RunId]:
    """The runs whose variant names no control of their model, target and size."""
    declared = {(each.name, each.model, each.target, each.size) for each in controls}
    return [run for run in runs if run.variant != MAIN and (run.variant, *run[:3]) not in declared]


def _identity_faults(results: Results) -> Iterator[str]:
    description = results.description
    models = {model.id for model in description.models}
    for run, count in Counter(run.id for run in results.runs).items():
        if count > 1:
            yield f"run {run} has {count} rows; keep one"
    named = dict.fromkeys([*(run.id for run in results.runs), *description.planned])
    for run in named:
        if run.model not in models:
            yield f"run {run}: the study describes no model {run.model!r}"
        if run.target not in description.targets:
            yield f"run {run}: the study describes no target {run.target!r}"
    for run in unknown_controls(description.controls, named):
        yield f"run {run}: the study describes no such control"


def _place_faults(description: Description) -> Iterator[str]:
    """Reactions, drawings and probes point into the test set."""
    size = len(description.test_set.ids) if description.test_set else 0
    baselines = (description.baseline, *description.baselines.values())
    places = {
        "a reaction": [place for each in description.reactions for place in each.structures],
        "a drawing": [each.structure for each in description.drawings],
        "a baseline's probe": [p for b in baselines if b and b.probe for p in b.probe.structures],
    }
    for owner, found in places.items():
        if found and max(found) >= size:
            yield f"{owner} names a structure that the test set does not have"
    for target in {*TARGETS} & description.baselines.keys():
        yield f"a further baseline is named {target!r}"


def _error_faults(results: Results) -> Iterator[str]:
    test_set, split = results.description.test_set, results.description.split
    size = len(test_set.ids) if test_set else 0
    if test_set and split and split.test != size:
        yield f"the split counts {split.test:,} test structures, but {size:,} are listed"
    score = scorer(results.description)
    for run in results.finished:
        if run.errors is None:
            if not run.imported:
                yield f"run {run.id} has lost its per-molecule errors"
        elif run.errors.shape != (size,) or not size:
            yield f"run {run.id} has {run.errors.size:,} errors for {size:,} test structures"
        elif not np.isfinite(run.errors).all():
            yield f"run {run.id} has a per-molecule error that is not a finite number"
        else:
            for column, actual in score(run.errors).items():
                stored = getattr(run, column)
                if not _agree(stored, actual):
                    yield f"run {run.id}: {column} is {stored}, but its errors give {actual}"


def _agree(stored: float | None, actual: float | None) -> bool:
    if stored is None or actual is None:
        return stored is actual
    return math.isclose(stored, actual, rel_tol=MAE_TOLERANCE)


def _draw_faults(results: Results) -> Iterator[str]:
    draws = defaultdict(set)
    for run in results.finished:
        if run.draw:
            draws[run.train_size, run.seed].add(run.draw)
    for (size, seed), seen in draws.items():
        if len(seen) > 1:
            yield f"the runs of size {size:,} and seed {seed} were trained on different molecules"
