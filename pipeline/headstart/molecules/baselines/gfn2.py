"""GFN2-xTB through tblite."""

from tblite.exceptions import TBLiteRuntimeError, TBLiteValueError
from tblite.interface import Calculator

from headstart.molecules.baselines.method import CalculationError
from headstart.molecules.structures import Floats, Molecule
from headstart.units import ANGSTROM_PER_BOHR, KCAL_PER_HARTREE

NAME = "GFN2-xTB"
_LAST_ELEMENT = 86


def gfn2(molecule: Molecule) -> tuple[float, Floats]:
    """Never retried at a higher electronic temperature: that would be another energy."""
    if molecule.numbers.max() > _LAST_ELEMENT:
        raise CalculationError(f"{NAME} has no parameters for elements beyond radon")
    try:
        calculator = Calculator(
            NAME,
            molecule.numbers,
            molecule.positions / ANGSTROM_PER_BOHR,
            charge=molecule.charge,
            uhf=molecule.unpaired,
        )
        calculator.set("verbosity", 0)
        result = calculator.singlepoint()
    except (TBLiteRuntimeError, TBLiteValueError) as error:
        raise CalculationError(error) from None
    return float(result.get("energy")) * KCAL_PER_HARTREE, result.get("charges")
