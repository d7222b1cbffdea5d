"""`Polynomials` on a GPU: as one kernel of cuEquivariance's, or else as matrix products."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch.nn.functional import one_hot, pad

from headstart.models import fused, ops
from headstart.models.mace.polynomial import Polynomials


class FusedPolynomials:
    def __init__(self, table: Polynomials, inputs: int, weights: torch.Tensor) -> None:
        """An atom has `inputs` rows. `weights` shows the shape of those to come."""
        _, count, channels = weights.shape
        paths: fused.Paths = defaultdict(list)
        links = zip(table.links.tolist(), table.strengths.tolist(), strict=True)
        for (slot, weight), strength in links:
            output, *factors = table.monomials[slot]
            paths[0, *[1] * len(factors), 2].append(((weight, *factors, output), strength))
        self._outputs = list(table.outputs)
        self._kernel = fused.sum_of_products(
            [(count, channels), (inputs, channels)], [(sum(table.outputs), channels)], paths
        )

    def __call__(
        self, blocks: Sequence[torch.Tensor], weights: torch.Tensor, groups: torch.Tensor
    ) -> Sequence[torch.Tensor]:
        rows = torch.cat(list(blocks), dim=1).flatten(1)
        kinds = (torch.arange(len(rows), device=rows.device)[:, None] >= groups[1:]).sum(dim=1)
        [values] = self._kernel([weights.flatten(1), rows], input_indices={0: kinds})
        parts: Sequence[torch.Tensor] = values.unflatten(1, (-1, weights.shape[2])).split(
            self._outputs, dim=1
        )
        return parts


class DensePolynomials:
    """Rows are picked by products with one-hot matrices, whose gradients need no atomic sums."""

    def __init__(self, table: Polynomials, inputs: int, weights: torch.Tensor) -> None:
        """An atom has `inputs` rows. `weights` shows the shape and device of those to come."""
        longest = max(map(len, table.monomials))
        # A row of ones, after the last, is the missing factor of a shorter monomial.
        rows = torch.tensor([(*m, *[inputs] * (longest - len(m))) for m in table.monomials]).T
        links = torch.zeros(len(table.monomials), weights.shape[1], dtype=torch.float64)
        links[*table.links.T] = table.strengths
        self._outputs = list(table.outputs)
        self._links = links.to(weights)
        self._factors = one_hot(rows[1:], inputs + 1).to(weights)
        self._sums = one_hot(rows[0], sum(table.outputs)).T.to(weights)

    def __call__(
        self, blocks: Sequence[torch.Tensor], weights: torch.Tensor, groups: torch.Tensor
    ) -> Sequence[torch.Tensor]:
        rows = pad(torch.cat(list(blocks), dim=1), (0, 0, 0, 1), value=1.0).transpose(0, 1)
        _, atoms, channels = rows.shape
        own = ops.membership(groups, atoms).to(weights.dtype) @ weights.flatten(1)
        products = self._links @ own.view(atoms, -1, channels).transpose(0, 1).flatten(1)
        for picking in self._factors:
            products = products * (picking @ rows.flatten(1))
        values = (self._sums @ products).view(-1, atoms, channels).transpose(0, 1)
        parts: Sequence[torch.Tensor] = values.split(self._outputs, dim=1)
        return parts
