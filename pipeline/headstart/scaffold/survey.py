"""Reading a user's molecules for the first time, and asking for what no file says."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from headstart.errors import InputError, listing
from headstart.molecules.dataset import DataSet, load_dataset
from headstart.molecules.readers.names import ENERGY_PROBLEM, find_column, seems_energy, unit_in
from headstart.molecules.readers.source import locate
from headstart.molecules.reading import read_molecules
from headstart.molecules.settings import DataSettings, DataSettingsError
from headstart.molecules.structures import Floats
from headstart.molecules.table import MoleculeTable
from headstart.units import KCAL_PER
from headstart.validation import validated

Keys = dict[str, object]
"""Of a study file's `[data]` table."""
Ask = Callable[[str, Sequence[str]], str]
"""Gets an answer to a question: one of the choices, if there are any."""


@dataclass(frozen=True)
class Survey:
    """The molecules, and the keys that it took to read them."""

    keys: Keys
    dataset: DataSet


def parse_key(line: str) -> Keys:
    """`KEY = VALUE` as in a study file, but a text needs no quotes."""
    key, equals, value = (part.strip() for part in line.partition("="))
    if not (equals and value):
        raise InputError(f"{line[:60]!r} is not KEY=VALUE, such as multiplicity=spin.")
    try:
        parsed = tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        parsed = value
    field = DataSettings.model_fields.get(key)
    if field and isinstance(field.default, tuple) and not isinstance(parsed, list):
        # A shell takes the quotes out of ["a", "b"].
        parsed = [part.strip() for part in str(parsed).strip("[]").split(",")]
    return {key: parsed}


def survey(given: Mapping[str, object], ask: Ask | None) -> Survey:
    """Paths among the `given` keys are relative to the working folder."""
    keys = dict(given)
    while True:
        try:
            return _read(keys, ask)
        except DataSettingsError as error:
            if not ask:
                raise InputError(
                    f"{error}\nThere is no study file yet: give `init` each key of [data] as "
                    "--set KEY=VALUE."
                ) from None
            keys |= _another_key(f"{error}\nA key of [data], as KEY = VALUE", keys, ask)


def baseline_column(dataset: DataSet) -> str | None:
    """Another column that follows the reference energies, as those of a cheaper method would."""
    reference = find_column(dataset.columns.column_names, dataset.settings.energy)
    for name, values in _fractional_columns(dataset).items():
        is_whole = name != reference and np.isfinite(values).all()
        if is_whole and np.corrcoef(values, dataset.energy_kcal)[0, 1] > 0.9:
            return name
    return None


def _read(keys: Keys, ask: Ask | None) -> Survey:
    """Answers are added to `keys`, so that none is asked for twice."""
    settings, here = _settings(keys), Path()
    if not keys.keys() >= {"energy", "unit"}:
        source = locate(str(keys["molecules"]), here, settings.table)
        keys |= _energy_and_unit(read_molecules(source, settings).table, keys, ask)
    with TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        return Survey(keys, load_dataset(_settings(keys), here, Path(cache)))


def _settings(keys: Keys) -> DataSettings:
    return validated(DataSettings, keys, "[data]")


def _energy_and_unit(table: MoleculeTable, keys: Keys, ask: Ask | None) -> Keys:
    found, unanswered = dict(keys), []

    def answer(key: str, question: str, choices: Sequence[str]) -> None:
        if ask:
            found[key] = ask(question, choices)
        else:
            unanswered.append(f"\n  {question} Pass --{key} with one of: {listing(choices, 20)}")

    if ENERGY_PROBLEM in table.columns.column_names:  # reading it says what is wrong with the logs
        found.setdefault("energy", "energy")
    if "energy" not in found:
        columns = _energy_columns(table)
        if len(columns) == 1 and seems_energy(columns[0]):
            found["energy"] = columns[0]
        else:
            answer("energy", "Which column holds the reference energies?", columns)
    heading = find_column(table.columns.column_names, str(found.get("energy", "")))
    if heading and (unit := unit_in(heading)) and unit.name in KCAL_PER:
        found.setdefault("unit", unit.name)
    if "unit" not in found:
        answer("unit", "In which unit are the energies?", list(KCAL_PER))
    if unanswered:
        raise InputError(
            f"{table.source}: does not say all that a study needs.{''.join(unanswered)}"
        )
    return found


def _energy_columns(table: MoleculeTable) -> list[str]:
    """Those that are named like an energy or, if there is none, all that could be one."""
    possible = list(_fractional_columns(table))
    usual = find_column(table.columns.column_names, "energy")  # its faults are told on reading
    if columns := [*filter(seems_energy, possible)] or ([usual] if usual else possible):
        return columns
    raise DataSettingsError(
        f"{table.source}: has no column of energies; its columns are: "
        f"{listing(table.columns.column_names, 12) or 'none'}. If they are in a table of their "
        "own, name it with [data] table."
    )


def _fractional_columns(table: MoleculeTable) -> dict[str, Floats]:
    """Those of differing numbers, not all of them whole."""
    columns = {}
    for name in table.columns.column_names:
        with suppress(InputError):
            values = table.numbers(name, "")
            finite = values[np.isfinite(values)]
            if (finite != finite.round()).any() and np.ptp(finite):
                columns[name] = values
    return columns


def _another_key(question: str, keys: Keys, ask: Ask) -> Keys:
    while True:
        try:
            answer = parse_key(ask(question, ()))
            _settings(keys | answer)
        except InputError as error:
            question = f"{error}\nOnce more"
        else:
            return answer
