"""Gather, multiply and scatter over pairs of atoms, without storing any message."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import torch

from headstart.models.kernels.compiler import kernel, require_first_order, require_one_type
from headstart.models.kernels.vectors import (
    Buffer,
    Number,
    Value,
    lanes,
    loop,
    prefetch_ahead,
    rows_of,
)


class Term(NamedTuple):
    """output += coefficient × harmonic × filter × the neighbour's feature, in each channel."""

    output: int = 0
    feature: int = 0
    harmonic: int = 0
    filter: int = 0
    coefficient: float = 1.0


def convolve(
    features: Sequence[torch.Tensor],
    filters: torch.Tensor,
    pairs: torch.Tensor,
    harmonics: torch.Tensor,
    terms: tuple[Term, ...],
    outputs: tuple[int, ...],
) -> tuple[torch.Tensor, ...]:
    """`ops.convolve` on the CPU, without a gradient for the harmonics."""
    if harmonics.requires_grad and torch.is_grad_enabled():
        raise NotImplementedError(
            "The fast path has no gradients with respect to positions or pair vectors. "
            "Build the model with fast=False."
        )
    require_one_type(filters, harmonics, *features)
    atoms, channels = len(features[0]), filters.shape[2]
    rows = sum(outputs), sum(f.shape[1] for f in features), harmonics.shape[1], filters.shape[1]
    if (
        any(used > given for used, given in zip(_rows_used(terms), rows, strict=True))
        or any(block.shape[::2] != (atoms, channels) for block in features)
        or (pairs.dtype, pairs.shape, len(harmonics))
        != (torch.int64, (2, len(filters)), len(filters))
        or (len(filters) and not 0 <= pairs.numpy().min() <= pairs.numpy().max() < atoms)
    ):
        raise ValueError("the features, filters, pairs, harmonics and terms do not match")
    geometry = [tensor.contiguous() for tensor in (*pairs, harmonics)]
    tensors = [tensor.contiguous() for tensor in (filters, *features)]
    result: tuple[torch.Tensor, ...] = _Convolve.apply(geometry, terms, outputs, *tensors)
    return result


@cache
def _rows_used(terms: tuple[Term, ...]) -> tuple[int, ...]:
    return tuple(1 + max(int(term[column]) for term in terms) for column in range(4))


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[torch.Tensor, ...]:
        ctx.geometry, ctx.terms, outputs, filters, *features = arguments
        ctx.save_for_backward(filters, *features)
        sums = [filters.new_zeros((len(features[0]), rows, filters.shape[2])) for rows in outputs]
        _convolve(*ctx.geometry, filters, features, sums, terms=ctx.terms)
        return tuple(sums)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        require_first_order()
        filters, *features = ctx.saved_tensors
        by_sums = [gradient.contiguous() for gradient in gradients]
        by_filters = torch.empty_like(filters)
        by_features = [torch.zeros_like(block) for block in features]
        _convolve_back(
            *ctx.geometry, filters, features, by_sums, by_filters, by_features, terms=ctx.terms
        )
        return None, None, None, by_filters, *by_features


def _directions(
    first: Value, second: Value, harmonics: Buffer, terms: tuple[Term, ...]
) -> list[tuple[Value, Value, list[tuple[Term, Value, int]]]]:
    """For both directions: the receiver, the sender, and each term with its size and sign."""
    # Sizes are shared between terms and directions, since a sign costs no instruction.
    sized = [(t, harmonics[t.harmonic] * abs(t.coefficient)) for t in terms]
    ahead = [(t, size, -1 if t.coefficient < 0 else 1) for t, size in sized]
    back = [(t, size, sign * (-1) ** math.isqrt(t.harmonic)) for t, size, sign in ahead]
    return [(first, second, ahead), (second, first, back)]


@kernel(fixed_shapes=True)
def _convolve(
    first: Buffer,
    second: Buffer,
    harmonics: Buffer,
    filters: Buffer,
    features: list[Buffer],
    sums: list[Buffer],
    *,
    terms: tuple[Term, ...],
) -> None:
    terms = tuple(sorted(terms, key=lambda term: term.filter))
    for pair in loop(0, filters.shape[0]):
        directions = _directions(first[pair], second[pair], harmonics.at(pair), terms)
        for span in lanes(filters):
            prefetch_ahead([filters], pair, span)
            weights = {k: filters[pair, k, span] for k in sorted({t.filter for t in terms})}
            for receiver, sender, factors in directions:
                inputs = [row[span] for row in rows_of(features, sender)]
                targets = rows_of(sums, receiver)
                for output in dict.fromkeys(term.output for term in terms):
                    total = targets[output][span]
                    for term, size, sign in factors:
                        if term.output == output:
                            total += weights[term.filter] * inputs[term.feature] * sign * size
                    targets[output][span] = total


@kernel(fixed_shapes=True)
def _convolve_back(
    first: Buffer,
    second: Buffer,
    harmonics: Buffer,
    filters: Buffer,
    features: list[Buffer],
    by_sums: list[Buffer],
    by_filters: Buffer,
    by_features: list[Buffer],
    *,
    terms: tuple[Term, ...],
) -> None:
    for pair in loop(0, filters.shape[0]):
        directions = _directions(first[pair], second[pair], harmonics.at(pair), terms)
        for span in lanes(filters):
            prefetch_ahead([filters, by_filters], pair, span)
            by_weights: dict[int, Number] = defaultdict(float)
            for receiver, sender, factors in directions:
                gradients, inputs = rows_of(by_sums, receiver), rows_of(features, sender)
                by_products: dict[tuple[int, int], Number] = defaultdict(float)
                for term, size, sign in factors:
                    by_products[term.filter, term.feature] += (
                        gradients[term.output][span] * sign * size
                    )
                by_inputs: dict[int, Number] = defaultdict(float)
                for (k, feature), by_product in by_products.items():
                    by_weights[k] += inputs[feature][span] * by_product
                    by_inputs[feature] += filters[pair, k, span] * by_product
                targets = rows_of(by_features, sender)
                for feature, by_input in by_inputs.items():
                    targets[feature][span] += by_input
            for k in range(filters.shape[1]):
                by_filters[pair, k, span] = by_weights[k]
