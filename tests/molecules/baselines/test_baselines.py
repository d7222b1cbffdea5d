import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from ase import Atoms
from ase.calculators.calculator import Calculator
from ase.calculators.emt import EMT

from headstart.errors import InputError
from headstart.molecules.baselines.store import Store
from headstart.molecules.dataset import read_new_table
from headstart.molecules.structures import Molecules
from headstart.units import KCAL_PER_EV, KCAL_PER_HARTREE
from headstart.workers.batches import in_this_process
from headstart.workers.pool import local_workers
from tests.conftest import ROOT
from tests.molecules.helpers import (
    HYDROXIDE,
    HYDROXYL,
    WATER,
    baseline_of,
    load,
    molecule_of,
    qm9_rows,
    row_of,
    write_parquet,
)

ROWS = qm9_rows(20)
MOLECULES = Molecules.of(map(molecule_of, ROWS))
URANIUM = replace(
    WATER, id="UH2", numbers=np.array([92, 1, 1], np.uint8), positions=WATER.positions * 2
)
TRIPLET = replace(WATER, id="triplet", unpaired=2)


def no_work(function, batches, **_):
    pytest.fail("something was computed again")


def test_gfn2_gives_the_known_water(tmp_path):
    baseline = baseline_of(tmp_path)
    values = baseline.compute(Molecules.of([WATER]))
    assert values.energy_kcal[0] / KCAL_PER_HARTREE == pytest.approx(-5.0703831, abs=1e-6)
    assert values.charges[0] == pytest.approx(-0.56299, abs=1e-4)
    assert (values.cpu_seconds[0] > 0, values.charge_cpu_seconds[0]) == (True, 0)
    assert (baseline.name, baseline.charges_source) == ("GFN2-xTB", "GFN2-xTB")
    assert baseline.version.startswith("tblite 0.")


def test_each_charge_spin_and_geometry_has_its_own_result(tmp_path):
    bent = replace(WATER, positions=WATER.positions * 1.01)
    molecules = Molecules.of([HYDROXYL, HYDROXIDE, WATER, TRIPLET, bent])
    values = baseline_of(tmp_path).compute(molecules)
    assert len(set(values.energy_kcal.round(2))) == 5
    totals = np.add.reduceat(values.charges, molecules.offsets[:-1])
    assert totals == pytest.approx([0, -1, 0, 0, 0], abs=1e-6)


def test_a_failure_stays_with_its_molecule(tmp_path):
    baseline = baseline_of(tmp_path)
    collapsed = replace(WATER, positions=np.zeros((3, 3)))
    molecules = Molecules.of([URANIUM, WATER, collapsed])
    values = baseline.compute(molecules)
    assert values.failed.tolist() == [True, False, True]
    assert "beyond radon" in values.failures[0]
    assert values.charges[3] == pytest.approx(-0.56299, abs=1e-4)
    assert baseline.compute(molecules, no_work).failures == values.failures


def test_the_cache_keeps_values_and_times_whatever_the_id_and_order(tmp_path):
    early = baseline_of(tmp_path)
    first = baseline_of(tmp_path).compute(MOLECULES)
    renamed = replace(MOLECULES, ids=MOLECULES.ids + "-again").take(np.arange(20)[::-1])
    second = early.compute(renamed)
    assert second.energy_kcal[::-1].tolist() == first.energy_kcal.tolist()
    assert second.cpu_seconds[::-1].tolist() == first.cpu_seconds.tolist()
    assert second.charges[-5:].tolist() == first.charges[:5].tolist()


@pytest.mark.parametrize("damage", [lambda b: b[:200], lambda b: b[:300] + b"??" + b[302:]])
def test_a_damaged_cache_file_is_computed_again(tmp_path, damage):
    first = baseline_of(tmp_path).compute(MOLECULES.take(range(8)))
    (path,) = tmp_path.glob("cache/baselines/*/*")
    path.write_bytes(damage(path.read_bytes()))
    assert baseline_of(tmp_path).missing(MOLECULES.take(range(8))) == 8
    again = baseline_of(tmp_path).compute(MOLECULES.take(range(8)))
    assert again.energy_kcal.tolist() == first.energy_kcal.tolist()


def test_an_interrupt_loses_no_finished_batch(tmp_path):
    def interrupted(function, batches, **_):
        yield 0, function(next(iter(batches)))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        baseline_of(tmp_path).compute(MOLECULES, interrupted)
    assert baseline_of(tmp_path).missing(MOLECULES) == 12


KILLED = """
import os, pathlib, sys
from headstart.molecules.baselines import store
from tests.molecules.baselines.test_baselines import MOLECULES, baseline_of

def killed(function, batches, **_):
    yield 0, function(next(iter(batches)))
    os.kill(os.getpid(), 9)

store._SECONDS_BETWEEN_WRITES = 0
baseline_of(pathlib.Path(sys.argv[1])).compute(MOLECULES, killed)
"""


def test_two_killed_writers_leave_a_cache_to_resume_from(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", KILLED, tmp_path], cwd=ROOT) for _ in "ab"]
    assert [writer.wait() for writer in writers] == [-signal.SIGKILL] * 2
    assert baseline_of(tmp_path).missing(MOLECULES) <= 12
    resumed, fresh = (baseline_of(each).compute(MOLECULES) for each in (tmp_path, tmp_path / "new"))
    assert resumed.energy_kcal.tolist() == fresh.energy_kcal.tolist()


def dies_on_one(molecule):
    if molecule.id == ROWS[3]["id"]:
        os._exit(1)
    return float(len(molecule.numbers)), None


def test_a_dead_worker_fails_only_the_molecule_that_killed_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with local_workers(1) as workers:
        results = Store(dies_on_one, "", tmp_path)(
            MOLECULES, lambda function, batches, **_: workers.map(function, batches)
        )
    assert results.pop(3).startswith("it crashed")
    assert [each.energy_kcal for each in results] == np.delete(MOLECULES.sizes, 3).tolist()


def test_a_result_that_is_not_finite_is_a_failure(tmp_path):
    store = Store(lambda molecule: (np.inf, None), "", tmp_path)
    assert store(Molecules.of([WATER]), in_this_process) == ["the result is not finite"]


def test_a_column_borrows_charges_and_changes_nothing_else(tmp_path):
    rows = [*ROWS[:3], row_of(URANIUM, -477.0)]
    rows = [{**row, "pbe": row["energy"] * 27.2, "seconds": 2.5} for row in rows]
    rows[1]["pbe"] = None
    dataset = load(tmp_path, rows)
    settings = {"method": "column", "column": "pbe", "unit": "eV", "cpu_seconds_column": "seconds"}
    plain, lent = (baseline_of(tmp_path, dataset, need, **settings) for need in (False, True))
    without, values = plain.compute(dataset.molecules, no_work), lent.compute(dataset.molecules)
    assert (without.charges, plain.charges_source, plain.remarks) == (None, None, ())
    assert values.energy_kcal[0] == pytest.approx(rows[0]["pbe"] * KCAL_PER_EV)
    assert values.failed.tolist() == [False, True, False, False]
    assert values.cpu_seconds.tolist() == without.cpu_seconds.tolist() == [2.5, 0, 2.5, 2.5]
    assert (lent.fingerprint, values.failures) == (plain.fingerprint, without.failures)
    assert np.array_equal(values.charges, baseline_of(tmp_path).compute(dataset.molecules).charges)
    assert values.charge_cpu_seconds[0] > 0
    assert lent.charges_source.startswith("GFN2-xTB (an even share of the total charge for the 1 ")


def test_a_column_is_keyed_by_its_values_and_read_from_new_files(tmp_path):
    def opened(shift):
        dataset = load(tmp_path, [{**row, "pbe": row["energy"] + shift} for row in ROWS])
        return dataset, baseline_of(tmp_path, dataset, method="column", column="pbe", name="PBE")

    (dataset, baseline), (_, other) = opened(0.1), opened(0.2)
    assert (baseline.name, baseline.fingerprint != other.fingerprint) == ("PBE", True)
    assert "cost is unknown" in baseline.remarks[0]
    write_parquet(tmp_path / "new.parquet", [row_of(WATER, None, pbe=-76.3)])
    table = read_new_table(tmp_path / "new.parquet", dataset.settings)
    values = baseline_of(tmp_path, table, method="column", column="pbe").compute(table.molecules)
    assert values.energy_kcal.tolist() == [-76.3 * KCAL_PER_HARTREE]
    for column, message in (("pbe0", "no column 'pbe0'"), ("energy", "both the reference and")):
        with pytest.raises(InputError, match=message):
            baseline_of(tmp_path, dataset, method="column", column=column)


def test_an_ase_calculator_gives_its_own_energies(tmp_path):
    baseline = baseline_of(
        tmp_path, states(tmp_path, WATER), method="ase", calculator="ase.calculators.emt:EMT"
    )
    values = baseline.compute(Molecules.of([WATER, URANIUM, MOLECULES[0]]))
    for index, molecule in ((0, WATER), (2, MOLECULES[0])):
        atoms = Atoms(molecule.numbers, molecule.positions, calculator=EMT())
        assert values.energy_kcal[index] == atoms.get_potential_energy() * KCAL_PER_EV
    assert values.failed.tolist() == [False, True, False]
    assert (baseline.name, baseline.version[:5], values.charges) == ("EMT", "ase 3", None)


def states(folder, *molecules):
    rows = [
        row_of(m, -76.0 + n / 9, charge=m.charge, unpaired=m.unpaired)
        for n, m in enumerate(molecules)
    ]
    return load(folder, rows)


def test_tblite_through_ase_agrees_on_ions_and_radicals(tmp_path):
    dataset = states(tmp_path, HYDROXYL, HYDROXIDE, WATER, TRIPLET)
    settings = {"calculator": "tblite.ase:TBLite", "arguments": {"verbosity": 0}}
    through_ase = baseline_of(tmp_path, dataset, method="ase", **settings).compute(
        dataset.molecules
    )
    direct = baseline_of(tmp_path).compute(dataset.molecules)
    assert through_ase.energy_kcal == pytest.approx(direct.energy_kcal, abs=0.01)
    assert through_ase.charges == pytest.approx(direct.charges, abs=1e-3)


@pytest.mark.parametrize(("odd", "what"), [(HYDROXIDE, "charge"), (TRIPLET, "spin")])
def test_a_calculator_that_ignores_a_state_is_refused(tmp_path, odd, what):
    dataset = states(tmp_path, WATER, odd)
    with pytest.raises(InputError, match=f"EMT ignores the {what}: it gives {odd.id} the same"):
        baseline_of(tmp_path, dataset, method="ase", calculator="ase.calculators.emt:EMT")


class FromArguments(Calculator):
    implemented_properties = ("energy",)

    def calculate(self, atoms, properties, changes):
        super().calculate(atoms, properties, changes)
        weight = float(np.loadtxt(self.parameters["weights"][0]))
        self.results["energy"] = weight + self.parameters.get("q", 0)


def test_a_calculators_files_and_charge_argument_count(tmp_path):
    dataset = states(tmp_path, HYDROXYL, HYDROXIDE)
    settings = {"calculator": f"{__name__}:FromArguments", "arguments": {"weights": ["w.txt"]}}
    fingerprints = set()
    for weight in (3, 5):
        (tmp_path / "w.txt").write_text(str(weight))
        baseline = baseline_of(tmp_path, dataset, method="ase", charge_argument="q", **settings)
        energy_ev = baseline.compute(dataset.molecules).energy_kcal / KCAL_PER_EV
        assert energy_ev == pytest.approx([weight, weight - 1])
        fingerprints.add(baseline.fingerprint)
    assert len(fingerprints) == 2


def test_a_cache_is_used_only_as_far_as_the_method_gives_it_again(tmp_path):
    def energies(molecules, oxygen_kcal):
        computed = []

        def method(molecule):
            computed.append(molecule.id)
            return len(molecule.numbers) + oxygen_kcal * sum(molecule.numbers == 8), None

        points = Store(method, "", tmp_path)(molecules, in_this_process)
        expected = molecules.sizes + oxygen_kcal * molecules.total(molecules.numbers == 8)
        assert [point.energy_kcal for point in points] == expected.tolist()
        return len(computed)

    assert energies(MOLECULES.take(range(15)), 0) == 15
    assert energies(MOLECULES, 0) <= 5 + 6
    assert energies(MOLECULES, 1) >= 20
    assert energies(MOLECULES, 0) < 20


@pytest.mark.parametrize(
    ("calculator", "message"),
    [
        ("ase.calculators.emt:Emt", "cannot be imported"),
        ("builtins:dict", "no ASE"),
        ("ase:Atom.get", "cannot be built"),
    ],
)
def test_what_is_no_calculator_is_refused(tmp_path, calculator, message):
    with pytest.raises(InputError, match=message):
        baseline_of(tmp_path, states(tmp_path, WATER), method="ase", calculator=calculator)


def test_a_calculators_module_that_is_broken_is_named(tmp_path, monkeypatch):
    (tmp_path / "broken_calculator.py").write_text("def (")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=r"cannot be imported \(SyntaxError"):
        baseline_of(
            tmp_path, states(tmp_path, WATER), method="ase", calculator="broken_calculator:Own"
        )


def test_an_absent_column_is_blamed_on_the_key_that_names_it(tmp_path):
    with pytest.raises(InputError, match="with the baseline's `column`"):
        baseline_of(tmp_path, states(tmp_path, WATER), method="column", column="absent")
