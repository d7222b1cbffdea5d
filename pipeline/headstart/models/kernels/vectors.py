"""The language of the kernels: numbers, arrays and loops that emit LLVM vector code.

A kernel's body runs once, when it is compiled. Python's own loops therefore unroll, which lets a
table of terms become straight-line code in registers; `loop` and `lanes` remain as machine loops.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils
from numba.core.registry import cpu_target

BUILDER: ContextVar[Any] = ContextVar("builder")
INDEX = ir.IntType(64)
_LANE = ir.IntType(32)

type Number = Value | float
type Index = Value | int


@cache
def processor() -> str:
    """The name and features of the processor that numba compiles for."""
    return ",".join(cpu_target.target_context.codegen().magic_tuple())


def vector_bytes() -> int:
    features = processor().split(",")
    return 64 if "+avx512f" in features else 32 if "+avx" in features else 16


@dataclass(frozen=True)
class Value:
    """An index, a real number or a vector of them. A scalar meets a vector in every lane."""

    code: Any

    def _apply(self, operation: str, other: Number) -> "Value":
        kind = self.code.type
        if isinstance(other, Value) and isinstance(other.code.type, ir.VectorType):
            kind = other.code.type
        operands = _as(kind, self), _as(kind, other)
        if kind == INDEX:
            return Value(getattr(BUILDER.get(), operation)(*operands))
        return Value(getattr(BUILDER.get(), f"f{operation}")(*operands, flags=("contract",)))

    def __add__(self, other: Number) -> "Value":
        return self if other == 0 else self._apply("add", other)

    def __sub__(self, other: Number) -> "Value":
        return self._apply("sub", other)

    def __mul__(self, other: Number) -> "Value":
        return self._apply("mul", other)

    def __floordiv__(self, other: Index) -> "Value":
        return self._apply("sdiv", other)

    def __rfloordiv__(self, other: int) -> "Value":
        return Value(INDEX(other)) // self

    def cast(self, kind: Any) -> "Value":
        """A float64 as the given type of real number."""
        return Value(BUILDER.get().fptrunc(self.code, kind))

    __radd__ = __add__
    __rmul__ = __mul__


def _as(kind: Any, number: Number) -> Any:
    if not isinstance(number, Value):
        return kind([number] * kind.count if isinstance(kind, ir.VectorType) else number)
    if number.code.type == kind:
        return number.code
    first = BUILDER.get().insert_element(kind(ir.Undefined), number.code, _LANE(0))
    return BUILDER.get().shuffle_vector(first, first, ir.VectorType(_LANE, kind.count)(None))


def _less(left: Index, right: Index) -> Any:
    return BUILDER.get().icmp_signed("<", _as(INDEX, left), _as(INDEX, right))


def smaller(left: Index, right: Index) -> Value:
    return Value(BUILDER.get().select(_less(left, right), _as(INDEX, left), _as(INDEX, right)))


def if_less(left: Index, right: Index) -> AbstractContextManager[None]:
    branch: AbstractContextManager[None] = BUILDER.get().if_then(_less(left, right))
    return branch


def loop(start: Index, stop: Index, step: Index = 1) -> Iterator[Value]:
    """A machine loop: the body of `for i in loop(...)` is emitted once."""
    limits = (_as(INDEX, limit) for limit in (start, stop, step))
    with cgutils.for_range_slice(BUILDER.get(), *limits) as (index, _):
        yield Value(index)


class Span(NamedTuple):
    """Neighbouring entries along an array's last axis, handled as one vector."""

    start: Index
    width: int


@dataclass(frozen=True)
class Variable:
    """A vector that keeps its value across the turns of a machine loop."""

    pointer: Any

    @property
    def value(self) -> Value:
        return Value(BUILDER.get().load(self.pointer))

    def add(self, amount: Value) -> None:
        BUILDER.get().store((self.value + amount).code, self.pointer)


@dataclass(frozen=True)
class Buffer:
    """A view of memory, with no bounds checks. Strides count entries."""

    pointer: Any
    kind: Any
    shape: Sequence[Any]
    strides: Sequence[Index]

    @property
    def itemsize(self) -> int:
        return 4 if self.kind == ir.FloatType() else 8

    @property
    def width(self) -> int:
        """The entries that one register holds."""
        return vector_bytes() // self.itemsize

    def after(self, rows: Index) -> "Buffer":
        """The view that starts so many rows later."""
        return Buffer(self.at(rows).pointer, self.kind, self.shape, self.strides)

    def at(self, *index: Index) -> "Buffer":
        """The view that remains when the leading axes are fixed."""
        offset = sum(i * stride for i, stride in zip(index, self.strides, strict=False))
        pointer = BUILDER.get().gep(self.pointer, [_as(INDEX, offset)])
        return Buffer(pointer, self.kind, self.shape[len(index) :], self.strides[len(index) :])

    def variable(self, width: int) -> Variable:
        """A vector of this type, starting at zero."""
        zero = ir.VectorType(self.kind, width)(None)
        return Variable(cgutils.alloca_once_value(BUILDER.get(), zero))

    def scratch(self, rows: int, columns: int) -> "Buffer":
        """An uninitialised array of this type on the stack."""
        # numba's `alloca_once` would clear it, with one instruction for each entry.
        with BUILDER.get().goto_entry_block():
            room = BUILDER.get().alloca(ir.ArrayType(self.kind, rows * columns))
        room.align = vector_bytes()
        pointer = BUILDER.get().bitcast(room, self.kind.as_pointer())
        return Buffer(pointer, self.kind, (rows, columns), (columns, 1))

    def _locate(self, index: Any) -> tuple[Any, Any]:
        *leading, last = index if type(index) is tuple else (index,)
        if not isinstance(last, Span):
            return self.at(*leading, last).pointer, self.kind
        kind = ir.VectorType(self.kind, last.width)
        return BUILDER.get().bitcast(self.at(*leading, last.start).pointer, kind.as_pointer()), kind

    def __getitem__(self, index: Any) -> Value:
        pointer, kind = self._locate(index)
        if kind == self.kind or self.strides[-1] == 1:
            return Value(BUILDER.get().load(pointer, align=self.itemsize))
        *leading, span = index if type(index) is tuple else (index,)
        vector = kind(ir.Undefined)
        for lane in range(span.width):
            entry = self[*leading, span.start + lane]
            vector = BUILDER.get().insert_element(vector, entry.code, _LANE(lane))
        return Value(vector)

    def __setitem__(self, index: Any, number: Number) -> None:
        pointer, kind = self._locate(index)
        if kind != self.kind and self.strides[-1] != 1:
            raise ValueError("a span can be written only where the last axis is contiguous")
        BUILDER.get().store(_as(kind, number), pointer, align=self.itemsize)

    def prefetch(self, *index: Index) -> None:
        """Ask for an entry's cache line ahead of its use. It may lie outside the array."""
        builder = BUILDER.get()
        address = builder.bitcast(self.at(*index).pointer, cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [address.type, _LANE, _LANE, _LANE])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, _LANE(0), _LANE(3), _LANE(1)])


def lanes(array: Buffer) -> Iterator[Span]:
    """A machine loop over the last axis, one register at a time, and then what is left."""
    left = array.shape[-1] % array.width
    whole = array.shape[-1] - left
    if whole:
        for start in loop(0, whole, array.width):
            yield Span(start, array.width)
    if left:
        yield Span(whole, left)


def prefetch_ahead(blocks: Sequence[Buffer], index: Value, span: Span) -> None:
    """Fetch `span` of a later item: the processor does not foresee one line from many rows."""
    for row in rows_of(blocks, index + 2):
        row.prefetch(span.start)


def rows_of(blocks: Sequence[Buffer], index: Index) -> list[Buffer]:
    """The rows at `index` of blocks shaped (any, rows, channels), numbered through."""
    return [block.at(index, row) for block in blocks for row in range(block.shape[1])]
