"""What a trained model needs to read new molecules, and to know its baseline again."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from ase.data import covalent_radii
from pydantic import JsonValue

from headstart.agreement import energies_agree
from headstart.errors import InputError, listing
from headstart.molecules.baselines.baseline import Baseline
from headstart.molecules.baselines.column import ColumnLookup
from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.checks.energies import likely_unit
from headstart.molecules.composition import spanning_rows
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.dataset import DataSet
from headstart.molecules.structures import Floats, Molecule, Molecules
from headstart.molecules.table import MoleculeTable
from headstart.validation import Record
from headstart.workers.batches import BatchMap

READING_KEYS = {
    *("unit", "length_unit", "energy", "id", "elements", "positions", "smiles"),
    *("charge", "multiplicity", "unpaired", "ignore_columns", "allow_box", "skip_checks"),
}
_LARGEST_TRIAL = 10
_COLUMN_SAMPLE = 2000
_TIMES_FARTHEST = 5


class Trial(Record):
    """A textbook molecule, so that a model gives away none of the study's, and its baseline."""

    numbers: list[int]
    positions: list[list[float]]
    energy_kcal: float | None = None
    """None if the baseline failed on it."""


class ColumnRange(Record):
    """Where the values of a baseline column lay, since a column cannot be computed again."""

    fit: CompositionFit
    farthest_kcal: float
    """From that fit, per √atom."""


class Usage(Record):
    """Stored with a model's weights."""

    data: dict[str, JsonValue]
    """The study's `[data]` settings that say how a file is read."""
    baseline: BaselineSettings | None = None
    adds_baseline: bool = False
    """False if only its charges are read."""
    folder: str = "."
    """The study file's, seen from the results file's."""
    trials: tuple[Trial, ...] = ()
    column: ColumnRange | None = None


def usage_of(
    dataset: DataSet,
    source: tuple[BaselineSettings, Baseline] | None,
    *,
    adds_baseline: bool,
    folder: Path,
    results: Path,
    batch_map: BatchMap,
) -> Usage:
    data = dataset.settings.model_dump(mode="json", include=READING_KEYS, exclude_unset=True)
    if source is None:
        return Usage(data=data)
    settings, baseline = source
    if not (adds_baseline or baseline.has_charges) and baseline.tight_binding:
        settings, baseline = BaselineSettings(), baseline.tight_binding
    return Usage(
        data=data,
        baseline=settings.model_copy(
            update={"cpu_seconds_column": None, "unit": baseline.column_unit}
        ),
        adds_baseline=adds_baseline,
        folder=Path(os.path.relpath(folder, results.parent)).as_posix(),
        trials=() if baseline.column_unit else _trials(dataset, baseline, batch_map),
        column=_column_range(dataset, baseline) if baseline.column_unit else None,
    )


def refuse_other_method(usage: Usage, baseline: Baseline, batch_map: BatchMap) -> None:
    if not usage.trials:
        return
    energies_kcal = baseline.compute(_molecules(usage.trials), batch_map).energy_kcal
    for trial, now, molecule in zip(
        usage.trials, energies_kcal, _molecules(usage.trials), strict=True
    ):
        if trial.energy_kcal is not None and not energies_agree(now, trial.energy_kcal):
            found = f"{now:,.2f} kcal/mol" if np.isfinite(now) else "no energy"
            raise InputError(
                f"{baseline.name} is not the baseline that the model was trained on: for "
                f"{molecule.formula} it gives {found}, and then gave {trial.energy_kcal:,.2f}. "
                "Restore it as it was, or train the run again."
            )


def refuse_other_column(
    usage: Usage, baseline: Baseline, table: MoleculeTable, energy_kcal: Floats
) -> None:
    if not (usage.column and baseline.column_unit):
        return
    molecules = table.molecules
    expected = usage.column.fit.predict(molecules)
    misses = np.abs(energy_kcal - expected) / np.sqrt(molecules.sizes)
    if (far := misses > _TIMES_FARTHEST * usage.column.farthest_kcal).any():
        ratio = float(np.abs(energy_kcal[far]).sum() / max(np.abs(expected[far]).sum(), 1e-9))
        unit = likely_unit(baseline.column_unit, ratio or 1)
        names = listing(molecules.ids[far].tolist())
        guess = f" They look like {unit}." if unit != baseline.column_unit else ""
        raise InputError(
            f"{table.source}: the {baseline.name} energies of {names} are far from "
            f"any that the model was trained on.{guess} Give them in "
            f"{baseline.column_unit}, from the same method."
        )


def _trials(dataset: DataSet, baseline: Baseline, batch_map: BatchMap) -> tuple[Trial, ...]:
    """For each element a closed-shell molecule of the G2 set, or else its dimer."""
    from ase.collections import g2  # slow to import, and predicting does not need it

    elements = {*dataset.molecules.elements}
    usable = [
        atoms
        for atoms in sorted(g2, key=len, reverse=True)
        if 1 < len(atoms) <= _LARGEST_TRIAL
        and {*atoms.numbers} <= elements
        and not atoms.get_initial_magnetic_moments().any()
    ]
    trials: list[Trial] = []
    for z in sorted(elements, reverse=True):
        if not any(z in trial.numbers for trial in trials):
            atoms = next((each for each in usable if z in each.numbers), None)
            trials.append(
                Trial(numbers=atoms.numbers.tolist(), positions=atoms.positions.tolist())
                if atoms
                else Trial(numbers=[z, z], positions=[[0, 0, 0], [2 * covalent_radii[z], 0, 0]])
            )
    energies_kcal = baseline.compute(_molecules(trials), batch_map).energy_kcal.tolist()
    return tuple(
        trial.model_copy(update={"energy_kcal": energy if np.isfinite(energy) else None})
        for trial, energy in zip(trials, energies_kcal, strict=True)
    )


def _molecules(trials: Iterable[Trial]) -> Molecules:
    return Molecules.of(
        Molecule("trial", np.array(each.numbers, np.uint8), np.array(each.positions))
        for each in trials
    )


def _column_range(dataset: DataSet, baseline: Baseline) -> ColumnRange:
    column = baseline.provider
    assert isinstance(column, ColumnLookup)
    rows = np.flatnonzero(np.isfinite(column.energy_kcal))
    sample = rows[:: -(-len(rows) // _COLUMN_SAMPLE)]
    rows = np.union1d(sample, spanning_rows(dataset.composition, rows))
    molecules, energy_kcal = dataset.molecules.take(rows), column.energy_kcal[rows]
    fit = CompositionFit.fit(molecules, energy_kcal)
    misses = np.abs(energy_kcal - fit.predict(molecules)) / np.sqrt(molecules.sizes)
    return ColumnRange(fit=fit, farthest_kcal=max(misses.max(), 1.0))
