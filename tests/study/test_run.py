"""`headstart run` and its companions, on real molecules with real worker processes."""

import csv
import io
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from ase import Atoms

from headstart.results.file import read_results
from headstart.study.predicting import model_file
from headstart.training.checkpoint import unpack
from headstart.units import ANGSTROM_PER_BOHR, KCAL_PER
from tests.cluster import loopback_cluster
from tests.studies import assert_same_errors, headstart, write_study

MODELS = ("pair", "sorf")
CONTROL = """
[models.pair.deviation]
reason = "It is linear."
protocol = { learning_rate = 0.03 }

[[controls]]
name = "shared"
model = "pair"
target = "delta"
size = 40
"""


def small_study(folder, **changes):
    return write_study(folder, **{"models": MODELS, "extra": CONTROL} | changes)


def run(study, *options, status=0):
    output = headstart("run", study, "--workers", 1, *options, status=status).output
    return output if status == 2 else read_results(study.with_name("results.parquet"))


@pytest.fixture(scope="module")
def finished(plugin, tmp_path_factory):
    study = small_study(tmp_path_factory.mktemp("finished"))
    return study, run(study)


@pytest.fixture
def copy(finished, tmp_path):
    shutil.copytree(finished[0].parent, tmp_path / "copy")
    return tmp_path / "copy" / "study.toml"


def test_every_planned_run_is_recorded_with_its_cost_and_settings(finished):
    results = finished[1]
    assert len(results.finished) == 5
    assert not results.missing
    for row in results.runs:
        assert min(row.train_cpu_seconds, row.baseline_cpu_seconds, row.eval_cpu_seconds) > 0
        assert (row.epochs is None) == (row.model == "sorf")
        assert {"headstart", "torch"} <= row.versions.keys()
    rates = {row.variant: row.protocol["learning_rate"] for row in results.runs if row.protocol}
    assert rates == {"main": 0.03, "shared": 1e-3}
    pair, sorf = results.description.models
    assert (pair.name, pair.deviation.reason) == ("Pair potential", "It is linear.")
    assert (pair.needs_baseline, sorf.needs_baseline) == (False, True)
    assert results.description.baseline.name == "GFN2-xTB"
    assert all(row.mae < row.reference_mae for row in results.runs if row.model == "sorf")


def test_a_second_run_changes_not_a_byte(copy):
    before = copy.with_name("results.parquet").read_bytes()
    run(copy)
    assert copy.with_name("results.parquet").read_bytes() == before


def test_growing_the_grid_and_retitling_leave_the_old_rows(finished, copy):
    small_study(copy.parent, sizes=(20, 40), seeds=(0, 1), models=(*MODELS, "trouble"))
    copy.write_text(copy.read_text().replace("A small study", "Renamed"))
    grown = run(copy, "--only", "pair/direct")
    assert all(row in grown.runs for row in finished[1].runs)
    assert len(grown.runs) == 8
    assert grown.description.title == "Renamed"


def test_stale_runs_are_named_and_set_aside_only_on_request(finished, copy):
    small_study(copy.parent, epochs=2)
    message = run(copy, status=2)
    assert "3 of its runs are stale" in message
    assert "epochs changed: pair/delta/40/0" in message
    assert "sorf/" not in message
    assert read_results(copy.with_name("results.parquet")) == finished[1]

    redone = run(copy, "--replace-stale")
    assert [row.epochs for row in redone.runs] == [2, 2, 2, None, None]
    assert redone.runs[3:] == finished[1].runs[3:]
    [backup] = copy.parent.glob("results.before-*.parquet")
    assert read_results(backup) == finished[1]


def test_another_split_makes_every_run_stale(copy):
    copy.write_text(copy.read_text().replace("validation = 20", "validation = 21"))
    assert "5 of its runs are stale.\n  the split changed" in run(copy, status=2)


def test_runs_that_left_the_grid_stay_until_pruned(finished, copy):
    small_study(copy.parent, models=("pair",))
    assert run(copy).runs == finished[1].runs
    pruned = run(copy, "--prune")
    assert pruned.runs == finished[1].runs[:3]
    assert [model.id for model in pruned.description.models] == ["pair"]


def test_test_energies_reach_no_fit_and_no_weight(finished, copy):
    data = pq.read_table(copy.with_name("molecules.parquet"))
    held_out = np.array(data["origin"].to_pylist()) != "pool"
    shift_kcal = held_out * np.random.default_rng(0).normal(0, 3, len(data))
    energy = pa.array(data["energy"].to_numpy() + shift_kcal / KCAL_PER["hartree"])
    data = data.set_column(data.schema.get_field_index("energy"), "energy", energy)
    pq.write_table(data, copy.with_name("molecules.parquet"))
    assert "the data changed" in run(copy, status=2)

    for old, new in zip(finished[1].runs, run(copy, "--replace-stale").runs, strict=True):
        before, after = (unpack(model_file(copy, row.key)) for row in (old, new))
        assert old.key != new.key
        assert before["fit"] == after["fit"]
        weights = before["learner"]["weights"], after["learner"]["weights"]
        torch.testing.assert_close(*weights, rtol=0, atol=0)
        np.testing.assert_allclose(old.errors - new.errors, shift_kcal[held_out], atol=1e-4)


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("kill", "SIGKILL"),
        ("memory", "ran out of memory"),
        ("nan", "diverged"),
        ("bug", "KeyError"),
    ],
)
def test_a_failed_run_is_recorded_and_the_others_go_on(copy, monkeypatch, trouble, cause):
    small_study(copy.parent, models=("trouble", *MODELS), sizes=(20, 40))
    monkeypatch.setenv("TROUBLE", trouble)
    only = "--only", "trouble/delta/20,pair/delta/20"
    results = run(copy, *only, status=1)
    [failed] = results.failed
    assert (failed.model, len(results.finished)) == ("trouble", 6)
    assert cause in failed.failure
    if trouble == "kill":
        monkeypatch.delenv("TROUBLE")
        retried = run(copy, *only)
        assert (len(retried.failed), len(retried.finished)) == (0, 7)


def test_a_dry_run_lists_what_is_left_and_writes_no_results(finished, copy):
    small_study(copy.parent, models=(*MODELS, "trouble"), sizes=(40, 80))
    output = headstart("run", copy, "--dry-run", "--workers", 1).output
    assert "8 of 13 runs are left" in output
    assert float(output.split("About ")[1].split(" core-hours")[0]) > 0
    assert read_results(copy.with_name("results.parquet")) == finished[1]


def test_dask_gives_the_same_errors_from_a_cold_cache(finished, tmp_path):
    study = small_study(tmp_path)
    with loopback_cluster() as cluster:
        headstart("run", study, "--scheduler", cluster.scheduler_address)
    results = read_results(tmp_path / "results.parquet")
    assert_same_errors(results, finished[1])
    assert results.description == finished[1].description
    assert all(row.train_cpu_seconds and row.baseline_cpu_seconds for row in results.runs)


def test_a_job_array_merges_into_the_same_results(finished, copy):
    parts = [copy.with_name(f"part-{n}.parquet") for n in (1, 2)]
    for n, part in enumerate(parts, 1):
        headstart("run", copy, "--only", f"part={n}/2", "--output", part, "--workers", 1)
    headstart("merge", *parts, "--output", copy.with_name("merged.parquet"))
    merged = read_results(copy.with_name("merged.parquet"))
    assert_same_errors(merged, finished[1])
    assert merged.description == finished[1].description


@pytest.mark.parametrize("name", ["pair/direct/40/0", "pair/delta/40/0/shared", "sorf/delta/40/0"])
def test_predict_gives_back_the_stored_errors(finished, tmp_path, name):
    study, results = finished
    data = pd.read_parquet(study.with_name("molecules.parquet")).set_index("id")
    test = data.loc[list(results.description.test_set.ids)]
    test.drop(columns="energy").reset_index().to_parquet(tmp_path / "new.parquet")
    options = "--results", study.with_name("results.parquet")
    printed = headstart("predict", name, tmp_path / "new.parquet", *options).stdout
    heading, *rows = csv.reader(io.StringIO(printed))
    assert heading == ["id", "energy (hartree)"]
    errors = (np.array([float(row[1]) for row in rows]) - test.energy) * KCAL_PER["hartree"]
    [stored] = [row for row in results.runs if str(row.id) == name]
    np.testing.assert_allclose(errors, stored.errors, atol=1e-4)


@pytest.mark.parametrize(
    ("xyz", "message"),
    [
        ("2\n\nH 0 0 0\nCl 0 0 1.27\n", "element Cl"),
        ("2\ncharge=-1\nO 0 0 0\nH 0 0 0.97\n", "total charge -1"),
        ("2\nmultiplicity=3\nO 0 0 0\nO 0 0 1.21\n", "spin state"),
    ],
)
def test_predict_refuses_what_training_never_held(finished, tmp_path, xyz, message):
    (tmp_path / "new.xyz").write_text(xyz)
    options = "--results", finished[0].with_name("results.parquet")
    refusal = headstart("predict", "sorf/delta/40", tmp_path / "new.xyz", *options, status=2)
    assert message in refusal.output


def test_predict_takes_another_length_unit(finished, tmp_path):
    def water(scale, *options, status=0):
        (tmp_path / "new.xyz").write_text(f"3\n\nO 0 0 0\nH {scale} 0 0\nH 0 {scale} 0\n")
        options += "--results", finished[0].with_name("results.parquet")
        return headstart("predict", "pair/direct/40", tmp_path / "new.xyz", *options, status=status)

    assert "--length-unit" in water(1 / ANGSTROM_PER_BOHR, status=2).output
    assert water(1 / ANGSTROM_PER_BOHR, "--length-unit", "bohr").stdout == water(1).stdout


def test_an_outside_harness_is_scored_on_the_same_draws(finished, copy, tmp_path):
    headstart("export", tmp_path / "draws", "--study", copy)
    targets = pd.read_parquet(tmp_path / "draws" / "delta-40-0.parquet")
    assert targets.groupby("set").target_kcal.count().to_dict() == {
        "train": 40,
        "validation": 20,
        "test": 0,
    }
    assert {*targets.id} == {*pd.read_parquet(tmp_path / "draws" / "molecules.parquet").id}

    def score(ids, *options, prediction=0.0, status=0):
        pd.DataFrame({"id": ids, "prediction": prediction}).to_csv(tmp_path / "p.csv", index=False)
        arguments = "zero/delta/40", tmp_path / "p.csv", "--study", copy, "--core-hours", 2
        return headstart("score", *arguments, *options, status=status).output

    ids = targets.id[targets.set == "test"].tolist()[::-1]
    assert f"have no prediction ({ids[0]})" in score(ids[1:], status=2)
    assert f"are given twice ({ids[0]})" in score([*ids, ids[0]], status=2)
    assert "are not in the test set (other)" in score([*ids, "other"], status=2)
    assert "not total energies" in score(ids, prediction=-2e5, status=2)
    score(ids)
    assert "--replace" in score(ids, status=2)

    *ours, theirs = run(copy).runs
    assert tuple(ours) == finished[1].runs
    assert (theirs.imported, theirs.train_cpu_seconds, theirs.draw) == (True, 7200, ours[0].draw)
    assert theirs.mae == pytest.approx(ours[0].reference_mae)  # predicting zero learns nothing


def test_a_model_blind_to_charge_is_refused_by_name(plugin, tmp_path):
    study = small_study(tmp_path)
    data = pd.read_parquet(tmp_path / "molecules.parquet").drop(columns="smiles")
    ion = (data.index % 5 == 0).astype(int)  # synthetic: neutral energies labelled as cations
    data.assign(charge=ion, multiplicity=1 + ion).to_parquet(tmp_path / "molecules.parquet")
    message = run(study, status=2)
    assert "which pair" in message
    assert data.id[0] in message


FLAKY = """
import os
from tblite.ase import TBLite

class Flaky(TBLite):
    def calculate(self, atoms=None, *arguments):
        print("chatter")
        if atoms.get_chemical_formula() == os.environ.get("FAILING_FORMULA"):
            raise RuntimeError("no luck")
        super().calculate(atoms, *arguments)
"""


def test_a_late_baseline_failure_cannot_change_what_finished_runs_used(
    plugin, tmp_path, monkeypatch, capfd
):
    (tmp_path / "flaky.py").write_text(FLAKY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    baseline = (
        '[baseline]\nmethod = "ase"\ncalculator = "flaky:Flaky"\narguments = { verbosity = 0 }\n'
    )
    study = write_study(tmp_path, models=("pair",), extra=baseline)
    before = run(study, "--only", "pair/delta")
    assert "chatter" not in capfd.readouterr().out

    headstart("export", tmp_path / "draws", "--study", study, "--workers", 1)
    trained_on = pd.read_parquet(tmp_path / "draws" / "delta-40-0.parquet").id[30]
    molecules = pd.read_parquet(tmp_path / "molecules.parquet").set_index("id")
    monkeypatch.setenv(
        "FAILING_FORMULA", Atoms(molecules.numbers[trained_on]).get_chemical_formula()
    )
    shutil.rmtree(tmp_path / ".headstart" / "baselines")
    assert "which finished runs used" in run(study, status=2)
    assert read_results(tmp_path / "results.parquet") == before
