"""What a baseline method provides, and how a worker times it."""

import sys
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, Self, runtime_checkable

import numpy as np
from threadpoolctl import ThreadpoolController

from headstart.agreement import energies_agree
from headstart.errors import InputError
from headstart.molecules.structures import Floats, Molecule, Molecules
from headstart.workers.meter import Meter

_CHARGE_TOLERANCE = 1e-3


class NotInstalledError(InputError):
    """A baseline's program or package is not on this machine. Only its own runs need it."""


class CalculationError(Exception):
    """The method has no answer for one molecule."""


class Method(Protocol):
    """Picklable, since it travels to the workers."""

    def __call__(self, molecule: Molecule) -> tuple[float, Floats | None]:
        """The energy in kcal/mol, and atomic charges if it has any."""


@runtime_checkable
class Loads(Protocol):
    """A method with work to do once in each process, which is no molecule's cost."""

    def load(self) -> object: ...


@dataclass(frozen=True, slots=True)
class SinglePoint:
    """One molecule's result."""

    energy_kcal: float
    cpu_seconds: float
    charges: Floats | None = None

    def agrees_with(self, other: Self) -> bool:
        mine, theirs = (np.ravel([] if p.charges is None else p.charges) for p in (self, other))
        return (
            energies_agree(self.energy_kcal, other.energy_kcal)
            and mine.shape == theirs.shape
            and np.allclose(mine, theirs, rtol=_CHARGE_TOLERANCE, atol=_CHARGE_TOLERANCE)
        )


@lru_cache(maxsize=1)
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    """Finding them takes as long as a molecule does, so it is repeated only after an import."""
    return ThreadpoolController()


def single_points(method: Method, molecules: Molecules) -> list[SinglePoint | str]:
    """Each molecule's result on one thread, or the cause of its failure."""
    if isinstance(method, Loads):
        method.load()
    with _thread_pools(len(sys.modules)).limit(limits=1):
        return [_single_point(method, molecule) for molecule in molecules]


def _single_point(method: Method, molecule: Molecule) -> SinglePoint | str:
    meter = Meter()
    try:
        energy_kcal, charges = method(molecule)
    except CalculationError as error:
        return " ".join(str(error).split())[:200] or "no cause given"
    if not np.isfinite(energy_kcal) or (charges is not None and not np.isfinite(charges).all()):
        return "the result is not finite"
    return SinglePoint(energy_kcal, meter.cpu_seconds, charges)
