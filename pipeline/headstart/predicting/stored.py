"""The file of a trained model: tensors and plain values, so that loading it runs no code."""

import shlex
from contextlib import suppress
from pathlib import Path

from headstart.errors import InputError, WriteError, suggest
from headstart.files import atomic_write
from headstart.paths import model_file
from headstart.predicting.migrations import State, from_format_1
from headstart.results.description import RunId
from headstart.results.file import read_results
from headstart.training.checkpoint import DamagedError, pack, unpack

FORMAT = 2


def write_state(path: Path, state: State) -> None:
    with atomic_write(path) as stream:
        stream.write(pack(state))


def saved_state(path: Path) -> State:
    """From a file that `save` wrote."""
    state = _readable(path)
    if "files" not in state:
        raise InputError(f"{path}: is not a saved model. Make one with `headstart save`.")
    return state


def kept_state(results_file: Path, run: RunId) -> State:
    """From the cache beside a results file."""
    results = read_results(results_file)
    finished = {each.id: each for each in results.finished}
    if run not in finished:
        hint = suggest(str(run), map(str, finished))
        raise InputError(f"{results_file} has no finished run {run}. {hint}")
    if (key := finished[run].key) is None or finished[run].imported:
        raise InputError(f"{results_file}: {run} was imported, so headstart has no model of it.")
    path = model_file(results_file, key)
    options = ["--only", "/".join(map(str, run)), "--restore-models", "--output", str(results_file)]
    cure = f"Train it again with `headstart run {shlex.join(options)}`."
    if not path.exists():
        raise InputError(
            f"{path}: the model of {run} is not here; git does not keep models. {cure}"
        )
    try:
        state = _readable(path)
    except DamagedError as error:
        raise InputError(f"{error} {cure}") from None
    if "format" not in state:
        state = from_format_1(state, run, results, results_file)
        with suppress(WriteError):
            write_state(path, state)
    return state


def _readable(path: Path) -> State:
    state = unpack(path)
    if state.get("format", 1) not in range(FORMAT + 1):
        raise InputError(f"{path}: a newer headstart wrote it. Upgrade headstart.")
    return state
