"""The operations that networks are built from, and the one place that picks their back end.

On the fast path, tensors on the CPU go to our kernels, and convolutions on a GPU to cuEquivariance
if that is installed. All else goes to plain torch.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from headstart.models import fused
from headstart.models.kernels import convolution, layers
from headstart.models.kernels import linear as linear_kernels
from headstart.models.kernels.convolution import Term

_chosen = threading.local()  # torch.compile cannot read a context variable


@contextmanager
def back_end(*, fast: bool) -> Iterator[None]:
    """A network makes its forward pass inside this, so that its modules need no flag."""
    before, _chosen.fast = _is_fast(), fast
    try:
        yield
    finally:
        _chosen.fast = before


def _is_fast() -> bool:
    return getattr(_chosen, "fast", False)


def on_kernels(tensor: torch.Tensor) -> bool:
    """Whether the kernels serve this tensor. A model asks before it uses kernels of its own."""
    return _is_fast() and tensor.is_cpu


def on_gpu_path(tensor: torch.Tensor) -> bool:
    """Whether this pass may be captured. No shape and no branch may then depend on a value."""
    return _is_fast() and not on_kernels(tensor)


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
    return mix_in_groups(blocks, matrices.flatten(), [scale] * len(blocks), matrices.shape[2])


def mix_in_groups(
    blocks: Sequence[torch.Tensor],
    weights: torch.Tensor,
    scales: Sequence[float],
    outputs: int,
    groups: torch.Tensor | None = None,
) -> Sequence[torch.Tensor]:
    """Multiply each block by its own scaled matrix.

    `weights` holds the matrices one after another, each as (inputs, groups, outputs). Group g is
    the items `groups[g]:groups[g + 1]` of blocks (items, rows, inputs); by default all form one.
    """
    if on_kernels(weights):
        return linear_kernels.mix(blocks, weights, scales, outputs, groups)
    count = 1 if groups is None else len(groups) - 1
    matrices = weights.view(-1, count * outputs).split([block.shape[-1] for block in blocks])
    products = [b @ (m * scale) for b, m, scale in zip(blocks, matrices, scales, strict=True)]
    if groups is None:
        return products
    members = membership(groups, len(blocks[0]))[:, None, :, None]
    return [(product.unflatten(2, (count, outputs)) * members).sum(2) for product in products]


def membership(groups: torch.Tensor, items: int) -> torch.Tensor:
    """(items, groups): whether each item lies in `groups[g]:groups[g + 1]`."""
    places = torch.arange(items, device=groups.device)[:, None]
    return (groups[:-1] <= places) & (places < groups[1:])


def sum_rows(
    values: torch.Tensor, sources: torch.Tensor, targets: torch.Tensor, count: int
) -> torch.Tensor:
    """`count` rows, where each `values[sources[k]]` is added to row `targets[k]`."""
    if on_kernels(values):
        return layers.sum_rows(values, sources, targets, count)
    totals = values.new_zeros((count, values.shape[1]))
    return totals.index_add(0, targets, values.index_select(0, sources))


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
    summing = fused.convolve if _is_fast() and fused.serves(rows) else _convolve_in_torch
    return tuple(summing(rows, filters, pairs, harmonics, terms, sum(outputs)).split(outputs, 1))


def _convolve_in_torch(
    rows: torch.Tensor,
    filters: torch.Tensor,
    pairs: torch.Tensor,
    harmonics: torch.Tensor,
    terms: tuple[Term, ...],
    outputs: int,
) -> torch.Tensor:
    output, feature, harmonic, path = torch.tensor([t[:4] for t in terms], device=rows.device).T
    sizes = harmonics[:, harmonic] * rows.new_tensor([t.coefficient for t in terms])
    weights = filters.index_select(1, path) * sizes[..., None]
    sent = rows.index_select(1, feature)
    ahead, back = (
        torch.zeros_like(sent).index_add(0, receivers, weights * sent.index_select(0, senders))
        for receivers, senders in (pairs, pairs.flip(0))
    )
    parity = rows.new_tensor([(-1) ** math.isqrt(t.harmonic) for t in terms])
    sums = rows.new_zeros((len(rows), outputs, rows.shape[2]))
    return sums.index_add(1, output, ahead + parity[:, None] * back)
