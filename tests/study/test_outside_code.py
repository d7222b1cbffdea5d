"""`export` and `score`."""

import numpy as np
import pandas as pd
import pytest

from headstart.molecules.structures import Molecules
from headstart.results.file import read_results
from headstart.units import KCAL_PER
from tests.molecules.helpers import baseline_of, molecule_of
from tests.studies import headstart
from tests.study.small import run, small_study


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
    score([f"./{name}" for name in ids])  # spelled as in any other table of the study's
    assert "--replace" in score(ids, status=2)

    *ours, theirs = run(copy).runs
    assert tuple(ours) == finished[1].runs
    assert (theirs.imported, theirs.train_cpu_seconds, theirs.draw) == (True, 7200, ours[0].draw)
    assert theirs.mae == pytest.approx(ours[0].reference_mae)  # predicting zero learns nothing


def test_predictions_for_another_draw_are_refused(plugin, tmp_path):
    study = small_study(tmp_path, models=("sorf",), seeds=(0, 1), extra="")
    ours = {str(row.id): row for row in run(study, "--only", "seed=0").runs}
    headstart("export", tmp_path / "draws", "--study", study)
    targets = pd.read_parquet(tmp_path / "draws" / "delta-40-0.parquet")
    data = pd.read_parquet(tmp_path / "molecules.parquet").set_index("id")
    test = targets[targets.set == "test"]

    # The composition fit is linear, so the training targets give the test set's.
    def counts(ids):
        return np.array([np.bincount(data.numbers[name], minlength=10) for name in ids])

    def unfitted(ids):
        molecules = Molecules.of(molecule_of(dict(data.loc[name], id=name)) for name in ids)
        baseline_kcal = baseline_of(tmp_path).compute(molecules).energy_kcal
        return data.energy[ids].to_numpy() * KCAL_PER["hartree"] - baseline_kcal

    train = targets[targets.set == "train"]
    fit = np.linalg.lstsq(counts(train.id), unfitted(train.id) - train.target_kcal)[0]
    nearly_right = unfitted(test.id) - counts(test.id) @ fit + 0.1
    assert np.abs(nearly_right - 0.1).mean() == pytest.approx(ours["sorf/delta/40/0"].reference_mae)

    def score(name, columns, status):
        test.assign(prediction=nearly_right)[columns].to_csv(tmp_path / "p.csv", index=False)
        options = "--study", study, "--replace"
        return headstart("score", name, tmp_path / "p.csv", *options, status=status).output

    bare, named = ["id", "prediction"], ["id", "prediction", "draw"]
    for other in ("mine/delta/40/1", "mine/direct/40/0"):
        assert "seem to be predictions for delta-40-0" in score(other, bare, 2)
        assert "`draw` says delta-40-0-" in score(other, named, 2)
    assert "Did you mean 'delta'" in score("mine/delat/40", bare, 2)
    assert not [row for row in read_results(tmp_path / "results.parquet").runs if row.imported]
    for columns in (bare, named):
        assert "0.1 kcal/mol" in score("mine/delta/40/0", columns, 0)

    study.write_text(study.read_text() + '[baseline]\nmethod = "gfn1-xtb"\n')
    run(study, "--replace-stale", "--only", "sorf/delta/40/0")
    assert "changed since the export" in score("mine/delta/40/0", named, 2)
