"""For models trained by other code: the study's draws and targets out, predictions back in."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from headstart.errors import InputError, listing
from headstart.files import atomic_write
from headstart.models.registry import model_ids
from headstart.molecules.structures import Floats, Indices, Molecules
from headstart.results.description import MAIN, ModelInfo, RunId
from headstart.results.schema import Run
from headstart.results.scores import mean_errors
from headstart.study.describing import describe_measured
from headstart.study.recording import Ledger
from headstart.study.run_data import LabelledSet, RunData
from headstart.tables.reading import read_table
from headstart.training.loop import RUNAWAY_FACTOR
from headstart.units import KCAL_PER
from headstart.validation import validated
from headstart.workers.batches import BatchMap


def export(ledger: Ledger, folder: Path, batch_map: BatchMap) -> list[Path]:
    """Write the molecules, and one table of targets for each target, size and seed.

    Test targets are withheld, so that nothing can be tuned on them.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: it exists and is not an empty folder. Choose a new one.")
    ground = ledger.ground
    ledger.refuse_stale(ledger.read())
    runs = sorted({run._replace(model="", variant=MAIN) for run in ledger.planned})
    settled = ledger.settle(runs, batch_map)
    ledger.record(describe_measured(ground, settled))  # freezes the draws that `score` relies on
    draws = [settled.draw(run.seed, run.train_size) for run in runs]
    rows = np.unique(np.concatenate([settled.test, settled.validation, *draws]))
    written = [
        _write(
            folder / "molecules.parquet",
            _molecule_table(LabelledSet.of(ground.dataset, settled, rows)),
        )
    ]
    for run in runs:
        name = f"{run.target}-{run.train_size}-{run.seed}.parquet"
        written.append(
            _write(folder / name, _target_table(RunData.of(ground.dataset, settled, run)))
        )
    return written


def _write(path: Path, table: pa.Table) -> Path:
    with atomic_write(path) as stream:
        pq.write_table(table, stream)
    return path


def _molecule_table(portion: LabelledSet) -> pa.Table:
    molecules = portion.molecules
    columns = {
        "id": molecules.ids.tolist(),
        "numbers": _lists(molecules.offsets, molecules.numbers),
        "positions": _lists(3 * molecules.offsets, molecules.positions.ravel()),
        "charge": molecules.charge,
        "unpaired": molecules.unpaired,
        "smiles": pa.array(molecules.smiles.tolist(), pa.string()),
    }
    if portion.charges is not None:
        columns["baseline_charges"] = _lists(molecules.offsets, portion.charges)
    return pa.table(columns)


def _lists(offsets: Indices, values: np.ndarray) -> pa.Array:
    return pa.LargeListArray.from_arrays(offsets, values)


def _target_table(portions: RunData) -> pa.Table:
    fit, target = portions.composition_fit(), portions.run.target
    sets = {"train": portions.training, "validation": portions.validation, "test": portions.test}
    return pa.concat_tables(
        pa.table(
            {
                "id": portion.molecules.ids.tolist(),
                "set": [name] * len(portion.molecules),
                "target_kcal": pa.nulls(len(portion.molecules), pa.float64())
                if name == "test"
                else portion.examples(target, fit).targets_kcal,
            }
        )
        for name, portion in sets.items()
    )


def score_predictions(
    ledger: Ledger,
    run: RunId,
    table: Path,
    core_hours: float | None,
    batch_map: BatchMap,
    *,
    replace: bool,
) -> Run:
    """Add a run from its predictions of the target, one for each test molecule."""
    ground, results = ledger.ground, ledger.read()
    ledger.refuse_stale(results)
    if run.model in model_ids():
        raise InputError(
            f"{run.model!r} is the id of a model that headstart trains itself. Give yours another."
        )
    if results and not replace and any(row.id == run for row in results.finished):
        raise InputError(f"{ledger.path} has the run {run} already. Pass --replace to replace it.")
    if not any(run[1:4] == planned[1:4] for planned in ledger.planned):
        raise InputError(
            f"{ground.study.file} has no draw of size {run.train_size:,} with seed {run.seed} "
            f"on the {run.target} target. Add it to [grid], and export again."
        )
    settled = ledger.settle([run], batch_map)
    portions = RunData.of(ground.dataset, settled, run)
    fit = portions.composition_fit()
    targets_kcal = portions.test.examples(run.target, fit).targets_kcal
    misses = _predictions(table, portions.test.molecules) - targets_kcal
    if np.abs(misses).mean() > RUNAWAY_FACTOR * np.abs(targets_kcal).mean():
        raise InputError(
            f"{table}: the predictions are off by {np.abs(misses).mean():,.0f} kcal/mol. "
            "They must be of the exported `target_kcal`, not total energies."
        )

    description, spec = describe_measured(ground, settled), ground.study.model(run.model)
    model = ModelInfo(id=run.model, name=spec.name or run.model, summary=spec.summary)
    errors = misses.astype(np.float32)
    cost = {"train_cpu_seconds": core_hours and core_hours * 3600}
    columns = portions.columns(fit) | mean_errors(errors, description) | cost
    row = validated(Run, columns | {"errors": errors, "imported": True}, str(table))
    ledger.record(description, row, outside_model=model)
    return row


def _predictions(path: Path, test: Molecules) -> Floats:
    table = read_table(path, required=("id", "prediction"), aliases={"target_kcal": "prediction"})
    ids, values = table.texts("id"), table.energies(["prediction"], KCAL_PER)["prediction"]
    given, expected = dict(zip(ids, values, strict=True)), test.ids.tolist()
    faults = {
        "are given twice": [name for name, count in Counter(ids).items() if count > 1],
        "are not in the test set": sorted(given.keys() - {*expected}, key=str),
        "have no prediction": [name for name in expected if given.get(name) is None],
    }
    if found := [f"{len(of):,} {fault} ({listing(of)})" for fault, of in faults.items() if of]:
        raise InputError(
            f"{path}: it must cover the test set molecule for molecule. Of the ids, "
            f"{'; '.join(found)}."
        )
    return np.array([given[name] for name in expected], dtype=np.float64)
