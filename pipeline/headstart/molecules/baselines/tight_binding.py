"""GFN2-xTB and GFN1-xTB through tblite."""

from typing import Any

from tblite.exceptions import TBLiteRuntimeError, TBLiteValueError
from tblite.interface import Calculator

from headstart.molecules.baselines.method import CalculationError
from headstart.molecules.baselines.settings import NAMES
from headstart.molecules.structures import Floats, Molecule
from headstart.units import ANGSTROM_PER_BOHR, KCAL_PER_HARTREE

GFN2 = NAMES["gfn2-xtb"]
_LAST_ELEMENT = 86


def calculate(name: str, molecule: Molecule, *post_processing: str) -> Any:
    """tblite's result. Never retried at a higher temperature: that would be another energy."""
    if molecule.numbers.max() > _LAST_ELEMENT:
        raise CalculationError(f"{name} has no parameters for elements beyond radon")
    try:
        calculator = Calculator(
            name,
            molecule.numbers,
            molecule.positions / ANGSTROM_PER_BOHR,
            charge=molecule.charge,
            uhf=molecule.unpaired,
        )
        calculator.set("verbosity", 0)
        for step in post_processing:
            calculator.add(step)
        return calculator.singlepoint()
    except (TBLiteRuntimeError, TBLiteValueError) as error:
        raise CalculationError(error) from None


def energy_and_charges(name: str, molecule: Molecule) -> tuple[float, Floats]:
    result = calculate(name, molecule)
    return float(result.get("energy")) * KCAL_PER_HARTREE, result.get("charges")
