"""Gather, multiply and scatter over pairs of atoms, without storing any message."""

from typing import Any, NamedTuple

import numba
import numpy as np
import torch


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
    """Each atom's sum of `terms` over its neighbours, shape (atoms, outputs, channels)."""
    if harmonics is None:
        harmonics = filters.new_ones((len(filters), 1))
    table = np.array([(*t[:4], (-1) ** int(t.harmonic**0.5)) for t in terms])
    coefficients = np.array([t.coefficient for t in terms], filters.detach().numpy().dtype)
    result: torch.Tensor = _Convolve.apply(features, filters, pairs, harmonics, table, coefficients)
    return result


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> torch.Tensor:
        ctx.arrays = [t.detach().contiguous().numpy() for t in inputs[:4]] + list(inputs[4:])
        x = inputs[0]
        out = x.new_zeros((len(x), inputs[4][:, 0].max() + 1, x.shape[2]))
        _forward(*ctx.arrays, out.numpy())
        return out

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> Any:
        dx, dw = np.zeros_like(ctx.arrays[0]), np.zeros_like(ctx.arrays[1])
        _backward(*ctx.arrays, grad.contiguous().numpy(), dx, dw)
        return torch.from_numpy(dx), torch.from_numpy(dw), None, None, None, None


@numba.njit(cache=True, fastmath=True)
def _forward(x, w, pairs, y, table, coefficients, out):
    for p in range(len(w)):
        for side in range(2):
            i, j = pairs[side, p], pairs[1 - side, p]
            for t in range(len(table)):
                o, f, h, k, parity = table[t]
                a = coefficients[t] * y[p, h]
                if side and parity < 0:
                    a = -a
                for c in range(x.shape[2]):
                    out[i, o, c] += a * w[p, k, c] * x[j, f, c]


@numba.njit(cache=True, fastmath=True)
def _backward(x, w, pairs, y, table, coefficients, grad, dx, dw):
    for p in range(len(w)):
        for side in range(2):
            i, j = pairs[side, p], pairs[1 - side, p]
            for t in range(len(table)):
                o, f, h, k, parity = table[t]
                a = coefficients[t] * y[p, h]
                if side and parity < 0:
                    a = -a
                for c in range(x.shape[2]):
                    dx[j, f, c] += a * w[p, k, c] * grad[i, o, c]
                for c in range(x.shape[2]):
                    dw[p, k, c] += a * x[j, f, c] * grad[i, o, c]
