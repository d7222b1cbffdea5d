"""The one definition of a run's mean absolute errors."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from headstart.results.description import MAIN, Description, Target
from headstart.results.schema import Results, Run

Scores = dict[str, float | None]


def extrapolation_mask(description: Description) -> NDArray[np.bool_] | None:
    """Which test structures are larger than the pool's limit, if the file can tell."""
    if not (description.test_set and description.split):
        return None
    return np.array(description.test_set.heavy_atoms) > description.split.extrapolation_above


def scorer(description: Description) -> Callable[[NDArray[np.float32]], Scores]:
    """A function from a run's `errors` to its MAE columns. An empty subset scores None."""
    subsets: dict[str, NDArray[np.bool_] | slice] = {"mae": slice(None)}
    if (large := extrapolation_mask(description)) is not None:
        subsets |= {"mae_interpolation": ~large, "mae_extrapolation": large}

    def score(errors: NDArray[np.float32]) -> Scores:
        absolute = np.abs(errors)
        parts = {name: absolute[subset] for name, subset in subsets.items()}
        return {
            name: float(part.mean(dtype=np.float64)) if part.size else None
            for name, part in parts.items()
        }

    return score


def hardest(results: Results, target: Target, count: int) -> list[int]:
    """The places in the test set with the largest errors, worst first.

    That is the mean absolute error over the models, each at its largest size and over its seeds.
    """
    by_model: dict[str, list[Run]] = defaultdict(list)
    for run in results.finished:
        if (run.target, run.variant) == (target, MAIN) and run.errors is not None:
            by_model[run.model].append(run)
    means = []
    for runs in by_model.values():
        size = max(run.train_size for run in runs)
        errors = [run.errors for run in runs if run.train_size == size and run.errors is not None]
        means.append(np.abs(errors).mean(axis=0, dtype=np.float64))
    if not means:
        return []
    order = np.argsort(-np.mean(means, axis=0), kind="stable")
    return [int(place) for place in order[:count]]


def mean_errors(errors: NDArray[np.float32], description: Description) -> Scores:
    return scorer(description)(errors)
