"""Labels, costs and savings, against sums worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from headstart.errors import InputError
from headstart.report.figures.catalogue import chart, table
from headstart.report.points import PointIndex, load_index
from headstart.report.unavailable import UnavailableError
from headstart.report.vocabulary.baselines import baselines, error_at_budget
from headstart.report.vocabulary.reach import projected_size, size_for
from headstart.results.description import BaselineInfo, DataInfo, SplitInfo
from tests.conftest import ROOT
from tests.report.expressions import evaluate
from tests.report.studies import RESULTS_PAGE, described, imported, read, run, words

HOUR, VALIDATION, TESTED = 3600, 500, 50
# Errors halve with four times the data, so an error ratio of 2 saves a factor of 4 in data.
ERROR_AT_100 = {"direct": 8, "delta": 4, "cheap": 8**0.5 * 2, "column": 1.5}
BASELINE_SECONDS = {"direct": 36, "delta": 36, "cheap": 3.6, "column": None}


def study(label_seconds=HOUR, baseline_seconds=BASELINE_SECONDS):
    """Training takes an hour for 100 structures, and a prediction 2 s."""
    return imported(
        *(
            run(
                "a",
                target,
                size,
                error * (100 / size) ** 0.5 * (0.99, 1, 1.01)[seed],
                seed,
                train_cpu_seconds=36 * size,
                eval_cpu_seconds=2 * TESTED,
                baseline_cpu_seconds=(each := baseline_seconds[target])
                and each * (size + VALIDATION),
            )
            for target, error in ERROR_AT_100.items()
            for size in (100, 400, 1600)
            for seed in range(3)
        ),
        data=DataInfo(label_cpu_seconds=label_seconds),
        baseline=BaselineInfo(name="Fair"),
        baselines={"cheap": BaselineInfo(name="Cheap"), "column": BaselineInfo(name="Column")},
        split=SplitInfo(
            fingerprint="s",
            rule="share",
            pool=1600,
            validation=VALIDATION,
            test=TESTED,
            extrapolation_above=9,
        ),
    )


def answer(expression, results=None):
    found = evaluate(expression, PointIndex(results or study()))
    return found.value, found.bound


def opening(results):
    page = read(RESULTS_PAGE, results, figures=False)
    return " ".join(words(each) for each in page.select(".hs-answer, .hs-tiles"))


@pytest.mark.parametrize(
    ("expression", "value", "bound"),
    [
        ('labels("a", "delta", 100)', 600, ""),
        ("label_cost()", 1, ""),
        ('single_point_cost("cheap")', 0.001, ""),
        ('baseline_cost(400, "cheap")', 0.9, ""),
        ('total_cost("a", "direct", 400)', 900 + 4, ""),
        ('total_cost("a", "delta", 400)', 900 + 9 + 4, ""),
        ('total_cost("a", "column", 400)', 900 + 4, "more than"),
        ('prediction_cost("a", "direct")', 2 / HOUR, ""),
        ('prediction_cost("a", "delta")', 38 / HOUR, ""),
        ('prediction_cost("a", "column")', 2 / HOUR, "more than"),
        ('error_ratio("a", target="cheap")', 2**0.5, ""),
        ('data_factor("a", 100)', 4, ""),
        ('label_factor("a", 100)', 900 / 600, ""),
        ('label_factor("a", 400, target="cheap")', 1300 / 900, ""),
        ('label_factor("a", 100, target="column")', 2100 / 600, "more than"),
        ('size_for("a", "delta", 3)', 100 * 16 / 9, ""),
        ('size_for("a", "column")', 225, ""),
        ('size_for("a", "direct")', 1600, "more than"),
        ('size_for("a", "column", 2)', 100, "less than"),
        ('labels_for("a", "column")', 725, ""),
        ('cost_for("a", "direct", 32 ** 0.5)', 700 + 2, ""),
        ('matched_error("a")', 2, ""),
        ('data_saved("a", "cheap")', 2, ""),
        ('labels_saved("a")', 2100 / 900, ""),
        ('labels_saved("a", "column")', 2100 / 600, "more than"),
        ('cost_saved("a")', (2100 + 16) / (900 + 9 + 4), ""),
        ('break_even("a")', 0, ""),
    ],
)
def test_quantities(expression, value, bound):
    assert answer(expression) == (pytest.approx(value), bound)


def test_at_the_break_even_price_both_targets_cost_the_same():
    dear = BASELINE_SECONDS | {"delta": 360}
    price, _ = answer('break_even("a")', study(None, dear))
    assert price == pytest.approx((90 + 4 - 16) / (2100 - 900))
    assert answer('cost_saved("a")', study(price * HOUR, dear))[0] == pytest.approx(1)


def test_what_a_run_records_of_its_own_labels_counts():
    results = study()
    own = {"labels": 90, "label_cpu_seconds": 7.0 * HOUR}
    results = replace(results, runs=tuple(each.model_copy(update=own) for each in results.runs))
    assert answer('labels("a", "direct", 100)', results) == (90, "")
    assert answer('total_cost("a", "direct", 100)', results) == (8, "")


def test_a_released_file_counts_the_validation_set():
    index = load_index(ROOT / "tests/study/format-1/data/results.parquet")
    assert index.description.split.validation > 0
    assert evaluate('labels("sorf", "delta", 30)', index) == 30 + index.description.split.validation


def curves(**errors):
    """Each keyword is `model_target`, with its errors at 100, 400 and 1,600."""
    return imported(
        *(
            run(*name.split("_"), size, error * (0.99, 1, 1.01)[seed], seed)
            for name, own in errors.items()
            for size, error in zip((100, 400, 1600), own, strict=True)
            for seed in range(3)
        ),
        baseline=BaselineInfo(name="Fair"),
        baselines={"other": BaselineInfo(name="Other")},
    )


@pytest.mark.parametrize(
    ("other", "size"),
    [((2, 1.8, 1.6), 400), ((2, 2.5, 1.6), 100), ((8, 1.8, 1.6), None), ((6, 4, 2), None)],
)
def test_the_answer_says_when_another_baseline_wins_with_little_data(other, size):
    said = opening(curves(a_direct=(9, 7, 5), a_delta=(5, 2.5, 1.2), a_other=other))
    assert "Start from Fair." in said
    if size:
        assert f"With up to {size} training structures, Other leaves the lower error" in said
    else:
        assert "With up to" not in said


def test_no_model_is_called_first_among_those_that_start_within_chemical_accuracy():
    results = curves(a_delta=(0.9, 0.5, 0.2), b_delta=(0.7, 0.6, 0.5), a_other=(2, 1, 0.5))
    said = words(read(RESULTS_PAGE, results, figures=False))
    assert "On top of Fair, B is within 1 kcal/mol at its smallest size" in said
    assert "On top of Other, A is the first to reach 1 kcal/mol, with about 400" in said


@pytest.mark.parametrize(
    ("expression", "results", "cause"),
    [
        ('total_cost("a", "delta")', study(None), "label_cpu_seconds"),
        ('break_even("a", "column")', study(), "not known"),
        ('size_for("a", "delta", 0)', study(), "above zero"),
        ('size_for("a", "delta", cost("a", "delta"))', study(), "in kcal/mol"),
        ('labels_saved("a", "direct")', study(), "name its target"),
        ('labels("a", "chaep")', study(), "cheap"),
    ],
)
def test_refusals(expression, results, cause):
    with pytest.raises(InputError, match=cause):
        answer(expression, results)


@pytest.mark.parametrize(
    ("by", "order"),
    [
        ("error", ["column", "delta", "cheap"]),
        ("labels", ["column", "delta", "cheap"]),
        ("cost", ["cheap", "delta"]),
        ("total_cost", ["delta", "cheap"]),
    ],
)
def test_baselines_are_ranked(by, order):
    index = PointIndex(study())
    assert baselines(index, by, strict=False) == order
    if "column" not in order:
        with pytest.raises(UnavailableError):
            baselines(index, by)


def test_the_advice_follows_the_whole_cost():
    text = opening(study())
    assert text.startswith("Start from Fair.")
    assert "2.3× fewer labels to reach 2.00 kcal/mol" in text
    assert (
        "On top of Column, A gets lower still, to 0.375 kcal/mol. But that baseline's cost" in text
    )
    assert opening(study(HOUR, BASELINE_SECONDS | {"delta": HOUR})).startswith("Start from Cheap.")
    dear = dict.fromkeys(BASELINE_SECONDS, 9 * HOUR) | {"column": None}
    assert "lowers the error, but costs more than it saves" in opening(study(HOUR, dear))
    unpriced = opening(study(None, BASELINE_SECONDS | {"delta": 360}))
    assert "3.9 min is the break-even price of a label" in unpriced


def test_baselines_that_the_noise_cannot_tell_apart_are_both_advised():
    results = study()
    runs = tuple(
        each.model_copy(update={"mae": each.mae * 0.708}) if each.target == "cheap" else each
        for each in results.runs
    )
    assert opening(replace(results, runs=runs)).startswith("Start from Cheap or Fair.")


def test_a_slightly_dearer_baseline_keeps_its_best_model_at_equal_cost():
    """Labels outweigh the rest, so all models of one size cost nearly the same."""
    results = study()
    poor = [
        each.model_copy(update={"model": "b", "mae": 5 * each.mae, "train_cpu_seconds": 35 * 1600})
        for each in results.runs
    ]
    both = imported(*results.runs, *poor).description.models
    index = PointIndex(described(replace(results, runs=(*results.runs, *poor)), models=both))
    assert error_at_budget(index, "delta").value == pytest.approx(1, rel=0.01)


def test_the_chart_of_the_whole_cost_says_what_it_lacks():
    [panel] = chart(PointIndex(study()), "total-cost").panels
    shown = {dot.look.name: dot.x for dot in panel.dots}
    assert shown == pytest.approx(
        {
            "No baseline (direct)": 2116,
            "Fair": 2137,
            "Cheap": 2118.1,
            "Column, without the baseline's cost": 2116,
        }
    )


def test_the_charging_rule_is_on_the_chart_in_its_tips_and_in_the_table():
    index = PointIndex(study())
    [panel] = chart(index, "cost", "delta").panels
    assert "the baseline, which every model here needs, is not counted" in panel.note
    assert "for 60 min, or 7.0 core-hours with the baseline" in panel.tip(panel.dots[0])
    assert panel.note in table(index, "frontier", "delta").csv()


def test_no_cell_says_more_than_one_times():
    index = PointIndex(study())
    assert answer('data_factor("a", 1600)') == (1, "more than")
    for name in ("data-factor", "label-factor"):
        assert table(index, name, "delta").rows[0][-1].text == "unknown"


def test_a_projection_covers_the_truth_of_a_power_law():
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        runs = [
            run("a", "delta", size, (4000 / size) ** 0.5 * random.normal(1, 0.04), seed)
            for size in (100, 250, 500, 1000)
            for seed in range(3)
        ]
        low, high = projected_size(PointIndex(imported(*runs)), "a", "delta")
        covered.append(low < 4000 < high)
    assert "Projected, not measured" in low.label
    assert np.mean(covered) >= 0.95


def test_projections_from_the_small_sizes_of_the_example_hold_as_often_as_the_manual_says():
    whole = load_index(ROOT / "data/results.parquet")
    small = tuple(each for each in whole.results.runs if each.train_size <= 1000)
    index = PointIndex(replace(whole.results, runs=small))
    held = []
    for point in whole.select(size=2500):
        low, high = projected_size(index, *point.key[:2], point.mean, strict=False)
        held.append(low <= size_for(whole, *point.key[:2], point.mean) <= high)
    assert f"{sum(held)} of {len(held)}" in projected_size.__doc__


def test_no_projection_is_made_from_a_curve_that_has_levelled_off():
    runs = [run("a", "delta", n, 2 + seed / 50, seed) for n in (10, 20, 40) for seed in range(3)]
    with pytest.raises(UnavailableError, match="too far"):
        projected_size(PointIndex(imported(*runs)), "a", "delta")
