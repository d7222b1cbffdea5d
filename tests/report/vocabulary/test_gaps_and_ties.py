"""A run without a result, or the order of the models, never decides an answer unnoticed."""

from dataclasses import replace

import pytest

from headstart.report.binding.bind import bind
from headstart.report.figures.catalogue import table
from headstart.report.points import PointIndex
from headstart.results.description import RunId
from tests.report.expressions import evaluate
from tests.report.studies import RESULTS_PAGE, described, imported, read, run, with_gaps, words
from tests.synthetic import synthetic_results

FULL = synthetic_results()
NONE = ("none",)
LARGEST = ("m2", "delta", 2500)
EVERY = [
    "head_start_helps()",
    'beats_all("m2", "delta")',
    'beats_all("m1", "delta", 2500)',
    'at_every_size(curve("m2", "delta", false), "lower", curve("m2", "direct"))',
]
LEVEL = imported(
    *(run(model, "delta", 100, 0.5, train_cpu_seconds=1) for model in "ab"),
    *(run(model, "direct", 100, 0.9) for model in "ab"),
)


def fault(expression, results):
    [found] = bind(f"{{% set answer = {expression} %}}", PointIndex(results)).faults
    return found.message


def printed(expression, results):
    return words(read(f"{{{{ {expression} }}}}", results))


def text_of(results):
    return words(read(RESULTS_PAGE, results, figures=False))


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        *((name, '"delta"') for name in ("best", "worst", "ranking", "leaders", "frontier")),
        *((name, '"delta", 2500') for name in ("best", "best_point", "worst_point")),
        *((name, '"m2", "delta"') for name in ("curve", "slope")),
        *((name, "true") for name in ("cheapest_win", "smallest_win")),
        ("best_point", '"delta"'),
        ("error_ratios", "none"),
        ("on_frontier", '"m0", "delta"'),
    ],
)
@pytest.mark.parametrize(
    ("gaps", "state"), [((LARGEST, NONE), "failed"), ((NONE, LARGEST), "has not been run")]
)
def test_a_gap_in_scope_fails_unless_allowed(function, arguments, gaps, state):
    results = with_gaps(FULL, *gaps)
    message = fault(f"{function}({arguments})", results)
    assert f"Model C, delta, 2,500 structures {state}" in message
    assert not bind(
        f"{{% set x = {function}({arguments}, strict=false) %}}", PointIndex(results)
    ).faults


def test_a_gap_elsewhere_changes_nothing():
    results = with_gaps(FULL, LARGEST, NONE)
    for expression in ('best("delta", 500)', 'best("direct")', "error_ratios(500)"):
        assert printed(expression, results) == printed(expression, FULL)
    assert printed('best("delta", strict=false)', results) == "Model B"


@pytest.mark.parametrize(
    ("expression", "failed"),
    [
        ('mae("m2", "delta")', LARGEST),
        ('cost("m2", "delta")', LARGEST),
        ('error_ratio("m2")', LARGEST),
        ('data_factor("m2")', ("m2", "delta", 100)),
        ('data_factor("m2")', ("m2", "direct", 500)),
    ],
)
def test_no_other_point_stands_in_for_a_failed_one(expression, failed):
    assert f"{failed[2]:,} structures failed" in fault(expression, with_gaps(FULL, failed, NONE))


@pytest.mark.parametrize(
    "expression",
    ['best("delta")', 'reference_mae("delta")', 'reference_range("delta")', "baseline_cost()"],
)
def test_a_size_that_is_still_to_run_is_the_largest(expression):
    results = replace(FULL, runs=tuple(each for each in FULL.runs if each.train_size < 2500))
    assert "2500" in fault(expression, results).replace(",", "")


@pytest.mark.parametrize("claim", EVERY)
@pytest.mark.parametrize("failed", [LARGEST, (*LARGEST, 1)])
def test_every_does_not_pass_over_a_failed_point_or_seed(claim, failed):
    assert "Model C, delta, 2,500 structures failed" in fault(claim, with_gaps(FULL, failed, NONE))


def test_every_size_refuses_part_of_a_curve():
    claim = 'at_every_size(curve("m0", "delta")[1:], "lower", curve("m0", "direct")[1:])'
    assert "whole curves" in fault(claim, FULL)


def test_a_lost_seed_is_stated():
    results = with_gaps(FULL, (*LARGEST, 1), (*LARGEST, 2))
    for expression in ('mae("m2", "delta")', 'error_ratio("m2")', '2 * slope("m2", "delta")'):
        tip = read(f"{{{{ {expression} }}}}", results).a["aria-description"]
        assert "(without 1 missing seed and 1 failed seed)" in tip
    assert "without" not in read('{{ mae("m2", "delta", 500) }}', results).a["aria-description"]
    for name in ("error-ratio", "data-factor", "extrapolation"):
        assert table(PointIndex(results), name).csv().count("seed failed") == 1
    text = text_of(results)
    assert "a seed failed for Model C" in text
    assert text.count("beats every other model") == 1


def test_beating_every_model_needs_a_result_from_each():
    points = [("a", 100, 2), ("a", 500, 1), ("b", 100, 4), ("b", 500, 3), ("c", 100, 0.1)]
    results = imported(
        *(run(m, "delta", n, mae + seed / 1000, seed) for m, n, mae in points for seed in range(3))
    )
    assert "no run has finished for c" in fault('beats_all("a", "delta")', results)
    assert (
        "beats every other model that has a result. There is no result at that size for C."
        in text_of(results)
    )


@pytest.mark.parametrize(
    "expression",
    [
        *(f'{name}("delta")' for name in ("best", "worst", "best_point", "worst_point")),
        *(f"{name}(false)" for name in ("cheapest_win", "smallest_win")),
    ],
)
def test_an_exact_tie_has_no_winner(expression):
    assert "exactly level" in fault(expression, LEVEL)


def test_the_page_shares_an_exact_tie():
    text = text_of(LEVEL)
    assert "A and B share the lowest error, 0.500 kcal/mol." in text
    assert text.count(". B with 100 has exactly the same error.") == 2
    assert table(PointIndex(LEVEL), "learning-curves", "delta").csv().count(",best") == 2
    assert printed('leaders("delta")', LEVEL) == "A and B"
    assert printed('frontier("delta") | map(attribute="model") | list', LEVEL) == "A and B"


@pytest.mark.parametrize("columns", [{}, {"device": "cuda", "device_seconds": 1}])
def test_a_winner_without_core_hours_is_not_dropped_silently(columns):
    results = imported(
        run("a", "direct", 100, 2.0),
        run("a", "delta", 100, 1.0, train_cpu_seconds=60),
        run("b", "delta", 100, 0.5, **columns),
    )
    assert "B, delta, 100 structures wins too" in fault("cheapest_win(false)", results)
    assert evaluate("cheapest_win(false, strict=false).mae", PointIndex(results)).value == 1
    assert "Runs of B also have a lower error, but are left out" in text_of(results)


def test_a_point_without_a_cost_is_not_said_to_be_off_the_frontier():
    assert "no recorded cost" in fault('on_frontier("a", "direct")', LEVEL)


def test_a_planned_control_makes_no_row():
    results = imported(run("a", "delta", 100, 1.0), run("b", "direct", 100, 1.0))
    results = described(results, planned=(RunId("b", "delta", 100, 0, "control"),))
    assert len(table(PointIndex(results), "learning-curves", "delta").rows) == 1
