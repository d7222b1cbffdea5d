from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem import AllChem

from headstart.models.chemprop.bonds import GraphSource, bond_graphs
from headstart.molecules.dataset import read_new_table
from headstart.molecules.settings import DataSettings
from headstart.molecules.structures import Molecule, Molecules
from tests.conftest import GSCDB
from tests.models.networks import g2
from tests.studies import qm9_examples, qm9_rows

NITRO = "[N+](=O)[O-]"


def embedded(smiles):
    graph = Chem.AddHs(Chem.MolFromSmiles(smiles))
    assert AllChem.EmbedMolecule(graph, randomSeed=1, useRandomCoords=True) == 0
    numbers = np.array([atom.GetAtomicNum() for atom in graph.GetAtoms()])
    unpaired = sum(atom.GetNumRadicalElectrons() for atom in graph.GetAtoms())
    positions = graph.GetConformer().GetPositions()
    return Molecule(smiles, numbers, positions, Chem.GetFormalCharge(graph), unpaired)


def graphs(molecules):
    return [(Chem.MolToSmiles(g), source) for g, source in bond_graphs(Molecules.of(molecules))]


def shuffled(molecule, seed=0):
    order = np.random.default_rng(seed).permutation(len(molecule.numbers))
    return replace(molecule, numbers=molecule.numbers[order], positions=molecule.positions[order])


@pytest.mark.parametrize(
    "smiles",
    [
        "C1C2CC12",
        "c1ccncc1.c1ccncc1",
        "CS(=O)(=O)N",
        "C[Se]C",
        "OB(O)C",
        "[Cl-]",
        "[Na+]",
        "[CH3]",
        "[CH2]C=C",
        "[NH3+]",
        "[NH3+]CC(=O)[O-]",
        f"Cc1c({NITRO})cc({NITRO})cc1{NITRO}",
        "[O-]P(=O)([O-])OP(=O)([O-])OCC1OC(N2C=CC(=O)NC2=O)CC1O",
    ],
)
def test_the_geometry_gives_back_the_smiles(smiles):
    parts = [embedded(part) for part in smiles.split(".")]
    molecule = replace(
        parts[0],
        numbers=np.concatenate([part.numbers for part in parts]),
        positions=np.concatenate([part.positions + 9 * n for n, part in enumerate(parts)]),
    )
    assert graphs([molecule])[0][0] == Chem.CanonSmiles(smiles)


def test_a_search_of_3_to_the_28_valences_is_cut_short_and_still_solved():
    smiles = "C" + f"C({NITRO})" * 14 + "C"
    assert graphs([embedded(smiles)]) == [(Chem.CanonSmiles(smiles), GraphSource.INTEGER_PROGRAM)]


@pytest.mark.parametrize(
    "smiles", ["CC(=O)[CH-]C#N", "Cn1cc[n+](CC)c1", "CN=[N+]=[N-]", "CC=C[CH2]", "C[C@H](N)/C=C/O"]
)
def test_atom_order_picks_no_resonance_form_and_no_chiral_tag(smiles):
    molecule = embedded(smiles)
    [(found, _)] = set(graphs([shuffled(molecule, seed) for seed in range(20)]))
    assert not set(found) & set("@/\\")


@pytest.mark.parametrize(
    "written", ["C[C@H](N)/C=C/O", r"O/C=C\[C@@H](C)N", "[H]OC=C[C@]([2H])(N)[13CH3]"]
)
def test_stereochemistry_isotopes_and_written_hydrogens_are_dropped(written):
    molecule = replace(embedded("CC(N)C=CO"), smiles=written)
    assert graphs([molecule]) == [("CC(N)C=CO", GraphSource.SMILES)]


@pytest.mark.parametrize("written", ["COC", "CC[O-]", "CCN", "C(C", "", None])
def test_a_smiles_of_something_else_gives_way_to_the_geometry(written, capfd):
    assert graphs([g2("CH3CH2OH", smiles=written)]) == [("CCO", GraphSource.GEOMETRY)]
    assert capfd.readouterr() == ("", "")


def test_a_stretched_bond_is_kept():
    ethane = g2("C2H6")
    apart = ethane.positions + np.sign(ethane.positions[:, 2:]) * [0, 0, 0.2]
    assert graphs([replace(ethane, positions=apart)]) == [("CC", GraphSource.OTHER_REACH)]


def test_bridging_hydrogens_leave_single_bonds_and_every_atom():
    ends = [(x * 1.46, y * 1.04, 0) for x in (-1, 1) for y in (-1, 1)]
    positions = np.array([(0.88, 0, 0), (-0.88, 0, 0), (0, 0, 0.98), (0, 0, -0.98), *ends])
    diborane = Molecule("diborane", np.array([5, 5, 1, 1, 1, 1, 1, 1]), positions)
    [(graph, source)] = bond_graphs(Molecules.of([diborane]))
    assert source == GraphSource.SINGLE_BONDS
    assert sum(1 + atom.GetTotalNumHs() for atom in graph.GetAtoms()) == 8


def test_qm9_geometries_give_their_smiles_despite_small_rings():
    written = qm9_rows("pool", 1000)["smiles"].to_pylist()
    found = graphs(qm9_examples(1000).molecules)
    same = [
        Chem.CanonSmiles(text, 0) == graph for text, (graph, _) in zip(written, found, strict=True)
    ]
    assert np.mean(same) > 0.995  # the rest are other resonance forms


def test_complexes_and_transition_states_keep_their_atoms_in_any_order(capfd):
    molecules = read_new_table(GSCDB / "molecules.extxyz.gz", DataSettings()).molecules
    found = list(bond_graphs(molecules))
    atoms = [graph.GetNumAtoms(onlyExplicit=False) for graph, _ in found]
    np.testing.assert_array_equal(atoms, molecules.sizes)
    assert Counter(source for _, source in found)[GraphSource.SINGLE_BONDS] < 10
    assert graphs(map(shuffled, molecules)) == [(Chem.MolToSmiles(g), s) for g, s in found]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "smiles",
    ["CS(C)=O", "C[S+](C)[O-]", "CS(C)(=O)=O", "CP(C)(C)=O", "CN=[N+]=[N-]", "C=[N+]=[N-]"],
)
def test_a_group_with_two_spellings_has_one_graph_by_either_route(smiles):
    molecule = embedded(smiles)
    written, perceived = graphs([replace(molecule, smiles=smiles), molecule])
    assert (written[1], perceived[1]) == (GraphSource.SMILES, GraphSource.GEOMETRY)
    assert written[0] == perceived[0]
