"""The operations that networks are built from, and the one place that picks their back end.

On the fast path, tensors on the CPU go to our kernels. All others go to plain torch.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import torch

from headstart.models.kernels import convolution
from headstart.models.kernels import linear as linear_kernels
from headstart.models.kernels.convolution import Term

_FAST = ContextVar("fast", default=False)


@contextmanager
def back_end(*, fast: bool) -> Iterator[None]:
    """A network makes its forward pass inside this, so that its modules need no flag."""
    token = _FAST.set(fast)
    try:
        yield
    finally:
        _FAST.reset(token)


def on_kernels(tensor: torch.Tensor) -> bool:
    """Whether the kernels serve this tensor. A model asks before it uses kernels of its own."""
    return _FAST.get() and tensor.is_cpu


def linear(
    inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None
) -> torch.Tensor:
    """`torch.nn.functional.linear` on (rows, inputs)."""
    if on_kernels(inputs):
        return linear_kernels.linear(inputs, weight, bias)
    return torch.nn.functional.linear(inputs, weight, bias)


def mix(
    blocks: Sequence[torch.Tensor], matrices: torch.Tensor, scale: float
) -> Sequence[torch.Tensor]:
    """Multiply each block (..., inputs) by its own of `matrices` (blocks, inputs, outputs)."""
    if on_kernels(matrices):
        scales = [scale] * len(blocks)
        return linear_kernels.mix(blocks, matrices.flatten(), scales, matrices.shape[2])
    return [block @ matrix for block, matrix in zip(blocks, matrices * scale, strict=True)]


def convolve(
    features: Sequence[torch.Tensor],
    filters: torch.Tensor,
    pairs: torch.Tensor,
    harmonics: torch.Tensor,
    terms: tuple[Term, ...],
    outputs: tuple[int, ...],
) -> tuple[torch.Tensor, ...]:
    """Each atom's sum of `terms` over its neighbours, in blocks (atoms, `outputs[n]`, channels).

    `features` are blocks (atoms, any, channels), whose rows the terms number through. `filters`
    (pairs, any, channels) serves both directions of `Graph.pairs`. Column l² + m of `harmonics`
    (pairs, any) holds a harmonic of degree l for the first atom of the pair; the second sees it
    times (−1)ˡ.
    """
    if on_kernels(filters):
        return convolution.convolve(features, filters, pairs, harmonics, terms, outputs)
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
