import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from headstart.errors import InputError
from headstart.molecules.baselines.method import CalculationError
from headstart.molecules.baselines.program import Xtb
from headstart.molecules.structures import Molecule, Molecules
from headstart.units import KCAL_PER_HARTREE
from tests.conftest import require_program
from tests.molecules.helpers import HYDROXIDE, HYDROXYL, WATER, baseline_of, molecule_of, qm9_rows

HBR = Molecule("HBr", np.array([1, 35], np.uint8), np.array([[0, 0, 0], [0, 0, 1.414]]))


def test_the_real_xtb_agrees_with_tblite(tmp_path):
    triplet = replace(WATER, unpaired=2)
    molecules = Molecules.of(
        [WATER, HBR, HYDROXIDE, HYDROXYL, triplet, molecule_of(qm9_rows()[30])]
    )
    program = baseline_of(tmp_path, program=require_program("xtb"))
    ours, theirs = program.compute(molecules), baseline_of(tmp_path).compute(molecules)
    assert ours.energy_kcal == pytest.approx(theirs.energy_kcal, abs=0.01)
    assert ours.charges == pytest.approx(theirs.charges, abs=1e-3)
    assert (ours.cpu_seconds > 0).all()
    assert (program.name, program.version[:6]) == ("GFN2-xTB", "xtb 6.")


def test_the_real_xtb_reports_a_calculation_that_does_not_converge():
    with pytest.raises(CalculationError, match="did not converge"):
        Xtb(require_program("xtb"), False, 60).run(WATER, "--iterations", "3")


def test_the_ordinary_xtb_is_refused_as_g_xtb(tmp_path):
    with pytest.raises(InputError, match=r"is not g-xTB\. The ordinary xtb ignores --gxtb"):
        baseline_of(tmp_path, method="g-xtb", program=require_program("xtb"))


@pytest.fixture
def stand_in(tmp_path):
    shutil.copy(Path(__file__).with_name("stand_in_gxtb.sh"), tmp_path / "my xtb")
    (tmp_path / "my xtb").chmod(0o755)
    return lambda **settings: baseline_of(
        tmp_path, **{"method": "g-xtb", "program": "./my xtb"} | settings
    )


def test_g_xtbs_layout_is_read_from_a_stand_in(tmp_path, stand_in):
    baseline = stand_in()
    values = baseline.compute(Molecules.of([WATER, HBR, HYDROXIDE, HYDROXYL]))
    assert values.energy_kcal[:2] / KCAL_PER_HARTREE == pytest.approx(
        [-76.437427653, -2574.604731766], rel=1e-14
    )
    assert values.charges[:5].tolist() == [-0.6, 0.3, 0.3, 0.218209, -0.218209]
    assert (baseline.name, baseline.charges_source) == ("g-xTB", "g-xTB")
    assert (tmp_path / "calls").read_text().splitlines()[-3:] == [
        f"mol.xyz --gxtb --norestart {options} threads=1 files=mol.xyz"
        for options in ("--chrg 0", "--chrg -1", "--chrg 0 --uhf 1")
    ]


def test_failures_and_the_time_limit_cost_only_their_molecule(tmp_path, stand_in):
    others = [replace(WATER, numbers=np.array([z, 1, 1], np.uint8)) for z in (16, 7, 6)]
    values = stand_in(timeout_seconds=2).compute(Molecules.of([*others, WATER]))
    assert values.failures == (
        "it took more than 2 s",
        "exit status 128 (abnormal termination)",
        "the result is not finite",
        None,
    )
    sleeper = int((tmp_path / "sleeper").read_text())
    assert not psutil.pid_exists(sleeper) or psutil.Process(sleeper).status() == "zombie"


def test_another_build_is_another_baseline(tmp_path, stand_in):
    first = stand_in()
    first.compute(Molecules.of([WATER]))
    assert stand_in().missing(Molecules.of([WATER])) == 0
    with (tmp_path / "my xtb").open("a") as script:
        script.write("# rebuilt\n")
    assert stand_in().missing(Molecules.of([WATER])) == 1
    assert stand_in().fingerprint != first.fingerprint


def test_programs_that_cannot_be_trusted_are_refused(tmp_path, stand_in):
    with pytest.raises(InputError, match="was not found"):
        stand_in(program="./absent")
    with pytest.raises(InputError, match="was not found"):
        stand_in(program="~no-such-user/xtb")
    with pytest.raises(InputError, match="another method"):
        stand_in(method="gfn2-xtb")
    (tmp_path / "is-2.0.0").touch()
    with pytest.raises(InputError, match=r"Install version 2\.0\.1"):
        stand_in()
