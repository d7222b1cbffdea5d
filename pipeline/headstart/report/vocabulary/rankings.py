"""Which model has the lowest error."""

from collections.abc import Callable

from headstart.report.name import Name
from headstart.report.points import Id, Key, Point, PointIndex, Size, whole_size
from headstart.report.subsets import Subset
from headstart.report.unavailable import UnavailableError
from headstart.report.uncertainty import compare
from headstart.report.vocabulary import study
from headstart.report.vocabulary.accuracy import Result, result


def least(points: list[Point], measure: Callable[[Point], tuple[float, ...]]) -> list[Point]:
    """Several if they are exactly level."""
    lowest = min(map(measure, points))
    return [point for point in points if measure(point) == lowest]


def lowest_errors(points: list[Point]) -> list[Point]:
    return least(points, lambda point: (point.mean,))


def sole(index: PointIndex, level: list[Point], strict: bool) -> Result:
    """The order in which a study lists its models decides nothing."""
    if strict and len(level) > 1:
        one, other = (index.title(point.key) for point in level[:2])
        raise UnavailableError(
            f"{one} and {other} are exactly level. To take the first listed, add strict=false."
        )
    return result(index, level[0])


def entrants(index: PointIndex, target: Id) -> list[str]:
    """The models that the study has on a target, finished or not."""
    return list(dict.fromkeys(key.model for key in index.planned(None, target)))


def _shared_sizes(index: PointIndex, target: Id) -> set[int]:
    sizes = ({*index.planned_sizes(target, model)} for model in entrants(index, target))
    return {*index.planned_sizes(target)}.intersection(*sizes)


def _default_size(index: PointIndex, target: Id, strict: bool) -> int:
    if strict:
        return index.largest_size(target)
    finished = {point.key.size for point in index.require(None, target)}
    return max(finished & _shared_sizes(index, target) or finished)


def _field(index: PointIndex, target: Id, size: Size, strict: bool) -> list[Point]:
    """The points of one size, or of all sizes. If `strict`, no model is left out."""
    points = index.require(None, target, size, strict)
    if strict and size is not None and whole_size(size) not in _shared_sizes(index, target):
        keys = (Key(m, index.target(target), whole_size(size)) for m in entrants(index, target))
        absent = next(key for key in keys if key not in index.points)
        shared = max(_shared_sizes(index, target), default=None)
        cure = f"Give a size that all models have, as in size={shared}" if shared else "Run it"
        raise UnavailableError(
            f"{index.title(absent)} is not in the study, so that model would be left out. "
            f"{cure}, or give the size and add strict=false."
        )
    return points


def best_point(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> Result:
    """The point with the lowest error; without a size, of any size."""
    return sole(index, lowest_errors(_field(index, target, size, strict)), strict)


def worst_point(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> Result:
    """The point with the highest error; without a size, of any size."""
    points = _field(index, target, size, strict)
    return sole(index, least(points, lambda point: (-point.mean,)), strict)


def _size(index: PointIndex, target: Id, size: Size, strict: bool) -> Size:
    return _default_size(index, target, strict) if size is None else size


def best(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> Name:
    """The model with the lowest error."""
    return best_point(index, target, _size(index, target, size, strict), strict).model


def worst(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> Name:
    """The model with the highest error."""
    return worst_point(index, target, _size(index, target, size, strict), strict).model


def _ranked(index: PointIndex, target: Id, size: Size, strict: bool) -> list[Point]:
    points = _field(index, target, _size(index, target, size, strict), strict)
    return sorted(points, key=lambda point: point.mean)


def ranking(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> list[Name]:
    """All models, best first. Exactly level ones stand in the order of the study."""
    return [study.name(index, point.key.model) for point in _ranked(index, target, size, strict)]


def level_points(index: PointIndex, points: list[Point], subset: Subset = "all") -> list[Point]:
    """The best of them, then those exactly level or tied with it."""
    errors = {point: index.estimate(point, subset) for point in points}
    ranked = sorted(errors, key=lambda point: errors[point].mean)
    lowest = [errors[p] for p in ranked if errors[p].mean == errors[ranked[0]].mean]
    return [
        point
        for point in ranked
        if errors[point] in lowest or any(compare(each, errors[point]) == "tied" for each in lowest)
    ]


def leaders(index: PointIndex, target: Id, size: Size = None, strict: bool = True) -> list[Name]:
    """The best model, then those exactly level or tied with it."""
    points = level_points(index, _ranked(index, target, size, strict))
    return [study.name(index, point.key.model) for point in points]
