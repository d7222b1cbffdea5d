from dataclasses import replace

import pytest

from headstart.errors import InputError
from headstart.results.file import read_results, write_results
from headstart.results.merge import merge
from headstart.results.schema import Run
from tests.studies import headstart
from tests.synthetic import synthetic_results

WHOLE = synthetic_results(test_structures=20, deviation=True)
FIRST, SECOND = (replace(WHOLE, runs=WHOLE.runs[start::2]) for start in (0, 1))


def described(results, **changes):
    return replace(results, description=results.description.model_copy(update=changes))


def test_the_command_joins_parts_and_keeps_what_the_output_holds(tmp_path):
    write_results(tmp_path / "all.parquet", FIRST)
    write_results(tmp_path / "part.parquet", SECOND)
    for _ in range(2):
        headstart("merge", tmp_path / "part.parquet", "--output", tmp_path / "all.parquet")
        assert read_results(tmp_path / "all.parquet") == WHOLE


def test_one_foreign_file_stops_the_whole_merge(tmp_path):
    files = {"a": FIRST, "b": SECOND, "c": synthetic_results(test_structures=21, deviation=True)}
    for name, results in files.items():
        write_results(tmp_path / name, results)
    result = headstart(
        "merge", tmp_path / "b", tmp_path / "c", "--output", tmp_path / "a", status=2
    )
    assert "the test set" in result.output
    assert read_results(tmp_path / "a") == FIRST


def test_runs_of_two_revisions_of_a_model_are_not_mixed():
    newer = tuple(run.model_copy(update={"revision": 2}) for run in SECOND.runs)
    with pytest.raises(InputError, match="the revision of m0"):
        merge(FIRST, replace(SECOND, runs=newer))


def test_nor_are_its_controls_of_another_revision():
    controls = [run for run in WHOLE.runs if run.variant != "main"]
    newer = tuple(run.model_copy(update={"revision": 2}) for run in controls)
    main = tuple(run for run in WHOLE.runs if run not in controls)
    with pytest.raises(InputError, match="the revision of m"):
        merge(replace(WHOLE, runs=main), replace(WHOLE, runs=newer))


def test_a_baseline_is_known_by_its_energies_and_not_by_its_name():
    renamed = WHOLE.description.baseline.model_copy(update={"name": "x", "fingerprint": "x"})
    assert merge(FIRST, described(SECOND, baseline=renamed)).description == WHOLE.description


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("data", {"fingerprint": "other"}),
        ("split", {"assignment": "other"}),
        ("baseline", {"difference_mean_kcal": -1.0}),
    ],
)
def test_other_data_or_energies_are_another_study(part, change):
    changed = getattr(WHOLE.description, part).model_copy(update=change)
    with pytest.raises(InputError, match=f"differ in the {part}"):
        merge(FIRST, described(SECOND, **{part: changed}))


def test_other_settings_are_another_study():
    with pytest.raises(InputError, match="the protocol"):
        merge(FIRST, described(SECOND, protocol={"epochs": 1}))
    models = [model.model_copy(update={"deviation": None}) for model in WHOLE.description.models]
    with pytest.raises(InputError, match="the settings of m1"):
        merge(FIRST, described(SECOND, models=tuple(models)))


def test_fast_and_stock_runs_of_one_model_are_not_mixed():
    stock = tuple(run.model_copy(update={"path": "stock"}) for run in SECOND.runs)
    with pytest.raises(InputError, match="the path or the default settings of m0"):
        merge(FIRST, replace(SECOND, runs=stock))


def test_another_title_is_the_same_study():
    merged = merge(FIRST, described(SECOND, title="Renamed"))
    assert merged.description == WHOLE.description


def test_a_run_with_other_results_is_replaced_only_on_request():
    other = synthetic_results(test_structures=20, deviation=True, random_seed=1)
    with pytest.raises(InputError, match="exist already"):
        merge(WHOLE, other)
    assert merge(WHOLE, other, replace=True).runs == other.runs


def test_a_run_computed_twice_is_no_conflict():
    slower = tuple(run.model_copy(update={"train_cpu_seconds": 1e6}) for run in WHOLE.runs)
    assert merge(WHOLE, replace(WHOLE, runs=slower)) == WHOLE


@pytest.mark.parametrize("replacing", [False, True])
def test_a_finished_run_wins_over_a_failed_one(replacing):
    failed = replace(WHOLE, runs=(Run(**WHOLE.runs[0].id._asdict(), status="failed", failure="x"),))
    assert not merge(failed, WHOLE, replace=replacing).failed
    assert not merge(WHOLE, failed, replace=replacing).failed
