"""Finding a model by its id. Ours register through the same entry point as anyone's."""

from functools import cache
from importlib.metadata import entry_points
from typing import TYPE_CHECKING

from headstart.errors import InputError, suggest

if TYPE_CHECKING:
    from headstart.models.base import Model

GROUP = "headstart.models"


def model_ids() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


@cache
def model_class(model: str) -> "type[Model]":
    from headstart.models.base import Network, Regressor  # late: listing the ids needs no torch

    points = {point.value: point for point in entry_points(group=GROUP, name=model)}
    if not points:
        raise InputError(f"there is no model {model!r}. {suggest(model, model_ids())}")
    if len(points) > 1:
        raise InputError(f"model {model!r} is registered twice: {' and '.join(sorted(points))}.")
    [(source, point)] = points.items()
    found = point.load()
    if not (isinstance(found, type) and issubclass(found, Network | Regressor)):
        raise InputError(f"model {model!r}: {source} must subclass Network or Regressor.")
    return found
