"""The matrix product, at the full vector width of the processor.

torch's BLAS leaves AVX-512 unused on AMD processors, and oneDNN plans anew for each batch size.
"""

from collections.abc import Iterator

import torch

from headstart.models.kernels.compiler import kernel
from headstart.models.kernels.vectors import (
    Buffer,
    Index,
    Span,
    Value,
    if_less,
    loop,
    smaller,
    vector_bytes,
)

type Range = tuple[Index, Value]

_TILE_ROWS = 6
_PACKED_BYTES = 384 * 1024
"""The share of the right-hand matrix that is kept in the second-level cache."""
_LEAST_DEPTH = 64


def multiply(
    left: torch.Tensor,
    right: torch.Tensor,
    out: torch.Tensor,
    bias: torch.Tensor | None = None,
    scale: float = 1.0,
    groups: torch.Tensor | None = None,
) -> torch.Tensor:
    """Set `out` to scale × left right + bias, and return it. Its rows must be contiguous.

    A leading third axis counts products, and a matrix without one serves them all. Given `groups`,
    product g takes the part `groups[g]:groups[g + 1]` of the rows if `out` is one matrix, and
    otherwise that part of the summed axis. Only the last two axes are checked.
    """
    (rows, depth), (inner, columns), kind = left.shape[-2:], right.shape[-2:], out.dtype
    if (
        (depth, rows, columns) != (inner, *out.shape[-2:])
        or not left.dtype == right.dtype == kind
        or (bias is not None and (bias.dtype != kind or bias.shape[-1] != columns))
    ):
        raise ValueError(f"cannot multiply {left.shape} by {right.shape}, or their types differ")
    if rows and columns:
        rest = columns % _panel_columns(out.element_size())
        _multiply(left, right, out, bias, float(scale), groups, rest=rest)
    return out


def _panel_columns(itemsize: int) -> int:
    """A tile's sums fill 24 of AVX-512's 32 registers, or 12 of the 16 that others have."""
    return (4 if vector_bytes() == 64 else 2) * vector_bytes() // itemsize


@kernel(fixed_shapes=False)
def _multiply(
    a: Buffer,
    b: Buffer,
    c: Buffer,
    bias: Buffer | None,
    scale: Value,
    groups: Buffer | None,
    *,
    rest: int,
) -> None:
    count = groups.shape[0] - 1 if groups else c.shape[0] if len(c.shape) == 3 else 1
    for product in loop(0, count):
        left, right, out = (m.at(product) if len(m.shape) == 3 else m for m in (a, b, c))
        offset = bias.at(product) if bias and len(bias.shape) == 2 else bias
        rows: Range = (0, left.shape[0])
        depth: Range = (0, left.shape[1])
        if groups:
            own = groups[product], groups[product + 1]
            rows, depth = (rows, own) if len(c.shape) == 3 else (own, depth)
        with if_less(*rows):
            _Product(left, right, out, offset, scale.cast(c.kind), rest).emit(rows, depth)


class _Product:
    """Panels of b's columns are copied side by side, and tiles of c are summed in registers."""

    def __init__(
        self, a: Buffer, b: Buffer, c: Buffer, bias: Buffer | None, scale: Value, rest: int
    ) -> None:
        self.a, self.b, self.c, self.bias, self.scale, self.rest = a, b, c, bias, scale, rest
        self.panel = _panel_columns(c.itemsize)
        self.room = _PACKED_BYTES // c.itemsize // self.panel
        self.packed = c.scratch(self.room, self.panel)

    def emit(self, rows: Range, depth: Range) -> None:
        panels = (self.c.shape[1] + self.panel - 1) // self.panel
        # An empty sum still takes one turn, which writes its zeros.
        end = depth[1] + 1 - smaller(depth[1] - depth[0], 1)
        for first in loop(0, panels, self.room // _LEAST_DEPTH):
            count = smaller(panels - first, self.room // _LEAST_DEPTH)
            # A transposed a is read across its rows, so only a few of them stay in the cache.
            stride = self.room // count if self.a.strides[1] == 1 else _LEAST_DEPTH
            for start in loop(depth[0], end, stride):
                steps = smaller(stride, depth[1] - start)
                for packed, vectors in self._panels(first, count, stride):
                    for step in loop(0, steps):
                        for inside, column in vectors:
                            packed[step, inside] = self.b[start + step, column]
                for top in loop(*rows, _TILE_ROWS):
                    # The last tile repeats its last row.
                    tile = [smaller(top + row, rows[1] - 1) for row in range(_TILE_ROWS)]
                    for packed, vectors in self._panels(first, count, stride):
                        sums = self._sum(tile, start, steps, packed, vectors)
                        with if_less(start, depth[0] + 1):
                            self._store(tile, vectors, sums, [self.bias for _ in tile])
                        with if_less(depth[0], start):
                            self._store(tile, vectors, sums, [self.c.at(row) for row in tile])

    def _panels(
        self, first: Value, count: Value, stride: Index
    ) -> Iterator[tuple[Buffer, list[tuple[Span, Span]]]]:
        """A machine loop over panels: each one's copy, and its vectors there and in c."""

        def describe(index: Value, columns: int) -> tuple[Buffer, list[tuple[Span, Span]]]:
            width = self.c.width
            spans = [Span(at, min(width, columns - at)) for at in range(0, columns, width)]
            vectors = [(span, Span(index * self.panel + span.start, span.width)) for span in spans]
            return self.packed.after((index - first) * stride), vectors

        whole = self.c.shape[1] // self.panel
        for index in loop(first, smaller(first + count, whole)):
            yield describe(index, self.panel)
        if self.rest:
            with if_less(whole, first + count):
                yield describe(whole, self.rest)

    def _sum(
        self,
        tile: list[Value],
        start: Value,
        steps: Value,
        packed: Buffer,
        vectors: list[tuple[Span, Span]],
    ) -> list[list[Value]]:
        """For each vector of columns, the sum of each row."""
        sums = [[self.c.variable(span.width) for _ in tile] for span, _ in vectors]
        for row in tile:
            for _, column in vectors:
                self.c.prefetch(row, column.start)
        for step in loop(0, steps):
            factors = [packed[step, inside] for inside, _ in vectors]
            for place, row in enumerate(tile):
                entry = self.a[row, start + step]
                for totals, factor in zip(sums, factors, strict=True):
                    totals[place].add(entry * factor)
        return [[total.value for total in totals] for totals in sums]

    def _store(
        self,
        tile: list[Value],
        vectors: list[tuple[Span, Span]],
        sums: list[list[Value]],
        addends: list[Buffer | None],
    ) -> None:
        for (_, column), totals in zip(vectors, sums, strict=True):
            # All rows are read before any is written, since a row may repeat.
            values = [
                total * self.scale + (addend[column] if addend else 0)
                for total, addend in zip(totals, addends, strict=True)
            ]
            for row, value in zip(tile, values, strict=True):
                self.c[row, column] = value
