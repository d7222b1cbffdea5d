"""The charge and spin of a bare geometry, from the files of its job that lie beside it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from headstart.errors import InputError

JOB_CHARGE, JOB_UNPAIRED = "job.charge", "job.unpaired"
STATE_LINES = {
    "gaussian-in": r"\n\s*\n *([+-]?\d+)[ ,]+(\d+)[\d ,+-]*\n",
    "gaussian-out": r"(?m)Charge = *(-?\d+) Multiplicity = *(\d+) *$",
    "orca-input": r"(?im)^(?:\| *\d+>)?[ \t]*\* *(?:xyz|int|gzmt|pdb)\w* +([+-]?\d+) +(\d+)",
    "orca-output": r"Total Charge +Charge +\.+ +(-?\d+)\s+Multiplicity +Mult +\.+ +(\d+)",
}
"""Where each format states a charge and a multiplicity, which ASE does not pass on."""

_OF_FOLDER = {".CHRG": JOB_CHARGE, ".UHF": JOB_UNPAIRED}
_OUTPUTS = ("gaussian-out", "orca-input", "orca-output")
_NAMESAKES = {
    ".inp": ("orca-input",),
    **dict.fromkeys((".gjf", ".com"), ("gaussian-in",)),
    **dict.fromkeys((".out", ".log"), _OUTPUTS),
}
_BARE_GEOMETRY = re.compile(
    r"(?P<folder>(?:.*/)?)(?:(?P<job>[^/]+?)(?:_trj)?\.(?:xyz|allxyz|trj|tmol)(?:\.(?:gz|bz2|xz))?"
    r"|coord|xtbopt\.(?:log|coord))",
    re.IGNORECASE,
)
_HEAD = 2**16
"""Characters of a log within which its job states them."""


@dataclass(frozen=True)
class JobState:
    """As text, under the columns `JOB_CHARGE` and `JOB_UNPAIRED`."""

    values: Mapping[str, str]
    folder: str | None = None
    """The folder that it holds for, unless the job is that of one file."""


def job_files(name: str) -> list[str]:
    """The paths that may state the charge and spin of the file `name`; its own job's first."""
    if not (found := _BARE_GEOMETRY.fullmatch(name)):
        return []
    namesakes = [found["job"] + ending for ending in _NAMESAKES] if found["job"] else []
    return [found["folder"] + each for each in (*namesakes, *_OF_FOLDER)]


def job_states(root: Path, names: list[str], exists: Callable[[str], bool]) -> dict[str, JobState]:
    """For those of the files that have any. Paths are relative to `root`."""

    @lru_cache(maxsize=len(_OF_FOLDER))
    def head(name: str) -> str:
        try:
            with (root / name).open(encoding="utf-8-sig", errors="replace") as stream:
                return stream.read(_HEAD)
        except OSError as error:
            raise InputError(f"{root / name}: cannot be read ({error.strerror}).") from None

    states = {name: _state(list(filter(exists, job_files(name))), head) for name in names}
    return {name: state for name, state in states.items() if state}


def _state(files: list[str], head: Callable[[str], str]) -> JobState | None:
    values, folder = {}, ""
    for name in files:
        folder, _, file = name.rpartition("/")
        if file in _OF_FOLDER:
            values[_OF_FOLDER[file]] = head(name).strip().partition("\n")[0][:40]
            continue
        lines = (STATE_LINES[kind] for kind in _NAMESAKES[Path(file).suffix])
        if found := [state for line in lines for state in re.findall(line, head(name))]:
            # Several jobs may differ. Such text is no number, and is refused if it is used.
            charges = " or ".join(sorted({str(int(charge)) for charge, _ in found}))
            spins = " or ".join(sorted({str(int(multiplicity) - 1) for _, multiplicity in found}))
            return JobState({JOB_CHARGE: charges, JOB_UNPAIRED: spins})
    return JobState(values, folder) if values else None
