"""From the study file's `[baseline]` to a baseline that is ready to compute."""

import hashlib
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from headstart.errors import InputError
from headstart.files import file_digest, fingerprint
from headstart.molecules.baselines.baseline import Baseline
from headstart.molecules.baselines.calculator import (
    checked_calculator,
    own_code_digest,
    package_version,
    with_files,
)
from headstart.molecules.baselines.column import Column
from headstart.molecules.baselines.method import Method
from headstart.molecules.baselines.program import checked_program
from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.baselines.store import Store
from headstart.molecules.baselines.tight_binding import GFN2, energy_and_charges
from headstart.molecules.checks.energies import precision_remarks
from headstart.molecules.table import MoleculeTable
from headstart.units import KCAL_PER


def open_baseline(
    settings: BaselineSettings,
    table: MoleculeTable | None,
    folder: Path,
    cache: Path,
    *,
    need_charges: bool = False,
) -> Baseline:
    """`table` is the study's data set, or the molecules to predict; a column is read from it.

    With `need_charges`, a baseline that has no atomic charges borrows those of GFN2-xTB.
    """
    if settings.method == "column":
        if table is None:
            raise ValueError("a column baseline needs the table that holds it")
        return _column(settings, table, _tblite(cache), need_charges)
    if settings.method == "ase":
        return _calculator(settings, table, folder, cache, need_charges)
    if settings.method == "gfn2-xtb" and settings.program is None:
        return _tblite(cache)
    gxtb = settings.method == "g-xtb"
    xtb, release = checked_program(
        settings.program or "xtb", folder, gxtb=gxtb, timeout_seconds=settings.timeout_seconds
    )
    # g-xTB reports the version of the xtb it was built from, so only its bytes tell it apart.
    release += f", build {file_digest(Path(xtb.program))[:8]}"
    # Its energies change from build to build, so another build is another baseline.
    name = "g-xTB" if gxtb else GFN2
    key = fingerprint(settings.method, release if gxtb else "program")
    return Baseline(name, release, key, _store(xtb, name, cache, key, release))


def _store(method: Method, name: str, cache: Path, key: str, release: str) -> Store:
    return Store(method, name, cache / "baselines" / fingerprint(key, release))


def _tblite(cache: Path) -> Baseline:
    key, release = fingerprint("gfn2-xtb"), f"tblite {version('tblite')}"
    return Baseline(
        GFN2, release, key, _store(partial(energy_and_charges, GFN2), GFN2, cache, key, release)
    )


def _calculator(
    settings: BaselineSettings,
    table: MoleculeTable | None,
    folder: Path,
    cache: Path,
    need_charges: bool,
) -> Baseline:
    arguments = with_files(settings.arguments, folder, str)
    code = own_code_digest(str(settings.calculator))
    key = fingerprint(
        settings.model_dump(exclude={"name"}, exclude_defaults=True),
        with_files(settings.arguments, folder, file_digest),
        code,
    )
    located = settings.model_copy(update={"arguments": arguments})
    method = checked_calculator(located, key, table.molecules if table else None)
    name = settings.name or str(settings.calculator).replace(":", ".").rpartition(".")[2]
    release = f"code {code}" if code else package_version(str(settings.calculator))
    return Baseline(
        name,
        release,
        key,
        _store(method, name, cache, key, release),
        has_charges=method.with_charges,
        need_charges=need_charges,
        tight_binding=_tblite(cache),
    )


def _column(
    settings: BaselineSettings, table: MoleculeTable, tight_binding: Baseline, need_charges: bool
) -> Baseline:
    name, unit = str(settings.column), str(settings.unit or table.settings.unit)
    if name.lower() == table.settings.energy.lower():
        raise InputError(
            f"{table.source}: {name!r} is both the reference and the baseline. "
            "Name the cheap method's energies with [baseline] column."
        )
    stored = table.numbers(name, "[baseline] column")
    remarks = precision_remarks(stored, unit, "baseline")
    if settings.cpu_seconds_column:
        cpu_seconds = table.numbers(settings.cpu_seconds_column, "[baseline] cpu_seconds_column")
        usable = np.isfinite(cpu_seconds) & (cpu_seconds >= 0)
        table.refuse(np.isfinite(stored) & ~usable, f"no time in {settings.cpu_seconds_column!r}")
    else:
        cpu_seconds = np.zeros(len(stored))
        remarks.append("The baseline came with the data. Its cost is unknown and counts as zero.")
    energy_kcal = stored * KCAL_PER[unit]
    return Baseline(
        settings.name or name,
        None,
        fingerprint(hashlib.sha256(np.stack([energy_kcal, cpu_seconds]).data).hexdigest()),
        Column(table, energy_kcal, cpu_seconds),
        has_charges=False,
        need_charges=need_charges,
        tight_binding=tight_binding,
        column_unit=unit,
        remarks=tuple(remarks),
    )
