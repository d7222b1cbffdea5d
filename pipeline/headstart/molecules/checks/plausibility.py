"""Checks that need a baseline, made on a small sample before the bulk is computed."""

from collections import Counter
from collections.abc import Iterable
from typing import NoReturn

from headstart.errors import InputError, listing
from headstart.molecules.baselines.baseline import Baseline
from headstart.molecules.checks.energies import check_difference, likely_unit, scale_fault
from headstart.molecules.dataset import DataSet
from headstart.molecules.shuffle import shuffled
from headstart.molecules.structures import Indices
from headstart.workers.batches import BatchMap

SAMPLE = 64


def check_sample(dataset: DataSet, pool: Indices, baseline: Baseline, batch_map: BatchMap) -> None:
    """Refuse a wrong energy unit, a wild energy, or a baseline that mostly fails."""
    # The start of the first seed's shuffle, which most studies need anyway.
    rows = shuffled(pool, 0, "draw")[: max(SAMPLE, 3 * dataset.composition.shape[1])]
    skipped = dataset.settings.skip_checks
    values = baseline.compute(dataset.molecules.take(rows), batch_map)
    if values.failed.mean() > 0.5:
        refuse_mass_failure(dataset, baseline, rows[values.failed], values.failures)
    rows, baseline_kcal = rows[~values.failed], values.energy_kcal[~values.failed]
    sample, reference_kcal = dataset.molecules.take(rows), dataset.energy_kcal[rows]

    if "energy-unit" not in skipped:
        # A column shares the file's mistakes, and a calculator may be crude: xTB is the judge.
        judge = baseline.tight_binding or baseline
        verdict = judge.compute(sample, batch_map)
        ok = ~verdict.failed
        judged = dataset.molecules.take(rows[ok])
        if ratio := scale_fault(judged, reference_kcal[ok], verdict.energy_kcal[ok]):
            _refuse_unit(dataset, "[data]", dataset.settings.unit, ratio, judge.name)
        if baseline.column_unit and (ratio := scale_fault(sample, baseline_kcal, reference_kcal)):
            _refuse_unit(dataset, baseline.table, baseline.column_unit, ratio, "the reference")
    if "outliers" not in skipped:
        check_difference(dataset.source, sample, reference_kcal, baseline_kcal, baseline.name)


def refuse_mass_failure(
    dataset: DataSet, baseline: Baseline, rows: Indices, causes: Iterable[str | None]
) -> NoReturn:
    ((cause, _),) = Counter(filter(None, causes)).most_common(1)
    raise InputError(
        f"{dataset.source}: {baseline.name} fails on too many structures to go on: "
        f"{listing(dataset.molecules.ids[rows].tolist())}. The usual cause is: {cause}. "
        "Mend that, or choose another baseline."
    )


def _refuse_unit(dataset: DataSet, table: str, unit: str | None, ratio: float, judge: str) -> None:
    assert unit is not None
    if ratio < 0:
        raise InputError(
            f"{dataset.source}: the {table} energies seem to have the wrong sign: they rise where "
            f"those of {judge} fall. Store energies that are lower for more stable molecules. If "
            'they are right, set [data] skip_checks = ["energy-unit"].'
        )
    size = f"{ratio:,.1f} times larger" if ratio > 1 else f"{1 / ratio:,.1f} times smaller"
    raise InputError(
        f"{dataset.source}: the {table} energies do not seem to be in {unit}. Read that way, "
        f"their differences between molecules are {size} than those of {judge}, which suggests "
        f'{table} unit = "{likely_unit(unit, ratio)}". If {unit} is right, set [data] '
        'skip_checks = ["energy-unit"].'
    )
