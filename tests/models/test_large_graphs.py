import pytest
import torch

from headstart.models import large_graphs, ops
from headstart.models.mace.model import Mace
from headstart.models.schnet import SchNet
from tests.models.networks import energies_and_gradients, perturbed, varied


@pytest.mark.parametrize("kind", [SchNet, Mace])
def test_a_few_pairs_at_a_time_give_the_same_energies_and_gradients(kind, monkeypatch):
    network = perturbed(kind, fast=True, spread=0.02)
    expected = energies_and_gradients(network, varied())
    lengths, convolve = [], ops.convolve

    def counted(features, filters, *others):
        lengths.append(len(filters))
        return convolve(features, filters, *others)

    monkeypatch.setattr(ops, "convolve", counted)
    monkeypatch.setattr(large_graphs, "_MOST_PAIRS_HELD", 60)
    monkeypatch.setattr(large_graphs, "_PAIRS_AT_A_TIME", 50)
    found = energies_and_gradients(network, varied())
    assert max(lengths) == 50
    for name, values in expected.items():
        if values.numel():
            torch.testing.assert_close(found[name], values, rtol=0, atol=2e-5 * values.abs().max())
