"""Synthetic logs, with the lines of Gaussian's and ORCA's that matter."""

import numpy as np
import pytest
from ase.units import Hartree

from headstart.errors import InputError
from headstart.units import KCAL_PER_EV, KCAL_PER_HARTREE
from tests.molecules.helpers import load_file, write_files

RULE = f" {'-' * 69}\n"
END = " Normal termination of Gaussian 16 at Mon Jan  1.\n"
MP2 = " E2 =    -0.2D+00 EUMP2 =    -0.76200000000000D+02\n"
MP3 = f"{MP2} E3=       -0.1D-01        EUMP3=      -0.76210000000D+02\n"
CCSD = f"{MP3} Wavefunction amplitudes converged. E(Corr)=     -76.22\n"


def step(scf="RHF", hartree=-76.0, length=0.96):
    atoms = [(8, 0, 0), (1, length, 0), (1, -0.24, 0.93)]
    lines = "".join(f" {k} {z} 0 {x:.6f} {y:.6f} 0.000000\n" for k, (z, x, y) in enumerate(atoms))
    head = f" Input orientation:\n{RULE} Center Atomic\n Number Number\n{RULE}"
    return f"{head}{lines}{RULE} SCF Done:  E({scf}) =  {hartree}     A.U. after 9 cycles\n"


def job(route, body, end=END):
    start = f" Entering Gaussian System, Link 0=g16\n{RULE} {route}\n{RULE}"
    return f"{start} Charge =  2 Multiplicity = 3\n{body}{end}"


def orca(*hartrees, end="****ORCA TERMINATED NORMALLY****\n", between=""):
    steps = [
        f"CARTESIAN COORDINATES (ANGSTROEM)\n{RULE}  O 0.0 0.0 0.0\n  H {0.96 + k / 100} 0.0 0.0\n"
        "  H -0.24 0.93 0.0\n\n Total Charge  Charge  ....  2\n Multiplicity  Mult  ....  3\n"
        f"FINAL SINGLE POINT ENERGY      {hartree}\n"
        for k, hartree in enumerate(hartrees)
    ]
    return f"   * O   R   C   A *\n{between.join(steps)}{end}"


def load_log(folder, text, **settings):
    (folder / "job.out").write_text(text)
    return load_file(folder, "job.out", **settings)


OPT = job("#P Opt Freq B3LYP/6-31G*", step("UB3LYP", -76.3, 1.0) + step("UB3LYP", -76.4))
FREQ = job("#P Geom=AllCheck UB3LYP/6-31G(d) Freq", step("UB3LYP", -76.4))
READ = [
    (job("# HF/6-31G(d,p)", step()), [-76.0]),
    (job("#p pbepbe def2svp", step("RPBE-PBE", -76.3)), [-76.3]),
    (job("# PM6", step("RPM6", "-0.85E-01")), [-0.085]),
    (job("#P UMP2=Full/cc-pVDZ IOp(3/33=1)", step("UHF") + MP2), [-76.2]),
    (job("#P SCF=Tight M\n P3/def2TZVP", step() + MP3), [-76.21]),
    (job("# ccsd gen", step() + CCSD), [-76.22]),
    (job("# CCSD(T,MaxCyc=99)/gen", step() + CCSD + " CCSD(T)= -0.7623D+02\n"), [-76.23]),
    (job("# B2PLYP/x", step("RB2PLYP") + " E2(B2PLYP) = -0.1D+00 E(B2PLYP) = -76.1\n"), [-76.1]),
    (OPT + FREQ, [-76.3, -76.4]),
    (orca(-76.3, -76.4), [-76.3, -76.4]),
]
REFUSED = [
    (job("# MP4(SDQ)/x", step() + MP3), r"Gaussian's MP4\(SDQ\)"),
    (job("# CISD/x", step() + MP3), "Gaussian's CISD"),
    (job("# QCISD(T)/x", step() + CCSD), r"Gaussian's QCISD\(T\)"),
    (job("# RHF QCISD gen", step() + CCSD), "Gaussian's RHF QCISD"),
    (job("# CCSD/x", step() + MP3), "Gaussian's CCSD"),
    (job("# CASSCF(2,2)/x", step()), "Gaussian's CASSCF"),
    (job("# B3LYP/x TD(Root=1)", step("RB3LYP")), "Gaussian's TD"),
    (job("# B3LYP/x Counterpoise=2", step("RB3LYP")), "Gaussian's COUNTERPOISE"),
    (job("# G4", step("RB3LYP")), "Gaussian's G4"),
    (job("# HF/x", step(), " Error termination via Lnk1e\n"), "did not end normally"),
    (job("# HF/x", step(), ""), "did not end normally"),
    (OPT + FREQ.replace(END, ""), "did not end normally"),
    (OPT + job("# MP2/x", step() + MP2), "several jobs"),
    (orca(-76.3, end=""), "did not end normally"),
    (orca("-76.3 (Wavefunction not fully converged!)"), "did not end normally"),
    (orca(-76.3, -76.4, between="$$$$  JOB NUMBER  2 $$$$\n"), "several jobs"),
    (orca("-76.3\nTD-DFT/TDA EXCITED STATES"), "excited states"),
]


@pytest.mark.parametrize(("text", "hartrees"), READ, ids=range(len(READ)))
def test_a_known_method_gives_its_own_energy(tmp_path, text, hartrees):
    dataset = load_log(tmp_path, text)
    assert dataset.energy_kcal.tolist() == [each * KCAL_PER_HARTREE for each in hartrees]
    last = dataset.molecules[len(hartrees) - 1]
    assert (last.formula, last.charge, last.unpaired) == ("H2O", 2, 2)
    assert last.positions[2].tolist() == [-0.24, 0.93, 0]


@pytest.mark.parametrize(("text", "problem"), REFUSED, ids=range(len(REFUSED)))
def test_any_other_energy_is_refused_and_both_cures_work(tmp_path, text, problem):
    table = "file,energy\ngood,-76.0\nbad,-76.05\n"
    write_files(tmp_path, {"logs/bad.log": text, "logs/good.log": READ[0][0], "e.csv": table})
    with pytest.raises(InputError, match=f"1 structure has .*{problem}.*: bad.log"):
        load_file(tmp_path, "logs")
    assert len(load_file(tmp_path, "logs", exclude=["bad.log"]).molecules) == 1
    hartrees = load_file(tmp_path, "logs", table="e.csv").energy_kcal / KCAL_PER_HARTREE
    assert hartrees == pytest.approx([-76.05, -76.0])


@pytest.mark.parametrize("unit", ["eV", "kJ/mol", "kcal/mol"])
def test_a_logs_unit_is_known(tmp_path, unit):
    (energy,) = load_log(tmp_path, READ[0][0], unit=unit).energy_kcal
    assert energy == pytest.approx(-76 * KCAL_PER_HARTREE, rel=1e-8)


def test_another_programs_energy_must_be_asked_for(tmp_path):
    (tmp_path / "gradient").write_text(
        "$grad\n  cycle = 1 SCF energy = -1.17 |dE/dxyz| = 0.1\n 0.0 0.0 0.0 h\n 0.0 0.0 1.4 h\n"
        " 0.0 0.0 0.1\n 0.0 0.0 -0.1\n$end\n"
    )
    with pytest.raises(InputError, match=r'turbomole-gradient.*energy = "unchecked_energy"'):
        load_file(tmp_path, "gradient")
    dataset = load_file(tmp_path, "gradient", energy="unchecked_energy")
    np.testing.assert_allclose(dataset.energy_kcal, -1.17 * Hartree * KCAL_PER_EV)


def test_the_output_of_an_unknown_program_is_named_as_such(tmp_path):
    with pytest.raises(InputError, match="of a kind that neither headstart nor ASE reads"):
        load_log(tmp_path, "Welcome to Q-Chem\n")


def dft(route, label="RB3LYP", basis="6-31G(d)"):
    return job(route, f" Standard basis: {basis} (6D, 7F)\n{step(label, -76.3)}")


def load_pair(folder, first, second, **settings):
    second = second.replace("-76.3", "-76.31")
    write_files(folder, {"logs/a.log": first, "logs/b.log": first, "logs/c.log": second})
    return load_file(folder, "logs", **settings)


B3LYP, PBE0 = dft("# B3LYP/6-31G*"), f"|  1> ! PBE0 def2-SVP\n{orca(-76.3)}"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (B3LYP, dft("#P Opt ub3lyp/6-31g(d) SCF=XQC", "UB3LYP")),
        (
            dft("# B3LYP/6-31G* EmpiricalDispersion=GD3 SCRF=(SMD,Solvent=Water)"),
            dft("# SCRF(solvent=water,smd) em(gd3) B3LYP/6-31G*"),
        ),
        (
            PBE0,
            f"|  1> !UKS def2-svp TightSCF Opt # B3LYP\n|  2> ! pbe0 def2/J PAL8\n{orca(-76.3)}",
        ),
    ],
    ids=range(3),
)
def test_one_level_may_be_spelled_in_several_ways(tmp_path, first, second):
    assert len(load_pair(tmp_path, first, second).molecules) == 3


@pytest.mark.parametrize(
    ("first", "second", "level"),
    [
        (B3LYP, dft("# B3LYP/6-31+G*", basis="6-31+G(d)"), r"B3LYP/6-31\+G\(d\)"),
        (B3LYP, dft("# M062X/6-31G*", "RM062X"), "M062X/6-31G"),
        (B3LYP, dft("# B3LYP/6-31G* EM=GD3BJ"), "GD3BJ"),
        (B3LYP, dft("# B3LYP/6-31G* SCRF"), "SCRF"),
        (job("# HF/x", step()), job("# MP2/x", step() + MP2), "MP2/X"),
        (PBE0, PBE0.replace("SVP", "SVP D4"), "ORCA D4 DEF2-SVP PBE0"),
        (PBE0, f'|  3> SMDsolvent "water"\n{PBE0}', r"SMD\(WATER\)"),
        (B3LYP, PBE0, "ORCA"),
    ],
    ids=range(8),
)
def test_logs_of_several_levels_are_refused(tmp_path, first, second, level):
    with pytest.raises(InputError, match=rf"another level of theory \(.*{level}.*: c\.log"):
        load_pair(tmp_path, first, second)
    assert len(load_pair(tmp_path, first, second, skip_checks=["level"]).molecules) == 3
    (tmp_path / "t.csv").write_text("file,cc\na,-76.1\nb,-76.1\nc,-76.11\n")
    assert len(load_file(tmp_path, "logs", table="t.csv", energy="cc").molecules) == 3
