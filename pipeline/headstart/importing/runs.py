"""A table of runs done elsewhere, one run a row."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headstart.errors import InputError, suggest
from headstart.importing.labels import LABEL_COLUMNS, Labels, read_labels
from headstart.importing.states import FAILED, STATE_COLUMNS, UNFINISHED, states_of
from headstart.results.description import MAIN, TARGETS, ModelInfo, RunId, Target
from headstart.results.schema import Run
from headstart.tables.header import plain_name
from headstart.tables.reading import UserTable, read_table
from headstart.units import KCAL_PER
from headstart.validation import validated

MAX_RUNS = 100_000
MAX_NAME_LENGTH = 200

_NAMING = ("model", "target", "train_size")
_REQUIRED = (*_NAMING, "mae")
_ERRORS = ("mae", "mae_interpolation", "mae_extrapolation", "reference_mae", "validation_mae")
_SECONDS = (
    *("train_cpu_seconds", "baseline_cpu_seconds", "label_cpu_seconds"),
    *("eval_cpu_seconds", "device_seconds"),
)
_COUNTS = ("train_size", "seed", "labels", "epochs", "parameters")
_TEXTS = ("variant", "failure", "processor")
_OPTIONAL = (
    *(*_ERRORS, *_SECONDS, *_COUNTS, *_TEXTS, *STATE_COLUMNS, *LABEL_COLUMNS),
    *("device", "core_hours", "early_stopped"),
)
# Those of MLflow, then those of W&B.
_PREFIXES = ("params", "metrics", "tags", "attributes", "config", "summary", "summary_metrics")
_ALIASES = {
    "training size": "train_size",
    "training set size": "train_size",
    "n train": "train_size",
    "test mae": "mae",
    "mae test": "mae",
    "val mae": "validation_mae",
    "interpolation mae": "mae_interpolation",
    "extrapolation mae": "mae_extrapolation",
    "cpu hours": "core_hours",
    "level of theory": "level",
}

_KCAL_PER = KCAL_PER | {"kcal mol-1": 1.0, "meV": KCAL_PER["eV"] / 1000}
_COUNTED = dict.fromkeys(("molecules", "structures", "labels", "n", "count"), 1.0)


@dataclass(frozen=True)
class RunTable:
    """What a table says."""

    path: Path
    runs: tuple[Run, ...]
    labels: Labels
    ignored: tuple[str, ...]
    left_out: dict[str, list[str]]
    """The places of rows that gave no run, by the reason."""


def read_runs(
    path: Path,
    models: Iterable[ModelInfo] = (),
    targets: Sequence[Target] = TARGETS,
    sheet: str | None = None,
) -> RunTable:
    """The runs in a table. One of `models` may be given by its id or its name, in any case."""
    table = read_table(
        path, _REQUIRED, _OPTIONAL, aliases=_ALIASES, prefixes=_PREFIXES, sheet=sheet
    )
    if len(table.places) > MAX_RUNS:
        raise InputError(f"{path}: is above the limit of {MAX_RUNS:,} runs. Give one row a run.")
    states = {column: states_of(table, column) for column in STATE_COLUMNS}
    said = [(row, word) for words in states.values() for row, word in enumerate(words) if word]
    failed = {row: FAILED[word] for row, word in said if word in FAILED}
    running = {row for row, word in said if word in UNFINISHED} - failed.keys()
    # A tracker keeps the last error that a run logged, however it ended.
    outcomes = {*_ERRORS} - {"reference_mae"}
    table = table.emptied(outcomes, failed).emptied(table.columns, running)
    columns = _columns(table, models, targets)

    runs: dict[RunId, Run] = {}
    row_of: dict[RunId, int] = {}
    nameless, repeated = [], []
    for row in (row for row in range(len(table.places)) if row not in running):
        cells = {name: cell for name, of in columns.items() if (cell := of[row]) is not None}
        if row in failed:
            cells = {"status": "failed", "failure": failed[row]} | cells
            if not cells.keys() >= {*_NAMING}:
                nameless.append(row)
                continue
        run = _run(table, row, cells)
        if run.id in runs:
            if row in failed:
                repeated.append(row)
                continue
            if row_of[run.id] not in failed:
                raise InputError(
                    f"{path}, {table.places[row]}: repeats the run {run.id} of "
                    f"{table.places[row_of[run.id]]}. Delete one, or tell them apart in a "
                    "`seed` column."
                )
            repeated.append(row_of[run.id])
        runs[run.id], row_of[run.id] = run, row

    skipped = {
        "not having ended yet": running,
        "failing without a model, a target or a size": nameless,
        "failing where another row has the same run": repeated,
    }
    left_out = {"starting with '#'": list(table.left_out)}
    left_out |= {why: [table.places[row] for row in sorted(rows)] for why, rows in skipped.items()}
    if not runs:
        raise InputError(f"{path}: holds no run that has ended. Export it again once one has.")
    unused = ["state"] if "state" in table.columns and not any(states["state"]) else []
    labels = read_labels(table, columns["target"])
    return RunTable(path, tuple(runs.values()), labels, (*table.ignored, *unused), left_out)


def _columns(
    table: UserTable, models: Iterable[ModelInfo], targets: Sequence[Target]
) -> dict[str, Sequence[Any]]:
    return {
        "target": _targets(table, targets),
        "model": _model_ids(table, models),
        "device": _devices(table),
        **{name: table.integers(name, _COUNTED) for name in _COUNTS},
        **table.energies(_ERRORS, _KCAL_PER),
        **{name: table.numbers(name, {"s": 1.0, "seconds": 1.0}) for name in _SECONDS},
        **{name: table.texts(name) for name in _TEXTS},
        "early_stopped": table.flags("early_stopped"),
        "core_hours": table.numbers("core_hours", {"h": 1.0, "hours": 1.0, "core-hours": 1.0}),
    }


def _run(table: UserTable, row: int, cells: dict[str, Any]) -> Run:
    for column in _NAMING if "status" in cells else _REQUIRED:
        if column not in cells:
            cure = "write `failed` in a `status` column" if column == "mae" else "delete the row"
            when = "the run gave none" if column == "mae" else "it is a total, units or a remark"
            raise table.fault(row, column, f"has no value. Fill it in, or {cure} if {when}.")
    if cells.get("labels", cells["train_size"]) < cells["train_size"]:
        problem = "is below train_size. It counts the training and validation structures together."
        raise table.fault(row, "labels", problem)
    if (core_hours := cells.pop("core_hours", None)) is not None:
        if core_hours <= 0:
            raise table.fault(row, "core_hours", "must be above zero. Leave an unknown cost empty.")
        if "train_cpu_seconds" in cells:
            raise table.fault(
                row, "core_hours", "train_cpu_seconds is given too. Keep one of them."
            )
        cells["train_cpu_seconds"] = core_hours * 3600
    on_gpu = cells.get("device") == "cuda"
    if on_gpu and "train_cpu_seconds" in cells and not cells.get("device_seconds"):
        problem = "a run on cuda is charged by its `device_seconds`, not by its CPU time."
        raise table.fault(row, "device", f"{problem} Give those, or leave its cost empty.")
    if cells.get("device_seconds") and not (on_gpu or "train_cpu_seconds" in cells):
        problem = "counts only for a run on a GPU. Write `cuda` in a `device` column"
        raise table.fault(row, "device_seconds", f"{problem}, or give train_cpu_seconds.")
    if str(cells.get("variant")).casefold() == MAIN:
        del cells["variant"]
    return validated(Run, cells | {"imported": True}, f"{table.path}, {table.places[row]}")


def _targets(table: UserTable, targets: Sequence[Target]) -> list[Target | None]:
    known = {plain_name(target): target for target in targets}
    known |= {target.casefold(): target for target in targets}  # `gfn-1` may stand beside `gfn1`
    found = []
    for row, text in enumerate(table.texts("target")):
        target = known.get(text.casefold()) or known.get(plain_name(text)) if text else None
        if text and not target:
            name = re.sub(r"[^\w-]+", "-", text[:40], flags=re.ASCII).strip("-")
            name = name if re.match("[A-Za-z]", name) else "NAME"
            write = "" if plain_name(name) == plain_name(text) else f", write {name} here"
            raise table.fault(
                row,
                "target",
                f"{text[:60]!r} is not known. {suggest(text, targets)} If it is a further "
                f"baseline, declare [baselines.{name}] in a study file{write}, and pass that file "
                "with --study.",
            )
        found.append(target)
    return found


def _devices(table: UserTable) -> list[str | None]:
    devices = []
    for row, text in enumerate(table.texts("device")):
        device = text and re.sub(r"^(cuda|gpu)\d*$", "cuda", plain_name(text))
        if text and device not in ("cpu", "cuda"):
            raise table.fault(row, "device", f"{text[:60]!r} is not known. Write cpu or cuda.")
        devices.append(device)
    return devices


def _model_ids(table: UserTable, known: Iterable[ModelInfo]) -> list[str | None]:
    models = list(known)
    ids = {model.name.casefold(): model.id for model in models}
    ids |= {model.id.casefold(): model.id for model in models}
    names = table.texts("model")
    for row, name in enumerate(names):
        if name and (len(name) > MAX_NAME_LENGTH or any(ord(letter) < 32 for letter in name)):
            problem = f"{name[:60]!r} is not a name of up to {MAX_NAME_LENGTH} visible characters."
            raise table.fault(row, "model", problem)
    return [name and ids.setdefault(name.casefold(), name) for name in names]
