"""What a baseline method provides, and how a worker times it."""

import os
import time
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from headstart.molecules.structures import Floats, Molecule, Molecules


class CalculationError(Exception):
    """The method has no answer for one molecule."""


class Method(Protocol):
    """Picklable, since it travels to the workers."""

    def __call__(self, molecule: Molecule) -> tuple[float, Floats | None]:
        """The energy in kcal/mol, and atomic charges if it has any."""


@dataclass(frozen=True, slots=True)
class SinglePoint:
    """One molecule's result."""

    energy_kcal: float
    cpu_seconds: float
    charges: Floats | None = None


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def single_points(method: Method, molecules: Molecules) -> list[SinglePoint | str]:
    """Each molecule's result on one thread, or the cause of its failure."""
    with threadpool_limits(1):
        return [_single_point(method, molecule) for molecule in molecules]


def _single_point(method: Method, molecule: Molecule) -> SinglePoint | str:
    start = _cpu_seconds()
    try:
        energy_kcal, charges = method(molecule)
    except CalculationError as error:
        return " ".join(str(error).split())[:200] or "no cause given"
    if not np.isfinite(energy_kcal) or (charges is not None and not np.isfinite(charges).all()):
        return "the result is not finite"
    return SinglePoint(energy_kcal, _cpu_seconds() - start, charges)
