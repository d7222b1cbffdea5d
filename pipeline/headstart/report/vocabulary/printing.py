"""How a number is printed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from headstart.errors import InputError
from headstart.report.points import PointIndex
from headstart.report.quantity import Quantity, Range, UnavailableError, as_quantity

_MOST_DIGITS = 15


@dataclass(frozen=True)
class Typed:
    """Text that its author declares not to come from the data."""

    text: str


def literal(index: PointIndex, text: object) -> Typed:
    return Typed(str(text))


def span(index: PointIndex, values: Iterable[Quantity]) -> Range:
    if not (numbers := [as_quantity(value) for value in values]):
        raise UnavailableError("there are no values to span")
    return Range(min(numbers), max(numbers))


def _each(value: object, change: Callable[[Quantity], Quantity]) -> object:
    if isinstance(value, Range):
        return Range(*map(change, value))
    if isinstance(value, list):
        return [_each(item, change) for item in value]
    return change(as_quantity(value))


def _checked(count: int, least: int) -> int:
    if not isinstance(count, int) or not least <= count <= _MOST_DIGITS:
        raise InputError(f"give a whole number from {least} to {_MOST_DIGITS}, not {count!r}")
    return count


def as_float(value: object) -> float:
    """Jinja's own `float` and `int` give zero for anything that is no number."""
    return float(value if isinstance(value, str) else as_quantity(value))


def as_int(value: object) -> int:
    return int(as_float(value))


def digits(value: object, count: int) -> object:
    return _each(value, lambda number: replace(number, digits=_checked(count, 1), decimals=None))


def decimals(value: object, count: int = 0) -> object:
    return _each(value, lambda number: number.__round__(_checked(count, -_MOST_DIGITS)))


def percent(value: object, count: int = 0) -> object:
    def scaled(share: Quantity) -> Quantity:
        if share.unit == "%":
            raise InputError("this is a percentage already")
        return replace(share, value=share.value * 100, unit="%", estimate=None)

    return decimals(_each(value, scaled), count)
