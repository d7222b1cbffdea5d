"""Exact softmax attention within each molecule, without padding."""

import math
from collections.abc import Sequence

import numba
import numpy as np

from headstart.models.kernels.layers import Array, Pullback

_kernel = numba.njit(cache=True, fastmath={"contract", "reassoc"}, error_model="numpy")


def attention(stack: Array, offsets: Array) -> tuple[Array, Pullback]:
    """`stack` is the queries, keys and values, shape (3, atoms, features)."""
    scale = stack.dtype.type(stack.shape[2] ** -0.5)
    shares = np.empty((np.diff(offsets) ** 2).sum(), stack.dtype)
    result = np.zeros_like(stack[0])
    _attend(stack, offsets, scale, shares, result)

    def pullback(gradient: Array) -> Sequence[Array | None]:
        by_stack = np.zeros_like(stack)
        _attend_gradients(stack, offsets, scale, shares, gradient, by_stack)
        return by_stack, None

    return result, pullback


@numba.njit(inline="always")
def _dots(left: Array, i: int, right: Array, start: int, out: Array) -> None:
    for j in range(len(out)):
        total = np.float32(0)
        for f in range(left.shape[1]):
            total += left[i, f] * right[np.uint64(start + j), f]
        out[j] = total


@numba.njit(inline="always")
def _add_row(target: Array, i: int, factor: float, source: Array, j: int) -> None:
    for f in range(target.shape[1]):
        target[i, f] += factor * source[j, f]


@_kernel
def _attend(stack: Array, offsets: Array, scale: float, shares: Array, result: Array) -> None:
    queries, keys, values = stack[0], stack[1], stack[2]
    used = 0
    for molecule in range(len(offsets) - 1):
        start, end = offsets[molecule], offsets[molecule + 1]
        for i in range(start, end):
            row = shares[used : used + end - start]
            used += len(row)
            _dots(queries, i, keys, start, row)
            largest = row.max()
            for j in range(len(row)):
                row[j] = math.exp((row[j] - largest) * scale)
            row /= row.sum()
            for j in range(len(row)):
                _add_row(result, i, row[j], values, start + j)


@_kernel
def _attend_gradients(
    stack: Array, offsets: Array, scale: float, shares: Array, gradient: Array, by_stack: Array
) -> None:
    queries, keys, values = stack[0], stack[1], stack[2]
    by_queries, by_keys, by_values = by_stack[0], by_stack[1], by_stack[2]
    used = 0
    for molecule in range(len(offsets) - 1):
        start, end = offsets[molecule], offsets[molecule + 1]
        by_row = np.empty(end - start, stack.dtype)
        for i in range(start, end):
            row = shares[used : used + end - start]
            used += len(row)
            _dots(gradient, i, values, start, by_row)
            mean = np.float32(0)
            for j in range(len(row)):
                mean += row[j] * by_row[j]
            for j in range(len(row)):
                by_score = row[j] * (by_row[j] - mean) * scale
                _add_row(by_values, start + j, row[j], gradient, i)
                _add_row(by_queries, i, by_score, keys, start + j)
                _add_row(by_keys, start + j, by_score, queries, i)
