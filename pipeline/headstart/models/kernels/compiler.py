"""Compile a kernel for its arguments with numba, keep it on disk, and call it on tensors."""

import hashlib
import inspect
import math
import struct
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, wraps
from itertools import count
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import torch
from llvmlite import ir
from numba.extending import intrinsic

from headstart.models.kernels import vectors
from headstart.models.kernels.vectors import BUILDER, INDEX, Buffer, Value

type Body = Callable[..., None]

_KINDS = {torch.float32: ir.FloatType(), torch.float64: ir.DoubleType(), torch.int64: INDEX}


def kernel(*, fixed_shapes: bool) -> Callable[[Body], Body]:
    """Make a function written in the language of `vectors` callable on CPU tensors.

    A tensor reaches the body as a `Buffer`, a float as a `Value`, and a list as a list of them.
    Keyword arguments are constants, and the body is compiled for each choice of them. With
    `fixed_shapes`, so is every axis but the first, and tensors must be contiguous.
    """

    def decorate(body: Body) -> Body:
        @wraps(body)
        def call(*arguments: Any, **constants: Hashable) -> None:
            words: list[int] = []
            layout = _flatten(arguments, words, fixed_shapes)
            _compile(body, layout, tuple(constants.items()))(struct.pack(f"{len(words)}q", *words))

        return call

    return decorate


def _flatten(arguments: Sequence[Any], words: list[int], fixed_shapes: bool) -> tuple[Any, ...]:
    """Append what varies between calls to `words`, and return what is compiled in."""
    layout: list[tuple[Any, ...]] = []
    for each in arguments:
        if each is None:
            layout.append(("none",))
        elif type(each) is float:
            words += struct.unpack("q", struct.pack("d", each))
            layout.append(("real",))
        elif type(each) is list:
            layout.append(("list", *_flatten(each, words, fixed_shapes)))
        elif not each.is_cpu or (fixed_shapes and not each.is_contiguous()):
            raise ValueError("this kernel takes contiguous tensors on the CPU")
        elif fixed_shapes:
            length, *others = each.shape
            words += (each.data_ptr(), length)
            layout.append(("fixed", each.dtype, *others))
        else:
            strides = each.stride()
            words += (each.data_ptr(), *each.shape, *strides)
            layout.append(("strided", each.dtype, len(strides), strides[-1] == 1))
    return tuple(layout)


def _rebuild(layout: Any, words: Iterator[Value]) -> Any:
    """The inverse of `_flatten` for one argument, inside the kernel."""
    form, *details = layout
    if form == "none":
        return None
    if form == "real":
        return Value(BUILDER.get().bitcast(next(words).code, ir.DoubleType()))
    if form == "list":
        return [_rebuild(each, words) for each in details]
    kind = _KINDS[details.pop(0)]
    pointer = BUILDER.get().inttoptr(next(words).code, kind.as_pointer())
    if form == "fixed":
        steps = [math.prod(details[axis:]) for axis in range(len(details) + 1)]
        return Buffer(pointer, kind, [next(words), *details], steps)
    axes, contiguous = details
    shape, strides = ([next(words) for _ in range(axes)] for _ in range(2))
    return Buffer(pointer, kind, shape, [*strides[:-1], 1 if contiguous else strides[-1]])


def _entry(words: Any) -> None:
    """Each kernel is a copy of this function, in whose globals `emit` is the kernel's code."""
    emit(words)  # type: ignore[name-defined]  # noqa: F821


@cache
def _compile(body: Body, layout: Any, constants: tuple[tuple[str, Hashable], ...]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Otherwise each vector that spills to the stack straddles two cache lines.
        builder.function.attributes.alignstack = vectors.vector_bytes()
        builder.function.attributes.add("noinline")
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        words = Buffer(builder.bitcast(data, INDEX.as_pointer()), INDEX, (), (1,))
        token = BUILDER.set(builder)
        try:
            body(*_rebuild(("list", *layout), (words[n] for n in count())), **dict(constants))
        finally:
            BUILDER.reset(token)
        return context.get_dummy_value()

    emit = intrinsic(lambda _, words: (numba.void(words), generate))
    # numba files its cache under a function's name, so the name covers all that shapes the code.
    sources = [Path(inspect.getfile(part)).read_bytes() for part in (body, vectors, _entry)]
    recipe = repr((sources, layout, constants, vectors.processor()))
    name = f"{body.__name__}_{hashlib.sha256(recipe.encode()).hexdigest()[:20]}"
    code = _entry.__code__.replace(co_name=name, co_qualname=name)
    return numba.njit(cache=True)(FunctionType(code, {"__name__": __name__, "emit": emit}))


def require_one_type(*tensors: torch.Tensor) -> None:
    """Kernels read raw memory, so what torch would refuse must be refused before them."""
    if {tensor.dtype for tensor in tensors} not in ({torch.float32}, {torch.float64}):
        raise ValueError("the tensors must be all float32 or all float64")


def require_first_order() -> None:
    """For a backward pass: autograd cannot see into a kernel, and would take it for a constant."""
    if torch.is_grad_enabled():
        raise NotImplementedError(
            "The fast path has no gradients of gradients. Build the model with fast=False."
        )


def require_groups(groups: torch.Tensor, blocks: Sequence[torch.Tensor]) -> None:
    limits = groups.tolist()
    if limits != sorted(limits) or any((limits[0], limits[-1]) != (0, b.shape[0]) for b in blocks):
        raise ValueError("the groups must cover the first axis in order")
