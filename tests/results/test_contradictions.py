import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from headstart.results.contradictions import contradictions
from headstart.results.description import Description, ModelInfo
from headstart.results.file import METADATA_KEY, read_results, write_results
from headstart.results.schema import Results, Run
from tests.conftest import ROOT
from tests.synthetic import synthetic_results

FORMAT_1 = Path(__file__).with_name("format-1.parquet")


@pytest.fixture(scope="module", params=[1, 2])
def honest(request, tmp_path_factory):
    if request.param == 1:
        return FORMAT_1
    path = tmp_path_factory.mktemp("format-2") / "results.parquet"
    write_results(path, read_results(FORMAT_1))
    return path


@pytest.fixture
def tampered(honest, tmp_path):
    """Edits the stored description and rows, as someone with pyarrow would."""

    def tampered(change):
        table = pq.read_table(honest)
        description = json.loads(pq.read_metadata(honest).metadata[METADATA_KEY])
        rows = table.to_pylist()
        change(description, rows)
        schema = table.schema.with_metadata({METADATA_KEY: json.dumps(description)})
        pq.write_table(pa.Table.from_pylist(rows, schema), tmp_path / "edited.parquet")
        return "\n".join(contradictions(read_results(tmp_path / "edited.parquet")))

    return tampered


def test_honest_files_have_none(tampered):
    assert tampered(lambda description, rows: None) == ""
    assert contradictions(read_results(ROOT / "data" / "results.parquet")) == []
    assert contradictions(synthetic_results(deviation=True)) == []


def network(rows):
    return next(row for row in rows if json.loads(row["protocol"]))


def swap_names(description, rows):
    one, other = description["models"][:2]
    one["name"], other["name"] = other["name"], one["name"]


def swap_models(description, rows):
    one, other = (model["id"] for model in description["models"][:2])
    for row in rows:
        if row["variant"] == "main":
            row["model"] = {one: other, other: one}.get(row["model"], row["model"])


def erase_deviations(description, rows):
    for model in description["models"]:
        model["deviation"] = None


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda d, rows: d["protocol"].update(epochs=600), "but 600 in the description"),
        (lambda d, rows: d["protocol"].update(batch_size=0), "must both give"),
        (lambda d, rows: d.update(protocol={}), "must both give"),
        (swap_names, "is labelled"),
        (swap_models, "the key is not"),
        (erase_deviations, "in the description"),
        (lambda d, rows: rows[0].update(reference_mae=99.0), "their reference_mae is"),
        (lambda d, rows: d["baseline"].update(name="g-xTB"), "stood on the baseline 'GFN2-xTB'"),
        (lambda d, rows: d["split"].update(pool=10**6), "add up to"),
        (lambda d, rows: d["split"].update(validation=1), "add up to"),
        (lambda d, rows: d["split"].update(unseen_in_validation=5), "add up to"),
        (lambda d, rows: d["split"].update(pool=10), "larger than the pool"),
        (lambda d, rows: d["split"].update(unseen_by_element={"F": 10**4}), "by element"),
        (lambda d, rows: d["data"].update(max_atoms=4), "outside the range"),
        (lambda d, rows: d["data"].update(fingerprint="other"), "the key is not"),
        (lambda d, rows: d["baseline"].update(difference_mean_kcal=1e9), "outside its range"),
        (lambda d, rows: network(rows).update(epochs=10**5), "does not fit"),
        (lambda d, rows: network(rows).update(device="cuda"), "it ran on cuda"),
        (lambda d, rows: network(rows).update(settings='{"features": 1}'), "the key is not"),
    ],
)
def test_an_edit_is_found_in_both_formats(tampered, change, expected):
    assert expected in tampered(change)


def test_a_setting_that_binds_no_run_may_change(tampered):
    def idle_setting(description, rows):
        protocol = description["protocol"]
        protocol["min_steps"] = min(protocol["min_steps"], 1)
        bound = [row for row in rows if (row["epochs"] or 0) > protocol["epochs"]]
        rows[:] = [row for row in rows if row is rows[0] or row not in bound]
        if rows[0] in bound:
            rows[0].update(status="failed", failure="x", mae=None)

    assert tampered(idle_setting) == ""


def test_a_control_may_borrow_from_a_model_that_was_not_run():
    study = synthetic_results(models=2, deviation=True)
    described = {"models": study.description.models[:1], "planned": ()}
    runs = tuple(run for run in study.runs if run.model == "m0")
    assert contradictions(Results(study.description.model_copy(update=described), runs)) == []


def with_run(**changes):
    """Two epochs of 7 steps, scored after each."""
    study = synthetic_results(models=1, sizes=(100,), seeds=(0,))
    protocol = study.description.protocol | {"epochs": 2, "min_steps": 0, "batch_size": 16}
    record = {"epochs": 2, "early_stopped": False, "validation_mae": 1.0, "labels": 150}
    record |= {"protocol": protocol, "history_steps": (7, 14), "history_mae": (2.0, 1.0)}
    description = study.description.model_copy(update={"protocol": protocol})
    return Results(description, (study.runs[0].model_copy(update=record | changes),))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, None),
        ({"labels": 100}, None),
        ({"labels": 120}, "its labels are not"),
        ({"history_steps": (14, 14)}, "do not rise"),
        ({"history_steps": (7, 28)}, "does not end in its last epoch"),
        ({"history_mae": (2.0, 0.5)}, "not the lowest"),
        ({"early_stopped": True}, "does not fit early_stopped"),
    ],
)
def test_labels_and_history(changes, expected):
    found = contradictions(with_run(**changes))
    assert [expected in each for each in found] == [True] * bool(expected)


def test_an_undeclared_setting_and_a_second_revision():
    study = with_run(settings={"features": 1}, revision=1)
    other = {"seed": 1, "settings": {"features": 2}, "revision": 2, "draw": None}
    found = contradictions(
        replace(study, runs=(*study.runs, study.runs[0].model_copy(update=other)))
    )
    assert ["revisions" in found[0], "differ in features" in found[1]] == [True, True]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"reference_mae": 10.0}, None),
        ({"reference_mae": 12.0}, "reference_mae is 10.24 and 12"),
        ({"epochs": 60, "early_stopped": True}, None),
        ({"epochs": 60, "early_stopped": False}, "60 epochs, but the description says 600"),
    ],
)
def test_a_table_of_runs_is_held_to_the_digits_it_gives(columns, expected):
    common = {"target": "delta", "train_size": 100, "mae": 1.0, "imported": True}
    runs = (Run(model="a", reference_mae=10.24, **common), Run(model="b", **common, **columns))
    models = [ModelInfo(id=name, name=name) for name in "ab"]
    description = Description(title="Invented", models=models, protocol={"epochs": 600})
    found = contradictions(Results(description, runs))
    assert [expected in each for each in found] == [True] * bool(expected)
