"""Whatever ASE reads."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import ase.db
import ase.io
from ase import Atoms
from ase.calculators.calculator import all_properties
from ase.io.formats import UnknownFileTypeError, filetype
from ase.units import Hartree

from headstart.errors import InputError
from headstart.molecules.readers import logs
from headstart.molecules.readers.atoms import block_of
from headstart.molecules.readers.frames import Block
from headstart.molecules.readers.jobs import STATE_LINES
from headstart.molecules.readers.names import ENERGY_PROBLEM, LOG_LEVEL, UNCHECKED
from headstart.molecules.readers.text import read_lines
from headstart.molecules.settings import DataSettings
from headstart.units import KCAL_PER, KCAL_PER_EV, KCAL_PER_HARTREE

Found = Iterator[tuple[Atoms, dict[str, Any]]]

_RESULTS = {*all_properties, "initial_charges", "initial_magmoms"}
_LOGS = {"gaussian-out": logs.read_gaussian, "orca-output": logs.read_orca}


def read_with_ase(path: Path, settings: DataSettings) -> Iterator[Block]:
    # An absolute path, since ASE takes a name that starts with `mysql` for a server.
    name = str(path.absolute())
    kind = filetype(name)
    if kind == "espresso-out" and "Program PWSCF" not in _text(path):
        raise UnknownFileTypeError("the output of an unknown program")  # ASE went by `.out`
    if kind in ("db", "json"):
        found = _database(name, kind)
    elif kind in _LOGS:
        found = _log(path, kind, settings.unit or "hartree")
    else:
        state = _state(path, _text(path), kind) if kind in STATE_LINES else {}
        images = ase.io.iread(name, ":", format=kind, do_not_split_by_at_sign=True)
        found = ((atoms, _results(atoms, kind, settings) | state) for atoms in images)
    for number, (atoms, values) in enumerate(found, 1):
        yield block_of(atoms, values, settings, f"{path}: structure {number}")


def _database(name: str, kind: str) -> Found:
    """ase.io leaves out a database's own columns, and its `Atoms` take long to build."""
    with ExitStack() as stack:
        if name.endswith(".aselmdb"):
            import lmdb

            # ASE's class prints a traceback of its own when it fails to open a file.
            lmdb.open(name, subdir=False, readonly=True, lock=False).close()
            # Unless it is read-only, it gains a lock file.
            database = stack.enter_context(closing(ase.db.connect(name, readonly=True)))
        else:
            database = ase.db.connect(name, type="json" if kind == "json" else "extract_from_name")
        for row in database.select():
            results = {key: value for key, value in vars(row).items() if key in _RESULTS}
            yield row, {**results, **row.data, **row.key_value_pairs}


def _results(atoms: Atoms, kind: str, settings: DataSettings) -> dict[str, Any]:
    """A calculator's results. ASE may find another method's energy in a program's output."""
    results = {**atoms.arrays, **(atoms.calc.results if atoms.calc else {}), **atoms.info}
    if kind == "traj" or results.get("energy") is None:
        return results
    per_ev = KCAL_PER_EV / KCAL_PER[settings.unit or "eV"]
    for name in ("energy", "free_energy"):
        if (value := results.pop(name, None)) is not None:
            results[UNCHECKED + name] = value * per_ev
    problem = f"an energy in the format {kind}, whose method, charge and spin cannot be checked"
    return results | {"energy": "", ENERGY_PROBLEM: problem}


def _log(path: Path, kind: str, unit: str) -> Found:
    """Energies are given in the study's unit, whichever it is."""
    text = _text(path)
    log = _LOGS[kind](text)
    if not log.structures:
        raise InputError(
            f"{path}: is no Gaussian or ORCA log with a geometry in it. Take it out of the "
            "folder, or narrow the pattern."
        )
    state = _state(path, log.text, kind)
    if log.problem:
        yield log.structures[-1], state | {"energy": "", ENERGY_PROBLEM: log.problem}
        return
    per_hartree = Hartree if unit == "eV" else KCAL_PER_HARTREE / KCAL_PER[unit]  # eV as in ASE
    for atoms, hartree in zip(log.structures, log.hartrees, strict=True):
        yield atoms, state | {"energy": hartree * per_hartree, LOG_LEVEL: log.level}


def _text(path: Path) -> str:
    return "\n".join(read_lines(path, errors="replace")) + "\n"


def _state(path: Path, text: str, kind: str) -> dict[str, Any]:
    states = set(re.findall(STATE_LINES[kind], text))
    if len(states) != 1:
        raise InputError(
            f"{path}: it does not state one charge and multiplicity for all its structures. "
            "Convert it to extended XYZ, with `charge` and `multiplicity` for each."
        )
    return dict(zip(("charge", "multiplicity"), states.pop(), strict=True))
