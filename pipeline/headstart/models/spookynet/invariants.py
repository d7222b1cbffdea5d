"""Inner products of two projections of each atom's directional features."""

from collections.abc import Sequence

import numba
import numpy as np

from headstart.models.kernels.layers import Array, Pullback, affine


def invariants(projections: Array, scalars: Array, *tensors: Array) -> tuple[Array, Pullback]:
    """scalars + Σ (P u) ⊙ (Q u), over the rows u of each tensor (atoms, 2l + 1, features).

    `scalars` is (atoms, 1, features). `projections` holds P above Q for each tensor.
    """
    atoms, _, features = scalars.shape
    total = scalars[:, 0].copy()
    steps = []
    for tensor, projection in zip(tensors, projections, strict=True):
        projected, unproject = affine(tensor.reshape(-1, features), projection, None)
        halves = projected.reshape(atoms, -1, 2, features)
        _add_products(halves, total)
        steps.append((halves, unproject))

    def pullback(gradient: Array) -> Sequence[Array]:
        by_projections, by_tensors = np.empty_like(projections), []
        for place, (halves, unproject) in enumerate(steps):
            _become_gradients(halves, gradient)
            by_tensor, by_projections[place], _ = unproject(halves.reshape(-1, 2 * features))
            by_tensors.append(by_tensor.reshape(atoms, -1, features))
        return by_projections, gradient[:, None].copy(), *by_tensors

    return total, pullback


@numba.njit(cache=True)
def _add_products(halves: Array, total: Array) -> None:
    for atom in range(halves.shape[0]):
        for m in range(halves.shape[1]):
            for f in range(halves.shape[3]):
                total[atom, f] += halves[atom, m, 0, f] * halves[atom, m, 1, f]


@numba.njit(cache=True)
def _become_gradients(halves: Array, gradient: Array) -> None:
    for atom in range(halves.shape[0]):
        for m in range(halves.shape[1]):
            for f in range(halves.shape[3]):
                left, right = halves[atom, m, 0, f], halves[atom, m, 1, f]
                halves[atom, m, 0, f] = right * gradient[atom, f]
                halves[atom, m, 1, f] = left * gradient[atom, f]
