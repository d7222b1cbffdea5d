"""Each quantity against a value worked out by hand, or from the stored errors."""

import numpy as np
import pytest

from headstart.errors import InputError
from headstart.report.binding.bind import bind
from headstart.report.points import PointIndex
from headstart.report.vocabulary import groups
from headstart.report.vocabulary.reach import size_needed
from tests.report.expressions import evaluate
from tests.report.studies import imported, read, run, words
from tests.synthetic import synthetic_results

# model, target, size: error, training hours. The baseline takes an hour for 100 structures.
POINTS = {
    ("a", "direct", 100): (8.0, 1),
    ("a", "direct", 400): (4.0, 4),
    ("a", "direct", 1600): (2.0, 16),
    ("a", "delta", 100): (8**0.5, 1),
    ("a", "delta", 400): (1.5, 4),
    ("a", "delta", 1600): (1.0, 16),
    ("k", "direct", 100): (9.0, 0.5),
    ("k", "direct", 400): (4.01, 1),
    ("k", "direct", 1600): (3.0, 2),
    ("k", "delta", 100): (1.99, 0.5),
    ("k", "delta", 400): (1.6, 1),
    ("k", "delta", 1600): (1.2, 2),
}
STUDY = imported(
    *(
        run(
            *key,
            error * (0.99, 1, 1.01)[seed],
            seed,
            train_cpu_seconds=hours * 3600,
            baseline_cpu_seconds=key[2] * 36,
            reference_mae=20 + seed,
            early_stopped=seed == 0,
        )
        for key, (error, hours) in POINTS.items()
        for seed in range(3)
    ),
    needs_baseline=["k"],
)


def printed(expression, results=STUDY):
    return words(read(f"{{{{ {expression} }}}}", results))


def holds(expression, results=STUDY):
    bound = bind(f"{{% claim {expression} %}}So.{{% endclaim %}}", PointIndex(results))
    assert all("false claim" in fault.message for fault in bound.faults), bound.faults
    return bound.claims[0].holds


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        ('mae("a", "direct", 400)', "4.00"),
        ('mae("a", "direct")', "2.00"),
        ('slope("a", "direct")', "−0.50"),
        ('reference_range("direct")', "20.0 to 22.0"),
        ('gain("a", "direct", 400)', "5.25"),
        ('ranking("delta", 100)', "K and A"),
        ('leaders("direct", 400)', "A and K"),
        ('leaders("direct", 100)', "A"),
        ('worst("direct")', "K"),
        ('worst_point("delta").mae', "2.83"),
        ('error_ratio("a")', "2.00"),
        ("span(error_ratios(1600))", "2.00 to 2.50"),
        ('data_factor("a", 100)', "8.00"),
        ('data_factor("a", 400)', "more than 4"),
        ('cost("a", "direct", 400)', "4.00"),
        ('cost("k", "direct", 400)', "5.00"),
        ('cost("k", "delta", 400)', "1.00"),
        ('full_cost("a", "direct", 400)', "4.00"),
        ('full_cost("a", "delta", 400)', "8.00"),
        ('full_cost("k", "direct", 400)', "5.00"),
        ("baseline_cost()", "16.0"),
        ('study_cost("k")', "21.0"),
        ("study_cost()", "147"),
        ('early_stops("a")', "6"),
        ('frontier("direct") | map(attribute="mae") | list', "8.00, 4.00 and 2.00"),
        ("[cheapest_win().model, cheapest_win().size]", "K and 400"),
        ("cheapest_win(beyond_noise=false).size", "100"),
        ("sizes()", "100, 400 and 1,600"),
        ('(1 - mae("a", "delta") / mae("a", "direct")) | percent', "50%"),
        ('mae("a", "delta", 100) | digits(2)', "2.8"),
        ('reference_range("delta") | round', "20 to 22"),
        ('mae("a", "delta", 100) | int', "2"),
        ('mae("a", "delta", 100) | float', "2.83"),
    ],
)
def test_quantities(expression, text):
    assert printed(expression) == text


@pytest.mark.parametrize(
    ("expression", "truth"),
    [
        ('mae("a", "direct", 400) < mae("k", "direct", 400)', True),
        ('beats(mae("a", "direct", 400), mae("k", "direct", 400))', False),
        ('tied(mae("a", "direct", 400), mae("k", "direct", 400))', True),
        ('beats(best_point("delta"), best_point("direct"))', True),
        ('beats_all("a", "direct")', True),
        ('beats_all("k", "direct")', False),
        ('at_every_size(curve("a", "direct"), "lower", curve("k", "direct"))', True),
        ('at_every_size(curve("a", "direct"), "beats", curve("k", "direct"))', False),
        ("head_start_helps()", True),
        ('on_frontier("k", "direct")', False),
        ('on_frontier("k", "delta", 400)', True),
        ('best("delta", 100) == "k"', True),
    ],
)
def test_claims(expression, truth):
    assert holds(expression) is truth


def test_data_needed_follows_the_running_minimum_and_never_extrapolates():
    sizes, errors = [100, 200, 400, 1600], [8, 4, 5, 1]
    assert size_needed(sizes, errors, 4) == (200, "")
    assert size_needed(sizes, errors, 2) == (pytest.approx(800), "")
    assert size_needed(sizes, errors, 0.9) == (1600, "more than")
    assert size_needed(sizes, errors, 9) == (100, "less than")


def test_gpu_runs_have_a_frontier_of_their_own():
    results = imported(
        run("a", "delta", 100, 5.0, train_cpu_seconds=3600),
        run("g", "delta", 100, 1.0, train_cpu_seconds=1, device="cuda", device_seconds=36),
    )
    assert printed('frontier("delta") | map(attribute="model") | list', results) == "A"
    assert printed('frontier("delta", "cuda") | map(attribute="model") | list', results) == "G"
    assert holds('on_frontier("g", "delta") and on_frontier("a", "delta")', results)
    cost = evaluate('cost("g", "delta")', PointIndex(results))
    assert (cost.value, cost.unit) == (0.01, "GPU-hours")


def test_figures_from_the_stored_errors():
    results = synthetic_results(conformers=4, deviation=True)
    index = PointIndex(results)
    seeds = np.array([r.errors for r in results.runs if r.id[:3] == ("m2", "delta", 2500)], float)
    heavy = np.array(results.description.test_set.heavy_atoms)
    main, control = (
        np.mean([r.mae for r in results.runs if (*r.id[:3], r.variant) == ("m1", "delta", 100, v)])
        for v in ("main", "shared")
    )
    expected = {
        'rmse("m2", "delta")': np.sqrt((seeds**2).mean(axis=1)).mean(),
        'bias("m2", "delta")': seeds.mean(),
        'mae("m2", "delta", subset="extrapolation")': abs(seeds[:, heavy > 8]).mean(),
        'count("test_molecules")': 50,
        'count("interpolation")': (heavy <= 8).sum(),
        'control_change("shared")': 100 * (control / main - 1),
        'example("delta")': -8.75,
        'setting("learning_rate", "m1")': 2e-3,
    }
    assert {each: evaluate(each, index).value for each in expected} == pytest.approx(expected)

    sizes = groups.size_groups(index)
    errors = groups.size_errors(index, index.point("m2", "delta"), sizes)
    assert sum(group.structures for group in sizes) == len(heavy)
    assert errors[-1].value == pytest.approx(abs(seeds[:, heavy == 10]).mean())


def test_the_interval_of_a_curve_with_one_size_is_students():
    results = imported(*(each for each in STUDY.runs if each.train_size == 400))
    assert printed('interval("a", "direct")', results) == "3.90 to 4.10"  # 4.303 × 1% / √3


def test_evaluate_wants_one_number():
    with pytest.raises(InputError, match="several values"):
        evaluate("sizes()", PointIndex(STUDY))
