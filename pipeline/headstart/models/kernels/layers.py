"""Differentiable layers, written on NumPy arrays so that several can share one autograd node."""

from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray

from headstart.models.kernels.compiler import require_first_order
from headstart.models.kernels.linear import product

Array = NDArray[Any]
Pullback = Callable[[Array], Sequence[Any]]
"""From the gradient of a layer's result to those of its inputs, in order; None where unwanted."""
Differentiable = Callable[..., tuple[Array, Pullback]]


def apply(layer: Differentiable, *inputs: Any) -> torch.Tensor:
    """Run `layer` under autograd, on the CPU. It receives tensors as contiguous arrays."""
    result: torch.Tensor = _Node.apply(layer, *inputs)
    return result


class _Node(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, layer: Differentiable, *inputs: Any) -> torch.Tensor:
        result, ctx.pullback = layer(*map(_as_array, inputs))
        return torch.from_numpy(result)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> Any:
        require_first_order()
        gradients = ctx.pullback(_as_array(gradient))
        del ctx.pullback  # frees the activations, as torch's own nodes do
        return None, *(None if each is None else torch.from_numpy(each) for each in gradients)


def _as_array(value: Any) -> Any:
    return value.detach().contiguous().numpy() if isinstance(value, torch.Tensor) else value


def affine(
    x: Array, weight: Array, bias: Array | None, *, fixed_input: bool = False
) -> tuple[Array, Pullback]:
    """x Wᵀ + b, for matrices or stacks of them. A fixed input gets no gradient."""
    inputs, matrix = torch.from_numpy(x), torch.from_numpy(weight)

    def pullback(gradient: Array) -> Sequence[Array | None]:
        tensor = torch.from_numpy(gradient)
        # The wider of the two axes fills the processor's vectors better.
        narrow = 2 * x.shape[-1] < gradient.shape[-1]
        by_weight = product(inputs.mT, tensor).mT if narrow else product(tensor.mT, inputs)
        return (
            None if fixed_input else product(tensor, matrix).numpy(),
            by_weight.numpy(),
            None if bias is None else np.ones(x.shape[-2], x.dtype) @ gradient,
        )

    offset = None if bias is None else torch.from_numpy(bias)
    return product(inputs, matrix.mT, offset).numpy(), pullback


def sum_rows(values: torch.Tensor, sources: Array, targets: Array, count: int) -> torch.Tensor:
    """`count` rows, where each `values[sources[k]]` is added to row `targets[k]`."""
    return apply(_sum_rows, values, sources, targets, count)


def _sum_rows(values: Array, sources: Array, targets: Array, count: int) -> tuple[Array, Pullback]:
    def pullback(gradient: Array) -> Sequence[Array | None]:
        return _scatter(gradient, targets, sources, len(values)), None, None, None

    return _scatter(values, sources, targets, count), pullback


@numba.njit(cache=True)
def _scatter(values: Array, sources: Array, targets: Array, count: int) -> Array:
    totals = np.zeros((count, values.shape[1]), values.dtype)
    for k in range(len(sources)):
        source, target = sources[k], targets[k]
        for channel in range(values.shape[1]):
            totals[target, channel] += values[source, channel]
    return totals
