"""Studies of several baselines, and baselines that change."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from ase import Atoms
from ase.build import molecule

import headstart as api
from headstart.molecules.baselines.calculator import _calculator
from headstart.molecules.baselines.opening import with_electronic_structure
from headstart.molecules.draws import Draws
from headstart.results.file import read_results
from headstart.study.file import read_study
from headstart.study.prepared import prepare
from headstart.study.run_data import RunData
from headstart.study.settling import Settled
from headstart.units import KCAL_PER
from headstart.workers.batches import in_this_process
from tests.molecules.helpers import baseline_of, load_file
from tests.studies import assert_same_errors, headstart, write_study
from tests.study.small import CONTROL, run, small_study

GFN1 = '[baselines.gfn1]\nmethod = "gfn1-xtb"\n'
CHEAP = 'method = "column"\ncolumn = "cheap"\n'
ALL = ("direct", "delta", "gfn1")
CALCULATOR = """
import os
from pathlib import Path
from tblite.ase import TBLite
import own_constants

class Own(TBLite):
    '''Synthetic: GFN2-xTB, with a weight and a constant for each oxygen atom.'''

    def __init__(self, weights):
        print("loading")
        super().__init__(verbosity=0)
        self.weight = float(Path(weights).read_text())

    def calculate(self, atoms=None, *arguments):
        print("chatter")
        if atoms.get_chemical_formula() == os.environ.get("FAILING_FORMULA"):
            raise RuntimeError("no luck")
        super().calculate(atoms, *arguments)
        self.results["energy"] += (self.weight + own_constants.SHIFT) * sum(atoms.numbers == 8)
"""
OWN = 'method = "ase"\ncalculator = "own_calculator:Own"\narguments = { weights = "weights.txt" }\n'


@pytest.fixture
def set_constant(tmp_path, monkeypatch):
    """Installs the calculator. The function edits a module that it imports."""
    code = tmp_path / "code"
    code.mkdir()
    (code / "own_calculator.py").write_text(CALCULATOR)
    monkeypatch.syspath_prepend(code)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def set_constant(value):
        (code / "own_constants.py").write_text(f"SHIFT = {value}")
        monkeypatch.setenv("EDITED", str(value))  # so that no worker is left with the old code
        for module in ("own_calculator", "own_constants"):
            sys.modules.pop(module, None)
        _calculator.cache_clear()

    set_constant(0)
    return set_constant


def own_study(folder, table="[baseline]", **changes):
    folder.mkdir(exist_ok=True)
    (folder / "weights.txt").write_text("0.5")
    return write_study(folder, **{"models": ("pair",), "extra": f"{table}\n{OWN}"} | changes)


def test_a_further_baseline_adds_its_own_runs_on_the_same_draws(finished, copy):
    small_study(copy.parent, targets=ALL, extra=CONTROL + GFN1)
    results = run(copy)
    new = [row for row in results.runs if row not in finished[1].runs]
    assert [str(row.id) for row in new] == ["pair/gfn1/40/0", "sorf/gfn1/40/0"]
    assert {(row.baseline, row.draw) for row in new} == {("GFN1-xTB", finished[1].runs[0].draw)}
    assert results.description.split == finished[1].description.split
    assert results.description.baselines["gfn1"].charges == "GFN1-xTB"

    # Against a plain calculation: what is stored differs from it by an energy for each element.
    dataset = load_file(copy.parent, "molecules.parquet")
    rows = [int(number) - 1 for number in results.description.test_set.ids]
    test = dataset.molecules.take(rows)
    gfn1_kcal = baseline_of(copy.parent, method="gfn1-xtb").compute(test).energy_kcal
    rest = (
        gfn1_kcal - dataset.energy_kcal[rows] - results.description.test_set.baseline_errors["gfn1"]
    )
    counts = dataset.composition[rows].astype(float)
    np.testing.assert_allclose(counts @ np.linalg.lstsq(counts, rest)[0], rest, rtol=0, atol=1e-4)

    copy.write_text(copy.read_text().replace("gfn1-xtb", "gfn2-xtb"))
    assert "2 of its runs are stale.\n  the baseline gfn1 changed" in run(copy, status=2)


def test_another_baseline_leaves_the_direct_runs_that_did_not_read_it(finished, copy):
    small_study(copy.parent, extra=CONTROL + '[baseline]\nmethod = "gfn1-xtb"\n')
    assert "4 of its runs are stale" in run(copy, status=2)
    results = run(copy, "--replace-stale")
    kept = [row for row in results.runs if row.key in {old.key for old in finished[1].runs}]
    assert [(str(row.id), row.baseline_cpu_seconds) for row in kept] == [("pair/direct/40/0", None)]
    assert results.description.baseline.name == "GFN1-xTB"


def test_a_baseline_that_is_not_installed_blocks_only_its_own_runs(plugin, tmp_path):
    absent = '[baselines.gfn1]\nmethod = "ase"\ncalculator = "not_here:Calculator"\n'
    study = write_study(tmp_path, models=("pair",), targets=ALL, extra=absent)
    message = run(study, status=2)
    assert "1 of the runs had to be left out" in message
    assert "[baselines.gfn1]: the calculator 'not_here:Calculator' cannot be imported" in message
    assert [str(each) for each in read_results(tmp_path / "results.parquet").missing] == [
        "pair/gfn1/40/0"
    ]

    write_study(tmp_path, models=("pair",), targets=ALL, extra=GFN1)
    whole = run(study)
    write_study(tmp_path, models=("pair",), targets=ALL, extra=absent)
    elsewhere = run(study)
    assert elsewhere.runs == whole.runs
    assert elsewhere.description.baselines == whole.description.baselines


def test_a_finished_study_reads_no_molecule_where_its_calculator_is_absent(
    plugin, tmp_path, set_constant
):
    study = own_study(tmp_path / "study")
    run(study)
    cache, weights = study.with_name(".headstart"), study.with_name("weights.txt")
    shutil.rmtree(cache)
    weights.unlink()
    said = headstart("run", study).output
    assert "2 of 2 runs are in" in said
    assert not list(cache.glob("split-*"))

    study.write_text(study.read_text().replace('title = "', 'title = "Another: '))
    assert "cannot be done here" not in headstart("run", study).output
    assert list(cache.glob("split-*"))
    assert "cannot be done here" in headstart("run", study, "--restore-models", status=2).output

    weights.write_text("0.7")
    assert "the baseline changed: pair/delta/40/0" in run(study, status=2)


def test_an_edit_to_a_calculators_code_mixes_nothing(plugin, tmp_path, set_constant, capfd):
    study = own_study(tmp_path / "study")
    before = run(study)
    assert "chatter" not in capfd.readouterr().out
    own_study(tmp_path / "study", sizes=(40, 80))
    set_constant("0  # a comment changes nothing")
    assert "2 of 4 runs are left" in headstart("run", study, "--dry-run").output

    set_constant(1)
    assert "1 of its runs is stale.\n  the baseline changed: pair/delta/40/0" in run(
        study, status=2
    )
    model = api.load_model("pair/delta/40", study.with_name("results.parquet"))
    with pytest.raises(api.InputError, match="Own is not the baseline that the model was trained"):
        model.predict(molecule("CH4"))

    redone = run(study, "--replace-stale")
    assert redone.description.baseline.fingerprint != before.description.baseline.fingerprint
    assert_same_errors(redone, run(own_study(tmp_path / "fresh", sizes=(40, 80))))


def test_a_calculator_with_weights_predicts_in_a_moved_study_and_from_a_saved_file(
    plugin, tmp_path, set_constant
):
    run(own_study(tmp_path / "study", targets=("delta",)))
    water = molecule("H2O")
    expected = api.load_model("pair/delta/40", tmp_path / "study/results.parquet").predict(water)
    (tmp_path / "study").rename(tmp_path / "moved")
    model = api.load_model("pair/delta/40", tmp_path / "moved/results.parquet")
    assert model.predict(water) == expected

    model.save(tmp_path / "model.headstart")
    shutil.rmtree(tmp_path / "moved")
    with pytest.raises(api.InputError, match="would run: own_calculator:Own"):
        api.load_model(tmp_path / "model.headstart")
    assert (
        api.load_model(tmp_path / "model.headstart", trust_calculator=True).predict(water)
        == expected
    )
    water.write(tmp_path / "water.xyz")
    arguments = tmp_path / "model.headstart", tmp_path / "water.xyz", "--trust-calculator"
    printed = headstart("predict", *arguments).stdout.splitlines()
    assert len(printed) == 2
    in_ev = float(printed[1].split(",")[1]) * KCAL_PER["hartree"] / KCAL_PER["eV"]
    assert in_ev == pytest.approx(expected[0], abs=1e-5)


def test_a_late_failure_cannot_change_what_finished_runs_used(
    plugin, tmp_path, set_constant, monkeypatch
):
    study = write_study(tmp_path / "study", models=("pair",))
    before = run(study)
    headstart("export", tmp_path / "draws", "--study", study, "--workers", 1)
    targets = pd.read_parquet(tmp_path / "draws" / "delta-40-0.parquet")
    numbers = pd.read_parquet(study.with_name("molecules.parquet")).set_index("id").numbers
    formulas = pd.Series([Atoms(numbers[name]).get_chemical_formula() for name in targets.id])
    failing = formulas.iloc[-1]
    monkeypatch.setenv("FAILING_FORMULA", failing)

    own_study(study.parent, "[baselines.own]", targets=("direct", "delta", "own"))
    count = (formulas == failing).sum()
    message = run(study, status=2)
    assert f"Own fails on {count} of the structures which finished runs used" in message
    assert "(RuntimeError: no luck)" in message
    run(study, "--replace-stale", "--only", "pair/direct")  # which that baseline is no bar to
    after = read_results(study.with_name("results.parquet"))
    assert (after.runs, after.description.test_set) == (before.runs, before.description.test_set)

    redone = run(study, "--replace-stale")
    lost = (formulas[targets.set == "test"] == failing).sum()
    assert {len(row.errors) for row in redone.runs} == {30 - lost}
    assert len(redone.runs) == 3
    monkeypatch.delenv("FAILING_FORMULA")
    assert run(study) == redone


def test_a_column_says_whose_charges_were_read_and_has_no_cost(tmp_path):
    study = write_study(
        tmp_path, models=("sorf",), extra='[baseline]\nmethod = "column"\ncolumn = "cheap"\n'
    )
    data = pd.read_parquet(tmp_path / "molecules.parquet")
    data.assign(cheap=data.energy * 0.999).to_parquet(tmp_path / "molecules.parquet")  # synthetic
    results = run(study)
    [sorf], baseline = results.description.models, results.description.baseline
    assert (sorf.reads, sorf.needs_baseline, baseline.charges) == ("charges", False, "GFN2-xTB")
    assert {baseline.cpu_seconds, *(row.baseline_cpu_seconds for row in results.runs)} == {None}
    assert (
        len(api.load_model("sorf/direct/40", tmp_path / "results.parquet").predict(molecule("H2O")))
        == 1
    )

    study.write_text(study.read_text() + "cpu_seconds = 2.5\n")
    priced = run(study)
    assert_same_errors(priced, results)
    assert {row.baseline_cpu_seconds for row in priced.runs} == {2.5 * 60}
    assert priced.description.baseline.cpu_seconds == 2.5


def test_esorf_pays_for_the_calculation_that_it_reads_once(tmp_path):
    results = run(write_study(tmp_path, models=("esorf",), targets=ALL, extra=GFN1))
    [model], rows = results.description.models, {row.target: row for row in results.runs}
    assert (model.reads, model.needs_baseline) == ("electronic structure", True)
    assert all(row.mae < row.reference_mae for row in results.runs)

    study = read_study(tmp_path / "study.toml")
    prepared = prepare(study, tmp_path / ".headstart", in_this_process)
    settled = Settled(Draws(prepared.dataset, prepared.split, ()), ("delta", "gfn1"), {})
    sets = {
        t: RunData.of(prepared, settled, row.id, model.reads).training for t, row in rows.items()
    }
    whole = with_electronic_structure(prepared.electronic_structure, sets["gfn1"].molecules)[1]
    assert sets["gfn1"].reading_cpu_seconds == whole
    assert sets["delta"].reading_cpu_seconds == max(whole - sets["delta"].baseline_cpu_seconds, 0)
    assert rows["gfn1"].train_cpu_seconds > whole

    scored = prepared.dataset.molecules.take(settled.draws.test)
    images = [Atoms(each.numbers, each.positions) for each in scored]
    on_gfn2 = api.load_model("esorf/delta/40", tmp_path / "results.parquet").predict(images)
    errors = on_gfn2 * KCAL_PER["eV"] - prepared.dataset.energy_kcal[settled.draws.test]
    np.testing.assert_allclose(errors, rows["delta"].errors, atol=1e-3)

    test = sets["gfn1"].molecules.take([0])[0]
    trained = api.load_model("esorf/gfn1/40", tmp_path / "results.parquet")
    predicted_kcal = trained.predict(Atoms(test.numbers, test.positions))[0] * KCAL_PER["eV"]
    assert predicted_kcal == pytest.approx(
        prepared.dataset.energy_kcal[prepared.dataset.row_of[test.id]], abs=10
    )


def column_study(folder, extra, **changes):
    """Its column `cheap` is synthetic."""
    study = write_study(folder, **{"models": ("pair",), "epochs": 1, "extra": extra} | changes)
    data = pd.read_parquet(folder / "molecules.parquet")
    if "cheap" not in data:
        data = data.assign(cheap=data.energy * 0.999, seconds=2.0)
        data.to_parquet(folder / "molecules.parquet")
    return study, data


def test_stating_a_columns_times_later_trains_nothing(plugin, tmp_path):
    study, data = column_study(tmp_path, f"[baseline]\n{CHEAP}")
    before = run(study)
    study.write_text(study.read_text() + 'cpu_seconds_column = "seconds"\n')
    for timed in (run(study), run(study, "--restore-models")):
        assert [row.key for row in timed.runs] == [row.key for row in before.runs]
        assert {row.baseline_cpu_seconds for row in timed.runs} == {2.0 * 60}

    data.loc[0, "cheap"] += 1e-3
    data.to_parquet(tmp_path / "molecules.parquet")
    assert "the baseline changed: pair/delta/40/0" in run(study, status=2)


def test_the_source_of_charges_stays_while_rows_need_it(plugin, tmp_path):
    run(column_study(tmp_path, f"[baseline]\n{CHEAP}", models=("sorf",), targets=("delta",))[0])
    study, _ = column_study(tmp_path, f"[baseline]\n{CHEAP}", targets=("delta",))
    assert run(study).description.baseline.charges == "GFN2-xTB"
    assert run(study, "--prune").description.baseline.charges is None


def test_a_baseline_that_fails_where_the_old_one_did_not_is_another(
    plugin, tmp_path, set_constant, monkeypatch
):
    study = write_study(tmp_path / "study", models=("pair",), targets=("delta",), epochs=1)
    before = run(study)
    first = int(before.description.test_set.ids[0]) - 1
    numbers = pd.read_parquet(study.with_name("molecules.parquet")).numbers[first]
    monkeypatch.setenv("FAILING_FORMULA", Atoms(numbers).get_chemical_formula())
    own_study(study.parent, targets=("delta",), epochs=1)
    assert "the baseline now fails on" in run(study, status=2)
    assert read_results(study.with_name("results.parquet")) == before


def test_a_draw_does_not_depend_on_which_runs_were_asked_for(plugin, tmp_path):
    """A baseline of the small size fails under seed 1, on a structure of seed 0's large draw."""
    extra = f'[baselines.cheap]\n{CHEAP}[models.few]\nbase = "pair"\nsizes = [20]\n'
    extra += '[models.pair]\ntargets = ["direct"]\n'
    grid = {"targets": ("direct", "cheap"), "sizes": (20, 100), "seeds": (0, 1)}
    study, data = column_study(tmp_path, extra, models=("pair", "few"), **grid)
    prepared = prepare(read_study(study), tmp_path / ".headstart", in_this_process)
    draws = Draws(prepared.dataset, prepared.split, ())
    failing = min({*draws.draw(1, 20)} & {*draws.draw(0, 100)[20:]})
    data.loc[failing, "cheap"] = None
    data.to_parquet(tmp_path / "molecules.parquet")

    said = headstart("run", study, "--only", "pair/direct/100/0").output
    assert f"cheap failed: 1 more. {data.id[failing]} (its column has no finite value)" in said
    assert len(run(study, "--only", "few/cheap/20/1").finished) == 2


def test_tables_that_the_grid_leaves_out_are_named(plugin, tmp_path):
    study = write_study(tmp_path, models=("pair",), extra=GFN1 + '[models.wide]\nbase = "pair"\n')
    said = headstart("run", study, "--only", "pair/direct").output
    assert "[grid] does not list them: [baselines.gfn1], [models.wide]." in said
    write_study(tmp_path, models=("pair",), targets=ALL, extra="[baselines.gfn1]\n")
    assert "[baselines.gfn1] needs a `method`" in run(study, status=2)
