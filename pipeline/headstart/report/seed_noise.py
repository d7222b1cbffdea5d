"""The noise of training, pooled over the sizes of a learning curve.

Two seeds say almost nothing about a spread, but two at each of six sizes do. A plain average over
sizes would understate the noisy end of a curve. So the relative spread is taken to follow a power
of the size, its *trend*, from which each size may depart a little. The study's curves inform each
other's trends as far as they agree. All of this is uncertain, and is averaged over, on a grid.
"""

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from headstart.report.uncertainty import CONFIDENCE, Floats, Spread, student_t, t_coverage

_TRENDS = np.linspace(-3, 3, 61)
# How far a study's mean trend may lie from zero, and its curves' trends from that mean.
_STUDY_SCATTER, _CURVE_SCATTERS = 1.2, np.array([0.1, 0.3, 1.2])
_DISSENT = 0.03
"""The chance that a curve goes its own way, however well the others agree."""
# Beyond the repeated sizes, noise is trusted to fall no faster than that of a mean.
_FAR_TRENDS = np.clip(_TRENDS, -0.5, 0.25)
_STANDARD = np.linspace(-3, 3, 9)
_DEPARTURES = 0.3 * _STANDARD


class Sample(NamedTuple):
    """The seeds of one point, which differ."""

    size: int
    freedom: int
    deviation: float
    """Relative to their mean."""


def sample(size: int, errors: Sequence[float]) -> Sample | None:
    """Seeds that agree exactly measure nothing: their errors may only have been rounded."""
    if len(set(errors)) < 2:
        return None
    return Sample(size, len(errors) - 1, float(np.std(errors, ddof=1)) / fmean(errors))


def _normalised(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max())
    normalised: Floats = weights / weights.sum()
    return normalised


def _fit(samples: Sequence[Sample], offsets: Floats) -> tuple[Floats, Floats]:
    """The pooled deviation and the log likelihood, if the samples' logarithms had these offsets."""
    _, freedoms, deviations = np.array(samples).T
    variances = np.exp(-2 * offsets) @ (freedoms * deviations**2) / freedoms.sum()
    return np.sqrt(variances), -offsets @ freedoms - freedoms.sum() / 2 * np.log(variances)


def _log_sizes(samples: Sequence[Sample]) -> Floats:
    return np.log([each.size for each in samples])


@cache
def _curve_trends() -> Floats:
    """How likely each trend of a curve is, for each scatter and each mean trend of its study."""
    weights = np.exp(-(((_TRENDS - _TRENDS[:, None]) / _CURVE_SCATTERS[:, None, None]) ** 2) / 2)
    weights /= weights.sum(axis=-1, keepdims=True)
    mixed: Floats = (1 - _DISSENT) * weights + _DISSENT * weights[-1]
    return mixed


def trend_weights[K](curves: Mapping[K, Sequence[Sample]]) -> dict[K, Floats]:
    """For each curve, how likely the other curves make each trend."""
    given_study = _curve_trends()
    evidence = {}
    for curve, samples in curves.items():
        logs = _fit(samples, np.outer(_TRENDS, _log_sizes(samples)))[1] if samples else 0 * _TRENDS
        evidence[curve] = np.log(given_study @ _normalised(logs))
    study = sum(evidence.values(), -((_TRENDS / _STUDY_SCATTER) ** 2) / 2)
    return {
        curve: np.tensordot(_normalised(study - own), given_study, 2)
        for curve, own in evidence.items()
    }


def pooled_spread(
    size: int, own: Sample | None, others: Sequence[Sample], trends: Floats, source: Hashable
) -> Spread | None:
    """At one size of a curve. It is widened until Student's t covers all that is uncertain."""
    if not others:
        return own and Spread(own.deviation, own.freedom, source)
    samples = [*others, own] if own else others
    logs = _log_sizes(samples)
    nearest = np.clip(np.log(size), logs.min(), logs.max())
    along = np.outer(_TRENDS, logs - nearest) + _FAR_TRENDS[:, None] * (nearest - np.log(size))
    apart = np.outer(_DEPARTURES, np.arange(len(samples)) < len(others))
    deviations, likelihoods = _fit(samples, along[:, None] - apart)
    weights = _normalised(likelihoods + np.log(trends)[:, None] - _STANDARD**2 / 2)

    freedom = sum(each.freedom for each in samples)
    low, high = deviations.min(), deviations.max()
    while high > 1.005 * low:
        middle = np.sqrt(low * high)
        covered = np.interp(student_t(freedom) * middle / deviations, *t_coverage(freedom))
        low, high = (low, middle) if (weights * covered).sum() > CONFIDENCE else (middle, high)
    # A size whose own seeds lie further apart than that is believed.
    return Spread(max(float(high), own.deviation if own else 0), freedom, source)
