from dataclasses import replace

import numpy as np
import pytest
import torch
from ase.collections import g2
from scipy.spatial.transform import Rotation

from headstart.models.graph import build_graph
from headstart.models.mpnn.model import Dense, Mpnn, MpnnSettings
from headstart.molecules.structures import Molecule, Molecules

ODD = MpnnSettings(layers=3, channels=5, features=7, hidden=9, radial_functions=11, cutoff=4.0)
NAMES = ("CH3CH2OH", "C", "SiCl4", "C4H4S", "NF3", "NaCl", "PH3", "BF3", "CO2")
MOLECULES = [Molecule(name, g2[name].numbers, g2[name].positions) for name in NAMES]
ELEMENTS = Molecules.of(MOLECULES).elements


@pytest.fixture(autouse=True)
def float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def network(settings=ODD, fast=False):
    """With every weight disturbed, since the readouts start at zero."""
    torch.manual_seed(0)
    model = Mpnn(settings, ELEMENTS, fast=fast)
    for weights in model.parameters():
        weights.data += 0.05 * torch.randn_like(weights)
    return model


def energies(model, molecules):
    return model(build_graph(Molecules.of(molecules), model.settings.cutoff))


def values(model, molecules):
    return energies(model, molecules).detach().numpy()


@pytest.mark.parametrize("settings", [ODD, MpnnSettings(layers=1, channels=16)], ids=["3", "1"])
@pytest.mark.parametrize("molecules", [MOLECULES, MOLECULES[1:2]], ids=["many", "lone atom"])
def test_fast_path_has_the_energies_and_gradients_of_plain_torch(settings, molecules):
    results = []
    for fast in (False, True):
        model = network(settings, fast)
        outputs = energies(model, molecules)
        gradients = torch.autograd.grad(outputs.square().sum(), list(model.parameters()))
        results.append([outputs, *gradients])
    torch.testing.assert_close(*results, rtol=1e-9, atol=1e-10)


def test_every_weight_takes_part():
    model = network()
    charged = [replace(MOLECULES[0], charge=q, unpaired=1) for q in (-1, 1)]
    energies(model, MOLECULES + charged).square().sum().backward()
    assert [name for name, w in model.named_parameters() if not w.grad.all()] == []


def test_rotation_and_reflection_change_nothing():
    mirror = -Rotation.random(rng=0).as_matrix()
    moved = [replace(m, positions=m.positions @ mirror) for m in MOLECULES]
    model = network()
    assert values(model, moved) == pytest.approx(values(model, MOLECULES), rel=1e-10)


def test_energy_and_its_slope_are_continuous_at_the_cutoff():
    def pair(distance):
        return Molecule("CO", np.array([6, 8]), np.array([[0, 0, 0], [0, 0, distance]]))

    outside, near, nearer = values(network(), [pair(ODD.cutoff - gap) for gap in (-1, 1e-2, 1e-3)])
    assert (near - outside) / (nearer - outside) == pytest.approx(100, rel=0.05)


def test_distant_molecules_add_up():
    one, other = MOLECULES[0], MOLECULES[3]
    numbers = np.concatenate([one.numbers, other.numbers])
    both = Molecule("both", numbers, np.concatenate([one.positions, other.positions + 20]))
    first, second, together = values(network(), [one, other, both])
    assert together == pytest.approx(first + second)


def test_each_charge_and_spin_state_has_its_own_energy():
    states = [(0, 0), (0, 2), (1, 1), (-1, 1), (2, 0)]
    found = values(network(), [replace(MOLECULES[0], charge=q, unpaired=u) for q, u in states])
    assert np.diff(np.sort(found)).min() > 1e-3


def test_an_untrained_network_predicts_the_composition_fit():
    assert not values(Mpnn(MpnnSettings(), ELEMENTS, fast=False), MOLECULES).any()


def test_rate_sets_the_pace_under_adam_and_leaves_the_start_alone():
    def start_and_move(rate):
        torch.manual_seed(0)
        layer = Dense(3, 1, gain=1, rate=rate, bias=0.5)
        before = layer(torch.ones(1, 3))
        before.sum().backward()
        torch.optim.Adam(layer.parameters()).step()
        return before.item(), (layer(torch.ones(1, 3)) - before).item()

    start, move = start_and_move(1)
    assert start_and_move(8) == pytest.approx((start, 8 * move))
