"""Ridge regression whose memory is bounded by the feature count, and a search for its settings."""

import functools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from headstart.molecules.structures import Floats

# The search walks a ladder of exponents. Below the least penalty, float32 noise would show.
_PENALTY_BASE, _PENALTY_STEPS = math.sqrt(10), range(-22, 1)


class Ridge:
    """One linear system, to be solved for several penalties."""

    def __init__(self, blocks: Iterable[Floats], targets: Floats, feature_count: int) -> None:
        """`blocks` are consecutive rows of the feature matrix, and are read once."""
        self._rows: Floats | None = None
        if len(targets) <= feature_count:
            # The dual system is the smaller one, and gives the same weights.
            self._rows = np.concatenate(list(blocks))
            self._gram = blas.dsyrk(1.0, self._rows.T, trans=1)
            self._right = targets
        else:
            self._gram = np.zeros((feature_count, feature_count), order="F")
            self._right = np.zeros(feature_count)
            done = 0
            for block in blocks:
                blas.dsyrk(1.0, block.T, beta=1.0, c=self._gram, overwrite_c=True)
                self._right += targets[done : done + len(block)] @ block
                done += len(block)
        self._diagonal = self._gram.diagonal().copy()
        self.mean_diagonal = self._diagonal.sum() / len(targets)

    def weights(self, penalty: float) -> Floats | None:
        """None if the system is singular. `penalty` is a share of the kernel's mean diagonal."""
        # The upper triangle keeps the matrix and the lower takes its factor, to spare a copy.
        gram = self._gram
        for column in range(len(gram)):
            gram[column + 1 :, column] = gram[column, column + 1 :]
        np.fill_diagonal(gram, self._diagonal + penalty * self.mean_diagonal)
        factor, failed = lapack.dpotrf(gram, lower=True, overwrite_a=True, clean=False)
        if failed:
            return None
        solution: Floats = lapack.dpotrs(factor, self._right, lower=True)[0]
        return solution if self._rows is None else solution @ self._rows


@dataclass(frozen=True)
class Solution:
    weights: Floats
    penalty: float
    validation_mae: float


def choose_penalty(ridge: Ridge, features: Floats, targets: Floats, start: float) -> Solution:
    """The penalty nearest to `start` at which the error on these validation rows is least."""

    def trial(step: int) -> tuple[float, Solution | None]:
        weights = ridge.weights(_PENALTY_BASE**step)
        if weights is None:
            return math.inf, None
        error = float(np.abs(features @ weights - targets).mean())
        return error, Solution(weights, _PENALTY_BASE**step, error)

    first = min(_PENALTY_STEPS, key=lambda step: abs(step - math.log(start, _PENALTY_BASE)))
    _, solution = descend(trial, first, _PENALTY_STEPS)
    if solution is None:
        raise FloatingPointError("the features are not finite")
    return solution


def descend[T](trial: Callable[[int], tuple[float, T]], start: int, steps: range) -> tuple[int, T]:
    """Walk from `start` to a step whose neighbours have no smaller loss; `trial` gives the loss.

    Each step is tried once at most. Returns the step and the rest of its trial's result.
    """
    tried = functools.cache(trial)
    best = start
    for stride in (-1, 1):
        while best + stride in steps and (
            tried(best + stride)[0] < tried(best)[0] or (stride > 0 and tried(best)[0] == math.inf)
        ):
            best += stride
    return best, tried(best)[1]
