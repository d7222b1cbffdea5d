"""Matrix products for narrow layers, at the full vector width of the processor.

torch's BLAS leaves AVX-512 unused on AMD processors, and oneDNN plans anew for each batch size.
"""

from collections.abc import Sequence
from typing import Any

import torch

from headstart.models.kernels.compiler import kernel, require_groups, require_one_type
from headstart.models.kernels.vectors import (
    Array,
    Index,
    Span,
    Value,
    if_less,
    loop,
    smaller,
    vector_bytes,
)

_TILE_ROWS = 6
_PACKED_ENTRIES = 96 * 1024
"""The share of the right-hand matrix that is kept in the second-level cache."""
_GRADIENT_DEPTH = 64


def linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """`torch.nn.functional.linear` on the CPU."""
    matrix = inputs.flatten(0, -2) if inputs.dim() > 2 else torch.atleast_2d(inputs)
    result: torch.Tensor = _Linear.apply(matrix, weight, bias)
    return result.view(*inputs.shape[:-1], len(weight))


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
    if groups is None:
        groups = torch.tensor([0, len(blocks[0])])
    require_groups(groups, blocks)
    result: tuple[torch.Tensor, ...] = _Mix.apply(weights, scales, outputs, groups, *blocks)
    return result


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: torch.Tensor, weight: torch.Tensor, bias: Any) -> torch.Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.groups = torch.tensor([0, len(inputs)])
        return _product(inputs, weight.T[None], ctx.groups, 1.0, bias)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        for_inputs, for_weight, for_bias = ctx.needs_input_grad
        gradient = gradient.contiguous()
        weight_gradient = weight.new_empty(weight.shape) if for_weight else None
        if weight_gradient is not None:
            _outer_product(gradient, inputs, weight_gradient[None], ctx.groups, 1.0)
        return (
            _product(gradient, weight[None], ctx.groups, 1.0) if for_inputs else None,
            weight_gradient,
            gradient.sum(0) if for_bias else None,
        )


class _Mix(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: torch.Tensor, *arguments: Any) -> tuple[torch.Tensor, ...]:
        ctx.scales, ctx.outputs, ctx.groups, *blocks = arguments
        ctx.save_for_backward(weights, *blocks)
        parts = zip(blocks, _matrices(ctx, weights, blocks), ctx.scales, strict=True)
        return tuple(_product(block, matrix, ctx.groups, scale) for block, matrix, scale in parts)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        weights, *blocks = ctx.saved_tensors
        weight_gradient = weights.new_empty(weights.shape)
        matrices, targets = _matrices(ctx, weights, blocks), _matrices(ctx, weight_gradient, blocks)
        block_gradients: list[torch.Tensor | None] = [None] * len(blocks)
        for place, scale in enumerate(ctx.scales):
            gradient = gradients[place].contiguous()
            _outer_product(blocks[place], gradient, targets[place], ctx.groups, scale)
            if ctx.needs_input_grad[4 + place]:
                block_gradients[place] = _product(gradient, matrices[place].mT, ctx.groups, scale)
        return weight_gradient, None, None, None, *block_gradients


def _matrices(ctx: Any, weights: torch.Tensor, blocks: Sequence[torch.Tensor]) -> Any:
    """A view (groups, inputs, outputs) for each block."""
    stacked = weights.view(-1, len(ctx.groups) - 1, ctx.outputs).transpose(0, 1)
    return stacked.split_with_sizes([block.shape[-1] for block in blocks], dim=1)


def _product(
    inputs: torch.Tensor,
    matrices: torch.Tensor,
    groups: torch.Tensor,
    scale: float,
    bias: torch.Tensor | None = None,
) -> torch.Tensor:
    _, depth, columns = matrices.shape
    bias = inputs.new_zeros(columns) if bias is None else bias
    require_one_type(inputs, matrices, bias)
    if inputs.shape[-1] != depth or bias.shape != (columns,):
        raise ValueError(f"cannot multiply {inputs.shape} by {matrices.shape[1:]}")
    result = inputs.new_empty((*inputs.shape[:-1], columns))
    operands = (inputs.flatten(0, -2), matrices, result.flatten(0, -2), bias)
    _launch(operands, groups, inputs.shape[1:-1].numel(), scale, depth, by_rows=True)
    return result


def _outer_product(
    left: torch.Tensor, right: torch.Tensor, out: torch.Tensor, groups: torch.Tensor, scale: float
) -> None:
    """Each group's leftᵀ right."""
    operands = (left.flatten(0, -2).T, right.flatten(0, -2), out, out.new_zeros(out.shape[-1]))
    _launch(operands, groups, left.shape[1:-1].numel(), scale, _GRADIENT_DEPTH, by_rows=False)


def _launch(
    operands: tuple[torch.Tensor, ...],
    groups: torch.Tensor,
    rows_per_item: int,
    scale: float,
    depth: int,
    *,
    by_rows: bool,
) -> None:
    bias = operands[-1]
    # A tile's sums fill 24 of AVX-512's 32 registers, or 12 of the 16 that others have.
    panel = (4 if vector_bytes() == 64 else 2) * vector_bytes() // bias.element_size()
    whole, left = divmod(bias.shape[0], panel)
    depth = max(1, min(depth, max(64, _PACKED_ENTRIES // ((whole + 1) * panel))))
    packed = bias.new_empty((whole + 1, depth, panel))
    arguments = (*operands, bias.new_full((1,), scale), packed, groups, rows_per_item)
    _multiply_groups(*arguments, panel=panel, left=left, by_rows=by_rows)


@kernel(fixed_shapes=False)
def _multiply_groups(
    a: Array,
    b: Array,
    c: Array,
    bias: Array,
    scale: Array,
    packed: Array,
    groups: Array,
    rows_per_item: Value,
    *,
    panel: int,
    left: int,
    by_rows: bool,
) -> None:
    """c = scale × a b + bias, where groups divide either the rows of a or the summed axis."""
    packed = Array(packed.pointer, packed.kind, packed.shape, (packed.strides[0], panel, 1))
    for group in loop(0, groups.shape[0] - 1):
        own = groups[group] * rows_per_item, groups[group + 1] * rows_per_item
        rows, depth = (own, (0, a.shape[1])) if by_rows else ((0, a.shape[0]), own)
        factor, out = (b.at(group), c) if by_rows else (b, c.at(group))
        # An empty sum still takes one turn, which writes its zeros.
        last = depth[1] + 1 - smaller(depth[1] - depth[0], 1)
        with if_less(*rows):
            for start in loop(depth[0], last, packed.shape[1]):
                steps = smaller(packed.shape[1], depth[1] - start)
                for index, spans in _panels(packed, panel, left):
                    for step in loop(0, steps):
                        for span in spans:
                            column = Span(index * panel + span.start, span.width)
                            packed[index, step, span] = factor[start + step, column]
                for top in loop(*rows, _TILE_ROWS):
                    # The last tile repeats its last row.
                    tile = [smaller(top + row, rows[1] - 1) for row in range(_TILE_ROWS)]
                    for index, spans in _panels(packed, panel, left):
                        columns = [Span(index * panel + at, width) for at, width in spans]
                        for row in tile:
                            for column in columns:
                                out.prefetch(row, column.start)
                        sums = _sum_tile(a, tile, start, steps, packed.at(index), spans)
                        with if_less(start, depth[0] + 1):
                            _store(out, tile, columns, sums, scale[0], [bias] * _TILE_ROWS)
                        with if_less(depth[0], start):
                            _store(out, tile, columns, sums, scale[0], [out.at(r) for r in tile])


def _panels(packed: Array, panel: int, left: int) -> Any:
    """A machine loop over the whole panels, then the partial one: its index and its vectors."""

    def spans(columns: int) -> list[Span]:
        return [Span(at, min(packed.width, columns - at)) for at in range(0, columns, packed.width)]

    whole = packed.shape[0] - 1
    for index in loop(0, whole):
        yield index, spans(panel)
    if left:
        yield whole, spans(left)


def _sum_tile(
    a: Array, tile: list[Value], start: Value, steps: Index, packed: Array, spans: list[Span]
) -> list[list[Value]]:
    sums = [[a.scratch(span.width) for span in spans] for _ in tile]
    for row_sums in sums:
        for total, span in zip(row_sums, spans, strict=True):
            total[Span(0, span.width)] = 0.0
    for step in loop(0, steps):
        factors = [packed[step, span] for span in spans]
        for row, row_sums in zip(tile, sums, strict=True):
            entry = a[row, start + step]
            for total, span, factor in zip(row_sums, spans, factors, strict=True):
                total[Span(0, span.width)] += entry * factor
    return [[total[Span(0, total.shape[0])] for total in row_sums] for row_sums in sums]


def _store(
    out: Array,
    tile: list[Value],
    columns: list[Span],
    sums: list[list[Value]],
    scale: Value,
    addends: list[Array],
) -> None:
    for place, column in enumerate(columns):
        # All rows are read before any is written, since a row may repeat.
        totals = [s[place] * scale + old[column] for s, old in zip(sums, addends, strict=True)]
        for row, total in zip(tile, totals, strict=True):
            out[row, column] = total
