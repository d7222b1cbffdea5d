"""A convolution whose memory does not grow with the number of pairs."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from headstart.models import ops
from headstart.models.kernels.compiler import require_first_order
from headstart.models.kernels.convolution import Term

_MOST_PAIRS_HELD = 24_576
"""Beyond this, filters are not kept for the backward pass, but computed again."""
_PAIRS_AT_A_TIME = 8192

type _Part = Callable[[Sequence[torch.Tensor], slice], tuple[torch.Tensor, ...]]


def convolve_with_network(
    features: Sequence[torch.Tensor],
    filter_network: Callable[[torch.Tensor], torch.Tensor],
    weights: Sequence[torch.Tensor],
    basis: torch.Tensor,
    pairs: torch.Tensor,
    harmonics: torch.Tensor,
    terms: tuple[Term, ...],
    outputs: tuple[int, ...],
) -> tuple[torch.Tensor, ...]:
    """`ops.convolve` with the filters `filter_network(basis)`, whose parameters are `weights`."""
    fast = ops.on_kernels(basis)

    def part(blocks: Sequence[torch.Tensor], some: slice) -> tuple[torch.Tensor, ...]:
        with ops.back_end(fast=fast):  # the backward pass runs outside the network's call
            filters = filter_network(basis[some]).unflatten(1, (-1, blocks[0].shape[2]))
            return ops.convolve(blocks, filters, pairs[:, some], harmonics[some], terms, outputs)

    if len(basis) <= _MOST_PAIRS_HELD or basis.requires_grad or harmonics.requires_grad:
        return part(features, slice(None))
    runs = [slice(at, at + _PAIRS_AT_A_TIME) for at in range(0, len(basis), _PAIRS_AT_A_TIME)]
    sums: tuple[torch.Tensor, ...] = _Recomputed.apply(
        part, runs, len(features), *features, *weights
    )
    return sums


class _Recomputed(torch.autograd.Function):
    """torch's own checkpointing cannot free what the layers on NumPy arrays hold."""

    @staticmethod
    def forward(ctx: Any, part: _Part, *arguments: Any) -> tuple[torch.Tensor, ...]:
        ctx.part, (ctx.runs, ctx.blocks, *inputs) = part, arguments
        ctx.save_for_backward(*inputs)
        return _total(lambda some: part(inputs[: ctx.blocks], some), ctx.runs)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        require_first_order()
        blocks = [block.detach().requires_grad_() for block in ctx.saved_tensors[: ctx.blocks]]
        inputs = [*blocks, *ctx.saved_tensors[ctx.blocks :]]

        def by_inputs(some: slice) -> tuple[torch.Tensor, ...]:
            with torch.enable_grad():
                return torch.autograd.grad(ctx.part(blocks, some), inputs, gradients)

        return None, None, None, *_total(by_inputs, ctx.runs)


def _total(
    terms_of: Callable[[slice], tuple[torch.Tensor, ...]], runs: Sequence[slice]
) -> tuple[torch.Tensor, ...]:
    totals = terms_of(runs[0])
    for some in runs[1:]:
        for total, term in zip(totals, terms_of(some), strict=True):
            total += term
    return totals
