"""g-xTB and GFN2-xTB through the `xtb` program."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from ase.data import chemical_symbols

from headstart.errors import InputError
from headstart.molecules.baselines.method import CalculationError, NotInstalledError
from headstart.molecules.structures import Floats, Molecule
from headstart.paths import typed_path
from headstart.units import KCAL_PER_HARTREE
from headstart.workers.batches import ONE_THREAD

WATER = Molecule(
    "water",
    np.array([8, 1, 1], dtype=np.uint8),
    np.array([[0, 0, 0.119262], [0, 0.763239, -0.477047], [0, -0.763239, -0.477047]]),
)
_WATER_HARTREE = {True: -76.4374, False: -5.0702}
_ENERGY = re.compile(r"\|\s*TOTAL ENERGY\s+(\S+)\s+Eh")
_CHARGE_ROW = re.compile(r"^\s*\d+\s+\d+\s*[A-Z][a-z]?\s+(-?\d+\.\d+)", re.MULTILINE)
_NOT_CONVERGED = re.compile(
    r"not\s+converged?|convergence criteria cannot be satisfied", re.IGNORECASE
)


@dataclass(frozen=True)
class Xtb:
    """Runs each molecule in a folder of its own."""

    program: str
    gxtb: bool
    timeout_seconds: float

    def __call__(self, molecule: Molecule) -> tuple[float, Floats]:
        output, charges = self.run(molecule)
        if self.gxtb != ("core increment energy" in output):
            raise CalculationError("the program ran another method than the one asked for")
        try:
            energy_kcal = float(_ENERGY.findall(output)[-1]) * KCAL_PER_HARTREE
            table = output.partition("Atomic charges and shell populations")[2]
            rows = charges.split() or _CHARGE_ROW.findall(table)[: len(molecule.numbers)]
            return energy_kcal, np.array(rows, dtype=np.float64).reshape(len(molecule.numbers))
        except (IndexError, ValueError):
            raise CalculationError("its output lacks the energy or the charges") from None

    def run(self, molecule: Molecule, *options: str) -> tuple[str, str]:
        """What the program prints, and its file of charges."""
        command = [self.program, "mol.xyz", *(["--gxtb"] if self.gxtb else ["--gfn", "2"])]
        command += ["--norestart", "--chrg", str(molecule.charge), *options]
        if molecule.unpaired:  # even `--uhf 0` makes g-xTB unrestricted
            command += ["--uhf", str(molecule.unpaired)]
        atoms = [
            f"{chemical_symbols[number]} {x:.10f} {y:.10f} {z:.10f}\n"
            for number, (x, y, z) in zip(molecule.numbers, molecule.positions, strict=True)
        ]
        try:
            with tempfile.TemporaryDirectory(prefix="headstart-xtb-") as folder:
                Path(folder, "mol.xyz").write_text(f"{len(atoms)}\n\n{''.join(atoms)}")
                output = self._output(command, folder)
                charges = Path(folder, "charges")
                return output, charges.read_text() if charges.exists() else ""
        except OSError as error:  # the machine's fault, so no reason to drop the molecule
            raise InputError(f"{self.program}: cannot be run ({error}).") from None

    def _output(self, command: list[str], folder: str) -> str:
        with subprocess.Popen(
            command,
            cwd=folder,
            env={"OMP_STACKSIZE": "1G", **os.environ, **ONE_THREAD},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output, _ = process.communicate(timeout=self.timeout_seconds)
            except subprocess.TimeoutExpired:
                raise CalculationError(f"it took more than {self.timeout_seconds:g} s") from None
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):  # the group, in case of a wrapper script
                        os.killpg(process.pid, signal.SIGKILL)
        if _NOT_CONVERGED.search(output):
            raise CalculationError("it did not converge")
        if process.returncode:
            last_line = output.strip().rpartition("\n")[2]
            raise CalculationError(f"exit status {process.returncode} ({last_line})")
        return output


def checked_program(
    name: str, folder: Path, *, gxtb: bool, timeout_seconds: float
) -> tuple[Xtb, str]:
    """The program and the version it reports, once it has passed a trial on water."""
    method = "g-xTB" if gxtb else "GFN2-xTB"
    found = shutil.which(folder.absolute() / typed_path(name) if "/" in name else name)
    if found is None:
        raise NotInstalledError(
            f"the program {name!r} for {method} was not found, or is not executable. Install it "
            "as the manual's page on baselines says, and set `program` to its path."
        )
    xtb = Xtb(str(Path(found).absolute()), gxtb, timeout_seconds)
    trial = replace(xtb, timeout_seconds=max(timeout_seconds, 60))
    try:
        output, _ = trial.run(WATER)
        if gxtb and "core increment energy" not in output:
            raise NotInstalledError(
                f"{found}: is not g-xTB. The ordinary xtb ignores --gxtb and runs GFN2-xTB. Get "
                "g-xTB from https://github.com/grimme-lab/g-xtb and set `program` to its "
                'path, or set method = "gfn2-xtb".'
            )
        hartree = trial(WATER)[0] / KCAL_PER_HARTREE
    except CalculationError as error:
        raise InputError(f"{found}: fails on water: {error}. Check `program`.") from None
    if abs(hartree - _WATER_HARTREE[gxtb]) > 0.05:
        raise InputError(
            f"{found}: is not {method}: it gives {hartree:.4f} hartree for water, not "
            f"{_WATER_HARTREE[gxtb]}. Check `program`."
        )
    with suppress(CalculationError):
        trial.run(WATER, "--iterations", "3")
        raise InputError(
            f"{found}: reports success for a calculation that did not converge, as g-xTB 2.0.0 "
            "does. Install version 2.0.1 or later."
        )
    version = re.search(r"xtb version (\S+)", output)
    return xtb, f"xtb {version[1] if version else 'of unknown version'}"
