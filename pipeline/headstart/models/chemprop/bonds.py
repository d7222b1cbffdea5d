"""The bond graph that chemprop sees: heavy atoms, with their hydrogens counted.

It depends on no atom order. Stereochemistry is left out, since RDKit's chiral tags do.
"""

from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdDetermineBonds
from rdkit.Chem.MolStandardize import rdMolStandardize

from headstart.models.chemprop.lewis import best_lewis_structure
from headstart.molecules.elements import RADII
from headstart.molecules.identity import identify
from headstart.molecules.structures import Molecule, Molecules

REACHES = (1.2, 1.1, 1.3, 1.4)
"""Multiples of the covalent radii, tried in turn until the bonds admit a Lewis structure."""
MAX_ITERATIONS = 200
"""RDKit's search for bond orders is exponential, and unbounded by default."""
USUAL_FORMS = {
    "oxide": "[#15,#16,#33,#34,#52;+1:1]-[O-:2]>>[*+0:1]=[O+0:2]",
    "dioxide": "[#16,#34,#52;+2:1]-[O-:2]>>[*+1:1]=[O+0:2]",
    "azide": "[N,C;-1:1]-[N+:2]#[N:3]>>[*+0:1]=[N+:2]=[N-:3]",
}
"""The search for bond orders keeps to octets, where chemists write double bonds."""


class GraphSource(StrEnum):
    """Where a graph came from, best first."""

    SMILES = "smiles"
    GEOMETRY = "geometry"
    OTHER_REACH = "geometry_at_another_reach"
    INTEGER_PROGRAM = "integer_program"
    SINGLE_BONDS = "single_bonds_only"


def bond_graphs(molecules: Molecules) -> Iterator[tuple[Chem.Mol, GraphSource]]:
    """A SMILES is used where it has the connectivity and the charge of its structure."""
    usable = molecules.smiles.astype(bool)
    if usable.any():
        identities = identify(molecules)
        usable &= ~(identities.smiles_invalid | identities.smiles_mismatch)
    for molecule, has_smiles in zip(molecules, usable, strict=True):
        with rdBase.BlockLogs():
            written = _from_smiles(molecule.smiles) if has_smiles else None
            graph, source = (
                _perceive(molecule) if written is None else (written, GraphSource.SMILES)
            )
            graph = _usual_form(graph)
        yield graph, source


@cache
def _rewrites() -> tuple[list[Chem.Mol], Any]:
    rules = "\n".join(f"{name}\t{rule}" for name, rule in USUAL_FORMS.items())
    patterns = [Chem.MolFromSmarts(rule.partition(">>")[0]) for rule in USUAL_FORMS.values()]
    return patterns, rdMolStandardize.NormalizerFromData(
        rules, rdMolStandardize.CleanupParameters()
    )


def _usual_form(graph: Chem.Mol) -> Chem.Mol:
    """One of two ways to write a group, so that a SMILES and a geometry give one graph."""
    patterns, normaliser = _rewrites()
    if not any(graph.HasSubstructMatch(pattern) for pattern in patterns):
        return graph
    try:
        usual: Chem.Mol = normaliser.normalize(graph)
        Chem.SanitizeMol(usual)
    except Chem.MolSanitizeException:
        return graph
    return usual


def _from_smiles(smiles: str | None) -> Chem.Mol | None:
    if (graph := Chem.MolFromSmiles(smiles)) is None:
        return None
    Chem.RemoveStereochemistry(graph)
    for index in range(graph.GetNumAtoms()):
        graph.GetAtomWithIdx(index).SetIsotope(0)
    # The parser keeps hydrogens that are isotopes or that mark a double bond's geometry.
    return Chem.RemoveHs(graph) if graph.GetNumAtoms() > graph.GetNumHeavyAtoms() else graph


def _perceive(molecule: Molecule) -> tuple[Chem.Mol, GraphSource]:
    skeletons, found = [], []
    for skeleton in _skeletons(molecule):
        skeletons.append(skeleton)
        # RDKit's search leaves a radical's π bonds unpaired.
        if not molecule.unpaired and (graph := _search(skeleton, molecule.charge)) is not None:
            found.append(
                (graph, GraphSource.GEOMETRY if len(skeletons) == 1 else GraphSource.OTHER_REACH)
            )
            if _formal_charges(graph) == abs(molecule.charge):
                break
    if found:
        # A false or a missing bond often admits a Lewis structure too, with separated charges.
        return min(found, key=lambda candidate: _formal_charges(candidate[0]))
    for skeleton in skeletons:
        if (graph := _finished(best_lewis_structure(skeleton, molecule.charge))) is not None:
            return graph, GraphSource.INTEGER_PROGRAM
    graph = Chem.RemoveHs(skeletons[0], sanitize=False, updateExplicitCount=True)
    graph.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(graph)
    return graph, GraphSource.SINGLE_BONDS


def _skeletons(molecule: Molecule) -> Iterator[Chem.Mol]:
    """One for each reach that gives a new set of bonds."""
    radii = RADII[molecule.numbers]
    distances = np.linalg.norm(molecule.positions[:, None] - molecule.positions, axis=2)
    stretch = distances / (radii[:, None] + radii)
    counts = set()
    for reach in REACHES:
        bonds = np.argwhere(np.triu(stretch < reach, 1))
        if len(bonds) not in counts:
            counts.add(len(bonds))
            yield _canonical_skeleton(molecule.numbers, bonds)


def _formal_charges(graph: Chem.Mol) -> int:
    return sum(abs(graph.GetAtomWithIdx(i).GetFormalCharge()) for i in range(graph.GetNumAtoms()))


def _canonical_skeleton(numbers: NDArray[np.uint8], bonds: NDArray[np.intp]) -> Chem.Mol:
    """The search for bond orders returns the first resonance form that the atom order leads to."""
    ranks = np.array(Chem.CanonicalRankAtoms(_skeleton(numbers, bonds), includeChirality=False))
    return _skeleton(numbers[np.argsort(ranks)], np.sort(ranks[bonds], axis=1))


def _skeleton(numbers: NDArray[np.uint8], bonds: NDArray[np.intp]) -> Chem.Mol:
    skeleton = Chem.RWMol()
    for number in numbers.tolist():
        atom = Chem.Atom(number)
        atom.SetNoImplicit(True)
        skeleton.AddAtom(atom)
    for first, second in sorted(bonds.tolist()):
        skeleton.AddBond(first, second, Chem.BondType.SINGLE)
    skeleton.UpdatePropertyCache(strict=False)
    return skeleton


def _search(skeleton: Chem.Mol, charge: int) -> Chem.Mol | None:
    graph = Chem.Mol(skeleton)
    try:
        rdDetermineBonds.DetermineBondOrders(
            graph, charge=charge, embedChiral=False, maxIterations=MAX_ITERATIONS
        )
    except (ValueError, RuntimeError, IndexError):
        return None
    return _finished(graph) if Chem.GetFormalCharge(graph) == charge else None


def _finished(graph: Chem.Mol | None) -> Chem.Mol | None:
    """With its hydrogens folded in and its chemistry perceived, if RDKit accepts the valences."""
    try:
        return None if graph is None else Chem.RemoveHs(graph)
    except Chem.MolSanitizeException:
        return None
