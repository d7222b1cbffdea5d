"""`headstart predict`: total energies for a file of molecules, as CSV."""

from pathlib import Path

from headstart.errors import InputError
from headstart.molecules.dataset import read_new_table
from headstart.molecules.settings import DataSettingsError
from headstart.molecules.table import MoleculeTable
from headstart.predicting.model import TrainedModel
from headstart.spreadsheet import csv_text
from headstart.units import KCAL_PER, unit_name
from headstart.workers.batches import BatchMap, in_this_process

_WORTH_WORKERS = 200


def predicted_csv(
    model: TrainedModel,
    molecules: Path,
    workers: BatchMap,
    *,
    table: Path | None,
    unit: str | None,
    length_unit: str | None,
) -> str:
    """With the unit in the heading."""
    try:
        unit = unit_name(unit or str(model.data_settings.unit), KCAL_PER)
    except ValueError as error:
        raise InputError(f"--unit: {error}") from None
    new = _read(model, molecules, table, length_unit)
    # A calculator may print, which only a worker keeps out of the CSV.
    is_foreign = model.usage.baseline and model.usage.baseline.calculator
    batch_map = workers if is_foreign or len(new.molecules) > _WORTH_WORKERS else in_this_process
    energies = (model.energies_kcal(new, batch_map) / KCAL_PER[unit]).tolist()
    return csv_text([("id", f"energy ({unit})"), *zip(new.molecules.ids, energies, strict=True)])


def _read(
    model: TrainedModel, path: Path, table: Path | None, length_unit: str | None
) -> MoleculeTable:
    changes: dict[str, object] = {"table": str(table)} if table else {}
    if length_unit:
        changes |= {"length_unit": length_unit, "skip_checks": ("length-unit",)}
    try:
        return read_new_table(path, model.data_settings.model_copy(update=changes))
    except DataSettingsError as error:
        raise InputError(
            f"{error}\nHere the [data] settings are those that the run was trained with, so mend "
            "the file instead, give further columns with --table, or pass --length-unit, which is "
            "then taken on trust."
        ) from None
