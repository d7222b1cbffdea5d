"""Exports of W&B and MLflow, and what a table's free text may give away. All is invented."""

import json

import pandas as pd
import pytest

from headstart.importing.joining import import_table
from headstart.results.file import read_results

RUNS = [("a", "direct", 100, 0, 5.5), ("a", "direct", 100, 1, 99.0), ("a", "delta", 100, 0, 2.5)]
NAMES = ("model", "target", "train_size", "seed", "mae")


def table(headings, states):
    rows = [",".join(map(str, (state, *run))) for state, run in zip(states, RUNS, strict=True)]
    return "\n".join([headings, *rows])


def outcomes(results):
    return {str(run.id): run.mae for run in results.runs}


EXPECTED = {"a/direct/100/0": 5.5, "a/direct/100/1": None, "a/delta/100/0": 2.5}


@pytest.mark.parametrize(
    ("headings", "good", "bad"),
    [
        ('"State","model","target","train_size","seed","mae"', "finished", "crashed"),
        (
            "state,config.model,config.target,config.n_train,config.seed,summary.test/mae",
            "finished",
            "killed",
        ),
        (
            "State,config/model,config/target,config/train_size,config/seed,summary/mae",
            "finished",
            "failed",
        ),
        ("Status,model,target,train_size,seed,mae", "FINISHED", "FAILED"),
        (
            "status,params.model,params.target,params.train_size,params.seed,metrics.test_mae",
            "FINISHED",
            "KILLED",
        ),
    ],
)
def test_a_run_that_ended_badly_is_no_result(bring, headings, good, bad):
    results = bring(table(headings, [good, bad, good])).results
    assert outcomes(results) == EXPECTED
    assert len(results.failed) == 1


@pytest.mark.parametrize("name", ["runs.json", "runs.parquet"])
def test_nested_records_are_prefixed_columns(tmp_path, output, name):
    records = [
        {
            "state": state,
            "config": dict(zip(NAMES, run[:4], strict=False)),
            "summary": {"mae": run[4]},
        }
        for state, run in zip(["finished", "crashed", "finished"], RUNS, strict=True)
    ]
    (tmp_path / "runs.json").write_text(json.dumps(records))
    pd.DataFrame(records).to_parquet(tmp_path / "runs.parquet")
    assert outcomes(import_table(tmp_path / name, output).results) == EXPECTED


def test_either_column_can_fail_a_run(bring):
    states = ["ok,finished", "ok,crashed", ",finished"]
    assert outcomes(bring(table(f"status,State,{','.join(NAMES)}", states)).results) == EXPECTED


def test_an_electronic_state_is_no_runs_state(bring):
    done = bring(table(f"state,{','.join(NAMES)}", ["S0", "S0", "T1"]))
    assert (len(done.results.finished), done.table.ignored) == (3, ("state",))


def test_rows_that_give_no_run_are_left_out_and_named(bring, output):
    done = bring(
        "State,model,target,train_size,mae,device\n"
        "crashed,a,delta,100,Infinity,cuda:0\n"
        "finished,a,delta,100,2.5,cuda:1\n"
        "killed,a,delta,100,7.5,\n"
        "running,a,delta,200,9.5,\n"
        "failed,,,,,\n"
    )
    assert outcomes(done.results) == {"a/delta/100/0": 2.5}
    assert done.results.runs[0].device == "cuda"
    assert done.remarks(output)[1:] == [
        "Left out for not having ended yet: line 5.",
        "Left out for failing without a model, a target or a size: line 6.",
        "Left out for failing where another row has the same run: line 2, line 4.",
    ]


def test_a_crashed_run_that_was_stored_as_a_result_can_be_taken_back(bring, refused):
    bring(table(f"note,{','.join(NAMES)}", "xyz"))
    export = table(f"State,{','.join(NAMES)}", ["finished", "crashed", "finished"])
    refused("a/direct/100/1 as failed.*--replace", export)
    assert outcomes(bring(export, replace=True).results) == EXPECTED


LEAKY = (
    "model,target,train_size,mae,status,failure,dataset\n"
    "a,delta,1,,failed,MARKER17: out of memory,/home/MARKER/set.xyz\n"
    "a,delta,2,,failed,C:\\Users\\MARKER\\train.py raised,\n"
    "a,delta,3,2.5,,second try on MARKER,\n"
)


def test_free_text_and_paths_stay_out_of_the_file(bring, output):
    bring(LEAKY)
    results = read_results(output)
    assert "MARKER" not in repr(results)
    assert [run.failure for run in results.runs] == ["It ran out of memory.", "It failed.", None]
    assert bring(LEAKY).unchanged == 3


def test_public_data_keeps_its_failure_texts_until_it_is_made_private(bring):
    assert "MARKER17" in bring(LEAKY, "[data]\npublic = true").results.failed[0].failure
    more = "model,target,train_size,mae\na,delta,3,2.5\n"
    assert "MARKER" not in repr(bring(more, "[data]\npublic = false").results)


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("data/qm9", None),
        ("qm9.h5", None),
        ("D:\\sets", None),
        ("QM9 v1.2", "QM9 v1.2"),
        ("SPICE-2.0", "SPICE-2.0"),
    ],
)
def test_a_path_is_no_name_for_a_data_set(bring, label, name):
    data = bring(
        f"model,target,train_size,mae,dataset,level\na,delta,1,1,{label},PBE/def2-SVP"
    ).results.description.data
    assert (data.name, data.level) == (name, "PBE/def2-SVP")
