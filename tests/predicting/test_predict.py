"""`predict` and `save`, and the models behind them."""

import csv
import io
import pickle
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch
from ase.build import molecule

import headstart as api
from headstart.paths import model_file
from headstart.units import ANGSTROM_PER_BOHR, KCAL_PER
from tests.studies import headstart, write_study
from tests.study.small import run

WATER = "3\n{}\nO 0 0 0\nH 0.96 0 0\nH -0.24 0.93 0\n"


@pytest.mark.parametrize("name", ["pair/direct/40/0", "pair/delta/40/0/shared", "sorf/delta/40/0"])
def test_predict_gives_back_the_stored_errors(finished, tmp_path, name):
    study, results = finished
    data = pd.read_parquet(study.with_name("molecules.parquet")).set_index("id")
    test = data.iloc[[int(number) - 1 for number in results.description.test_set.ids]]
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


def test_a_saved_model_predicts_without_its_study(copy, tmp_path, monkeypatch):
    model = api.load_model("sorf/delta/40", results=copy.with_name("results.parquet"))
    molecules = [molecule("CH3CH2OH"), molecule("H2O")]
    energies_ev = model.predict(molecules)
    model.save(tmp_path / "sorf.headstart")
    shutil.rmtree(copy.parent)
    monkeypatch.chdir(tmp_path)

    loaded = api.load_model("sorf.headstart")
    assert repr(loaded) == "<TrainedModel sorf/delta/40/0, on top of GFN2-xTB>"
    assert loaded.predict(molecules).tolist() == energies_ev.tolist()
    assert energies_ev[0] == pytest.approx(-155.05 * 27.2114, abs=2)
    molecules[1].write("water.xyz")
    printed = headstart("predict", "sorf.headstart", "water.xyz", "--unit", "eV").stdout
    assert float(printed.split(",")[-1]) == pytest.approx(energies_ev[1], abs=1e-5)
    assert {path.name for path in tmp_path.iterdir()} == {"sorf.headstart", "water.xyz"}
    assert str(tmp_path).encode() not in (tmp_path / "sorf.headstart").read_bytes()


def test_saving_replaces_only_a_saved_model(copy):
    model = api.load_model("pair/direct/40", copy.with_name("results.parquet"))
    for _ in range(2):
        model.save(copy.with_name("pair.headstart"))
    before = copy.read_bytes()
    with pytest.raises(api.InputError, match="is no saved model"):
        model.save(copy)
    assert copy.read_bytes() == before


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_loading_runs_no_code(tmp_path):
    state = {"format": 2, "files": {}, "usage": Payload(tmp_path / "ran")}
    torch.save(state, tmp_path / "zipped")
    (tmp_path / "bare").write_bytes(pickle.dumps(state))
    for name in ("zipped", "bare"):
        with pytest.raises(api.InputError, match="holds more than tensors"):
            api.load_model(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_damaged_model_is_refused_and_can_be_trained_again(finished, copy):
    results, row = copy.with_name("results.parquet"), finished[1].runs[-1]
    water = [molecule("H2O")]
    before = api.load_model(str(row.id), results).predict(water)
    path = model_file(results, row.key)
    with zipfile.ZipFile(path) as archive:
        largest = max(archive.infolist(), key=lambda member: member.file_size)
    with path.open("r+b") as stream:
        stream.seek(largest.header_offset + largest.file_size // 2)
        stream.write(bytes(64))
    with pytest.raises(api.InputError, match=r"is damaged.*--restore-models") as refusal:
        api.load_model(str(row.id), results)

    cure = str(refusal.value).split("`")[1].split()
    assert run(copy, *cure[2:]) == finished[1]
    assert api.load_model(str(row.id), results).predict(water) == before


def test_a_baseline_column_in_another_unit_is_refused(plugin, tmp_path):
    column = '[baseline]\nmethod = "column"\ncolumn = "cheap"\n'
    study = write_study(tmp_path, models=("pair",), targets=("delta",), extra=column)
    data = pd.read_parquet(tmp_path / "molecules.parquet")
    noise = np.random.default_rng(0).normal(0, 0.003, len(data))  # a synthetic baseline
    data.assign(cheap=data.energy + noise).to_parquet(tmp_path / "molecules.parquet")
    run(study)

    def predict(cheap, status):
        (tmp_path / "new.xyz").write_text(WATER.format(f"cheap={cheap}"))
        options = "--results", tmp_path / "results.parquet"
        return headstart("predict", "pair/delta/40", tmp_path / "new.xyz", *options, status=status)

    assert float(predict(-76.42, 0).stdout.split(",")[-1]) == pytest.approx(-76.42, abs=0.01)
    assert "They look like eV. Give them in hartree" in predict(-76.42 * 27.2114, 2).output
    assert "from the same method" in predict(-5.07, 2).output
