"""Simulated studies whose true error is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import t

from headstart.report.points import PointIndex
from headstart.report.uncertainty import compare, error_interval, student_t
from headstart.results.description import TestSet
from tests.report.studies import described, imported, run

MOLECULES, TRIALS = 150, 1000


def simulate(random, seeds, training_noise, conformers=1, levels=(1.0,)):
    """A study in which each model's true error is its level. `seeds` has a count for each size."""
    molecules = np.repeat(np.arange(MOLECULES), conformers)
    hardness = random.gamma(3, 1 / 3, MOLECULES)[molecules]
    runs = []
    for model, level in enumerate(levels):
        for size, count in enumerate(seeds, start=1):
            for seed in range(count):
                luck = random.normal(1, training_noise)
                own = random.gamma(20, 1 / 20, MOLECULES)[molecules]
                errors = level * luck * hardness * own
                runs.append(run(f"m{model}", "delta", size, errors.mean(), seed, errors=errors))
    test_set = TestSet.model_construct(heavy_atoms=molecules, molecules=molecules)
    return PointIndex(described(imported(*runs), test_set=test_set))


def estimate(index, model="m0"):
    return index.estimate(index.point(model, "delta"))


@pytest.mark.parametrize("freedom", [1, 1.5, 2, 3.7, 30, 50_000])
def test_student_t_matches_scipy(freedom):
    assert student_t(freedom) == pytest.approx(t.ppf(0.975, freedom), rel=1e-4)


@pytest.mark.parametrize(
    ("seeds", "training_noise", "conformers"),
    [
        ((3,), 0.01, 1),
        ((3,), 0.01, 20),
        ((3,), 0.15, 1),
        ((2,), 0.2, 5),
        ((5,), 0.1, 5),
        ((3, 1), 0.1, 5),
    ],
)
def test_intervals_cover_the_truth(seeds, training_noise, conformers):
    random = np.random.default_rng(0)
    studies = (simulate(random, seeds, training_noise, conformers) for _ in range(TRIALS))
    intervals = [error_interval(estimate(index)) for index in studies]
    assert 0.93 <= np.mean([low <= 1 <= high for low, high in intervals]) <= 0.98


@pytest.mark.parametrize("seeds", [(2,), (3,), (3, 1)])
def test_a_model_is_rarely_said_to_beat_itself(seeds):
    random = np.random.default_rng(1)
    studies = (simulate(random, seeds, 0.1, 5, levels=(1, 1)) for _ in range(TRIALS // 2))
    outcomes = [compare(estimate(index), estimate(index, "m1")) for index in studies]
    assert 0.93 <= outcomes.count("tied") / len(outcomes) < 1


def test_pairing_finds_a_difference_that_overlapping_intervals_hide():
    index = simulate(np.random.default_rng(2), (5,), 0.005, levels=(1, 1.1))
    better, worse = estimate(index), estimate(index, "m1")
    assert error_interval(better)[1] > error_interval(worse)[0]
    assert (compare(better, worse), compare(worse, better)) == ("lower", "higher")


def test_one_seed_borrows_from_the_nearest_size_with_several():
    maes = {10: (1.0, 3.0), 300: (0.9, 1.1), 1000: (0.5,)}
    runs = [run("a", "delta", n, mae, seed) for n in maes for seed, mae in enumerate(maes[n])]
    index = PointIndex(imported(*runs))
    spread = index.spread(index.point("a", "delta", 1000))
    assert (spread.source.size, spread.deviation) == (300, pytest.approx(0.02**0.5))


def test_seeds_that_agree_exactly_measure_no_spread_and_lend_none():
    maes = {10: (0.9, 1.1), 100: (0.5, 0.5), 1000: (0.3,)}
    runs = [run("a", "delta", n, mae, seed) for n in maes for seed, mae in enumerate(maes[n])]
    index = PointIndex(imported(*runs))
    assert error_interval(index.estimate(index.point("a", "delta", 100))) is None
    assert index.spread(index.point("a", "delta", 1000)).source.size == 10
    assert error_interval(estimate(PointIndex(imported(*runs[2:])), "a")) is None


def test_identical_runs_with_stored_errors_keep_the_noise_of_the_test_set():
    results = simulate(np.random.default_rng(4), (1,), 0.1).results
    twice = (*results.runs, results.runs[0].model_copy(update={"seed": 1}))
    low, high = error_interval(estimate(PointIndex(replace(results, runs=twice))))
    assert 1.1 < high / low < 1.4


def test_with_nothing_to_borrow_nothing_is_known():
    index = simulate(np.random.default_rng(3), (1, 1), 0.01, levels=(1, 100))
    assert error_interval(estimate(index)) is None
    assert compare(estimate(index), estimate(index, "m1")) == "unknown"
