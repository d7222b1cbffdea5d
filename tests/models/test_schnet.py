from dataclasses import replace

import numpy as np
import pytest
import torch
from ase.build import molecule as g2_atoms

from headstart.errors import InputError
from headstart.models.schnet import SchNet
from tests.models.networks import energies, g2, perturbed, varied


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.filterwarnings("ignore:__array__ implementation")
def test_it_agrees_with_schnetpack_on_that_librarys_own_neighbour_list(fast):
    network = perturbed(SchNet, fast, spread=0.02, cutoff=3.0)
    import schnetpack  # after the model has imported it quietly

    names = ["CH3CH2OH", "Cl", "C4H4S"]
    convert = schnetpack.interfaces.AtomsConverter(schnetpack.transform.ASENeighborList(3.0))
    potential = schnetpack.model.NeuralNetworkPotential(
        network.representation, [schnetpack.atomistic.PairwiseDistances()], [network.readout]
    )
    expected = potential(convert([g2_atoms(name) for name in names]))["y"]
    torch.testing.assert_close(energies(network, [g2(name) for name in names]), expected)


def test_it_starts_from_the_composition_fit():
    network = SchNet(SchNet.Settings(), (1, 6), fast=False)
    assert not energies(network, varied()).any()


@pytest.mark.parametrize("fast", [False, True])
def test_the_energies_of_distant_fragments_add_up(fast):
    network = perturbed(SchNet, fast, spread=0.02)
    one, other = g2("CH3CH2OH"), g2("C4H4S")
    both = replace(
        one,
        numbers=np.concatenate([one.numbers, other.numbers]),
        positions=np.concatenate([one.positions, other.positions + 20]),
    )
    first, second, joint = energies(network, [one, other, both])
    torch.testing.assert_close(first + second, joint)


def test_an_element_beyond_its_embedding_is_refused():
    with pytest.raises(InputError, match=r"up to Es.*with Fm"):
        SchNet(SchNet.Settings(), (1, 100), fast=False)
