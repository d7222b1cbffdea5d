import json
import math
import pickle
import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.errors import InputError
from headstart.report.name import Name
from headstart.report.quantity import Quantity, Range, Verdict, spoken
from headstart.report.rounding import number_text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1.0, "1.00"),
        (0.0003004, "0.000300"),
        (9.996, "10.0"),
        (0.09996, "0.100"),
        (16790.4, "16,790"),
        (-0.25, "−0.250"),
        (49235, "49,235"),
        (0.0, "0"),
    ],
)
def test_numbers_print_to_three_digits_and_counts_in_full(value, text):
    assert number_text(value) == text


def test_rounding_to_zero_leaves_no_sign():
    assert number_text(-0.001, decimals=1) == "0.0"


@given(st.floats(1e-6, 1e6))
def test_a_printed_limit_is_still_true(value):
    assert float(number_text(value, bound="more than").replace(",", "")) <= value
    assert float(number_text(value, bound="less than").replace(",", "")) >= value


def test_a_limit_compares_only_on_its_known_side():
    limit = Quantity(50, label="the factor", bound="more than")
    assert limit.text == "more than 50"
    assert limit > 50
    assert not limit < 10
    for undecided in (lambda: limit < 100, lambda: limit > limit, lambda: limit * 2):
        with pytest.raises(InputError):
            undecided()


def test_arithmetic_keeps_full_precision_and_the_source():
    one, other = (Quantity(value, "kcal/mol", "an error", "table") for value in (1.004, 1.001))
    assert one.text == other.text
    assert one > other
    assert ((one - other).text, (one - other).unit) == ("0.00300", "kcal/mol")
    assert ((1 / one).unit, (1 / one).anchor) == ("", "table")


def test_core_hours_and_gpu_hours_do_not_mix():
    cpu, gpu = Quantity(4.0, "core-hours"), Quantity(1.0, "GPU-hours")
    for mixed in (
        lambda: gpu < cpu,
        lambda: gpu == cpu,
        lambda: cpu / gpu,
        lambda: cpu + gpu,
        lambda: 2 * gpu < cpu / 2,
        lambda: gpu * Quantity(2.0, "×") < cpu,
    ):
        with pytest.raises(InputError, match="different units"):
            mixed()
    assert gpu < 2
    assert ((cpu / cpu).unit, (cpu * 60).unit) == ("", "core-hours")


def test_a_misspelt_id_does_not_make_unequal_true():
    with pytest.raises(InputError, match="Did you mean 'schnet'"):
        _ = Name("mace", "MACE", ("mace", "schnet")) != "shnet"


def test_two_units_of_one_kind_do_not_divide():
    with pytest.raises(InputError, match="different units"):
        Quantity(1.0, "eV") / Quantity(1.0, "kcal/mol")


def test_a_quantity_works_as_a_float():
    error = Quantity(0.30149, "kcal/mol", "An error")
    assert (type(float(error)), float(error)) == (float, 0.30149)
    assert f"{error} {error:.1e} {error:6.2f}" == "0.301 3.0e-01   0.30"
    assert (round(error), round(error, 2), str(round(error, 2))) == (0, 0.3, "0.30")
    assert error == pytest.approx(0.3, abs=0.01)
    assert error != pytest.approx(0.4)
    assert pytest.approx(error) == 0.30149
    assert (math.log(error), error**2) == (math.log(0.30149), 0.30149**2)
    assert statistics.fmean([error, error]) == np.mean([error, error]) == 0.30149
    assert (error * np.array([1, 2])).tolist() == [0.30149, 0.60298]
    assert (error * np.float32(2)).unit == (error + np.int64(1)).unit == "kcal/mol"
    assert (error < np.array([0, 1])).tolist() == [False, True]
    assert pd.Series([error]).dtype == float
    assert -math.inf < error < math.inf
    assert json.dumps({"mae": error}) == '{"mae": 0.30149}'
    assert repr(pickle.loads(pickle.dumps(error))) == "0.301 kcal/mol"
    assert f"{Quantity(np.int64(5000)):,d}" == str(Quantity(5000)) == "5,000"


def test_a_limit_never_passes_for_a_number():
    for limit in (Quantity(50.0, bound="more than"), Quantity(50.0, "", "", "", (), "more than")):
        assert f"{limit:.1f}" == "more than 50.0"
        assert math.isnan(math.sqrt(limit))
        with pytest.raises(InputError, match="only known"):
            float(limit)


def test_reprs_are_short():
    low, high = Quantity(0.28, "kcal/mol", "x" * 500), Quantity(0.32, "kcal/mol")
    shown = [Range(low, high), Quantity(2.5, "×"), Name("mace", "MACE", ("a",) * 99)]
    assert repr([*shown, Verdict(True, "lower")]) == (
        "[0.280 to 0.320 kcal/mol, 2.50×, Name('mace', 'MACE'), True (lower)]"
    )


@pytest.mark.parametrize(
    ("hours", "unit", "text"),
    [
        (2.3e-6, "core-hours", "8.3 ms"),
        (0.000824, "core-hours", "3.0 s"),
        (0.2, "core-hours", "12 min"),
        (4.14, "core-hours", "4.1 core-hours"),
        (1234.5, "core-hours", "1,234 core-hours"),
        (0.01, "GPU-hours", "36 GPU-s"),
    ],
)
def test_a_spoken_cost_prints_in_an_everyday_unit_and_calculates_in_hours(hours, unit, text):
    cost = Quantity(hours, unit)
    assert (str(spoken(cost)), float(spoken(cost))) == (text, hours)
    assert str(cost) == number_text(hours)


def test_the_working_has_the_brackets_that_it_needs():
    a, b, c = (Quantity(value, label=name) for name, value in zip("abc", (2, 3, 4), strict=True))
    sums = [1 - a / b, (1 - a) / b, a - (b - c), a / (b * c), 2 * (a + b), -(a + b), abs(a - b)]
    assert [each.working.text for each in sums] == [
        *("1 − 2 ÷ 3", "(1 − 2) ÷ 3", "2 − (3 − 4)", "2 ÷ (3 × 4)"),
        *("2 × (2 + 3)", "−(2 + 3)", "|2 − 3|"),
    ]
    twice = 2 * (b / a).named("The ratio", "table", "×")
    assert (twice.working.text, twice.working.inputs[0].label) == ("2 × 1.50", "The ratio")
