"""What a GFN2-xTB calculation finds about each atom and its bonds."""

from collections.abc import Mapping

import numpy as np

from headstart.molecules.baselines.tight_binding import GFN2, calculate
from headstart.molecules.structures import Floats, Molecule
from headstart.units import KCAL_PER_HARTREE

REVISION = 3
"""Raise it when the features change: it is part of their cache key."""

ENERGY_TERMS = ("E_eht", "E_rep", "E_ies_ixc", "E_axc", "E_aes", "E_disp2")
"""The atom's share of the Hückel, repulsion, electrostatic and dispersion energies, in hartree."""
_BY_SHELL = ("p_s", "p_p", "p_d", "dipm_p", "qm_s")
_BY_SPIN = ("response", "gap", "chem_pot")
# The names are those of tblite's `xtbml` analysis.
_ANALYSED = (
    *("q_A", "CN_A", "dipm_A", "qm_A"),
    *_BY_SHELL,
    *_BY_SPIN,
    *("ext_CN", "ext_q_A", "ext_qm_A", "ext_qm_e"),
    *ENERGY_TERMS,
)
FEATURES = (
    *_ANALYSED,
    "energy",
    *("valence", "cubed_orders", "strongest_order", "partial_bonds", "weak_bonds"),
    *("bond_lengths", "three_rings", "neighbours_multiple_bonds", "neighbours_s_electrons"),
    *("polarity", "coulomb_energy", "potential"),
)
"""The first is the atomic charge. `energy` adds up to the molecule's, in hartree."""
WIDTH = len(FEATURES)

_LARGEST_ORBITAL_EV = 60.0


def electronic_structure(molecule: Molecule) -> tuple[float, Floats]:
    """The energy in kcal/mol, and the `FEATURES` of each atom: (atoms, `WIDTH`)."""
    result = calculate(GFN2, molecule, "xtbml", "bond-orders")
    analysis = result.get("post-processing-dict")
    found = {name: _analysed(analysis, name) for name in _ANALYSED}
    found["energy"] = result.get("energies")
    atoms = len(molecule.numbers)
    # The array has Fortran's order under C's shape. An open shell's spin part comes second.
    orders = analysis["bond-orders"].ravel()[: atoms**2].reshape(atoms, atoms)
    found |= _from_pairs(orders, molecule.positions, found["q_A"], found["p_s"])
    features = np.column_stack([found[name] for name in FEATURES])
    return float(result.get("energy")) * KCAL_PER_HARTREE, features


def _analysed(analysis: Mapping[str, Floats], name: str) -> Floats:
    if name in _BY_SHELL:  # missing if no atom has the shell
        return analysis.get(name, np.zeros_like(analysis["q_A"]))
    if name in _BY_SPIN:  # an open shell has one for each spin
        names = [name] if name in analysis else [f"{name}_alpha", f"{name}_beta"]
        # Where no orbital is empty, or none is filled, tblite gives about 10¹⁵ eV.
        limit = _LARGEST_ORBITAL_EV
        return np.asarray(np.clip([analysis[each] for each in names], -limit, limit).mean(axis=0))
    return analysis[name]


def _from_pairs(
    bond_orders: Floats, positions: Floats, charges: Floats, s_electrons: Floats
) -> dict[str, Floats]:
    """Sums over an atom's partners, all smooth in the geometry: no bond is ever counted."""
    others = 1 - np.eye(len(charges))
    orders = others * bond_orders.clip(min=0)
    distances = np.linalg.norm(positions[:, None] - positions, axis=2)
    valence = orders.sum(axis=1)
    multiple_bonds = (orders**2).sum(axis=1) - valence
    potential = others / np.sqrt(distances**2 + 1) @ charges
    return {
        "valence": valence,
        "cubed_orders": (orders**3).sum(axis=1),
        "strongest_order": (orders**4).sum(axis=1) ** 0.25,
        "partial_bonds": (orders * np.exp(-orders / 0.5)).sum(axis=1),
        "weak_bonds": (orders * np.exp(-orders / 0.15)).sum(axis=1),
        "bond_lengths": (orders * distances).sum(axis=1),
        "three_rings": (orders @ orders * orders).sum(axis=1),
        "neighbours_multiple_bonds": orders @ multiple_bonds / (valence + 0.1),
        "neighbours_s_electrons": orders @ s_electrons,
        "polarity": (orders * (charges[:, None] - charges) ** 2).sum(axis=1),
        "coulomb_energy": charges * potential,
        "potential": potential,
    }
