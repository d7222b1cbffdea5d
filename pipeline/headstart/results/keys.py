"""A run's key: a hash of all that decides its result, which its own row can give again."""

import math
from collections.abc import Mapping
from typing import Any

from headstart.files import fingerprint
from headstart.results.description import RunId


def binding_protocol(protocol: Mapping[str, Any], train_size: int) -> dict[str, Any]:
    """`epochs` and `min_steps` are two settings, of which only one binds at a given size."""
    if not protocol:
        return {}
    steps_per_epoch = math.ceil(train_size / protocol["batch_size"])
    epochs = max(protocol["epochs"], math.ceil(protocol["min_steps"] / steps_per_epoch))
    return {**protocol, "epochs": epochs, "min_steps": None}


def run_key(row: Mapping[str, Any], data: str | None, assignment: str | None) -> str:
    """From a run's columns, and the fingerprints of the data and of the split's assignment."""
    return fingerprint(
        [row[name] for name in RunId._fields],
        {"the data": data, "the split": assignment, "the baseline": row["baseline_fingerprint"]},
        row["settings"],
        binding_protocol(row["protocol"], row["train_size"]),
        row["path"] == "fast",
        (row["method_revision"], row["revision"]),
    )
