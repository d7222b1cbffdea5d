"""Composition matrices, their rank, and fits on them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from headstart.molecules.structures import Floats, Indices, Mask, Molecules

Counts = NDArray[np.int16]

_CHUNK = 8192
_INDEPENDENT = 1e-7
"""Rows of small integers lie either in a span, to rounding error, or far further out than this."""


def charge_states(molecules: Molecules) -> tuple[int, ...]:
    return tuple(np.unique(molecules.charge).tolist())


def composition(
    molecules: Molecules,
    elements: Sequence[int] | None = None,
    states: Sequence[int] | None = None,
) -> Counts:
    """Atoms of each element, then a mark for each charge state if there are several."""
    elements = molecules.elements if elements is None else elements
    states = charge_states(molecules) if states is None else states
    columns = [molecules.total(molecules.numbers == z).astype(np.int16) for z in elements]
    if len(states) > 1:
        columns += [(molecules.charge == state).astype(np.int16) for state in states]
    return np.stack(columns, axis=1)


def spanning_rows(counts: Counts, order: Indices) -> Indices:
    """The rows of `order` that raise the rank of those before them."""
    found: list[int] = []
    for start in range(0, len(order), _CHUNK):
        rows = order[start : start + _CHUNK]
        while len(found) < counts.shape[1] and len(
            rows := rows[outside(counts[found], counts[rows])]
        ):
            found.append(rows[0])
    return np.array(found, dtype=np.int64)


def outside(spanning: Counts, counts: Counts) -> Mask:
    """Which rows of `counts` are no combination of the independent rows `spanning`."""
    complement = np.linalg.qr(spanning.T.astype(np.float64), mode="complete").Q[:, len(spanning) :]
    return np.asarray(np.abs(counts @ complement).max(axis=1, initial=0) > _INDEPENDENT)


def robust_residuals(counts: Counts, energy_kcal: Floats) -> Floats:
    """Residuals of a least-absolute-error fit, which a few wild energies do not pull along."""
    parts = [slice(start, start + _CHUNK) for start in range(0, len(counts), _CHUNK)]
    weights, coefficients = np.ones(len(counts)), np.zeros(counts.shape[1])
    residuals = energy_kcal
    for _ in range(40):
        gram = sum((counts[part].T * weights[part]) @ counts[part] for part in parts)
        pull = sum((weights[part] * residuals[part]) @ counts[part] for part in parts)
        coefficients += np.linalg.lstsq(gram, pull, rcond=1e-13)[0]
        before = residuals
        residuals = energy_kcal - np.concatenate([counts[part] @ coefficients for part in parts])
        typical = max(float(np.median(np.abs(residuals))), 1e-6)
        if np.abs(residuals - before).max() < 0.1 * typical:
            break
        weights = 1 / np.maximum(np.abs(residuals), typical)
    return residuals
