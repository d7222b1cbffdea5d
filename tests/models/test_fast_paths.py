"""The fast paths of SchNet, SpookyNet and chemprop compute what the stock paths do."""

import subprocess
import sys

import pytest
import torch

from headstart.models.chemprop.model import Chemprop
from headstart.models.schnet import SchNet
from headstart.models.spookynet.model import SpookyNet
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
