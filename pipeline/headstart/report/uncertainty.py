"""95% intervals and paired comparisons, from two kinds of noise: test molecules and training.

Everything is relative, on the logarithm of the error, so an interval never reaches zero.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean, stdev
from typing import Literal

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95
UNKNOWN_NOISE = "no spread between seeds was measured, so the noise is unknown"
Outcome = Literal["lower", "higher", "tied", "unknown"]


@dataclass(frozen=True)
class Spread:
    """How much the error changes from seed to seed, relative to its mean."""

    deviation: float
    seeds: int
    source: Hashable
    """Where it was measured. Points that borrow one spread share its degrees of freedom."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean error over seeds, with what is known about its noise."""

    mean: float
    seeds: int
    spread: Spread | None
    shares: NDArray[np.float64] | None
    """Each test molecule's share of the relative sampling error; None without stored errors."""


def seed_spread(errors: Sequence[float], source: Hashable) -> Spread | None:
    if len(errors) < 2:
        return None
    return Spread(stdev(errors) / fmean(errors), len(errors), source)


def molecule_shares(
    absolute_errors: NDArray[np.float64], molecules: NDArray[np.intp]
) -> NDArray[np.float64] | None:
    """Sums the departures from the mean over each molecule's conformers, numbered from zero."""
    total = absolute_errors.sum()
    shares = np.bincount(molecules, absolute_errors - total / len(absolute_errors))
    return shares / total if len(shares) > 1 and total else None


@cache
def student_t(freedom: float) -> float:
    """The two-sided critical value. With t = √freedom tan θ the density is a power of cos θ."""
    angles = np.linspace(0, math.atan(13 / math.sqrt(freedom)), 2001)
    density = np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)
    scale = 2 * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2))
    mass = np.cumsum(density) * angles[1] * scale / math.sqrt(math.pi)
    return math.sqrt(freedom) * math.tan(np.interp(CONFIDENCE, mass, angles[1:]))


def _margin(estimates: Iterable[Estimate], shares: NDArray[np.float64] | None) -> float | None:
    """Half the width of the interval of a logarithm; None if training noise is unknown."""
    training: dict[tuple[Hashable, int], float] = defaultdict(float)
    for estimate in estimates:
        if (spread := estimate.spread) is None:
            return None
        training[spread.source, spread.seeds - 1] += spread.deviation**2 / estimate.seeds
    parts = []
    if total := sum(training.values()):
        # Welch and Satterthwaite's degrees of freedom for a sum of estimated variances.
        freedom = 1 / sum((part / total) ** 2 / own for (_, own), part in training.items())
        parts.append((total, round(freedom, 2)))
    if shares is not None and shares.any():
        count = len(shares)
        parts.append((float(shares @ shares) * count / (count - 1), count - 1))
    if not parts:
        return 0.0
    # Cochran and Cox's weighted t. Welch's rule would take two seeds that agree by luck as proof
    # that training is quiet, and then cover the truth too seldom.
    weighted = sum(variance * student_t(freedom) for variance, freedom in parts)
    return weighted / math.sqrt(sum(variance for variance, _ in parts))


def _around(centre: float, margin: float | None) -> tuple[float, float] | None:
    return None if margin is None else (centre / math.exp(margin), centre * math.exp(margin))


def error_interval(estimate: Estimate) -> tuple[float, float] | None:
    return _around(estimate.mean, _margin([estimate], estimate.shares))


def ratio_interval(one: Estimate, other: Estimate) -> tuple[float, float] | None:
    """For one error divided by the other, paired molecule by molecule where both store errors."""
    shares = other.shares if one.shares is None else one.shares
    if one.shares is not None and other.shares is not None:
        shares = one.shares - other.shares
    return _around(one.mean / other.mean, _margin([one, other], shares))


def compare(one: Estimate, other: Estimate) -> Outcome:
    """Whether the first error is lower or higher than the second, beyond the noise."""
    if (limits := ratio_interval(one, other)) is None:
        return "unknown"
    return "lower" if limits[1] < 1 else "higher" if limits[0] > 1 else "tied"
