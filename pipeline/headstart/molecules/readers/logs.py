"""Logs of Gaussian and ORCA. ASE takes any energy that it finds there, of any job or method."""

import io
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from ase import Atoms
from ase.io.gaussian import read_gaussian_out

from headstart.molecules.elements import atomic_number
from headstart.molecules.readers.levels import gaussian_level, orca_level

_NUMBER = r" *(-?\d+\.\d+(?:[DE][-+]\d+)?)"
_SCF = rf"SCF Done: +E\(\S+\) *={_NUMBER}"
_DOUBLE_HYBRID = rf" E2\(\S+\) *=.* E\(\S+\) *={_NUMBER}"
_ON_HARTREE_FOCK = {
    "HF": _SCF,
    "MP2": rf"E(?:UMP2|\(ROMP2\)) *={_NUMBER}",
    "MP3": rf"EUMP3 *={_NUMBER}",
    "CCSD": rf"Wavefunction amplitudes converged\. E\(Corr\)={_NUMBER}",
    "CCSD(T)": rf" CCSD\(T\)={_NUMBER}",
}
"""The line that holds each method's total energy."""
_CORRELATION = re.compile(r"EUMP2|ROMP2|E\(CORR\)|E\(CI\)")
_PLAIN_OPTION = re.compile(r"FULL|FC|FREEZE\w*|\w*DIRECT|(?:MAXCYC\w*|CONVER)=\d+|T1DIAG")
_OTHER_ENERGY = re.compile(
    r"(?<![^\s#/,])(?:TDA?|CIS|ZINDO|EOM\w*|SAC\w*|ONIOM|COUNTER\w*|EXTERNAL|IRC\w*|ADMP|BOMD)\b"
)
"""Keywords with which the SCF energy is not that of the job, or not of the printed geometry."""
_ORIENTATION = re.compile(r"(?:Input|Standard|Z-Matrix) orientation:")
_ORCA_ENERGY = re.compile(rf"FINAL SINGLE POINT ENERGY{_NUMBER}")
_ORCA_OTHER_ENERGY = re.compile(r"EXCITED STATES|EOM-CCSD RESULTS|DE\(CIS\)|POINT ENERGY \(QM/")
_SAME_HARTREE = 1e-6
_UNFINISHED = "a log that did not end normally"
_SEVERAL_JOBS = "a log of several jobs with different energies"

# It is about forces, which are not read, and would be printed for every step.
logging.getLogger("ase.io.gaussian").addFilter(lambda note: "orientation" not in note.getMessage())


@dataclass(frozen=True)
class Log:
    """Each step of a job, with its energy; or else why its energies cannot be used."""

    text: str
    """Of that job."""
    structures: Sequence[Atoms]
    hartrees: Sequence[float] = ()
    level: str = ""
    problem: str = ""


def read_gaussian(text: str) -> Log:
    *jobs, rest = re.split(r"Normal termination of Gaussian.*", text)
    first = jobs[0] if jobs else rest
    images = read_gaussian_out(io.StringIO(first), slice(None))
    if not jobs or re.search(r"Entering|Link1|Error termination|orientation:", rest):
        return Log(first, images, problem=_UNFINISHED)
    method, hartrees = _gaussian_energies(first)
    steps = [atoms for atoms in images if atoms.calc.results.get("energy") is not None]
    if len(hartrees) > len(steps):  # ASE drops a step that repeats the one before
        hartrees = [hartree for hartree, _ in groupby(hartrees)]
    if not hartrees or len(hartrees) != len(steps):
        named = method[:40] or "unstated method"
        problem = f"an energy from Gaussian's {named}, which headstart does not read"
        return Log(first, images, problem=problem)
    # Opt Freq is two jobs, and the second repeats the energy.
    for _, later in map(_gaussian_energies, jobs[1:]):
        if not later or _differ([hartrees[-1], later[0]]):
            return Log(first, images, problem=_SEVERAL_JOBS)
    return Log(first, steps, hartrees, gaussian_level(first, _route(first), method))


def _gaussian_energies(job: str) -> tuple[str, list[float]]:
    """The job's method, and the energy of each geometry if that method is a known one."""
    route = _route(job)
    if other := _OTHER_ENERGY.search(route):
        return other[0], []
    method, line = _method(route), None
    if label := re.search(r"SCF Done: +E\((?:RO|R|U)?(\S+)\)", job):
        if label[1] == "HF":
            is_more = method == "HF" and _CORRELATION.search(job)
            method, line = (route, None) if is_more else (method, _ON_HARTREE_FOCK.get(method))
        # A functional or a semiempirical method, unless a recipe such as G4 only starts with it.
        elif "/" in route or label[1].replace("-", "").upper() in route.replace("-", ""):
            method, line = label[1], _DOUBLE_HYBRID if " E2(" in job else _SCF
    found = [re.findall(line, step) for step in _ORIENTATION.split(job)] if line else []
    return method, [float(each[-1].replace("D", "E")) for each in found if each]


def _route(job: str) -> str:
    """Gaussian wraps it at 70 characters, also within a word."""
    found = re.search(r"^ ?#(?:[PNTpnt]\s)?(.*(?:\n (?!-{3}|Charge).*){0,5})", job, re.MULTILINE)
    return found[1].replace("\n ", "").upper().strip() if found else ""


def _method(route: str) -> str:
    """What stands before the basis set, or else the one known method, or else the whole route."""
    words = re.findall(r"((?:\([^)]*\)|[^\s,(/])+)(/\S*)?", route)
    methods = [_plain(word) for word, basis in words if basis]
    methods = methods or [name for word, _ in words if (name := _plain(word)) in _ON_HARTREE_FOCK]
    return methods[0] if len(methods) == 1 else route


def _plain(method: str) -> str:
    """Without its spin restriction, and without options that leave its energy's line alone."""
    name, *options = (part.strip("=") for part in re.split("[(,)]", method))
    name, _, first = name.partition("=")
    kept = [each for each in (first, *options) if each and not _PLAIN_OPTION.fullmatch(each)]
    return re.sub("^(?:RO|R|U)(?=HF|MP|CC)", "", name) + "".join(f"({each})" for each in kept)


def read_orca(text: str) -> Log:
    """ORCA names its total energy alike for every method. ASE fails on many of its logs."""
    steps = text.split("CARTESIAN COORDINATES (ANGSTROEM)\n")[1:]
    images = [_orca_atoms(step) for step in steps]
    found = [list(map(float, _ORCA_ENERGY.findall(step))) for step in steps]
    jobs = map(_ORCA_ENERGY.findall, re.split(r"JOB NUMBER|COMPOUND JOB", text))
    if "ORCA TERMINATED NORMALLY" not in text or "Wavefunction not fully converged" in text:
        return Log(text, images, problem=_UNFINISHED)
    if _ORCA_OTHER_ENERGY.search(text):
        return Log(text, images, problem="an energy from ORCA's excited states or QM/MM")
    if _differ([float(job[-1]) for job in jobs if job]):
        return Log(text, images, problem=_SEVERAL_JOBS)
    if not any(found) or any(map(_differ, found)):
        return Log(text, images, problem="a log without one final energy for each geometry")
    images = [atoms for atoms, each in zip(images, found, strict=True) if each]
    return Log(text, images, [each[-1] for each in found if each], orca_level(text))


def _orca_atoms(step: str) -> Atoms:
    _rule, *rows = (line.split() for line in takewhile(str.strip, io.StringIO(step)))
    positions = [list(map(float, row[-3:])) for row in rows]
    return Atoms([atomic_number(row[0]) for row in rows], positions or None)


def _differ(hartrees: Sequence[float]) -> bool:
    return bool(hartrees) and max(hartrees) - min(hartrees) > _SAME_HARTREE
