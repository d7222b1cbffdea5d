"""SpookyNet's residual blocks, and its embedding of charge and spin."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from headstart.models import ops
from headstart.models.graph import Graph
from headstart.models.kernels.activations import swish
from headstart.models.kernels.layers import Array, Pullback, affine, apply

SWISH_SHARPNESS = 1.702


def orthogonal(*shape: int) -> torch.Tensor:
    return nn.init.orthogonal_(torch.empty(shape))


class Residuals(nn.Module):
    """Independent residual blocks on one input: (atoms, features) to (copies, atoms, features).

    A layer is a swish and then a matrix, and a block adds two layers to its input. `heads` makes
    one copy for each entry, with a third layer that starts orthogonal (true) or at zero (false).
    """

    def __init__(self, features: int, heads: Sequence[bool] = (), *, bias: bool = True) -> None:
        super().__init__()
        shape = (3 if heads else 2, len(heads) or 1, features)
        weight = torch.zeros(*shape, features)
        for copy in range(shape[1]):
            weight[0, copy] = orthogonal(features, features)
            if heads and heads[copy]:
                weight[2, copy] = orthogonal(features, features)
        self.alpha = nn.Parameter(torch.ones(shape))
        self.beta = nn.Parameter(torch.full(shape, SWISH_SHARPNESS))
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(torch.zeros(shape)) if bias else None

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if ops.on_kernels(x):
            return apply(_fused_residuals, x, self.alpha, self.beta, self.weight, self.bias)
        y = x
        for layer, weight in enumerate(self.weight):
            gate = torch.sigmoid(self.beta[layer, :, None] * y)
            y = (self.alpha[layer, :, None] * y * gate) @ weight.mT
            if self.bias is not None:
                y = y + self.bias[layer, :, None]
            if layer == 1:
                y = y + x
        return y


def _fused_residuals(
    x: Array, alpha: Array, beta: Array, weight: Array, bias: Array | None
) -> tuple[Array, Pullback]:
    copies = weight.shape[1]
    y = x[None] if copies == 1 else np.repeat(x[None], copies, axis=0)
    steps = []
    for layer in range(len(weight)):
        y, deactivate = swish(y, alpha[layer], beta[layer])
        y, unmix = affine(y, weight[layer], None if bias is None else bias[layer])
        steps.append((deactivate, unmix))
        if layer == 1:
            y += x

    def pullback(gradient: Array) -> Sequence[Array | None]:
        by_alpha, by_beta, by_weight = map(np.empty_like, (alpha, beta, weight))
        by_bias = None if bias is None else np.empty_like(bias)
        for layer, (deactivate, unmix) in reversed(list(enumerate(steps))):
            if layer == 1:
                skipped = gradient
            gradient, by_weight[layer], by_offset = unmix(gradient)
            if by_bias is not None:
                by_bias[layer] = by_offset
            gradient, by_alpha[layer], by_beta[layer] = deactivate(gradient)
        gradient += skipped
        by_x = gradient[0] if copies == 1 else gradient.sum(axis=0)
        return by_x, by_alpha, by_beta, by_weight, by_bias

    return y, pullback


class ElectronicEmbedding(nn.Module):
    """Shares a molecule's charge or spin among its atoms. An amount of zero gives exactly zero."""

    def __init__(self, features: int, kinds: int) -> None:
        super().__init__()
        self.query = nn.Parameter(orthogonal(features, features))
        self.query_bias = nn.Parameter(torch.zeros(features))
        self.key = nn.Parameter(orthogonal(features, kinds))
        self.value = nn.Parameter(orthogonal(features, kinds))
        self.mlp = Residuals(features, [False], bias=False)

    def forward(self, nuclear: torch.Tensor, amounts: torch.Tensor, batch: Graph) -> torch.Tensor:
        """`amounts` (molecules, kinds) are not negative."""
        amounts = amounts[batch.owner]
        queries = nn.functional.linear(nuclear, self.query, self.query_bias)
        keys = amounts.clamp(max=1) @ self.key.T
        claims = nn.functional.softplus((queries * keys).sum(1) / math.sqrt(nuclear.shape[1]))
        shares = claims / (batch.sum_over_atoms(claims)[batch.owner] + 1e-8)
        shared: torch.Tensor = self.mlp(shares[:, None] * (amounts @ self.value.T))
        return shared.squeeze(0)
