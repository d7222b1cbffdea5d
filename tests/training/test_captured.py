"""The GPU's path, on the CPU: all but the capture and the compiled kernels."""

from functools import partial

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounter

from headstart.models import fused, ops
from headstart.models.chemprop.model import Chemprop
from headstart.models.mace.model import Mace
from headstart.models.mpnn.model import Mpnn
from headstart.models.schnet import SchNet
from headstart.molecules.structures import Molecules
from headstart.training import captured
from tests.models.networks import energies, g2, perturbed, varied
from tests.studies import qm9_examples
from tests.training.gradients import KINDS, assert_stock_gradients

SMALL_MACE = {"channels": 8, "harmonic_degree": 2}


@pytest.fixture(autouse=True)
def _without_cpu_kernels(monkeypatch):
    monkeypatch.setattr(ops, "on_kernels", lambda tensor: False)


def fixed_batch(network, molecules, rows, room):
    resident = network.resident(Molecules.of(molecules), torch.device("cpu"))
    return resident.batch(torch.tensor(rows), [room] * resident.counts.shape[1])


@pytest.mark.parametrize("kind", KINDS)
def test_a_fixed_batch_has_the_stock_energies(kind, monkeypatch):
    monkeypatch.setattr("headstart.models.graph._ATOMS_PER_SEARCH", 12)
    molecules, rows = varied(), [6, 1, 0, 7, 2]
    network = perturbed(kind, fast=True, spread=0.02)
    found = network(fixed_batch(network, molecules, [*rows, 8, 8], room=128))
    expected = energies(perturbed(kind, spread=0.02), [molecules[row] for row in rows])
    assert found.isfinite().all()
    torch.testing.assert_close(found[:5], expected, rtol=0, atol=2e-5 * expected.abs().max().item())


@pytest.mark.parametrize("kind", KINDS)
def test_fixed_passes_have_the_stock_gradients(kind):
    assert assert_stock_gradients(kind, "cpu") == [1, 1, 1]


@pytest.mark.parametrize(("kind", "settings"), [(Mace, SMALL_MACE), (Mpnn, {"channels": 8})])
def test_so_have_the_products_that_cuequivariance_is_given(kind, settings, monkeypatch):
    monkeypatch.setattr(fused, "serves", lambda tensor: True)
    monkeypatch.setattr(fused, "_convolutions", {})
    assert_stock_gradients(kind, "cpu", **settings)
    assert len(fused._convolutions) >= 2


@pytest.mark.parametrize("kind", [SchNet, Chemprop])
def test_a_step_beyond_the_room_takes_further_passes(kind):
    molecules = [*[g2("C6H6")] * 4, *[g2("H2O")] * 200]
    counts = assert_stock_gradients(kind, "cpu", molecules, [range(4), range(4, 8)], batch_size=4)
    assert counts[0] > counts[1] == 1


@pytest.mark.parametrize("kind", [SchNet, Chemprop])
def test_a_draw_without_any_pair(kind):
    assert_stock_gradients(kind, "cpu", [g2("C"), g2("Cl")], [[0, 1]])


def test_the_room_holds_nearly_every_batch_and_wastes_little():
    molecules = qm9_examples(1000).molecules
    counts = perturbed(SchNet).resident(molecules, torch.device("cpu")).counts
    loads = counts[np.random.default_rng(0).integers(1000, size=(2000, 16))].sum(1)
    room = captured.room_for(counts, 16)
    assert (loads < room).all(axis=1).mean() > 0.98
    assert (room < 1.35 * loads.mean(axis=0)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_one_unbroken_compilation_serves_every_run_and_room(kind, monkeypatch):
    counter = CompileCounter()
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=counter))
    for rows, room in (([0, 2, 8], 96), ([3, 4, 1, 5, 8], 160)):
        network = perturbed(kind, fast=True, spread=0.02)
        network.calibrate(Molecules.of(varied()).take(rows[:-1]))
        batch = fixed_batch(network, varied(), rows, room)
        expected = network(batch)
        with ops.back_end(fast=True):
            torch.testing.assert_close(captured._compiled(network, batch), expected)
    assert counter.frame_count == 1
