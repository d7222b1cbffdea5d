"""Sparse polynomials of an atom's features, channel by channel, with weights for each element."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from headstart.models.kernels.compiler import (
    kernel,
    require_first_order,
    require_groups,
    require_one_type,
)
from headstart.models.kernels.vectors import (
    Buffer,
    Number,
    Span,
    Value,
    lanes,
    loop,
    prefetch_ahead,
    rows_of,
)

type Monomial = tuple[int, ...]
"""The output row, then the input rows that are multiplied, ascending."""


@dataclass(frozen=True)
class Polynomials:
    """A monomial's coefficient is a fixed sparse combination of the weights."""

    monomials: tuple[Monomial, ...]
    outputs: tuple[int, ...]
    """The rows in each block of the result."""
    links: torch.Tensor
    """(links, 2): a monomial and a weight."""
    strengths: torch.Tensor
    """(links,)"""

    def __call__(
        self, blocks: Sequence[torch.Tensor], weights: torch.Tensor, groups: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        """Blocks are (atoms, rows, channels), and `weights` (groups, weights, channels).

        Group g is the atoms `groups[g]:groups[g + 1]`.
        """
        require_one_type(weights, *blocks)
        require_groups(groups, blocks)
        if len(weights) != len(groups) - 1 or any(b.shape[2] != weights.shape[2] for b in blocks):
            raise ValueError("the weights do not match the groups and channels")
        tensors = [tensor.contiguous() for tensor in (weights, *blocks)]
        result: tuple[torch.Tensor, ...] = _Evaluate.apply(self, groups, *tensors)
        return result


class _Evaluate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[torch.Tensor, ...]:
        table, groups, weights, *blocks = arguments
        ctx.save_for_backward(weights, *blocks)
        ctx.shared = groups, table.links, table.strengths.to(weights.dtype)
        ctx.monomials = table.monomials
        values = [weights.new_empty((len(blocks[0]), n, weights.shape[2])) for n in table.outputs]
        _evaluate(*ctx.shared, weights, blocks, values, monomials=ctx.monomials)
        return tuple(values)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        require_first_order()
        weights, *blocks = ctx.saved_tensors
        by_values = [gradient.contiguous() for gradient in gradients]
        by_weights = torch.zeros_like(weights)
        by_blocks = [torch.empty_like(block) for block in blocks]
        _evaluate_back(
            *ctx.shared, weights, blocks, by_values, by_weights, by_blocks, monomials=ctx.monomials
        )
        return None, None, by_weights, *by_blocks


class _Horner:
    """The monomials as a tree of shared prefixes, evaluated on one vector of channels."""

    def __init__(self, monomials: tuple[Monomial, ...], like: Buffer, span: Span) -> None:
        self.slots = {monomial: slot for slot, monomial in enumerate(monomials)}
        self.children: dict[Monomial, list[Monomial]] = defaultdict(list)
        for node in sorted({m[:n] for m in monomials for n in range(2, len(m) + 1)}):
            self.children[node[:-1]].append(node)
        self.like, self.lanes = like, Span(0, span.width)

    def zeros(self) -> Buffer:
        """One vector for each monomial."""
        table = self.like.scratch(len(self.slots), self.lanes.width)
        for slot in loop(0, len(self.slots)):
            table[slot, self.lanes] = 0.0
        return table

    def coefficients(self, links: Buffer, strengths: Buffer, weights: Buffer, span: Span) -> Buffer:
        table = self.zeros()
        for link in loop(0, links.shape[0]):
            table[links[link, 0], self.lanes] += strengths[link] * weights[links[link, 1], span]
        return table

    def value(self, node: Monomial, inputs: list[Value], coefficients: Buffer) -> Number:
        total: Number = coefficients[self.slots[node], self.lanes] if node in self.slots else 0.0
        for child in self.children[node]:
            total += inputs[child[-1]] * self.value(child, inputs, coefficients)
        return total

    def spread(
        self,
        node: Monomial,
        gradient: Value,
        inputs: list[Value],
        coefficients: Buffer,
        by_inputs: list[Number],
        by_coefficients: Buffer,
    ) -> Number:
        """`value`, which also adds what the gradient by this node's value owes to its parts."""
        total: Number = 0.0
        if node in self.slots:
            total = coefficients[self.slots[node], self.lanes]
            by_coefficients[self.slots[node], self.lanes] += gradient
        for child in self.children[node]:
            factor = inputs[child[-1]]
            rest = self.spread(
                child, gradient * factor, inputs, coefficients, by_inputs, by_coefficients
            )
            by_inputs[child[-1]] += gradient * rest
            total += factor * rest
        return total


def _read(blocks: list[Buffer], atom: Value, span: Span) -> list[Value]:
    prefetch_ahead(blocks, atom, span)
    return [row[span] for row in rows_of(blocks, atom)]


@kernel(fixed_shapes=True)
def _evaluate(
    groups: Buffer,
    links: Buffer,
    strengths: Buffer,
    weights: Buffer,
    blocks: list[Buffer],
    values: list[Buffer],
    *,
    monomials: tuple[Monomial, ...],
) -> None:
    for group in loop(0, weights.shape[0]):
        for span in lanes(weights):
            tree = _Horner(monomials, weights, span)
            coefficients = tree.coefficients(links, strengths, weights.at(group), span)
            for atom in loop(groups[group], groups[group + 1]):
                inputs = _read(blocks, atom, span)
                for output, row in enumerate(rows_of(values, atom)):
                    row[span] = tree.value((output,), inputs, coefficients)


@kernel(fixed_shapes=True)
def _evaluate_back(
    groups: Buffer,
    links: Buffer,
    strengths: Buffer,
    weights: Buffer,
    blocks: list[Buffer],
    by_values: list[Buffer],
    by_weights: Buffer,
    by_blocks: list[Buffer],
    *,
    monomials: tuple[Monomial, ...],
) -> None:
    for group in loop(0, weights.shape[0]):
        for span in lanes(weights):
            tree = _Horner(monomials, weights, span)
            coefficients = tree.coefficients(links, strengths, weights.at(group), span)
            by_coefficients = tree.zeros()
            for atom in loop(groups[group], groups[group + 1]):
                inputs = _read(blocks, atom, span)
                prefetch_ahead(by_blocks, atom, span)
                by_inputs: list[Number] = [0.0] * len(inputs)
                for output, gradient in enumerate(_read(by_values, atom, span)):
                    tree.spread(
                        (output,), gradient, inputs, coefficients, by_inputs, by_coefficients
                    )
                for row, by_input in zip(rows_of(by_blocks, atom), by_inputs, strict=True):
                    row[span] = by_input
            for link in loop(0, links.shape[0]):
                share = strengths[link] * by_coefficients[links[link, 0], tree.lanes]
                by_weights[group, links[link, 1], span] += share
