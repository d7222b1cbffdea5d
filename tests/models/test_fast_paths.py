"""The fast paths of SchNet, SpookyNet and chemprop compute what the stock paths do."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from headstart.models.chemprop.model import Chemprop
from headstart.models.graph import build_graph
from headstart.models.mace.model import Mace
from headstart.models.mpnn.model import Mpnn
from headstart.models.schnet import SchNet
from headstart.models.spookynet.model import SpookyNet
from headstart.molecules.structures import Molecules
from tests.models.networks import energies, energies_and_gradients, g2, perturbed, varied

KINDS = (SchNet, SpookyNet, Chemprop)
ODD = {"features": 22, "interactions": 2, "radial_functions": 7, "cutoff": 2.5}


def both_paths(kind, settings):
    assert kind.has_fast_path(kind.Settings(**settings))
    stock = perturbed(kind, spread=0.02, **settings)
    fast = kind(stock.settings, stock.elements, fast=True)
    fast.load_state_dict(stock.state_dict())
    return stock, fast


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        error = (found[name] - values).abs().max()
        assert error <= 2e-5 * values.abs().max(), name


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, {}) for kind in KINDS),
        (SchNet, ODD),
        (SpookyNet, ODD),
        (Chemprop, {"features": 22, "depth": 5, "readout_layers": 2}),
        (Chemprop, {"features": 22, "depth": 2, "readout_layers": 0}),
    ],
)
def test_energies_and_every_gradient_agree(kind, settings):
    stock, fast = both_paths(kind, settings)
    expected = energies_and_gradients(stock, varied())
    assert all(values.any() for values in expected.values())
    assert_same(energies_and_gradients(fast, varied()), expected)


def test_chemprop_agrees_without_any_round_of_messages():
    stock, fast = both_paths(Chemprop, {"features": 22, "depth": 1})
    assert_same(energies_and_gradients(fast, varied()), energies_and_gradients(stock, varied()))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("names", [["C"], ["C", "Cl"], ["CO"]])
def test_a_batch_with_no_pair_or_one_agrees(kind, names):
    stock, fast = both_paths(kind, {})
    molecules = [g2(name) for name in names]
    assert_same(energies_and_gradients(fast, molecules), energies_and_gradients(stock, molecules))


@pytest.mark.parametrize("kind", KINDS)
def test_the_fast_path_follows_weights_changed_in_place(kind):
    stock, fast = both_paths(kind, {})
    before = energies(fast.eval(), varied())
    with torch.no_grad():
        for weights in (*stock.parameters(), *fast.parameters()):
            weights *= 0.9
    after = energies(fast, varied())
    assert not torch.allclose(after, before, rtol=1e-3)
    assert_same({"energies": after}, {"energies": energies(stock, varied())})


def energy_at(network, positions):
    graph = build_graph(Molecules.of([g2("CH3CH2OH")]), network.settings.cutoff)
    first, second = graph.pairs
    return network(
        replace(graph, positions=positions, vectors=positions[second] - positions[first])
    )


@pytest.mark.parametrize("kind", [SchNet, SpookyNet, Mpnn, Mace])
def test_the_fast_path_refuses_gradients_by_position(kind):
    network = perturbed(kind, fast=True)
    positions = torch.tensor(g2("CH3CH2OH").positions, dtype=torch.float32, requires_grad=True)
    with pytest.raises(NotImplementedError, match="fast=False"):
        energy_at(network, positions)
    with torch.no_grad():
        assert energy_at(network, positions).isfinite()


@pytest.mark.parametrize("kind", [SchNet, SpookyNet, Mpnn, Mace])
def test_the_stock_path_has_the_slope_of_its_energy(kind):
    network = perturbed(kind, spread=0.02)
    positions = torch.tensor(g2("CH3CH2OH").positions, dtype=torch.float32, requires_grad=True)
    [slope] = torch.autograd.grad(energy_at(network, positions), positions)
    step = 3e-3 * slope / slope.norm()
    rise = energy_at(network, positions + step) - energy_at(network, positions - step)
    assert rise.item() / 6e-3 == pytest.approx(slope.norm().item(), rel=0.02)


@pytest.mark.parametrize("kind", [*KINDS, Mpnn])
def test_the_fast_path_refuses_gradients_of_gradients(kind):
    network = perturbed(kind, fast=True, spread=0.02)
    total = energies(network, varied()).sum()
    with pytest.raises(NotImplementedError, match="fast=False"):
        torch.autograd.grad(total, list(network.parameters()), create_graph=True)


@pytest.mark.parametrize(
    ("kind", "count"), [(SchNet, 432_769), (SpookyNet, 498_200), (Chemprop, 318_301)]
)
def test_the_default_size_is_the_published_one(kind, count):
    assert kind(kind.Settings(), (1, 6), fast=False).parameter_count() == count


def test_reading_their_settings_imports_no_slow_library():
    code = (
        "import sys; from headstart.models import chemprop, schnet, spookynet;"
        "print({'schnetpack', 'chemprop', 'lightning'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("set()\n", "")
