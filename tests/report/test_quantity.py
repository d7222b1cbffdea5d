import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.errors import InputError
from headstart.report.quantity import Name, Quantity, number_text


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
