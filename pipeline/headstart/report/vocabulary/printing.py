"""How a number is printed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from headstart.errors import InputError, suggest
from headstart.report.points import PointIndex
from headstart.report.quantity import Quantity, Range, as_quantity
from headstart.report.unavailable import UnavailableError
from headstart.units import CONVERTIBLE, read_unit

_MOST_DIGITS = 15


@dataclass(frozen=True)
class Typed:
    """Text that its author declares not to come from the data."""

    text: str


def literal(index: PointIndex, text: object) -> Typed:
    """Text whose numbers are not results. It keeps its backslashes."""
    return Typed(str(text))


def span(index: PointIndex, values: Iterable[Quantity]) -> Range:
    """The range of a list of numbers."""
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
    """Prints that many significant digits."""
    return _each(value, lambda number: replace(number, digits=_checked(count, 1), decimals=None))


def decimals(value: object, count: int = 0) -> object:
    """Prints that many decimals."""
    places = _checked(count, -_MOST_DIGITS)
    return _each(value, lambda number: replace(number, decimals=places, digits=None))


def percent(value: object, count: int = 0) -> object:
    """A share as a percentage, with its sign and that many decimals."""

    def scaled(share: Quantity) -> Quantity:
        if share.unit == "%":
            raise InputError("this is a percentage already")
        if read_unit(share.unit):
            raise InputError(
                f"this is in {share.unit}, and only a share makes a percentage. Put the whole "
                "calculation in brackets, as in (1 - a / b) | percent"
            )
        return replace(share, value=share.value * 100, unit="%", estimate=None)

    return decimals(_each(value, scaled), count)


def to(value: object, unit: str) -> object:
    """An energy or a time in another unit, such as `"eV"`, `"kJ/mol"` or `"minutes"`."""
    wanted = read_unit(unit)
    if wanted is None or wanted.kind == "percent" or wanted.typed != unit.strip():
        raise InputError(f"unknown unit {unit!r}. {suggest(unit, CONVERTIBLE)}")

    def converted(number: Quantity) -> Quantity:
        own = read_unit(number.unit)
        if not own or own.kind != wanted.kind or wanted.device not in ("", own.device):
            has = f"is in {number.unit}" if own else "has no unit"
            raise InputError(f"this number {has}, so it cannot be given in {unit}")
        return replace(
            number,
            value=number.value * (own.size / wanted.size),
            unit=number.unit.replace(own.typed, str(wanted._replace(device=own.device)), 1),
            decimals=None,
            spoken=False,
        )

    return _each(value, converted)
