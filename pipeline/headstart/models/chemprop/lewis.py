"""The best Lewis structure of a skeleton, as a small integer program.

It is slower than RDKit's search on ordinary molecules, but also solves radicals, and ions and
zwitterions of any size.
"""

from typing import NamedTuple

import numpy as np
from rdkit import Chem
from scipy.optimize import Bounds, LinearConstraint, milp

# In units of one electron missing from an octet. Two charges must cost less than two radicals.
CHARGE_COST = 0.6
EXPANDED_SHELL_COST = 0.1
POLARITY_COST = 0.02
"""For each valence electron: it puts negative charge to the right of the periodic table."""
MAX_NODES = 200
"""A limit on work and not on time, so that the result is repeatable."""

_P_BLOCK = frozenset(number for start in (5, 13, 31, 49, 81) for number in range(start, start + 6))
_ORDERS = (Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE)


class _State(NamedTuple):
    atom: int
    charge: int
    extra_bonds: int
    cost: float


def best_lewis_structure(skeleton: Chem.Mol, charge: int) -> Chem.Mol | None:
    """A copy with bond orders and formal charges, from one of single bonds with every hydrogen."""
    states = [state for atom in skeleton.GetAtoms() for state in _states(atom)]
    if not states:
        return None
    atoms, bonds = skeleton.GetNumAtoms(), skeleton.GetNumBonds()
    # Unknowns: each bond's order above 1, then whether each state is taken.
    # Equations: each atom takes one state, which accounts for its bonds; the charges add up.
    matrix = np.zeros((2 * atoms + 1, bonds + len(states)))
    for column, bond in enumerate(skeleton.GetBonds()):
        matrix[[atoms + bond.GetBeginAtomIdx(), atoms + bond.GetEndAtomIdx()], column] = -1
    for column, state in enumerate(states, start=bonds):
        matrix[[state.atom, atoms + state.atom, -1], column] = 1, state.extra_bonds, state.charge
    totals = [1] * atoms + [0] * atoms + [charge]
    solution = milp(
        [0] * bonds + [state.cost for state in states],
        constraints=LinearConstraint(matrix, totals, totals),
        integrality=1,
        bounds=Bounds(0, 2),
        options={"node_limit": MAX_NODES},
    ).x
    if solution is None:
        return None
    extra_orders, taken = np.split(np.rint(solution).astype(int), [bonds])
    graph = Chem.Mol(skeleton)
    for bond, extra in zip(graph.GetBonds(), extra_orders, strict=True):
        bond.SetBondType(_ORDERS[extra])
    for place in np.flatnonzero(taken):
        graph.GetAtomWithIdx(states[place].atom).SetFormalCharge(states[place].charge)
    return graph


def _states(atom: Chem.Atom) -> list[_State]:
    index, number, degree = atom.GetIdx(), atom.GetAtomicNum(), atom.GetDegree()
    if number > 2 and number not in _P_BLOCK:
        return [_State(index, charge, 0, CHARGE_COST * charge / 2) for charge in range(4)]
    electrons = Chem.GetPeriodicTable().GetNOuterElecs(number)
    full = 2 if number <= 2 else 8
    states = []
    for charge in (-1, 0, 1):
        for bonds in range(degree, electrons - charge + 1):
            missing = full - (electrons - charge + bonds)
            if missing >= 0 or (number > 10 and missing % 2 == 0):
                shell = missing if missing >= 0 else -missing * EXPANDED_SHELL_COST
                cost = shell + CHARGE_COST * abs(charge) + POLARITY_COST * charge * electrons
                states.append(_State(index, charge, bonds - degree, cost))
    return states
