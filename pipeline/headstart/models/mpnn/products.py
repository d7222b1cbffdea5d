"""The two products of `mpnn` that respect rotation: along bonds, and within an atom.

Features are one block for each degree l up to 2, of shape (atoms, 2l + 1, channels). Terms number
their rows through, as l² + m.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch

from headstart.models import ops
from headstart.models.harmonics import harmonics
from headstart.models.kernels.convolution import Term

ROWS = (1, 3, 5)
_ALL_ROWS = sum(ROWS)


@cache
def _gaunt() -> dict[tuple[int, int, int], float]:
    """The non-zero means over the sphere of three harmonics, each of unit mean square."""
    # Four heights and seven angles are exact up to degree 6.
    heights, weights = (np.repeat(each, 7) for each in np.polynomial.legendre.leggauss(4))
    around = np.sqrt(1 - heights**2) * np.exp(2j * np.pi * np.arange(len(heights)) / 7)
    points = np.stack([around.real, around.imag, heights], axis=1)
    values = harmonics(torch.from_numpy(points)).numpy() * np.sqrt(np.repeat(ROWS, ROWS))
    means = np.einsum("p,pa,pb,pc->abc", weights / weights.sum(), values, values, values)
    return {(a, b, c): float(means[a, b, c]) for a, b, c in np.argwhere(abs(means) > 1e-9).tolist()}


@cache
def message_terms(degrees: int) -> tuple[Term, ...]:
    """For senders with so many blocks. Only the paths that touch a scalar: they cost least.

    A scalar spreads over the bond's harmonics, a block is passed on as it is, or it is projected
    on the bond. Each path has its own filter.
    """
    paths: dict[tuple[int, ...], list[tuple[int, int, int]]] = defaultdict(list)
    for rows in _gaunt():
        path = tuple(map(math.isqrt, rows))
        if 0 in path and path[1] < degrees:
            paths[path].append(rows)
    # Each of these means is 1; what is left gives every path and harmonic a unit mean square.
    return tuple(
        Term(*rows, number, math.sqrt(ROWS[path[2]] * ROWS[path[0]] / len(members)))
        for number, (path, members) in enumerate(paths.items())
        for rows in members
    )


def _atom_terms(with_blocks: bool) -> tuple[Term, ...]:
    """An inner product for each degree, then the blocks of degree 1 and 2 of the whole product."""
    degrees = [math.isqrt(row) for row in range(_ALL_ROWS)]
    terms = [Term(d, row, 0, row, 1.4 / math.sqrt(ROWS[d])) for row, d in enumerate(degrees)]
    if with_blocks:
        shift = len(ROWS) - 1
        terms += [Term(a + shift, b, 0, c, mean / 3) for (a, b, c), mean in _gaunt().items() if a]
    # An atom paired with itself is met from both ends.
    return tuple(term._replace(coefficient=term.coefficient / 2) for term in terms)


_ATOM_TERMS = {with_blocks: _atom_terms(with_blocks) for with_blocks in (False, True)}


def multiply_within_atoms(
    left: Sequence[torch.Tensor], right: Sequence[torch.Tensor], *, with_blocks: bool
) -> tuple[torch.Tensor, ...]:
    """Channel by channel: invariants (atoms, 3, channels), then blocks of degree 1 and 2."""
    factors = torch.cat(list(right), dim=1)
    selves = torch.arange(len(factors), device=factors.device).expand(2, -1)
    ones = factors.new_ones((len(factors), 1))
    outputs = (len(ROWS), *ROWS[1:]) if with_blocks else (len(ROWS),)
    return ops.convolve(left, factors, selves, ones, _ATOM_TERMS[with_blocks], outputs)
