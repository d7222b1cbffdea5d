from dataclasses import replace

import pytest
import torch

from headstart.models.chemprop.model import Chemprop
from tests.models.networks import energies, g2, perturbed

paths = pytest.mark.parametrize("fast", [False, True])
SMILES = {
    "CH3CH2OH": "CCO",
    "CH4": "C",
    "C4H4S": "c1ccsc1",
    "CH3NO2": "C[N+](=O)[O-]",
    "H2": "[H][H]",
}


@paths
@pytest.mark.parametrize("written", [False, True])
def test_it_agrees_with_chemprops_own_route_from_smiles(fast, written):
    network = perturbed(Chemprop, fast, spread=0.02)
    from chemprop import data  # after the model has imported it quietly

    dataset = data.MoleculeDataset([data.MoleculeDatapoint.from_smi(s) for s in SMILES.values()])
    expected = network.network(data.collate_batch([dataset[i] for i in range(len(dataset))]).bmg)
    molecules = [g2(name, smiles=text if written else None) for name, text in SMILES.items()]
    torch.testing.assert_close(energies(network, molecules), expected[:, 0])


@paths
def test_pooling_keeps_the_size_of_a_molecule(fast):
    # Every atom of the two rings has the same features, so their means would be equal.
    small, large = energies(perturbed(Chemprop, fast), [g2("C3H6_D3h"), g2("cyclobutane")])
    assert abs(small - large) > 1e-3


@paths
def test_conformers_share_a_prediction(fast):
    ethanol = g2("CH3CH2OH")
    stretched = replace(ethanol, positions=ethanol.positions * 1.03)
    torch.testing.assert_close(*energies(perturbed(Chemprop, fast), [ethanol, stretched]))


@paths
def test_elements_without_a_bit_of_their_own_still_differ(fast):
    hydrides = [replace(g2("SiH4"), numbers=[number, 1, 1, 1, 1]) for number in (50, 82)]
    tin, lead = energies(perturbed(Chemprop, fast), hydrides)
    assert abs(tin - lead) > 1e-4


@paths
def test_training_and_evaluation_give_the_same_scale(fast):
    network = perturbed(Chemprop, fast)
    training = energies(network.train(), [g2("C4H4S")])
    assert torch.equal(energies(network.eval(), [g2("C4H4S")]), training)


@paths
def test_it_counts_where_its_graphs_came_from(fast):
    network = perturbed(Chemprop, fast)
    energies(network, [g2("CH4", smiles="C"), g2("CH4"), g2("CH3CH2OH", smiles="COC")])
    energies(network, [g2("CH3", unpaired=1)])
    assert network.details == {
        "graphs_from": {
            "smiles": 1,
            "geometry": 2,
            "geometry_at_another_reach": 0,
            "integer_program": 1,
            "single_bonds_only": 0,
        }
    }
