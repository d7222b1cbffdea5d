"""How results lie in parquet columns: each one's Arrow type, and the way in and out.

The test set and the reactions grow with the data, past what parquet's metadata can hold. They
stand in columns of their own, in the first row; a file without runs has a row for them alone.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from headstart.results.description import Description
from headstart.results.schema import Run

Values = dict[str, Any]

JSON_COLUMNS = ("settings", "protocol", "details", "versions")
RUN_TYPES = {
    "model": pa.string(),
    "target": pa.string(),
    "train_size": pa.int64(),
    "seed": pa.int64(),
    "variant": pa.string(),
    "status": pa.string(),
    "failure": pa.string(),
    "imported": pa.bool_(),
    "mae": pa.float64(),
    "mae_interpolation": pa.float64(),
    "mae_extrapolation": pa.float64(),
    "reference_mae": pa.float64(),
    "validation_mae": pa.float64(),
    "labels": pa.int64(),
    "label_cpu_seconds": pa.float64(),
    "train_cpu_seconds": pa.float64(),
    "baseline_cpu_seconds": pa.float64(),
    "eval_cpu_seconds": pa.float64(),
    "setup_cpu_seconds": pa.float64(),
    "device_seconds": pa.float64(),
    "epochs": pa.int64(),
    "early_stopped": pa.bool_(),
    "parameters": pa.int64(),
    "history_steps": pa.list_(pa.int64()),
    "history_mae": pa.list_(pa.float64()),
    "path": pa.string(),
    "device": pa.string(),
    "processor": pa.string(),
    **dict.fromkeys(JSON_COLUMNS, pa.string()),
    "revision": pa.int64(),
    "method_revision": pa.int64(),
    "baseline": pa.string(),
    "baseline_fingerprint": pa.string(),
    "draw": pa.string(),
    "key": pa.string(),
    "errors": pa.large_list(pa.float32()),
}
STUDY_TYPES = {
    "test_set": pa.struct(
        {
            "ids": pa.large_list(pa.large_string()),
            "atoms": pa.large_list(pa.int32()),
            "heavy_atoms": pa.large_list(pa.int32()),
            "origins": pa.large_list(pa.large_string()),
            "molecules": pa.large_list(pa.int64()),
            "charges": pa.large_list(pa.int32()),
            "elements": pa.large_list(pa.large_string()),
            "baseline_errors": pa.map_(pa.string(), pa.large_list(pa.float64())),
        }
    ),
    "reactions": pa.large_list(
        pa.struct(
            {
                "name": pa.string(),
                "set": pa.string(),
                "structures": pa.list_(pa.int64()),
                "coefficients": pa.list_(pa.float64()),
            }
        )
    ),
}
SCHEMA = pa.schema(RUN_TYPES | STUDY_TYPES)


def to_table(description: Description, runs: Sequence[Run]) -> pa.Table:
    rows = [
        vars(run) | {name: json.dumps(getattr(run, name), sort_keys=True) for name in JSON_COLUMNS}
        for run in runs
    ]
    if description.test_set:
        rows = rows or [{}]
        rows[0] |= description.model_dump(include={*STUDY_TYPES})
    return pa.Table.from_pylist(rows, SCHEMA)


def from_table(table: pa.Table) -> tuple[Values, list[Values]]:
    """The parts of the description that it holds, and its runs. Nothing is validated yet."""
    large = [name for name in STUDY_TYPES if name in table.column_names]
    parts = {name: _plain(cell) for name in large for cell in table[name] if cell.is_valid}
    rows: list[Values] = table.drop_columns(["errors", *large]).to_pylist()
    if len(rows) == 1 and not any(rows[0].values()):
        return parts, []
    for row, errors in zip(rows, table["errors"], strict=True):
        row["errors"] = _floats(errors.values) if errors.is_valid else None
        row.update({name: json.loads(row[name]) for name in JSON_COLUMNS})
    return parts, rows


def _plain(cell: pa.Scalar) -> Any:
    """As `as_py`, which makes a scalar of every item and takes several times as long."""
    if not cell.is_valid:
        return None
    if pa.types.is_struct(cell.type):
        return {name: _plain(part) for name, part in cell.items()}
    if pa.types.is_map(cell.type):
        return {entry["key"].as_py(): _plain(entry["value"]) for entry in cell.values}
    is_numbers = pa.types.is_primitive(cell.values.type) and not cell.values.null_count
    return np.from_dlpack(cell.values).tolist() if is_numbers else cell.values.to_pylist()


def _floats(values: pa.Array) -> np.ndarray:
    if values.null_count:
        raise ValueError("a per-molecule error is empty")
    # Unlike `to_numpy`, this does not import pandas, which would double a build's start-up.
    return np.from_dlpack(values)
