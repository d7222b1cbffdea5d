"""`headstart predict`: total energies of new molecules from a finished run."""

from pathlib import Path
from typing import Any

import numpy as np

from headstart.errors import InputError, listing, suggest
from headstart.molecules.baselines.baseline import Baseline
from headstart.molecules.baselines.opening import open_baseline
from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.dataset import read_new_table
from headstart.molecules.settings import DataSettings
from headstart.molecules.structures import Floats
from headstart.molecules.table import MoleculeTable
from headstart.paths import cache_beside
from headstart.results.file import read_results
from headstart.spreadsheet import csv_text
from headstart.study.prepared import Ground
from headstart.study.selection import parse_run
from headstart.training.checkpoint import unpack
from headstart.training.learner import Learner
from headstart.units import KCAL_PER, unit_name
from headstart.workers.batches import BatchMap


def model_file(results: Path, key: str) -> Path:
    return cache_beside(results) / "models" / f"{key}.pt"


def study_state(ground: Ground) -> dict[str, Any]:
    """What a kept model needs to read new molecules and give them the same baseline."""
    study = ground.study
    return {
        "data": study.data.model_dump(mode="json", exclude={"exclude"}, exclude_defaults=True),
        "baseline": study.baseline.model_dump(mode="json", exclude_defaults=True),
        "baseline_build": _build_of(ground.baseline),
        "folder": str(study.file.absolute().parent),
    }


def _build_of(baseline: Baseline) -> str:
    return f"{baseline.name} ({baseline.version}, {baseline.fingerprint})"


def predict_table(
    results: Path,
    run_name: str,
    molecules: Path,
    unit: str | None,
    length_unit: str | None,
    batch_map: BatchMap,
) -> str:
    """CSV, with the unit in the heading."""
    kept = _kept_model(results, run_name)
    try:
        unit = unit_name(unit or kept["data"]["unit"], KCAL_PER)
    except ValueError as error:
        raise InputError(f"--unit: {error}") from None
    table = _read(molecules, kept["data"], length_unit)
    energy_kcal = _total_energies(kept, table, cache_beside(results), batch_map)
    energies = (energy_kcal / KCAL_PER[unit]).tolist()
    return csv_text([("id", f"energy ({unit})"), *zip(table.molecules.ids, energies, strict=True)])


def _kept_model(results: Path, run_name: str) -> dict[str, Any]:
    wanted = parse_run(run_name)
    finished = {run.id: run for run in read_results(results).finished}
    if wanted not in finished:
        hint = suggest(str(wanted), map(str, finished))
        raise InputError(f"{results} has no finished run {wanted}. {hint}")
    if (key := finished[wanted].key) is None or finished[wanted].imported:
        raise InputError(f"{results}: {wanted} was imported, so headstart has no model of it.")
    if not model_file(results, key).exists():
        name = "/".join(map(str, wanted))
        raise InputError(
            f"{model_file(results, key)}: the model of {wanted} is not here; models are kept "
            f"outside git. Train it again with `headstart run --only {name} --output FILE`, "
            "with a new FILE in the same folder."
        )
    return unpack(model_file(results, key))


def _read(path: Path, data: dict[str, Any], length_unit: str | None) -> MoleculeTable:
    if length_unit:
        data = data | {"length_unit": length_unit, "skip_checks": ["length-unit"]}
    try:
        return read_new_table(path, DataSettings.model_validate(data))
    except InputError as error:
        if "[data]" not in str(error):
            raise
        raise InputError(
            f"{error}\nHere the [data] settings are those that the run was trained with, so mend "
            "the file instead; or pass --length-unit, which is then taken on trust."
        ) from None


def _total_energies(
    kept: dict[str, Any], table: MoleculeTable, cache: Path, batch_map: BatchMap
) -> Floats:
    learner = Learner.from_state(kept["learner"])
    molecules, uses_charges = table.molecules, learner.model.uses_charges
    energy_kcal = CompositionFit.from_json(kept["fit"]).predict(molecules)
    table.refuse(
        ~np.isin(molecules.unpaired, kept["unpaired"]),
        "a spin state that the training molecules do not have",
    )
    charges = None
    if kept["target"] == "delta" or uses_charges:
        settings = BaselineSettings.model_validate(kept["baseline"])
        folder = Path(kept["folder"])
        baseline = open_baseline(settings, table, folder, cache, need_charges=uses_charges)
        if settings.method != "column" and _build_of(baseline) != kept["baseline_build"]:
            raise InputError(
                f"the model was trained on top of {kept['baseline_build']}, but the baseline here "
                f"is {_build_of(baseline)}. Restore it, or train the run again."
            )
        values = baseline.compute(molecules, batch_map)
        if values.failed.any():
            causes = zip(molecules.ids, values.failures, strict=True)
            failed = [f"{name} ({cause})" for name, cause in causes if cause]
            raise InputError(f"{table.source}: {baseline.name} failed on {listing(failed)}.")
        charges = values.charges
        if kept["target"] == "delta":
            energy_kcal += values.energy_kcal
    return energy_kcal + learner.predict(molecules, charges)
