"""Files that a released version wrote must open whole for ever. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from headstart.report.binding.bind import bind
from headstart.report.points import load_index
from headstart.results.contradictions import contradictions
from headstart.results.description import FORMAT_VERSION
from headstart.results.file import read_results, write_results


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def version(request):
    return request.param


@pytest.fixture
def path(version):
    return Path(__file__).with_name(f"format-{version}.parquet")


def holds(whole, part):
    """Later formats may add keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_it_opens_with_every_value_and_saves_again(version, path, tmp_path):
    results, stored = read_results(path), pq.read_table(path)
    description = json.loads(stored.schema.metadata[b"headstart"])
    assert description.pop("format_version") == version
    for column in {"test_set", "reactions"} & {*stored.column_names}:
        description[column] = stored[column][0].as_py(maps_as_pydicts="strict")
        stored = stored.drop_columns(column)
    assert holds(results.description.model_dump(mode="json"), description)
    for run, row in zip(results.runs, stored.to_pylist(), strict=True):
        np.testing.assert_array_equal(run.errors, row.pop("errors"))
        for column in ("settings", "protocol", "details", "versions"):
            row[column] = json.loads(row[column])
        assert holds(dict(run), row)
    assert not contradictions(results)
    write_results(tmp_path / "again.parquet", results)
    assert read_results(tmp_path / "again.parquet") == results


def test_it_gives_a_results_page(path):
    page = bind('{% include "results.md" %}', load_index(path), path="site/results.md")
    assert not page.faults
    assert len(page.figures) > 10
