"""One step's gradient by the stock path, and by passes of fixed shape."""

import numpy as np
import torch

from headstart.models.base import Examples
from headstart.models.chemprop.model import Chemprop
from headstart.models.mace.model import Mace
from headstart.models.mpnn.model import Mpnn
from headstart.models.schnet import SchNet
from headstart.models.spookynet.model import SpookyNet
from headstart.molecules.structures import Molecules
from headstart.training.captured import FixedPasses
from headstart.training.optimiser import Optimiser
from headstart.training.passes import Loss, Passes
from headstart.training.protocol import Protocol
from tests.models.networks import perturbed, varied

KINDS = (SchNet, Mace, SpookyNet, Chemprop, Mpnn)
STEPS = ([3, 0, 7, 1, 2], [7], [6, 5, 4])
"""Rows of `varied`: a whole batch, a lone atom, and a batch that is not full."""


def synthetic_examples(molecules):
    return Examples(Molecules.of(molecules), np.random.default_rng(0).normal(size=len(molecules)))


def passes_of(kind, way, examples, device="cpu", batch_size=5, **settings):
    network = perturbed(kind, fast=way is FixedPasses, spread=0.02, **settings)
    network.calibrate(examples.molecules)
    optimiser = Optimiser(network.to(device), Protocol(batch_size=batch_size), total_steps=1)
    passes = way(network, examples, Loss(examples, 1.0, optimiser.device), optimiser)
    passes.warm_up()
    return passes, [weights.numel() for weights in network.parameters() if weights.requires_grad]


def assert_stock_gradients(kind, device, molecules=None, steps=STEPS, batch_size=5, **settings):
    """Each parameter's and the loss. It returns how many passes each step took."""
    examples = synthetic_examples(molecules or varied())
    stock, sizes = passes_of(kind, Passes, examples, **settings)
    fixed, _ = passes_of(kind, FixedPasses, examples, device, batch_size, **settings)
    counts = []
    for rows in map(np.array, steps):
        [expected] = stock.gradients(rows)
        parts = [gradient.to("cpu", copy=True) for gradient in fixed.gradients(rows)]
        counts.append(len(parts))
        assert expected[-1] > 0
        for found, wanted in zip(
            *(g.split([*sizes, 1]) for g in (sum(parts), expected)), strict=True
        ):
            if wanted.numel():
                allowed = 5e-5 * wanted.abs().max() + 1e-7 * expected.abs().max()
                torch.testing.assert_close(found, wanted, rtol=0, atol=allowed)
    return counts
