"""Small real data, and small settings, for tests that train."""

import subprocess
import sys
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from click.testing import CliRunner

from headstart.cli import main
from headstart.models.base import Examples
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.structures import Molecule, Molecules
from headstart.units import KCAL_PER
from tests.conftest import ROOT

STUDY = """\
title = "A small study"

[data]
molecules = "molecules.parquet"
unit = "hartree"

[split]
test_origins = ["held-out", "large"]
validation = 20
extrapolation_above = 8

[grid]
models = {models}
targets = {targets}
sizes = {sizes}
seeds = {seeds}

[protocol]
epochs = {epochs}
min_steps = 0
validations = 3

[models.sorf.deviation]
reason = "Small, for a test."
settings = {{ features = 256, dimensions = 32 }}
"""


@cache
def _qm9():
    return pq.read_table(ROOT / "data" / "molecules.parquet")


def qm9_rows(origin, count):
    table = _qm9().filter(pc.field("origin") == origin)
    return table.take(np.random.default_rng(0).permutation(len(table))[:count])


def qm9_examples(count):
    """Pool molecules, their composition residuals, and synthetic atomic charges."""
    rows = qm9_rows("pool", count).to_pylist()
    molecules = Molecules.of(
        Molecule(row["id"], np.array(row["numbers"]), np.reshape(row["positions"], (-1, 3)))
        for row in rows
    )
    energy_kcal = np.array([row["energy"] for row in rows]) * KCAL_PER["hartree"]
    residual = energy_kcal - CompositionFit.fit(molecules, energy_kcal).predict(molecules)
    return Examples(molecules, residual, synthetic_charges(molecules))


def synthetic_charges(molecules):
    return 0.2 - 0.05 * molecules.numbers


def write_study(
    folder,
    models=("mpnn", "sorf"),
    targets=("direct", "delta"),
    sizes=(40,),
    seeds=(0,),
    epochs=3,
    extra="",
):
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "molecules.parquet").exists():
        parts = [qm9_rows("pool", 150), qm9_rows("held-out", 20), qm9_rows("large", 10)]
        pq.write_table(pa.concat_tables(parts), folder / "molecules.parquet")
    grid = {"models": models, "targets": targets, "sizes": sizes, "seeds": seeds}
    text = STUDY.format(epochs=epochs, **{key: list(value) for key, value in grid.items()})
    (folder / "study.toml").write_text(text + extra)
    return folder / "study.toml"


def headstart(*arguments, status=0):
    """Run a command in this process. Its workers are real processes."""
    result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def start_headstart(*arguments, **options):
    command = [sys.executable, "-m", "headstart", *map(str, arguments)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def assert_same_errors(one, other):
    assert [run.id for run in one.runs] == [run.id for run in other.runs]
    for mine, theirs in zip(one.runs, other.runs, strict=True):
        assert mine.status == theirs.status == "ok"
        np.testing.assert_array_equal(mine.errors, theirs.errors, err_msg=str(mine.id))
