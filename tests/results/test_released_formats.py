"""Files that a released version wrote must open whole for ever. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from headstart.report.binding.bind import bind
from headstart.report.points import load_index
from headstart.results.file import read_results, write_results

FORMAT_1 = Path(__file__).with_name("format-1.parquet")


def holds(whole, part):
    """Later formats may add keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_format_1_opens_with_every_value_and_saves_again(tmp_path):
    results, stored = read_results(FORMAT_1), pq.read_table(FORMAT_1)
    description = json.loads(stored.schema.metadata[b"headstart"])
    assert description.pop("format_version") == 1
    assert holds(results.description.model_dump(mode="json"), description)
    for run, row in zip(results.runs, stored.to_pylist(), strict=True):
        np.testing.assert_array_equal(run.errors, row.pop("errors"))
        for column in ("settings", "protocol", "details", "versions"):
            row[column] = json.loads(row[column])
        assert holds(dict(run), row)
    write_results(tmp_path / "again.parquet", results)
    assert read_results(tmp_path / "again.parquet") == results


def test_format_1_gives_a_results_page():
    page = bind('{% include "results.md" %}', load_index(FORMAT_1), path="site/results.md")
    assert not page.faults
    assert len(page.figures) > 10
