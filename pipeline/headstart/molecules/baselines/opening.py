"""From the study file's `[baseline]` to a baseline that is ready to compute."""

import hashlib
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from headstart.errors import InputError
from headstart.files import file_digest, fingerprint
from headstart.molecules.baselines import electronic
from headstart.molecules.baselines.baseline import Baseline
from headstart.molecules.baselines.calculator import (
    checked_calculator,
    located_calculator,
    package_version,
)
from headstart.molecules.baselines.column import ColumnLookup
from headstart.molecules.baselines.method import Method, NotInstalledError
from headstart.molecules.baselines.program import Xtb, checked_program
from headstart.molecules.baselines.settings import NAMES, BaselineSettings
from headstart.molecules.baselines.store import Store
from headstart.molecules.baselines.tight_binding import GFN2, energy_and_charges
from headstart.molecules.checks.energies import precision_remarks
from headstart.molecules.structures import Molecules
from headstart.molecules.table import MoleculeTable
from headstart.units import KCAL_PER
from headstart.workers.batches import BatchMap, in_this_process


def open_baseline(
    settings: BaselineSettings,
    table: MoleculeTable,
    folder: Path,
    cache: Path | None,
    *,
    need_charges: bool = False,
) -> Baseline:
    """`table` is the study's data set, or the molecules to predict; a column is read from it.

    With `need_charges`, a baseline that has no atomic charges borrows those of GFN2-xTB.
    """
    if settings.method == "column":
        return _column(settings, table, _tblite("gfn2-xtb", cache), need_charges)
    if settings.method == "ase":
        return _calculator(settings, table, folder, cache, need_charges)
    if not settings.runs_code:
        return _tblite(settings.method, cache)
    xtb, release = _program(settings, folder)
    # g-xTB reports the version of the xtb it was built from, so only its bytes tell it apart.
    release += f", build {file_digest(Path(xtb.program))[:8]}"
    name = NAMES[settings.method]
    key = fingerprint(settings.method, release if xtb.gxtb else "program")
    return Baseline(name, release, key, _store(xtb, name, cache, key, release))


def is_absent(settings: BaselineSettings, folder: Path) -> bool:
    """Whether the code that a baseline runs is not on this machine. Broken code is there."""
    try:
        if settings.method == "ase":
            located_calculator(settings, folder).load()
        else:
            _program(settings, folder)
    except InputError as error:
        return isinstance(error, NotInstalledError)
    return False


def open_electronic_structure(cache: Path | None) -> Store:
    """GFN2-xTB with each atom's features in the place of its charge."""
    label = f"{GFN2}'s electronic structure"
    key = fingerprint("electronic structure", electronic.REVISION)
    return _store(electronic.electronic_structure, label, cache, key, _tblite_release())


def with_electronic_structure(
    store: Store, molecules: Molecules, batch_map: BatchMap = in_this_process
) -> tuple[Molecules, float]:
    """Also its CPU seconds. A failure excludes nothing: no model may change the test set."""
    features, seconds = np.full((len(molecules.numbers), electronic.WIDTH), np.nan), 0.0
    for start, point in zip(molecules.offsets, store(molecules, batch_map), strict=False):
        if not isinstance(point, str) and point.charges is not None:
            atoms = point.charges.reshape(-1, electronic.WIDTH)
            features[start : start + len(atoms)] = atoms
            seconds += point.cpu_seconds
    return replace(molecules, electronic=features), seconds


def _store(method: Method, name: str, cache: Path | None, key: str, release: str) -> Store:
    return Store(method, name, cache and cache / "baselines" / fingerprint(key, release))


def _tblite_release() -> str:
    return f"tblite {version('tblite')}"


def _tblite(method: str, cache: Path | None) -> Baseline:
    name, key, release = NAMES[method], fingerprint(method), _tblite_release()
    store = _store(partial(energy_and_charges, name), name, cache, key, release)
    return Baseline(name, release, key, store)


def _program(settings: BaselineSettings, folder: Path) -> tuple[Xtb, str]:
    return checked_program(
        settings.program or "xtb",
        folder,
        gxtb=settings.method == "g-xtb",
        timeout_seconds=settings.timeout_seconds,
    )


def _calculator(
    settings: BaselineSettings,
    table: MoleculeTable,
    folder: Path,
    cache: Path | None,
    need_charges: bool,
) -> Baseline:
    method = checked_calculator(located_calculator(settings, folder), table.molecules)
    release = package_version(str(settings.calculator))
    return Baseline(
        settings.title,
        release,
        method.key,
        _store(method, settings.title, cache, method.key, release),
        has_charges=method.with_charges,
        need_charges=need_charges,
        tight_binding=_tblite("gfn2-xtb", cache),
    )


def _column(
    settings: BaselineSettings, table: MoleculeTable, tight_binding: Baseline, need_charges: bool
) -> Baseline:
    name = str(settings.column)
    stored = table.numbers(name, "the baseline's `column`")
    unit = table.unit_of(name, settings.unit, "the baseline's `unit`")
    if name.lower() == table.settings.energy.lower():
        raise InputError(
            f"{table.source}: {name!r} is both the reference and the baseline. "
            "Name the cheap method's energies with the baseline's `column`."
        )
    remarks = precision_remarks(stored, unit, settings.title)
    if settings.cpu_seconds_column:
        cpu_seconds = table.seconds(settings.cpu_seconds_column, "`cpu_seconds_column`")
        usable = np.isfinite(cpu_seconds) & (cpu_seconds >= 0)
        table.refuse(np.isfinite(stored) & ~usable, f"no time in {settings.cpu_seconds_column!r}")
    else:
        cpu_seconds = np.zeros(len(stored))
    if not (is_timed := bool(settings.cpu_seconds_column) or settings.cpu_seconds is not None):
        remarks.append(f"{settings.title} came with the data. Its cost is unknown.")
    energy_kcal = stored * KCAL_PER[unit]
    fingerprints = tuple(
        fingerprint(hashlib.sha256(np.stack([energy_kcal, seconds]).data).hexdigest())
        for seconds in (cpu_seconds, np.zeros(len(stored)))
    )
    return Baseline(
        settings.title,
        None,
        fingerprints[0],
        ColumnLookup(table, energy_kcal, cpu_seconds + (settings.cpu_seconds or 0)),
        has_charges=False,
        need_charges=need_charges,
        tight_binding=tight_binding,
        column_unit=unit,
        column_fingerprints=fingerprints,
        is_timed=is_timed,
        remarks=tuple(remarks),
    )
