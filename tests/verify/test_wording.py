from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headstart.report.rounding import number_text
from headstart.verify.wording import agrees, numbers, tokenise


def read(text):
    return [f"{t.number.value:f}{'%' * t.number.percent}" for t in numbers(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("49,235 and 49\u202f235 and 49 235 and 1,050,000.", "49235 49235 49235 1050000"),
        ("sizes 100, 250 and 100 250 500", "100 250 100 250 500"),
        ("minus 3, −0.5, (-2), –7 and .5", "-3 -0.5 -2 -7 0.5"),
        ("3–5, 3-5 and −3 to −1", "3 5 3 5 -3 -1"),
        ("3–5%, 12 % and 7 per cent", "3% 5% 12% 7%"),
        ("1e-3, 2.5 × 10⁻³, 2x10^3 and 10⁴", "0.001 0.0025 2000 10000"),
        ("5k, 1.2 million and 3 kcal", "5000 1200000 3"),
        ("12×, 3x, 2-fold, 10kcal, 4GB, 5Å, a 1,000-molecule draw", "12 3 2 10 4 5 1000"),
        ("MAE=3.2, SchNet/1.05, error(4), error-0.5", "3.2 1.05 4 0.5"),
        ("QM9, B3LYP/6-31G(2df,p), 6-311++G**, GFN2-xTB, ωB97M-V, def2-TZVP, MACE-MP-0", ""),
        ("H2O, 3D, v1.2.3, 1,3-butadiene, mol⁻¹, https://example.org/2024/1, six", ""),
    ],
)
def test_what_is_a_number(text, expected):
    assert read(text) == expected.split()


@pytest.mark.parametrize(
    ("one", "other"),
    [("3–5%", "3 percent to 5 percent"), ("2×", "2 times"), ("it’s “1,000”", "it's 1000")],
)
def test_typography_does_not_matter(one, other):
    assert [(t.word, t.number) for t in tokenise(one)] == [
        (t.word, t.number) for t in tokenise(other)
    ]


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("1.0", "1.04", True),
        ("1.00", "1.04", False),
        ("1,000", "1040", False),
        ("433,000", "432769", True),
        ("430,000", "432769", True),
        ("432,000", "432769", False),
        ("60", "64", False),
        ("1.2 million", "1234567", True),
        ("0", "0.3", False),
        ("more than 3", "3.7", True),
        ("more than 4", "3.7", False),
        ("more than 1", "3.7", False),
        ("under 4", "3.2", True),
        ("under 3", "3.2", False),
    ],
)
def test_the_precision_printed(text, value, expected):
    assert agrees(next(numbers(text)).number, Decimal(value)) is expected


VALUES = st.floats(1e-6, 1e12) | st.floats(-1e12, -1e-6) | st.integers(1, 10**12)


@given(
    VALUES, st.sampled_from([",", "", "\u00a0", "\u202f"]), st.sampled_from(["−", "-", "minus "])
)
def test_whatever_a_page_prints_reads_back_and_its_neighbours_do_not(value, group, minus):
    text = number_text(value).replace(",", group).replace("−", minus)
    (token,) = numbers(f"It is ({text}), in QM9.")
    assert agrees(token.number, Decimal(repr(value)))
    step = Decimal(1).scaleb(token.number.value.normalize().as_tuple().exponent)
    assert not agrees(token.number, token.number.value + step)
    assert not agrees(token.number, -token.number.value)


@given(st.integers(0, 10**9), st.integers(0, 10**9), st.sampled_from(["-", "–", " – ", " to "]))
def test_a_range_has_two_positive_ends(low, high, dash):
    assert read(f"{low:,}{dash}{high:,}") == [str(low), str(high)]


@given(
    st.text("0123456789.,-−e%k× \n⁻¹^aG()", max_size=30)
    | st.text(st.characters(exclude_characters="["), max_size=30)
)
def test_no_digit_is_overlooked(text):
    covered = {at for token in tokenise(text) for at in range(token.start, token.end)}
    assert {at for at, letter in enumerate(text) if letter.isdecimal()} <= covered
