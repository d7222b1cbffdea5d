"""95% intervals and paired comparisons, from two kinds of noise: test molecules and training.

Everything is relative, on the logarithm of the error, so an interval never reaches zero.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95
UNKNOWN_NOISE = "no spread between seeds was measured, so the noise is unknown"
Outcome = Literal["lower", "higher", "tied", "unknown"]
Floats = NDArray[np.float64]


class Spread(NamedTuple):
    """How much the error changes from seed to seed, relative to its mean."""

    deviation: float
    freedom: int
    source: Hashable
    """Where it was measured. Points with one source share its degrees of freedom."""


NO_SPREAD = Spread(0.0, 1, None)


@dataclass(frozen=True, eq=False)
class Sampling:
    """How much a mean error owes to the choice of test molecules."""

    shares: Floats
    """Each independent unit's share of the relative error."""
    freedom: float
    subset: str
    """Shares of one subset pair up."""

    @cached_property
    def variance(self) -> float:
        # For a dot product of this length BLAS starts threads, which costs far more than the sum.
        return float(np.square(self.shares).sum())


@dataclass(frozen=True, eq=False)
class Estimate:
    """A mean error over seeds, with what is known about its noise."""

    mean: float
    seeds: int
    spread: Spread | None
    sampling: Sampling | None


def sampling(absolute_errors: Floats, units: NDArray[np.intp], subset: str) -> Sampling | None:
    """Sums the departures from the mean within each independent unit, numbered from zero."""
    total, weights = absolute_errors.sum(), np.bincount(units) / len(units)
    if len(weights) < 2 or not total:
        return None
    departures = np.bincount(units, absolute_errors) / total - weights
    # A large unit pulls the mean towards itself, and a few large ones count as few (Kish's number).
    freedom = max(round(1 / float(np.square(weights).sum()) - 1, 2), 1)
    return Sampling(departures / np.sqrt(1 - weights), freedom, subset)


@cache
def t_coverage(freedom: float) -> tuple[Floats, Floats]:
    """Values of Student's t, and the share of the distribution within plus or minus each.

    With t = √freedom tan θ the density is a power of cos θ.
    """
    angles = np.linspace(0, min(math.pi / 2, 13 / math.sqrt(freedom)), 4001)
    density = np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1)
    mass = np.cumsum(density)
    return math.sqrt(freedom) * np.tan(angles[1:]), mass / mass[-1]


@cache
def student_t(freedom: float) -> float:
    """The two-sided critical value."""
    values, coverage = t_coverage(freedom)
    return float(np.interp(CONFIDENCE, coverage, values))


def _margin(estimates: Iterable[Estimate], samplings: Iterable[Sampling | None]) -> float | None:
    """Half the width of the interval of a logarithm; None if training noise is unknown."""
    training: dict[tuple[Hashable, int], float] = defaultdict(float)
    for estimate in estimates:
        if (spread := estimate.spread) is None:
            return None
        training[spread.source, spread.freedom] += spread.deviation**2 / estimate.seeds
    parts = [(each.variance, each.freedom) for each in samplings if each]
    if total := sum(training.values()):
        # Welch and Satterthwaite's degrees of freedom for a sum of estimated variances.
        freedom = 1 / sum((part / total) ** 2 / own for (_, own), part in training.items())
        parts.append((total, round(freedom, 1)))
    # Cochran and Cox's weighted t. Welch's rule would take two seeds that agree by luck as proof
    # that training is quiet, and then cover the truth too seldom.
    weighted = sum(variance * student_t(freedom) for variance, freedom in parts)
    return weighted and weighted / math.sqrt(sum(variance for variance, _ in parts))


def _around(centre: float, margin: float | None) -> tuple[float, float] | None:
    return None if margin is None else (centre / math.exp(margin), centre * math.exp(margin))


def error_interval(estimate: Estimate) -> tuple[float, float] | None:
    return _around(estimate.mean, _margin([estimate], [estimate.sampling]))


def ratio_interval(one: Estimate, other: Estimate) -> tuple[float, float] | None:
    """For one error divided by the other, paired molecule by molecule where both store errors."""
    first, second = one.sampling, other.sampling
    if first and second and first.subset == second.subset:
        first, second = Sampling(first.shares - second.shares, first.freedom, first.subset), None
    return _around(one.mean / other.mean, _margin([one, other], [first, second]))


def compare(one: Estimate, other: Estimate) -> Outcome:
    """Whether the first error is lower or higher than the second, beyond the noise."""
    if (limits := ratio_interval(one, other)) is None:
        return "unknown"
    return "lower" if limits[1] < 1 else "higher" if limits[0] > 1 else "tied"
