"""Logs of Gaussian and ORCA: ASE finds the geometries, but any energy at all satisfies it."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from ase import Atoms
from ase.io.gaussian import read_gaussian_out
from ase.io.orca import read_orca_output

_NUMBER = r" *(-?\d+\.\d+(?:[DE][-+]\d+)?)"
_SCF = rf"SCF Done: +E\(\S+\) *={_NUMBER}"
_DOUBLE_HYBRID = rf" E2\(\S+\) *=.* E\(\S+\) *={_NUMBER}"
_AFTER_HARTREE_FOCK = {
    "HF": _SCF,
    "MP2": rf"E(?:UMP2|\(ROMP2\)|\(MP2\)) *={_NUMBER}",
    "MP3": rf"EUMP3 *={_NUMBER}",
    "CCSD": rf"Wavefunction amplitudes converged\. E\(Corr\)={_NUMBER}",
    "CCSD(T)": rf" CCSD\(T\)={_NUMBER}",
}
"""The line that holds each method's total energy."""
_PLAIN_OPTION = re.compile(
    r"FULL|FC|FREEZE\w*|(?:SEMI|FULL)?DIRECT|(?:MAXCYC\w*|CONVER)=\d+|T1DIAG"
)
_OTHER_ENERGY = re.compile(
    r"(?<![^\s#/,])(TDA?|CIS|ZINDO|EOM|SAC|ONIOM|COUNTER|EXTERNAL|IRC|ADMP|BOMD|SCAN)(?!\w{6})\w*"
)
"""Keywords with which the SCF energy is not that of the job, or not of the printed geometry."""
_ORIENTATION = re.compile(r"(?:Input|Standard|Z-Matrix) orientation:")
_ORCA_ENERGY = re.compile(rf"FINAL SINGLE POINT ENERGY{_NUMBER}")
_ORCA_END = "ORCA TERMINATED NORMALLY"
_SAME_HARTREE = 1e-6
_UNFINISHED = "a log that did not end normally"


@dataclass(frozen=True)
class Log:
    """Each step of a job, with its energy; or else why its energies cannot be used."""

    text: str
    """Of that job."""
    structures: Sequence[Atoms]
    hartrees: Sequence[float] = ()
    problem: str = ""


def read_gaussian(text: str) -> Log:
    *jobs, rest = re.split(r"Normal termination of Gaussian.*", text)
    first = jobs[0] if jobs else rest
    images = read_gaussian_out(io.StringIO(first), slice(None))
    if not jobs or re.search(r"Entering|Link1|Error termination|orientation:", rest):
        return Log(first, images, problem=_UNFINISHED)
    method, hartrees = _gaussian_energies(first)
    steps = [atoms for atoms in images if atoms.calc.results.get("energy") is not None]
    if not hartrees or len(hartrees) != len(steps):
        return Log(first, images, problem=f"an energy from {method}, which headstart does not read")
    # Opt Freq is two jobs, and the second repeats the energy.
    for _, later in map(_gaussian_energies, jobs[1:]):
        if not later or max(abs(each - hartrees[-1]) for each in later) > _SAME_HARTREE:
            return Log(first, images, problem="a log of several jobs with different energies")
    return Log(first, steps, hartrees)


def _gaussian_energies(job: str) -> tuple[str, list[float]]:
    """The job's method, and the energy of each geometry if that method is a known one."""
    route = _route(job)
    method = _method(route)
    label = re.search(r"SCF Done: +E\((?:RO|R|U)?(\S+)\)", job)
    if other := _OTHER_ENERGY.search(route):
        return f"Gaussian's {other[0]}", []
    if not label:
        line = None
    elif label[1] == "HF":
        line = _AFTER_HARTREE_FOCK.get(method)
    elif "/" in route or label[1].replace("-", "").upper() in route.replace("-", ""):
        line = _DOUBLE_HYBRID if " E2(" in job else _SCF  # a functional, or a semiempirical method
    else:  # a recipe such as G4, which starts with one
        line = None
    found = [re.findall(line, step) for step in _ORIENTATION.split(job)] if line else []
    hartrees = [float(each[-1].replace("D", "E")) for each in found if each]
    return f"Gaussian's {method[:40]}", hartrees


def _route(job: str) -> str:
    """Gaussian wraps it at 70 characters, also within a word."""
    found = re.search(r"^ ?(#.*(?:\n (?!-{3}|Charge).*){0,5})", job, re.MULTILINE)
    return found[1].replace("\n ", "").upper() if found else ""


def _method(route: str) -> str:
    """Without its spin restriction, and without options that leave its energy's line alone."""
    words = re.findall(r"(?:\([^)]*\)|[^\s,(])+", re.sub(r"^#[PNT]?(?=\s)|^#", "", route))
    outside = [re.fullmatch(r"((?:\([^)]*\)|[^/(])+)(/.*)?", word) for word in words]
    named = [each[1] for each in outside if each and each[2]] or [
        each[1] for each in outside if each
    ]
    methods = []
    for word in named:
        name, *options = filter(None, re.split(r"^([\w-]+)=?\(?|[,)]", word))
        kept = [each for each in options if not _PLAIN_OPTION.fullmatch(each)]
        methods.append(
            re.sub("^(?:RO|R|U)(?=HF|MP|CC)", "", name) + "".join(f"({k})" for k in kept)
        )
    known = [method for method in methods if method in _AFTER_HARTREE_FOCK]
    return known[0] if len(known) == 1 else " ".join(methods)


def read_orca(text: str) -> Log:
    finished = _ORCA_END in text
    if "CARTESIAN COORDINATES (ANGSTROEM)" not in text:
        return Log(text, [])
    with warnings.catch_warnings(action="ignore"):  # each step counts, converged or not
        images = read_orca_output(io.StringIO(text if finished else _last_geometry(text)))
    if not finished or "Wavefunction not fully converged" in text:
        return Log(text, images, problem=_UNFINISHED)
    if re.search(r"EXCITED STATES|EOM-CCSD RESULTS|DE\(CIS\)", text):
        return Log(text, images, problem="an energy from a job of ORCA's on excited states")
    found = [_ORCA_ENERGY.findall(step) for step in text.split("ORCA GEOMETRY RELAXATION STEP")]
    jobs = [_ORCA_ENERGY.findall(job) for job in re.split(r"JOB NUMBER|COMPOUND JOB", text)]
    last = [float(each[-1]) for each in jobs if each]
    if last and max(last) - min(last) > _SAME_HARTREE:
        return Log(text, images, problem="a log of several jobs with different energies")
    if not all(found) or len(found) != len(images):
        return Log(text, images, problem="a log of ORCA's without a final energy")
    return Log(text, images, [float(each[-1]) for each in found])


def _last_geometry(text: str) -> str:
    """Just enough of an unfinished log for ASE, which would refuse it, to find a structure."""
    block = text.rpartition("CARTESIAN COORDINATES (ANGSTROEM)")[2].partition("\n\n")[0]
    atoms = len(block.strip().splitlines()) - 1
    return f"Number of atoms ... {atoms}\nCARTESIAN COORDINATES (ANGSTROEM){block}\n{_ORCA_END}\n"
