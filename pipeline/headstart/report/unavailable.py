"""Questions that a results file cannot answer."""

from collections.abc import Callable

from headstart.errors import InputError


class UnavailableError(InputError):
    """The question is sound, but the results file holds no answer to it."""


def maybe[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
    """The function's answer, or None where the results file holds none."""
    try:
        return function(*args, **kwargs)
    except UnavailableError:
        return None
