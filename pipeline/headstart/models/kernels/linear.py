"""Linear layers on the matrix product of `matrices`, with their gradients."""

from collections.abc import Sequence
from typing import Any

import torch

from headstart.models.kernels.compiler import require_first_order, require_groups
from headstart.models.kernels.matrices import multiply


def product(
    left: torch.Tensor, right: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """(copies, m, k) @ (copies, k, n) + (copies, n), or all without copies. No gradient is kept."""
    *copies, rows, _ = left.shape
    *others, _, columns = right.shape
    if others != copies or (bias is not None and bias.shape != (*copies, columns)):
        raise ValueError("the matrices and the bias must have the same number of copies")
    return multiply(left, right, left.new_empty((*copies, rows, columns)), bias)


def linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """`ops.linear` on the CPU."""
    result: torch.Tensor = _Linear.apply(inputs, weight, bias)
    return result


def mix(
    blocks: Sequence[torch.Tensor],
    weights: torch.Tensor,
    scales: Sequence[float],
    outputs: int,
    groups: torch.Tensor | None = None,
) -> tuple[torch.Tensor, ...]:
    """Multiply each block, (items, ..., inputs), by its own scaled matrix.

    `weights` holds the matrices one after another, each as (inputs, groups, outputs). Group g is
    the items `groups[g]:groups[g + 1]`; by default all items form one.
    """
    if groups is not None:
        require_groups(groups, blocks)
    result: tuple[torch.Tensor, ...] = _Mix.apply(weights, scales, outputs, groups, *blocks)
    return result


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: torch.Tensor, weight: torch.Tensor, bias: Any) -> torch.Tensor:
        ctx.save_for_backward(inputs, weight)
        return product(inputs, weight.T, bias)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        require_first_order()
        inputs, weight = ctx.saved_tensors
        by_inputs, by_weight, by_bias = ctx.needs_input_grad
        gradient = gradient.contiguous()
        return (
            product(gradient, weight) if by_inputs else None,
            product(gradient.T, inputs) if by_weight else None,
            gradient.sum(0) if by_bias else None,
        )


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: torch.Tensor, *arguments: Any) -> tuple[torch.Tensor, ...]:
        ctx.scales, ctx.outputs, groups, *blocks = arguments
        ctx.save_for_backward(weights, *blocks)
        ctx.rows = [None if groups is None else groups * b.shape[1:-1].numel() for b in blocks]
        parts = zip(blocks, _matrices(ctx, weights, blocks), ctx.scales, ctx.rows, strict=True)
        return tuple(_mixed(*part) for part in parts)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        require_first_order()
        weights, *blocks = ctx.saved_tensors
        by_weights = weights.new_empty(weights.shape)
        matrices, by_matrices = _matrices(ctx, weights, blocks), _matrices(ctx, by_weights, blocks)
        by_blocks: list[torch.Tensor | None] = [None] * len(blocks)
        for n, (scale, rows) in enumerate(zip(ctx.scales, ctx.rows, strict=True)):
            gradient = gradients[n].contiguous()
            inputs = blocks[n].flatten(0, -2)
            multiply(inputs.T, gradient.flatten(0, -2), by_matrices[n], None, scale, rows)
            if ctx.needs_input_grad[4 + n]:
                by_blocks[n] = _mixed(gradient, matrices[n].mT, scale, rows)
        return by_weights, None, None, None, *by_blocks


def _matrices(ctx: Any, weights: torch.Tensor, blocks: Sequence[torch.Tensor]) -> Any:
    """A view for each block: (inputs, outputs), with a leading axis if there are groups."""
    if ctx.rows[0] is None:
        stacked = weights.view(-1, ctx.outputs)
    else:
        stacked = weights.view(-1, ctx.rows[0].shape[0] - 1, ctx.outputs).transpose(0, 1)
    return stacked.split_with_sizes([block.shape[-1] for block in blocks], dim=-2)


def _mixed(
    block: torch.Tensor, matrices: torch.Tensor, scale: float, rows: torch.Tensor | None
) -> torch.Tensor:
    result = block.new_empty((*block.shape[:-1], matrices.shape[-1]))
    multiply(block.flatten(0, -2), matrices, result.flatten(0, -2), None, scale, rows)
    return result
