"""Sparse sums of products as single GPU kernels, from cuEquivariance where that is installed."""

import math
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import torch

from headstart.models.kernels.convolution import Term

LIBRARIES = ("cuequivariance-torch",) if find_spec("cuequivariance_ops_torch") else ()

type Operand = tuple[int, int]
"""Its rows and their width, which is 0 for rows of one number that serves all channels."""
type Path = tuple[tuple[int, ...], float]
"""A row of each operand, and a coefficient."""
type Paths = dict[tuple[int, ...], list[Path]]
"""For each list of operands, whose product is added to the last."""

_convolutions: dict[object, Any] = {}  # torch.compile would trace through `functools.cache`


def serves(tensor: torch.Tensor) -> bool:
    return bool(LIBRARIES) and tensor.is_cuda


def sum_of_products(inputs: Sequence[Operand], outputs: Sequence[Operand], paths: Paths) -> Any:
    """A module from flat inputs to flat outputs. `paths` numbers both through."""
    import cuequivariance as cue
    from cuequivariance_torch import SegmentedPolynomial

    shapes = [[(width,) if width else ()] * rows for rows, width in (*inputs, *outputs)]
    operations = []
    for operands, products in paths.items():
        subscripts = ",".join("u" * len(shapes[operand][0]) for operand in operands)
        product = cue.SegmentedTensorProduct.from_subscripts(subscripts)
        for place, operand in enumerate(operands):
            product.add_segments(place, shapes[operand])
        for rows, coefficient in products:
            product.add_path(*rows, c=coefficient)
        operations.append((cue.Operation(operands), product))
    buffers = [cue.SegmentedOperand(segments) for segments in shapes]
    polynomial = cue.SegmentedPolynomial(buffers[: len(inputs)], buffers[len(inputs) :], operations)
    return SegmentedPolynomial(polynomial, method="uniform_1d" if LIBRARIES else "naive")


def convolve(
    rows: torch.Tensor,
    filters: torch.Tensor,
    pairs: torch.Tensor,
    harmonics: torch.Tensor,
    terms: tuple[Term, ...],
    outputs: int,
) -> torch.Tensor:
    """`ops.convolve` on joined blocks. Each filter is read once, for both directions."""
    channels = rows.shape[2]
    sizes = channels, rows.shape[1], filters.shape[1], harmonics.shape[1], outputs
    key = tuple(map(tuple, terms)), sizes
    if key not in _convolutions:
        _convolutions[key] = _convolution(terms, *sizes)
    flat, (first, second) = rows.flatten(1), pairs
    ahead, back = _convolutions[key](
        [flat, flat, filters.flatten(1), harmonics],
        input_indices={0: second, 1: first},
        output_shapes={0: flat, 1: flat},
        output_indices={0: first, 1: second},
    )
    sums: torch.Tensor = (ahead + back).unflatten(1, (outputs, channels))
    return sums


def _convolution(
    terms: tuple[Term, ...], channels: int, features: int, filters: int, harmonics: int, sums: int
) -> Any:
    ahead: list[Path] = [
        ((t.feature, t.filter, t.harmonic, t.output), t.coefficient) for t in terms
    ]
    back = [(rows, size * (-1) ** math.isqrt(rows[2])) for rows, size in ahead]
    inputs = [(features, channels), (features, channels), (filters, channels), (harmonics, 0)]
    return sum_of_products(
        inputs, [(sums, channels)] * 2, {(0, 2, 3, 4): ahead, (1, 2, 3, 5): back}
    )
