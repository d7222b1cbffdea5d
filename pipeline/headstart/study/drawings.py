"""Skeletal formulas of the hardest test structures, stored so that the page needs no RDKit."""

from typing import Any

from headstart.molecules.structures import Molecules
from headstart.results.description import Drawing
from headstart.results.schema import Results
from headstart.results.scores import hardest

DRAWN_FOR_EACH_TARGET = 30
"""More than a page shows, so that files which are merged have the hardest of all their runs."""
_BOND_LENGTH = 1.5


def drawings_for(results: Results, test: Molecules) -> tuple[Drawing, ...]:
    description = results.description
    if not description.data.public:
        return ()
    drawn = {each.structure: each for each in description.drawings}
    places = {p for t in description.targets for p in hardest(results, t, DRAWN_FOR_EACH_TARGET)}
    return tuple(drawn.get(place) or drawing_of(test, place) for place in sorted(places))


def drawing_of(test: Molecules, place: int) -> Drawing:
    from rdkit import Chem, rdBase
    from rdkit.Chem import rdDepictor

    from headstart.models.chemprop.bonds import bond_graphs

    [(graph, _)] = bond_graphs(test.take([place]))
    with rdBase.BlockLogs():
        Chem.KekulizeIfPossible(graph, clearAromaticFlags=True)
        rdDepictor.Compute2DCoords(graph)
    points = (graph.GetConformer().GetPositions()[:, :2] / _BOND_LENGTH).round(2).tolist()
    orders = {Chem.BondType.DOUBLE: 2, Chem.BondType.TRIPLE: 3}
    return Drawing(
        structure=place,
        formula=test[place].formula,
        atoms=[
            (_label(atom), *point) for atom, point in zip(graph.GetAtoms(), points, strict=True)
        ],
        bonds=[
            (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), orders.get(bond.GetBondType(), 1))
            for bond in graph.GetBonds()
        ],
    )


def _label(atom: Any) -> str:
    hydrogens, charge = atom.GetTotalNumHs(), atom.GetFormalCharge()
    if atom.GetSymbol() == "C" and atom.GetDegree() and not charge:
        return ""
    counted = {0: "", 1: "H"}.get(hydrogens, f"H{hydrogens}")
    return f"{atom.GetSymbol()}{counted}{'+' * charge}{'-' * -charge}"
