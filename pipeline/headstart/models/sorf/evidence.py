"""The weights of several kernels and of the noise, from the training labels alone."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from headstart.molecules.structures import Floats

_ROUNDS = 12
_GUESS_COUNTS_AS_LABELS = 0.1
_LEAST_NOISE = 1e-11
"""As a share of the mean diagonal. It keeps the sum positive definite in float64."""


def most_likely_variances(
    kernels: Sequence[Floats], fixed: Floats, targets: Floats, guesses: Floats
) -> Floats:
    """The variance of each kernel, and lastly of the noise, beside a `fixed` kernel.

    MacKay's iteration for the greatest marginal likelihood: each variance becomes the squared
    weights that it explains, over the number of labels that it has taken up.
    """
    variances = guesses.copy()
    for _ in range(_ROUNDS):
        total = fixed.copy()
        for variance, kernel in zip(variances, kernels, strict=False):
            total += variance * kernel
        variances[-1] = max(variances[-1], _LEAST_NOISE * total.diagonal().mean())
        np.fill_diagonal(total, total.diagonal() + variances[-1])
        factor, failed = lapack.dpotrf(total.T, overwrite_a=True)
        if failed:
            raise FloatingPointError("the features are not finite")
        dual = lapack.dpotrs(factor, targets)[0]
        triangle = lapack.dpotri(factor, overwrite_c=True)[0].T  # of the inverse; the rest is zero
        diagonal = triangle.diagonal()
        explained = [*(dual @ kernel @ dual for kernel in kernels), dual @ dual]
        traces = [2 * np.vdot(triangle, k) - diagonal @ k.diagonal() for k in kernels]
        taken = variances * np.maximum([*traces, diagonal.sum()], 0)
        squares = variances**2 * np.maximum(explained, 0)
        variances = (squares + _GUESS_COUNTS_AS_LABELS * guesses) / (
            taken + _GUESS_COUNTS_AS_LABELS
        )
    return variances
