"""Checks of the energies. They judge what a composition fit leaves, never absolute values."""

import math
import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from headstart.errors import InputError, listing
from headstart.molecules.composition import composition, robust_residuals
from headstart.molecules.readers.names import (
    ENERGY_PROBLEM,
    LOG_LEVEL,
    UNCHECKED,
    bare_name,
    find_column,
    seems_energy,
)
from headstart.molecules.settings import DataSettingsError
from headstart.molecules.structures import Floats, Mask, Molecules
from headstart.molecules.table import MoleculeTable, texts
from headstart.units import KCAL_PER

WILD_KCAL = 250.0
"""Per √atom. Real oddities such as C₂, O₃ and C₂₄ stay under 140."""
SUSPECT_KCAL = 100.0
"""Per √atom: wild too, if the baseline sees no reason for it."""
_TABLE_FILE = re.compile(r"\.(csv|tsv|txt|xlsx?|ods|json|parquet)$", re.IGNORECASE)
LEAVE_UNLABELLED = (
    "To leave them out, list the ids under [data] exclude, or set drop_unlabelled = true."
)
_TIMES_TYPICAL = 20
_UNIT_RATIO = 2.3
"""The two closest units differ by 4.184, and cheap methods by far less than this."""


def read_energies(
    table: MoleculeTable, other_energies: Collection[str]
) -> tuple[Floats, list[str]]:
    """The reference energies in kcal/mol, and remarks on them.

    `other_energies` are the columns that the study names as baselines.
    """
    name = table.settings.energy
    if _TABLE_FILE.search(name) and not find_column(table.columns.column_names, name):
        raise DataSettingsError(
            f'{table.source}: [data] energy names a column, not a file. Write table = "{name}" '
            "in its place."
        )
    stored = table.numbers(name, "[data] energy")
    _check_logs(table, stored)
    if "level" not in table.settings.skip_checks:
        _check_levels(table)
    if "energy" not in table.settings.model_fields_set:
        _check_rivals(table, stored, other_energies)
    if table.settings.unit is None:
        raise DataSettingsError(
            f"{table.source}: the unit of {name!r} is not stated. Set [data] unit in the study "
            f"file to one of: {', '.join(KCAL_PER)}."
        )
    unit = table.unit_of(name, table.settings.unit, "[data] unit")
    missing = f"a missing or non-finite energy in {name!r}"
    table.refuse(~is_labelled(stored), missing, f"Mend the file. {LEAVE_UNLABELLED}")
    energy_kcal = stored * KCAL_PER[unit]
    if len(stored) > 1 and not np.ptp(stored):
        raise DataSettingsError(
            f"{table.source}: every structure has the same {name!r}. "
            "Name the column of total energies with [data] energy."
        )
    if "outliers" not in table.settings.skip_checks:
        residuals = residuals_kcal(table.molecules, energy_kcal)
        wild = stands_out(table.molecules, residuals, WILD_KCAL)
        _refuse_outliers(table.source, table.molecules, residuals, wild, "a composition fit")
    return energy_kcal, precision_remarks(stored, unit, "reference")


def is_labelled(stored: Floats) -> Mask:
    return np.abs(stored) < 1e15


def _check_rivals(table: MoleculeTable, stored: Floats, other_energies: Collection[str]) -> None:
    """A file's `energy` is often a leftover of a cheap method, beside the real reference."""
    present = table.columns.column_names
    baselines = {find_column(present, name) for name in other_energies}
    candidates = (name for name in present if name not in baselines and seems_energy(name))
    if rivals := [name for name in candidates if _holds_other_numbers(table, name, stored)]:
        raise DataSettingsError(
            f"{table.source}: has several columns of energies: energy, {listing(rivals)}. Say "
            f'which is the reference, as in [data] energy = "{rivals[0]}" or energy = "energy".'
        )


def _holds_other_numbers(table: MoleculeTable, name: str, stored: Floats) -> bool:
    try:
        values = table.numbers(name, "")
    except InputError:
        return False
    both = np.isfinite(values) & np.isfinite(stored)
    return not np.allclose(values[both], stored[both], rtol=1e-9, atol=0)


def _check_logs(table: MoleculeTable, stored: Floats) -> None:
    """Say why a program's output gave no energy."""
    present = table.columns.column_names
    if ENERGY_PROBLEM in present:
        problems = np.where(np.isnan(stored), texts(table.columns[ENERGY_PROBLEM]), "")
        if problem := next(filter(None, problems), None):
            cure = f"Give the energies in a [data] table. {LEAVE_UNLABELLED}"
            if (unchecked := f"{UNCHECKED}energy") in present:
                cure += f' If you have checked ASE\'s values, set energy = "{unchecked}".'
            table.refuse(problems == problem, problem, cure)


def _check_levels(table: MoleculeTable) -> None:
    """Nothing in the energies need show that a few logs used another basis set or solvent."""
    is_of_logs = bare_name(table.settings.energy).removeprefix("file.") == "energy"
    if LOG_LEVEL not in table.columns.column_names or not is_of_logs:
        return
    levels = texts(table.columns[LOG_LEVEL])
    if len(counts := Counter(filter(None, levels))) > 1:
        usual, *others = (level for level, _ in counts.most_common())
        table.refuse(
            (levels != usual) & (levels != ""),
            f"another level of theory ({listing(others, 2)}) than the rest ({usual[:120]})",
            "Take those logs out, or compute them again. If the mixture is meant, set [data] "
            'skip_checks = ["level"].',
        )


def precision_remarks(stored: Floats, unit: str, what: str) -> list[str]:
    single = stored[np.isfinite(stored)].astype(np.float32)
    step_kcal = float(np.spacing(np.abs(single).max(initial=0))) * KCAL_PER[unit]
    if step_kcal < 1e-3 or not np.array_equal(single, stored[np.isfinite(stored)]):
        return []
    return [
        f"The {what} energies were stored as float32, in steps of up to {step_kcal:.2g} "
        "kcal/mol; errors near that size mean little."
    ]


def residuals_kcal(molecules: Molecules, energy_kcal: Floats) -> Floats:
    return robust_residuals(composition(molecules), energy_kcal)


def stands_out(molecules: Molecules, residuals: Floats, floor_kcal: float) -> Mask:
    scaled = np.abs(residuals) / np.sqrt(molecules.sizes)
    return np.asarray(scaled > max(floor_kcal, _TIMES_TYPICAL * np.median(scaled)))


def check_difference(
    source: str, molecules: Molecules, reference_kcal: Floats, baseline_kcal: Floats, baseline: str
) -> None:
    """Refuse a structure whose reference and baseline energies cannot both be right."""
    direct = residuals_kcal(molecules, reference_kcal)
    delta = residuals_kcal(molecules, reference_kcal - baseline_kcal)
    unexplained = stands_out(molecules, direct, SUSPECT_KCAL) & stands_out(
        molecules, delta, SUSPECT_KCAL
    )
    wild = unexplained | stands_out(molecules, delta, WILD_KCAL)
    _refuse_outliers(source, molecules, delta, wild, f"{baseline} plus a composition fit")


def scale_fault(molecules: Molecules, energy_kcal: Floats, yardstick_kcal: Floats) -> float | None:
    """How many times too large the energies are: negative if their sign is reversed.

    None if they agree with the yardstick, or if nothing can be said.
    """
    counts = composition(molecules)
    if len(molecules) < np.linalg.matrix_rank(counts) + 8:
        return None
    ours, theirs = robust_residuals(counts, energy_kcal), robust_residuals(counts, yardstick_kcal)
    spread, expected = (float(np.quantile(np.abs(each), 0.75)) for each in (ours, theirs))
    if expected < 0.5 or spread == 0:  # within the yardstick's own error
        return None
    ranks = np.stack([ours, theirs]).argsort().argsort()
    correlation = float(np.corrcoef(ranks).min())
    if abs(correlation) < 0.5:  # a yardstick that does not follow them says nothing of their scale
        return None
    ratio = math.copysign(spread / expected, correlation)
    return None if 1 / _UNIT_RATIO < ratio < _UNIT_RATIO else ratio


def likely_unit(unit: str, ratio: float) -> str:
    """The unit that energies have if, read in `unit`, they are `ratio` times too large."""
    return min(KCAL_PER, key=lambda other: abs(np.log(KCAL_PER[other] * ratio / KCAL_PER[unit])))


def _refuse_outliers(
    source: str, molecules: Molecules, residuals: Floats, wild: Mask, expected: str
) -> None:
    rows = np.flatnonzero(wild)
    if len(rows):
        worst = rows[np.argsort(-np.abs(residuals[rows]))]
        named = [f"{molecules.ids[row]} ({residuals[row]:+,.0f} kcal/mol)" for row in worst]
        raise DataSettingsError(
            f"{source}: the energy of {listing(named)} is so far from {expected} that it would "
            "wreck the fit. Check its energy, atoms and charge, or list the ids under [data] "
            'exclude. If it is real, set skip_checks = ["outliers"].'
        )
