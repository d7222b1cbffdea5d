"""Simulated studies whose true error is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import t

from headstart.report.points import PointIndex, load_index
from headstart.report.uncertainty import compare, error_interval, student_t
from headstart.results.description import Reaction, TestSet
from tests.conftest import ROOT
from tests.report.studies import described, imported, run
from tests.synthetic import synthetic_results

MOLECULES, TRIALS = 150, 1000
SIZES = np.array([100, 250, 500, 1000, 2500, 5000])
FLAT, FALLING, RISING = (
    first * (SIZES / 100) ** trend for first, trend in ((0.1, 0), (0.2, -0.6), (0.03, 0.4))
)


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


def curves(random, seeds, noises):
    """Imported runs whose true error is 1. Each model has its own noise at each size."""
    return PointIndex(
        imported(
            *(
                run(f"m{model}", "delta", size, abs(random.normal(1, noise)), seed)
                for model, own in enumerate(noises)
                for size, count, noise in zip(SIZES, seeds, own, strict=False)
                for seed in range(count)
            )
        )
    )


@pytest.mark.parametrize(
    ("seeds", "noises"),
    [
        ((2,) * 6, [FALLING]),
        ((2,) * 6, [RISING]),
        ((2, 0, 0, 2, 0, 2), [FALLING]),
        ((3, 3, 3, 3, 1, 1), [FLAT]),
        ((3, 3, 3, 3, 1, 1), [FALLING] * 3),
    ],
)
def test_pooled_intervals_cover_the_truth_at_every_size(seeds, noises):
    covered = coverage(seeds, noises)
    assert 0.94 <= covered.mean() <= 0.985
    assert covered.min() >= 0.92  # the simulation's own error is 0.011


def test_a_curve_whose_noise_runs_against_that_of_the_others_loses_little():
    covered = coverage((2,) * 6, [RISING, FALLING, FALLING])
    assert covered.mean() >= 0.94
    assert covered.min() >= 0.89


def coverage(seeds, noises):
    """At each size of the first model."""
    random, covered = np.random.default_rng(5), []
    for _ in range(400):
        index = curves(random, seeds, noises)
        intervals = (error_interval(index.estimate(point)) for point in index.select("m0"))
        covered.append([low <= 1 <= high for low, high in intervals])
    return np.mean(covered, axis=0)


def test_two_seeds_at_several_sizes_give_a_usable_interval():
    random = np.random.default_rng(6)
    studies = [curves(random, (2,) * 6, [FLAT]) for _ in range(400)]
    alone = [PointIndex(imported(*index.results.runs[:2])) for index in studies]

    def width(indices):
        ends = [error_interval(index.estimate(index.select()[0])) for index in indices]
        return np.median([np.log(high / low) for low, high in ends])

    assert width(studies) < 0.5 * width(alone)


def test_one_seed_of_the_example_tells_a_gap_of_17_percent_from_a_tie():
    whole = load_index(ROOT / "data/results.parquet").results
    runs = tuple(each for each in whole.runs if each.train_size <= 1000 or each.seed == 0)
    index = PointIndex(replace(whole, runs=runs))
    sorf, mpnn = (index.estimate(index.point(m, "direct", 5000)) for m in ("sorf", "mpnn"))
    assert (sorf.seeds, round(mpnn.mean / sorf.mean, 2)) == (1, 1.17)
    assert compare(sorf, mpnn) == "lower"


def test_seeds_that_agree_exactly_measure_no_spread():
    maes = {10: (0.9, 1.1), 100: (0.5, 0.5), 1000: (0.3,)}
    runs = [run("a", "delta", n, mae, seed) for n in maes for seed, mae in enumerate(maes[n])]
    index = PointIndex(imported(*runs))
    assert index.spread(index.point("a", "delta", 100)).freedom == 1
    assert error_interval(estimate(PointIndex(imported(*runs[2:])), "a")) is None


@pytest.mark.parametrize("hubs", [5, 40])
def test_reactions_that_share_a_structure_are_not_taken_as_independent(hubs):
    """Each hub takes part in 2 to 20 reactions, and its error is most of theirs."""
    owners = np.repeat(np.arange(hubs), np.resize([20, 2, 8, 4, 12], hubs))
    reactions = [
        Reaction(name="r", structures=(hub, hubs + at), coefficients=(-1, 1))
        for at, hub in enumerate(owners)
    ]
    places = np.arange(hubs + len(owners))
    test_set = TestSet.model_construct(heavy_atoms=places, molecules=places)
    random, truth, covered = np.random.default_rng(7), np.sqrt(2 / np.pi * 1.09), []
    for _ in range(300):
        errors = random.normal(size=len(places)) * np.where(places < hubs, 1, 0.3)
        seeds = (run("a", "delta", 1, 1.0, seed, errors=errors) for seed in range(2))
        index = PointIndex(described(imported(*seeds), test_set=test_set, reactions=reactions))
        low, high = error_interval(index.estimate(index.select()[0], "reactions"))
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.93


def test_errors_of_unlike_subsets_can_be_compared():
    index = PointIndex(synthetic_results())
    point = index.point("m0", "delta")
    assert (
        compare(*(index.estimate(point, s) for s in ("interpolation", "extrapolation"))) == "lower"
    )


def test_identical_runs_with_stored_errors_keep_the_noise_of_the_test_set():
    results = simulate(np.random.default_rng(4), (1,), 0.1).results
    twice = (*results.runs, results.runs[0].model_copy(update={"seed": 1}))
    low, high = error_interval(estimate(PointIndex(replace(results, runs=twice))))
    assert 1.1 < high / low < 1.4


def test_with_nothing_to_borrow_nothing_is_known():
    index = simulate(np.random.default_rng(3), (1, 1), 0.01, levels=(1, 100))
    assert error_interval(estimate(index)) is None
    assert compare(estimate(index), estimate(index, "m1")) == "unknown"
