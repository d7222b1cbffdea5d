import pytest

from headstart.errors import InputError
from headstart.molecules.label_costs import label_costs
from tests.molecules.helpers import load, qm9_rows

ROWS = [{**row, "dft_s": 1.5 * index} for index, row in enumerate(qm9_rows(20))]


def test_a_cost_comes_from_a_column_or_one_number(tmp_path):
    assert label_costs(load(tmp_path, ROWS)) is None
    assert label_costs(load(tmp_path, ROWS, label_cpu_seconds=90)).tolist() == [90] * 20
    assert label_costs(load(tmp_path, ROWS, label_cpu_seconds=0)).tolist() == [0] * 20
    dataset = load(tmp_path, ROWS, label_cpu_seconds="DFT_s", exclude=[ROWS[0]["id"]])
    assert label_costs(dataset).tolist() == [row["dft_s"] for row in ROWS[1:]]


def test_a_cost_is_read_in_the_unit_of_its_heading(tmp_path):
    rows = [{**row, "core_hours": 2.0} for row in ROWS]
    assert {*label_costs(load(tmp_path, rows, label_cpu_seconds="core_hours"))} == {7200}


@pytest.mark.parametrize(
    ("cost", "problem"), [(None, "no cost"), (float("inf"), "no cost"), (-1.0, "a negative cost")]
)
def test_a_missing_or_negative_cost_is_refused_by_name(tmp_path, cost, problem):
    dataset = load(tmp_path, [*ROWS[1:], {**ROWS[0], "dft_s": cost}], label_cpu_seconds="dft_s")
    with pytest.raises(InputError, match=f"1 structure has {problem} .*'dft_s': {ROWS[0]['id']}"):
        label_costs(dataset)


def test_an_absent_column_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no column 'time'.*\[data\] label_cpu_seconds"):
        label_costs(load(tmp_path, ROWS, label_cpu_seconds="time"))
