"""`headstart run` and its companions, on real molecules with real worker processes."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from headstart.paths import checkpoint_file, model_file
from headstart.results.file import read_results
from headstart.results.sameness import differences
from headstart.training.checkpoint import unpack
from headstart.units import KCAL_PER
from tests.cluster import loopback_cluster
from tests.studies import assert_same_errors, headstart, write_study
from tests.study.small import CONTROL, MODELS, run, small_study


def test_every_planned_run_is_recorded_with_its_cost_and_settings(finished):
    results = finished[1]
    assert len(results.finished) == 5
    assert not results.missing
    for row in results.runs:
        assert min(row.train_cpu_seconds, row.baseline_cpu_seconds, row.eval_cpu_seconds) > 0
        assert (row.epochs is None) == (row.history_mae is None) == (row.model == "sorf")
        assert (row.labels, row.revision) == (60, 1)
        if row.history_mae:
            assert (row.history_steps, min(row.history_mae)) == ((3, 6, 9), row.validation_mae)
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
    said = headstart("run", copy, "--prune", "--dry-run").output
    assert "would set aside: sorf/delta/40/0, sorf/direct/40/0." in said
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
        ("kill", "memory"),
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
    assert results.description.split == finished[1].description.split
    assert not differences(results.description, finished[1].description)
    assert all(row.train_cpu_seconds and row.baseline_cpu_seconds for row in results.runs)


def test_a_job_array_merges_into_the_same_results(finished, copy):
    parts = [copy.with_name(f"part-{n}.parquet") for n in (1, 2)]
    for n, part in enumerate(parts, 1):
        headstart("run", copy, "--only", f"part={n}/2", "--output", part, "--workers", 1)
    headstart("merge", *parts, "--output", copy.with_name("merged.parquet"))
    merged = read_results(copy.with_name("merged.parquet"))
    assert_same_errors(merged, finished[1])
    assert merged.description == finished[1].description


def test_a_model_blind_to_charge_is_refused_by_name(plugin, tmp_path):
    study = small_study(tmp_path)
    data = pd.read_parquet(tmp_path / "molecules.parquet").drop(columns="smiles")
    ion = (data.index % 5 == 0).astype(int)  # synthetic: neutral energies labelled as cations
    data.assign(charge=ion, multiplicity=1 + ion).to_parquet(tmp_path / "molecules.parquet")
    message = run(study, status=2)
    assert "which pair" in message
    assert data.id[0] in message


def test_run_says_what_went_where(copy):
    data = pd.read_parquet(copy.with_name("molecules.parquet"))
    again = data[:7].assign(id=data.id[:7] + "-again")
    unlabelled = data[:2].assign(id=data.id[:2] + "-failed", energy=np.nan)
    pd.concat([data, again, unlabelled]).to_parquet(copy.with_name("molecules.parquet"))
    copy.write_text(copy.read_text().replace("[split]", "drop_unlabelled = true\n[split]"))
    for options in (
        ["--dry-run"],
        ["--replace-stale", "--only", "pair/direct"],
        ["--only", "pair/direct"],
    ):
        output = headstart("run", copy, "--workers", 1, *options).output
        assert "Read 189 structures" in output
        assert "2 without an energy" in output
        assert "Ions: 0. Radicals: 0. Exact duplicates: 7." in output
        assert "Training pool: 130. Validation: 20. Test: 30." in output
        assert "7 from the pool, as exact duplicates" in output


def test_a_finished_study_reads_no_molecule_and_imports_no_model(tmp_path):
    study = write_study(tmp_path, models=("sorf",), targets=("delta",))
    run(study)
    shutil.rmtree(tmp_path / ".headstart")
    script = f"import headstart, sys; headstart.run({str(study)!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "rdkit", "numba"} & {*loaded}
    assert not (tmp_path / ".headstart").exists()

    data = pd.read_parquet(tmp_path / "molecules.parquet")
    data.assign(energy=data.energy + 1e-3).to_parquet(tmp_path / "molecules.parquet")
    assert "the data changed" in run(study, status=2)


def test_a_new_setting_at_its_default_makes_no_run_stale_and_a_revision_does(copy, monkeypatch):
    from pair_model import PairModel, PairSettings

    class Grown(PairSettings):
        width: float = 30.0

    monkeypatch.setattr(PairModel, "Settings", Grown)
    assert "0 of 5 runs are left" in headstart("run", copy, "--dry-run").output
    monkeypatch.setattr(PairModel, "revision", 2)
    assert "3 of its runs are stale.\n  the code that trains it changed" in run(copy, status=2)


def test_a_checkpoint_that_a_kill_left_behind_is_removed(finished, copy):
    left = checkpoint_file(copy.with_name("results.parquet"), finished[1].runs[0].key)
    unfinished = left.with_stem("0123456789abcdef")
    for file in (left, unfinished):
        file.write_bytes(b"state")
    run(copy)
    assert (left.exists(), unfinished.exists()) == (False, True)


def test_a_price_for_labels_reaches_finished_runs(finished, copy, tmp_path):
    headstart("export", tmp_path / "draws", "--study", copy)
    targets = pd.read_parquet(tmp_path / "draws" / "delta-40-0.parquet")
    data = pd.read_parquet(copy.with_name("molecules.parquet"))
    data = data.assign(dft_s=np.arange(len(data)) + 1.0)
    data.to_parquet(copy.with_name("molecules.parquet"))
    plain = copy.read_text()
    used = data.set_index("id").dft_s[targets.id[targets.set != "test"]].sum()
    for price, expected in (('"dft_s"', used), ("90", 90 * 60)):
        copy.write_text(plain.replace("[split]", f"label_cpu_seconds = {price}\n[split]"))
        priced = run(copy)
        assert {row.label_cpu_seconds for row in priced.runs} == {expected}
        assert_same_errors(priced, finished[1])


def test_a_configuration_is_a_curve_of_its_own(finished, copy):
    wide = '[models.wide]\nbase = "pair"\nsettings = { knots = 48 }\ntargets = ["direct"]\n'
    small_study(copy.parent, models=(*MODELS, "wide"), extra=CONTROL + wide)
    results = run(copy)
    [row] = [row for row in results.runs if row not in finished[1].runs]
    assert (str(row.id), row.parameters) == ("wide/direct/40/0", 2 * results.runs[0].parameters)
    assert row.protocol["learning_rate"] == 0.03
    model = results.description.models[-1]
    assert (model.name, model.base, model.settings) == (
        "Pair potential (wide)",
        "pair",
        {"knots": 48},
    )

    small_study(copy.parent)
    assert row in run(copy).runs
    assert run(copy, "--prune").runs == finished[1].runs


def test_a_control_changes_the_protocol_that_it_borrows(finished, copy):
    longer = CONTROL[CONTROL.index("[[controls]]") :].replace("shared", "longer")
    longer += 'protocol = "pair"\nprotocol_changes = { epochs = 12 }\n'
    small_study(copy.parent, extra=CONTROL + longer)
    [row] = [row for row in run(copy).runs if row not in finished[1].runs]
    assert (row.variant, row.history_steps[-1]) == ("longer", 36)
    assert row.protocol["learning_rate"] == 0.03
    headstart("verify", "--results", copy.with_name("results.parquet"), "--complete")

    small_study(copy.parent, extra=CONTROL + longer.replace("12", "9"))
    assert "pair/delta/40/0/longer" in run(copy, status=2)


def test_a_configuration_replaces_a_setting_of_its_bases_deviation(copy):
    wide = '[models.wide]\nbase = "sorf"\nsettings = { features = 512 }\ntargets = ["direct"]\n'
    small_study(copy.parent, models=(*MODELS, "wide"), extra=CONTROL + wide)
    results = run(copy)
    assert results.runs[-1].settings["features"] == 512
    assert results.description.models[-1].deviation.settings == {"dimensions": 32}
    headstart("verify", "--results", copy.with_name("results.parquet"), "--complete")


def test_commands_find_the_study_from_a_subfolder(finished, tmp_path, monkeypatch):
    shutil.copytree(finished[0].parent, tmp_path / "data")
    (tmp_path / "site" / "notes").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "site" / "notes")
    assert "5 of 5 runs are in ../../data/results.parquet" in headstart("run").output
    headstart("save", "pair/direct/40", "model.headstart")
