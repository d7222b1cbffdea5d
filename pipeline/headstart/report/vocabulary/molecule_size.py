"""Error against the size of the test molecule."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from headstart.report.points import Point, PointIndex
from headstart.report.quantity import Quantity, UnavailableError
from headstart.results.description import Target

MOST_GROUPS = 12
FEWEST_STRUCTURES = 10


class Group(NamedTuple):
    """Test structures with `low` to `high` heavy atoms."""

    low: int
    high: int
    structures: int
    mean_heavy_atoms: float

    @property
    def title(self) -> str:
        return str(self.low) if self.low == self.high else f"{self.low}–{self.high}"


def largest_points(index: PointIndex, target: Target) -> list[Point]:
    return list({point.key.model: point for point in index.select(None, target)}.values())


def size_note(index: PointIndex, targets: Iterable[Target]) -> str:
    """Says which points `largest_points` chose."""
    sizes = {point.key.size for target in targets for point in largest_points(index, target)}
    if len(sizes) == 1:
        return f"The models were trained on {sizes.pop():,} structures."
    return f"Each model is shown at its largest training size, {min(sizes):,} to {max(sizes):,}."


def resolved_points(index: PointIndex, target: Target) -> list[Point]:
    """Each model's largest point, if it has per-molecule errors."""
    if points := [point for point in largest_points(index, target) if point.errors]:
        return points
    raise UnavailableError(f"the {target} runs have no per-molecule errors.")


def groups(index: PointIndex) -> list[Group]:
    """Joins neighbouring sizes until a mean is worth showing, but not across the pool's limit."""
    heavy = index.heavy_atoms
    width = -(-(int(np.ptp(heavy)) + 1) // MOST_GROUPS)
    sides = [mask for subset, mask in index.masks.items() if subset != "all"] or [heavy >= 0]
    found = []
    for side in sides:
        left = np.sort(heavy[side])
        while left.size:
            high = max(left[0] + width - 1, left[:FEWEST_STRUCTURES][-1])
            if (left > high).sum() < FEWEST_STRUCTURES:
                high = left[-1]
            taken, left = left[left <= high], left[left > high]
            found.append(Group(int(taken[0]), int(taken[-1]), taken.size, float(taken.mean())))
    return found


def group_errors(index: PointIndex, point: Point, wanted: list[Group]) -> list[Quantity]:
    sums = np.bincount(index.heavy_atoms, point.absolute_errors())
    return [Quantity(float(sums[g.low : g.high + 1].sum() / g.structures)) for g in wanted]
