"""`headstart export`: the study's draws and targets, for models trained by other code."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from headstart.errors import InputError
from headstart.files import atomic_write, fingerprint
from headstart.molecules.structures import Indices
from headstart.results.description import DIRECT, MAIN, RunId
from headstart.study.planning import sizes_by_seed
from headstart.study.recording import ResultsFile
from headstart.study.run_data import LabelledSet, RunData, labelled
from headstart.study.settling import Settled


def draw_name(run: RunId) -> str:
    return f"{run.target}-{run.train_size}-{run.seed}"


def draw_stamp(data: RunData) -> str:
    """Its name, and a hash that changes with its molecules, its energies or its baseline."""
    mean_kcal = round(float(data.training.unfitted_kcal.mean()), 2)
    return f"{draw_name(data.run)}-{fingerprint(data.draw, mean_kcal)[:6]}"


def settle_draws(file: ResultsFile) -> tuple[Settled, list[RunId]]:
    """Every target, size and seed of the study whose baseline can be had, without a model."""
    file.refuse_stale(file.read())
    runs = sorted({run._replace(model="", variant=MAIN) for run in file.prepared.plans})
    settled = file.settle(runs)
    return settled, [run for run in runs if run.target in (DIRECT, *settled.computed)]


def export(file: ResultsFile, folder: Path) -> list[Path]:
    """Write the molecules, and one table of targets for each target, size and seed.

    Test targets are withheld, so that nothing can be tuned on them.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: it exists and is not an empty folder. Choose a new one.")
    prepared, (settled, runs) = file.prepared, settle_draws(file)
    file.record(settled.draws, file.describe(settled))  # freezes the draws that `score` relies on
    rows = settled.draws.used_by(sizes_by_seed(runs))
    molecules = _molecule_table(labelled(prepared, settled, rows, DIRECT, None))
    written = [_write(folder / "molecules.parquet", molecules)]
    for run in runs:
        targets = _target_table(RunData.of(prepared, settled, run))
        written.append(_write(folder / f"{draw_name(run)}.parquet", targets))
    settled.refuse_without_baseline(prepared, [run.target for run in prepared.plans])
    return written


def _write(path: Path, table: pa.Table) -> Path:
    with atomic_write(path) as stream:
        pq.write_table(table, stream)
    return path


def _molecule_table(exported: LabelledSet) -> pa.Table:
    molecules = exported.molecules
    columns = {
        "id": molecules.ids.tolist(),
        "numbers": _lists(molecules.offsets, molecules.numbers),
        "positions": _lists(3 * molecules.offsets, molecules.positions.ravel()),
        "charge": molecules.charge,
        "unpaired": molecules.unpaired,
        "smiles": pa.array(molecules.smiles.tolist(), pa.string()),
    }
    if exported.charges is not None:
        columns["baseline_charges"] = _lists(molecules.offsets, exported.charges)
    return pa.table(columns)


def _lists(offsets: Indices, values: np.ndarray) -> pa.Array:
    return pa.LargeListArray.from_arrays(offsets, values)


def _target_table(data: RunData) -> pa.Table:
    fit = data.composition_fit()
    sets = {"train": data.training, "validation": data.validation, "test": data.test}
    return pa.concat_tables(
        pa.table(
            {
                "id": each.molecules.ids.tolist(),
                "set": [name] * len(each.molecules),
                "target_kcal": pa.nulls(len(each.molecules), pa.float64())
                if name == "test"
                else each.targets_kcal(fit),
                "draw": [draw_stamp(data)] * len(each.molecules),
            }
        )
        for name, each in sets.items()
    )
