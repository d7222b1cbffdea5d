import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headstart.errors import InputError
from headstart.results.columns import RUN_TYPES, STUDY_TYPES
from headstart.results.description import TARGETS, Description, ModelInfo, TestSet
from headstart.results.file import InvalidResultsError, read_results, write_results
from headstart.results.schema import Results, Run
from tests.synthetic import rich_results, synthetic_results

RESULTS = synthetic_results(models=2, sizes=(100, 500), test_structures=40, deviation=True)


@pytest.fixture
def path(tmp_path):
    write_results(tmp_path / "results.parquet", RESULTS)
    return tmp_path / "results.parquet"


def edit(path, change):
    """Change the table as another program would, keeping its metadata."""
    table = pq.read_table(path)
    pq.write_table(change(table).replace_schema_metadata(table.schema.metadata), path)


def with_first(column, value):
    def change(table):
        values = [value, *table[column].to_pylist()[1:]]
        position = table.schema.get_field_index(column)
        return table.set_column(position, column, pa.array(values, table[column].type))

    return change


def edit_description(path, **changes):
    table = pq.read_table(path)
    description = json.loads(table.schema.metadata[b"headstart"]) | changes
    pq.write_table(table.replace_schema_metadata({"headstart": json.dumps(description)}), path)


positive = st.floats(min_value=1e-300, max_value=1e300)
names = st.text(min_size=1, max_size=8)
runs = st.builds(
    Run,
    model=names,
    target=st.sampled_from(TARGETS),
    train_size=st.integers(1, 2**63 - 1),
    seed=st.integers(0, 2**63 - 1),
    imported=st.just(True),
    mae=positive,
    train_cpu_seconds=st.none() | positive,
    early_stopped=st.none() | st.booleans(),
    settings=st.dictionaries(names, st.none() | st.booleans() | st.integers() | positive | names),
)


@given(st.lists(runs, unique_by=lambda run: run.id, max_size=6), names, st.randoms())
def test_any_results_come_back_whole_and_in_one_order(tmp_path_factory, rows, title, random):
    models = [ModelInfo(id=model, name=model) for model in sorted({run.model for run in rows})]
    description = Description(title=title, models=models)
    one, other = (tmp_path_factory.mktemp("r") / "results.parquet" for _ in range(2))
    write_results(one, Results(description, tuple(rows)))
    write_results(other, Results(description, tuple(random.sample(rows, len(rows)))))
    assert one.read_bytes() == other.read_bytes()
    assert read_results(one) == Results(description, tuple(sorted(rows, key=lambda run: run.id)))


@given(st.data())
def test_a_cut_file_is_refused_in_words(tmp_path_factory, data):
    path = tmp_path_factory.mktemp("r") / "results.parquet"
    write_results(path, RESULTS)
    path.write_bytes(path.read_bytes()[: data.draw(st.integers(0, path.stat().st_size - 1))])
    with pytest.raises(InputError, match="truncated"):
        read_results(path)


def test_a_flipped_bit_among_the_errors_is_noticed(path):
    chunk = pq.read_metadata(path).row_group(0).column(len(Run.model_fields) - 1)
    content = bytearray(path.read_bytes())
    content[chunk.data_page_offset + chunk.total_compressed_size // 4] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_results(path)


def test_errors_survive_exactly(path):
    assert read_results(path) == RESULTS
    np.testing.assert_array_equal(pd.read_parquet(path).errors[0], RESULTS.runs[0].errors)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (with_first("mae", 1.5), "mae is 1.5, but its errors give"),
        (with_first("mae_extrapolation", 1.5), "mae_extrapolation is 1.5"),
        (with_first("mae_interpolation", None), "mae_interpolation is None"),
        (with_first("mae", float("nan")), "finite"),
        (with_first("train_cpu_seconds", 0.0), "greater than 0"),
        (with_first("target", "Delta"), "no target 'Delta'"),
        (with_first("model", "stranger"), "no model 'stranger'"),
        (with_first("variant", "stranger"), "no such control"),
        (with_first("status", "failed"), "needs its cause"),
        (with_first("errors", [1.0]), "1 errors for 40 test structures"),
        (with_first("errors", [float("inf")] * 40), "not a finite number"),
        (with_first("errors", [None] * 40), "lists of numbers"),
        (with_first("errors", None), "lost its per-molecule errors"),
        (with_first("settings", "{"), "JSON"),
        (lambda table: pa.concat_tables([table, table[:1]]), "has 2 rows"),
        (lambda table: table.drop_columns("seed"), "column seed is missing"),
        (lambda table: table.append_column("mea", table["mae"]), "unknown key 'mea'"),
    ],
)
def test_a_broken_rule_is_named(path, change, fault):
    edit(path, change)
    with pytest.raises(InvalidResultsError, match=fault):
        read_results(path)


def test_every_fault_is_listed(path):
    edit(path, lambda table: with_first("mae", 1.5)(pa.concat_tables([table, table[-1:]])))
    with pytest.raises(InvalidResultsError) as caught:
        read_results(path)
    assert len(caught.value.faults) == 2


def test_metadata_lost_in_pandas_is_named(path):
    pd.read_parquet(path).to_parquet(path)
    with pytest.raises(InputError, match="pandas"):
        read_results(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    edit_description(path, format_version=99, new_section={})
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        read_results(path)


@pytest.mark.parametrize("update", [{"mae": 1.5}, {"eval_cpu_seconds": -1.0}])
def test_bad_results_are_never_written(path, update):
    before = path.read_bytes()
    with pytest.raises(InvalidResultsError):
        write_results(path, replace(RESULTS, runs=(RESULTS.runs[0].model_copy(update=update),)))
    assert path.read_bytes() == before


def test_runs_of_one_size_and_seed_must_share_their_draw(path):
    rows = tuple(run.model_copy(update={"draw": run.model}) for run in RESULTS.runs)
    with pytest.raises(InvalidResultsError, match="different molecules"):
        write_results(path, replace(RESULTS, runs=rows))


def test_a_full_disk_leaves_the_old_file(path):
    before = path.read_bytes()
    script = f"""
import resource
from pathlib import Path
from headstart.results.file import read_results, write_results
path = Path({str(path)!r})
results = read_results(path)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
write_results(path, results)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "WriteError" in ended.stderr.splitlines()[-1]
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_writers_at_once_lose_nothing_without_flock(path):
    script = f"""
import fcntl, sys
fcntl.flock = fcntl.lockf = None
from dataclasses import replace
from pathlib import Path
from headstart.results.file import update_results
for step in range(15):
    def add(old):
        new = old.runs[0].model_copy(update={{"seed": 100 * int(sys.argv[1]) + step}})
        return replace(old, runs=(*old.runs, new))
    update_results(Path({str(path)!r}), add)
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, str(n)]) for n in (1, 2, 3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert len(read_results(path).runs) == len(RESULTS.runs) + 45


def test_every_column_has_a_stated_type():
    assert list(RUN_TYPES) == list(Run.model_fields)
    assert [field.name for field in STUDY_TYPES["test_set"]] == list(TestSet.model_fields)


@given(seed=st.integers(0, 99), public=st.booleans(), runs=st.sampled_from([0, 1, None]))
@settings(max_examples=8)
def test_all_that_a_study_can_hold_comes_back(tmp_path_factory, seed, public, runs):
    whole = rich_results(random_seed=seed, public=public)
    path, results = (
        tmp_path_factory.mktemp("r") / "r.parquet",
        replace(whole, runs=whole.runs[:runs]),
    )
    write_results(path, results)
    assert read_results(path) == results


def test_a_test_set_beyond_parquets_limit_on_metadata_comes_back(path):
    count = 120_000
    test_set = TestSet(
        ids=[f"{number:01000d}" for number in range(count)],
        **dict.fromkeys(("atoms", "heavy_atoms", "molecules"), [1] * count),
        origins=[""] * count,
    )
    write_results(path, Results(Description(title="Long ids", models=(), test_set=test_set), ()))
    assert pq.read_metadata(path).serialized_size < 100_000
    assert read_results(path).description.test_set == test_set
