"""Where a model fails: its errors on parts of the test set."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headstart.report.points import Id, Point, PointIndex, Size, choose, remembered
from headstart.report.quantity import Quantity
from headstart.report.rounding import number_text
from headstart.report.unavailable import UnavailableError
from headstart.report.uncertainty import Floats
from headstart.report.vocabulary.accuracy import CHEMICAL_ACCURACY, KCAL, wanted_error, with_errors
from headstart.results.description import Target

KINDS = {"element": "with", "charge": "of charge", "origin": "from origin"}
MOST_SIZE_GROUPS = 12
FEWEST_STRUCTURES = 10


class SizeGroup(NamedTuple):
    """Test structures with `low` to `high` heavy atoms."""

    low: int
    high: int
    structures: int
    mean_heavy_atoms: float

    @property
    def title(self) -> str:
        return str(self.low) if self.low == self.high else f"{self.low}–{self.high}"


def size_note(index: PointIndex, targets: Iterable[Target]) -> str:
    """Says which points `resolved_points` chose."""
    sizes = {point.key.size for target in targets for point in resolved_points(index, target)}
    if len(sizes) == 1:
        return f"The models were trained on {sizes.pop():,} structures."
    return f"Each model is shown at its largest training size, {min(sizes):,} to {max(sizes):,}."


def resolved_points(index: PointIndex, target: Target) -> list[Point]:
    """Each model's largest point with per-molecule errors."""
    if points := {p.key.model: p for p in index.select(None, target) if p.errors}:
        return list(points.values())
    raise UnavailableError(f"the {target} runs have no per-molecule errors.")


@remembered
def size_groups(index: PointIndex) -> list[SizeGroup]:
    """Joins neighbouring sizes until a mean is worth showing, but not across the pool's limit."""
    heavy, split = index.heavy_atoms, index.description.split
    width = -(-(int(np.ptp(heavy)) + 1) // MOST_SIZE_GROUPS)
    large = heavy > (split.extrapolation_above if split else -1)
    found = []
    for side in (~large, large):
        left = np.sort(heavy[side])
        while left.size:
            high = max(left[0] + width - 1, left[:FEWEST_STRUCTURES][-1])
            if (left > high).sum() < FEWEST_STRUCTURES:
                high = left[-1]
            taken, left = left[left <= high], left[left > high]
            found.append(SizeGroup(int(taken[0]), int(taken[-1]), taken.size, float(taken.mean())))
    return found


def size_errors(index: PointIndex, point: Point, wanted: list[SizeGroup]) -> list[Quantity]:
    sums = np.bincount(index.heavy_atoms, point.absolute_errors())
    return [
        Quantity(
            sums[group.low : group.high + 1].sum() / group.structures,
            KCAL,
            f"Mean absolute error of {index.title(point.key)}, with {group.title} heavy atoms",
            index.anchor("table-error-by-size", point.key.target),
            point.ids,
        )
        for group in wanted
    ]


@remembered
def members(index: PointIndex, by: str) -> dict[str, NDArray[np.intp]]:
    """The places in the test set of each element, charge or origin."""
    test_set = index.description.test_set
    column = getattr(test_set, f"{by}s", None)
    if not column:
        raise UnavailableError(f"the results file does not record the {by}s of its test set.")
    places = defaultdict(list)
    for place, value in enumerate(column):
        for group in value.split() if by == "element" else [value]:
            places[group].append(place)
    return {str(group): np.array(places[group]) for group in sorted(places) if group != ""}


def group_error(index: PointIndex, point: Point, errors: Floats, by: str, group: str) -> Quantity:
    """`errors` are the point's absolute ones."""
    label = f"Mean absolute error of {index.title(point.key)}, on structures {KINDS[by]} {group}"
    anchor = index.anchor(f"table-error-by-{by}", point.key.target)
    return Quantity(errors[members(index, by)[group]].mean(), KCAL, label, anchor, point.ids)


def group_mae(
    index: PointIndex, model: Id, target: Id, by: str, group: Id | int, size: Size = None
) -> Quantity:
    """The mean absolute error on the test structures of one `"element"`, `"charge"` or `"origin"`,
    as in `group_mae("schnet", "delta", "charge", -1)`. A structure counts for each of its elements.
    By `"heavy_atoms"`, the group is a row of the table `"error-by-size"`, such as `8` or `"1-5"`.
    """
    point = with_errors(index, index.point(model, target, size))
    if choose("kind of group", by, [*KINDS, "heavy_atoms"]) == "heavy_atoms":
        rows = {row.title.replace("–", "-"): row for row in size_groups(index)}
        title = choose("group of heavy atoms", str(group).replace("–", "-"), rows)
        return size_errors(index, point, [rows[title]])[0]
    chosen = choose(by, group, members(index, str(by)))
    return group_error(index, point, point.absolute_errors(), by, chosen)


def share_within(
    index: PointIndex, model: Id, target: Id, size: Size = None, error: float = CHEMICAL_ACCURACY
) -> Quantity:
    """The percentage of test structures whose absolute error is at most `error`."""
    point, limit = with_errors(index, index.point(model, target, size)), wanted_error(error)
    share = 100 * float((np.abs(point.errors) <= np.float64(limit)).mean())
    label = f"Test structures within {number_text(limit)} {KCAL} for {index.title(point.key)}"
    # Rounding must not turn "nearly all" into "all".
    decimals = next(n for n in range(9) if round(share, n) not in (0, 100) or share in (0, 100))
    return Quantity(share, "%", label, "table-share-within", point.ids, decimals=decimals)
