"""Gather, multiply and scatter over pairs of atoms, without storing any message."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import torch

from headstart.models.kernels.compiler import kernel, require_one_type
from headstart.models.kernels.vectors import (
    Array,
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
    features: torch.Tensor,
    filters: torch.Tensor,
    pairs: torch.Tensor,
    harmonics: torch.Tensor | None = None,
    terms: tuple[Term, ...] = (Term(),),
) -> torch.Tensor:
    """Each atom's sum of `terms` over its neighbours, shape (atoms, outputs, channels).

    `features` is (atoms, any, channels), and `filters` (pairs, any, channels) serves both
    directions of `Graph.pairs`. Column l² + m of `harmonics` (pairs, any) holds a harmonic of
    degree l for the first atom of the pair; the second sees it times (−1)ˡ. They get no gradient.
    """
    outputs = (_rows_used(terms)[0],)
    return convolve_blocks([features], filters, pairs, harmonics, terms, outputs)[0]


def convolve_blocks(
    features: Sequence[torch.Tensor],
    filters: torch.Tensor,
    pairs: torch.Tensor,
    harmonics: torch.Tensor | None,
    terms: tuple[Term, ...],
    outputs: tuple[int, ...],
) -> tuple[torch.Tensor, ...]:
    """`convolve` on features cut into blocks of rows, giving blocks of `outputs` rows."""
    if harmonics is None:
        harmonics = filters.new_ones((len(filters), 1))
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
        filters, *features = ctx.saved_tensors
        by_sums = [gradient.contiguous() for gradient in gradients]
        by_filters = torch.empty_like(filters)
        by_features = [torch.zeros_like(block) for block in features]
        _convolve_back(
            *ctx.geometry, filters, features, by_sums, by_filters, by_features, terms=ctx.terms
        )
        return None, None, None, by_filters, *by_features


def _directions(
    first: Value, second: Value, harmonics: Array, terms: tuple[Term, ...]
) -> list[tuple[Value, Value, list[tuple[Term, Value, int]]]]:
    """For both directions: the receiver, the sender, and each term with its size and sign."""
    # Sizes are shared between terms and directions, since a sign costs no instruction.
    sized = [(t, harmonics[t.harmonic] * abs(t.coefficient)) for t in terms]
    ahead = [(t, size, -1 if t.coefficient < 0 else 1) for t, size in sized]
    back = [(t, size, sign * (-1) ** math.isqrt(t.harmonic)) for t, size, sign in ahead]
    return [(first, second, ahead), (second, first, back)]


@kernel(fixed_shapes=True)
def _convolve(
    first: Array,
    second: Array,
    harmonics: Array,
    filters: Array,
    features: list[Array],
    sums: list[Array],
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
    first: Array,
    second: Array,
    harmonics: Array,
    filters: Array,
    features: list[Array],
    by_sums: list[Array],
    by_filters: Array,
    by_features: list[Array],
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


def convolve_in_torch(
    features: Sequence[torch.Tensor],
    filters: torch.Tensor,
    pairs: torch.Tensor,
    harmonics: torch.Tensor,
    terms: tuple[Term, ...],
    outputs: tuple[int, ...],
) -> tuple[torch.Tensor, ...]:
    """`convolve_blocks` for any device."""
    rows = torch.cat(list(features), dim=1)
    output, feature, harmonic, path = torch.tensor([t[:4] for t in terms], device=rows.device).T
    sizes = harmonics[:, harmonic] * rows.new_tensor([t.coefficient for t in terms])
    weights = filters.index_select(1, path) * sizes[..., None]
    sent = rows.index_select(1, feature)
    ahead, back = (
        torch.zeros_like(sent).index_add(0, receivers, weights * sent.index_select(0, senders))
        for receivers, senders in (pairs, pairs.flip(0))
    )
    parity = rows.new_tensor([(-1) ** math.isqrt(t.harmonic) for t in terms])
    sums = rows.new_zeros((len(rows), sum(outputs), rows.shape[2]))
    return tuple(sums.index_add(1, output, ahead + parity[:, None] * back).split(list(outputs), 1))
