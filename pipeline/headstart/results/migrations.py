"""Older formats, brought up to date one version at a time, before they are validated."""

from collections.abc import Callable
from typing import Any

from headstart.files import fingerprint
from headstart.results.keys import run_key

Values = dict[str, Any]

_REVISIONS_TRIED = 1000


def migrate(description: Values, rows: list[Values]) -> None:
    """Changes both in place."""
    while step := _STEP_FROM.get(description["format_version"]):
        step(description, rows)
        description["format_version"] += 1


def _from_format_1(description: Values, rows: list[Values]) -> None:
    data, split = description["data"], description["split"] or {}
    baseline, test_set = description["baseline"] or {}, description["test_set"]
    data["public"] = bool(test_set)  # it named its molecules
    if split and test_set:
        split["assignment"] = split["fingerprint"]
        split["test_fingerprint"] = fingerprint(test_set["ids"])
    if (example := baseline.get("example")) and test_set and example["id"] in test_set["ids"]:
        place = test_set["ids"].index(example["id"])
        baseline["probe"] = {"structures": [place], "total_kcal": example["baseline_kcal"]}
    trained = {row["model"] for row in rows if not row["imported"]}
    for model in description["models"]:
        if model["needs_baseline"] or (model["id"] == "sorf" and "sorf" in trained):
            model["reads"] = "charges"
    for row in rows:
        if row["key"] and not row["imported"]:
            # Every key covered the baseline. The model's revision was stored only within it.
            built_in = [name for name in ("GFN2-xTB", "g-xTB") if name in row["versions"]]
            row["baseline"] = built_in[0] if built_in else baseline.get("name")
            row["baseline_fingerprint"] = baseline.get("fingerprint")
            row["method_revision"] = 1
            row["revision"] = _revision_in_key(row, data["fingerprint"], split.get("fingerprint"))


def _revision_in_key(row: Values, data: str | None, split: str | None) -> int | None:
    tried = range(_REVISIONS_TRIED)
    return next(
        (n for n in tried if run_key(row | {"revision": n}, data, split) == row["key"]), None
    )


_STEP_FROM: dict[int, Callable[[Values, list[Values]], None]] = {1: _from_format_1}
