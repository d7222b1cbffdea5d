"""What a GFN2-xTB calculation finds about each atom, from tblite's `xtbml` analysis."""

from collections.abc import Mapping

import numpy as np
from tblite.exceptions import TBLiteRuntimeError, TBLiteValueError
from tblite.interface import Calculator

from headstart.molecules.baselines.method import CalculationError
from headstart.molecules.structures import Floats, Molecule
from headstart.units import ANGSTROM_PER_BOHR, KCAL_PER_HARTREE

REVISION = 1
"""Raise it when the features change: it is part of their cache key."""

_BY_SHELL = tuple(f"{kind}_{shell}" for kind in ("p", "dipm", "qm") for shell in "spd")
_BY_SPIN = (
    *("response", "gap", "chem_pot", "HOAO", "LUAO"),
    *("ext_gap", "ext_chem_pot", "ext_HOAO", "ext_LUAO"),
)
FEATURES = (
    *("q_A", "CN_A", "dipm_A", "qm_A"),
    *_BY_SHELL,
    *_BY_SPIN,
    *("E_eht", "E_rep", "E_ies_ixc", "E_axc", "E_aes", "E_disp2", "E_disp3", "E_tot"),
    *("ext_CN", "ext_q_A", "ext_dipm_A", "ext_qm_A"),
    *("ext_dipm_e", "ext_qm_e", "ext_dipm_Z", "ext_qm_Z"),
)
"""tblite's names. The first is the atomic charge."""
WIDTH = len(FEATURES)


def electronic_structure(molecule: Molecule) -> tuple[float, Floats]:
    """The energy in kcal/mol, and the `FEATURES` of each atom: (atoms, `WIDTH`)."""
    try:
        calculator = Calculator(
            "GFN2-xTB",
            molecule.numbers,
            molecule.positions / ANGSTROM_PER_BOHR,
            charge=molecule.charge,
            uhf=molecule.unpaired,
        )
        calculator.set("verbosity", 0)
        calculator.add("xtbml")
        result = calculator.singlepoint()
    except (TBLiteRuntimeError, TBLiteValueError) as error:
        raise CalculationError(error) from None
    found = result.get("post-processing-dict")
    features = np.column_stack([_column(found, name) for name in FEATURES])
    return float(result.get("energy")) * KCAL_PER_HARTREE, features


def _column(found: Mapping[str, Floats], name: str) -> Floats:
    if name in _BY_SPIN and name not in found:  # an open shell has one for each spin
        return (found[f"{name}_alpha"] + found[f"{name}_beta"]) / 2
    if name in _BY_SHELL and name not in found:  # no atom has this shell
        return np.zeros_like(found["q_A"])
    return found[name]
