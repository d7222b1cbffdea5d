"""The sparse tables of the kernels, read from mace-torch's own modules."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from headstart.models.kernels.convolution import Term
from headstart.models.mace.library import o3
from headstart.models.mace.polynomial import Monomial, Polynomials

_ROUNDING = 1e-5
"""Below this, an entry is the rounding error of a coefficient that is exactly zero."""


def coupling_terms(tensor_product: Any) -> tuple[tuple[Term, ...], tuple[int, ...]]:
    """The non-zero Clebsch–Gordan terms of a convolution, and its output rows for each degree.

    Features and harmonics are numbered l² + m. Within a degree, outputs run over m and then over
    the paths, so that the linear layer that follows is one matrix product.
    """
    degrees = [irrep.l for _, irrep in tensor_product.irreps_out]
    rows = tuple((2 * n + 1) * degrees.count(n) for n in range(max(degrees) + 1))
    terms = []
    for index, path in enumerate(tensor_product.instructions):
        feature, harmonic, degree = path.i_in1, path.i_in2, degrees[path.i_out]
        first_row = sum(rows[:degree]) + path.i_out - degrees.index(degree)
        symbols = o3.wigner_3j(feature, harmonic, degree, dtype=torch.float64) * path.path_weight
        terms += [
            Term(
                output=first_row + k * degrees.count(degree),
                feature=feature**2 + i,
                harmonic=harmonic**2 + j,
                filter=index,
                coefficient=float(symbols[i, j, k]),
            )
            for i, j, k in (symbols.abs() > _ROUNDING).nonzero().tolist()
        ]
    return tuple(terms), rows


def contraction_weights(symmetric_contraction: Any) -> list[torch.Tensor]:
    """Each (elements, paths, channels), in the order in which `polynomials` numbers them."""
    return [weights for _, _, weights in _orders(symmetric_contraction)]


def polynomials(symmetric_contraction: Any) -> Polynomials:
    """Sum the library's dense tensors over the orderings of each product of features."""
    slots: dict[Monomial, int] = {}
    links, strengths, first_weight = [], [], 0
    for degree, order, weights in _orders(symmetric_contraction):
        dense = symmetric_contraction.contractions[degree].U_tensors(order).double().numpy()
        dense = dense.reshape(2 * degree + 1, *dense.shape[-order - 1 :])
        where = np.argwhere(dense)
        entries = dense[*where.T]
        where[:, 1:-1].sort(axis=1)
        folded = np.zeros_like(dense)
        np.add.at(folded, tuple(where.T), entries)
        for m, *factors, path in np.argwhere(np.abs(folded) > _ROUNDING).tolist():
            slot = slots.setdefault((degree**2 + m, *factors), len(slots))
            links.append((slot, first_weight + path))
            strengths.append(folded[m, *factors, path])
        first_weight += weights.shape[1]
    outputs = tuple(2 * n + 1 for n in range(len(symmetric_contraction.contractions)))
    return Polynomials(
        tuple(slots), outputs, torch.tensor(links), torch.tensor(np.array(strengths))
    )


def _orders(symmetric_contraction: Any) -> Iterator[tuple[int, int, torch.Tensor]]:
    """The degree of the output, the number of factors, and the weights."""
    for degree, contraction in enumerate(symmetric_contraction.contractions):
        for fewer, weights in enumerate([contraction.weights_max, *contraction.weights]):
            yield degree, contraction.correlation - fewer, weights
