"""A table of runs done elsewhere, one run a row."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from headstart.errors import InputError, listing, suggest
from headstart.results.description import MAIN, TARGETS, ModelInfo, RunId
from headstart.results.schema import Run
from headstart.tables.header import plain_name
from headstart.tables.reading import UserTable, read_table
from headstart.units import KCAL_PER
from headstart.validation import validated

MAX_RUNS = 100_000
MAX_NAME_LENGTH = 200

_REQUIRED = ("model", "target", "train_size", "mae")
_ERRORS = ("mae", "mae_interpolation", "mae_extrapolation", "reference_mae", "validation_mae")
_SECONDS = ("train_cpu_seconds", "baseline_cpu_seconds", "eval_cpu_seconds", "device_seconds")
_COUNTS = ("train_size", "seed", "epochs", "parameters")
_TEXTS = ("variant", "failure", "processor")
_KEYWORDS = {"target": TARGETS, "status": ("ok", "failed"), "device": ("cpu", "cuda")}
_LABELS = ("study", "dataset", "test_set", "level", "baseline")
_OPTIONAL = (*_ERRORS, *_SECONDS, *_COUNTS, *_TEXTS, *_KEYWORDS, *_LABELS)
_ALIASES = {
    "training size": "train_size",
    "training set size": "train_size",
    "n train": "train_size",
    "test mae": "mae",
    "interpolation mae": "mae_interpolation",
    "extrapolation mae": "mae_extrapolation",
    "cpu hours": "core_hours",
    "level of theory": "level",
}

_KCAL_PER = KCAL_PER | {"kcal mol-1": 1.0, "meV": KCAL_PER["eV"] / 1000}
_COUNTED = dict.fromkeys(("molecules", "structures", "n", "count"), 1.0)


@dataclass(frozen=True)
class RunTable:
    """What a table says."""

    path: Path
    runs: tuple[Run, ...]
    labels: Mapping[str, str]
    """Its one value of `study`, `dataset`, `test_set`, `level` or `baseline`, where it has one."""
    ignored: tuple[str, ...]
    left_out: tuple[str, ...]


def read_runs(path: Path, known: Iterable[ModelInfo] = (), sheet: str | None = None) -> RunTable:
    """The runs in a table. A `known` model may be given by its id or its name, in any case."""
    table = read_table(
        path, _REQUIRED, (*_OPTIONAL, "core_hours", "early_stopped"), aliases=_ALIASES, sheet=sheet
    )
    if len(table.places) > MAX_RUNS:
        raise InputError(f"{path}: is above the limit of {MAX_RUNS:,} runs. Give one row a run.")
    columns: dict[str, Sequence[object]] = {
        **{name: _keywords(table, name, words) for name, words in _KEYWORDS.items()},
        "model": _model_ids(table, known),
        **{name: table.integers(name, _COUNTED) for name in _COUNTS},
        **table.energies(_ERRORS, _KCAL_PER),
        **{name: table.numbers(name, {"s": 1.0, "seconds": 1.0}) for name in _SECONDS},
        **{name: table.texts(name) for name in _TEXTS},
        "early_stopped": table.flags("early_stopped"),
    }
    core_hours = table.numbers("core_hours", {"h": 1.0, "hours": 1.0, "core-hours": 1.0})
    labels = _labels(table)

    runs: dict[RunId, Run] = {}
    first_row: dict[RunId, int] = {}
    for row, hours in enumerate(core_hours):
        cells = {
            name: cell for name, column in columns.items() if (cell := column[row]) is not None
        }
        run = _run(table, row, cells, hours)
        if first_row.setdefault(run.id, row) != row:
            raise InputError(
                f"{path}, {table.places[row]}: repeats the run {run.id} of "
                f"{table.places[first_row[run.id]]}. Delete one, or tell them apart in a "
                "`seed` column."
            )
        runs[run.id] = run
    return RunTable(path, tuple(runs.values()), labels, table.ignored, table.left_out)


def _run(table: UserTable, row: int, cells: dict[str, object], core_hours: float | None) -> Run:
    failed = cells.get("status") == "failed"
    for column in _REQUIRED:
        if column not in cells and not (failed and column == "mae"):
            cure = "write `failed` in a `status` column" if column == "mae" else "delete the row"
            when = "the run gave none" if column == "mae" else "it is a total, units or a remark"
            raise table.fault(row, column, f"has no value. Fill it in, or {cure} if {when}.")
    if core_hours is not None:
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
    if failed:
        cells.setdefault("failure", "No cause was given.")
    if str(cells.get("variant")).casefold() == MAIN:
        del cells["variant"]
    return validated(Run, cells | {"imported": True}, f"{table.path}, {table.places[row]}")


def _keywords(table: UserTable, column: str, words: Sequence[str]) -> list[str | None]:
    keywords = []
    for row, text in enumerate(table.texts(column)):
        keyword = text and plain_name(text)
        if text and keyword not in words:
            raise table.fault(row, column, f"{text[:60]!r} is not known. {suggest(text, words)}")
        keywords.append(keyword)
    return keywords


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


def _labels(table: UserTable) -> dict[str, str]:
    labels = {}
    for column in _LABELS:
        values = list({text.casefold(): text for text in table.texts(column) if text}.values())
        if column == "baseline":  # direct runs have none
            values = [text for text in values if plain_name(text) not in ("", "none", "na")]
        if len(values) > 1:
            raise InputError(
                f"{table.path}, column {column!r}: holds {listing(list(map(repr, values)))}, so "
                "its runs are not one study. Import each part into a results file of its own."
            )
        if values:
            labels[column] = values[0]
    return labels
