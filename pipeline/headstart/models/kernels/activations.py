"""Activations that make one pass over memory, with an exponential that LLVM can vectorise."""

import math
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from headstart.models.kernels.layers import Array, Pullback

# No flag that assumes finite values: a diverging run must still show its NaN.
_kernel = numba.njit(cache=True, fastmath={"contract"}, error_model="numpy")

_ZERO, _ONE, _TWO, _THREE = (np.float32(n) for n in range(4))
_FLOOR = np.float32(-60)
_LOG2_E = np.float32(math.log2(math.e))
_LN2_HEAD = np.float32(355 / 512)
_LN2_TAIL = np.float32(math.log(2) - 355 / 512)
_EXP_SERIES = tuple(np.float32(1 / math.factorial(n)) for n in range(7, -1, -1))
_ATANH_SERIES = tuple(np.float32(1 / n) for n in range(15, 0, -2))


def shifted_softplus(x: Array) -> tuple[Array, Pullback]:
    """log((1 + eˣ) / 2)."""
    values, slopes = np.empty_like(x), np.empty_like(x)
    _shifted_softplus(x.reshape(-1), values.reshape(-1), slopes.reshape(-1))
    return values, lambda gradient: [np.multiply(gradient, slopes, out=slopes)]


def swish(x: Array, alpha: Array, beta: Array) -> tuple[Array, Pullback]:
    """α x sigmoid(β x), for `x` (copies, rows, features) and α and β (copies, features)."""

    def pullback(gradient: Array) -> Sequence[Array]:
        gradients: Sequence[Array] = _swish_gradients(x, alpha, beta, gradient)
        return gradients

    return _swish(x, alpha, beta), pullback


def _exp(x: Any) -> Any:
    """eˣ for x ≤ 0."""
    return math.exp(x)


def _atanh(x: Any) -> Any:
    """For |x| ≤ 1/3."""
    return math.atanh(x)


@overload(_exp, jit_options={"fastmath": {"contract"}, "forceinline": True})
def _exp_in_float32(x: Any) -> Any:
    def series(x: Any) -> Any:
        x = _FLOOR if x < _FLOOR else x
        power = np.rint(x * _LOG2_E)
        rest = x - power * _LN2_HEAD - power * _LN2_TAIL
        total = _ZERO
        for coefficient in _EXP_SERIES:
            total = total * rest + coefficient
        power = power if power <= _ZERO else _ZERO  # NaN has no integer
        return total * np.int32((np.int32(power) + 127) << 23).view(np.float32)

    return series if x == numba.float32 else _exp


@overload(_atanh, jit_options={"fastmath": {"contract"}, "forceinline": True})
def _atanh_in_float32(x: Any) -> Any:
    def series(x: Any) -> Any:
        total = _ZERO
        for coefficient in _ATANH_SERIES:
            total = total * (x * x) + coefficient
        return total * x

    return series if x == numba.float32 else _atanh


@numba.njit(inline="always")
def _sigmoid(x: Any, decay: Any) -> Any:
    """`decay` is exp(−|x|)."""
    return (decay if x < _ZERO else _ONE) / (_ONE + decay)


@_kernel
def _shifted_softplus(x: Array, values: Array, slopes: Array) -> None:
    for i in range(len(x)):
        value = x[i]
        decay = _exp(-abs(value))
        ramp = value if value > _ZERO else _ZERO
        values[i] = ramp + _TWO * _atanh((decay - _ONE) / (decay + _THREE))
        slopes[i] = _sigmoid(value, decay)


@_kernel
def _swish(x: Array, alpha: Array, beta: Array) -> Array:
    values = np.empty_like(x)
    for copy in range(x.shape[0]):
        for row in range(x.shape[1]):
            for f in range(x.shape[2]):
                value = x[copy, row, f]
                scaled = beta[copy, f] * value
                values[copy, row, f] = alpha[copy, f] * value * _sigmoid(scaled, _exp(-abs(scaled)))
    return values


@_kernel
def _swish_gradients(
    x: Array, alpha: Array, beta: Array, gradient: Array
) -> tuple[Array, Array, Array]:
    by_x, by_alpha, by_beta = np.empty_like(x), np.zeros_like(alpha), np.zeros_like(beta)
    for copy in range(x.shape[0]):
        for row in range(x.shape[1]):
            for f in range(x.shape[2]):
                value, a, b = x[copy, row, f], alpha[copy, f], beta[copy, f]
                gate = _sigmoid(b * value, _exp(-abs(b * value)))
                gated = gradient[copy, row, f] * gate
                by_scaled = gated * a * value * (_ONE - gate)
                by_x[copy, row, f] = gated * a + by_scaled * b
                by_alpha[copy, f] += gated * value
                by_beta[copy, f] += by_scaled * value
    return by_x, by_alpha, by_beta
