"""A number or name from the results file, which knows how it is printed and where it came from."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import TYPE_CHECKING, Literal, NamedTuple

from headstart.errors import InputError, suggest

if TYPE_CHECKING:
    from headstart.report.uncertainty import Estimate
    from headstart.results.description import RunId

Limit = Literal["", "more than", "less than"]
SIGNIFICANT_DIGITS = 3
CORE_HOURS, GPU_HOURS = "core-hours", "GPU-hours"
# A limit is rounded outwards, so that the printed statement stays true.
_ROUNDING = {"": ROUND_HALF_EVEN, "more than": ROUND_FLOOR, "less than": ROUND_CEILING}
_EXACT = Context(prec=400)


class UnavailableError(InputError):
    """The question is sound, but the results file holds no answer to it."""


def maybe[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
    """The function's answer, or None where the results file holds none."""
    try:
        return function(*args, **kwargs)
    except UnavailableError:
        return None


def number_text(
    value: float, digits: int | None = None, decimals: int | None = None, bound: Limit = ""
) -> str:
    """Counts in full; anything else to three significant digits, unless told otherwise."""
    exact, rounding = Decimal(repr(value)), _ROUNDING[bound]
    if decimals is None:
        if not value or (isinstance(value, int) and digits is None):
            decimals = 0
        else:
            wanted = digits or SIGNIFICANT_DIGITS
            decimals = wanted - 1 - Context(wanted, rounding).plus(exact).adjusted()
            decimals = decimals if digits else max(decimals, 0)
    rounded = exact.quantize(Decimal(1).scaleb(-decimals), rounding, _EXACT)
    if bound:
        rounded = rounded.normalize()
    return f"{rounded or abs(rounded):,f}".replace("-", "−")


@dataclass(frozen=True, eq=False)
class Quantity:
    """Calculates and compares like its value, at full precision."""

    value: float
    unit: str = ""
    label: str = ""
    anchor: str = ""
    """The id of the table or section of the results page that shows it."""
    runs: tuple[RunId, ...] = ()
    bound: Limit = ""
    """Set where the true value lies beyond the measured range, and `value` is only its limit."""
    digits: int | None = None
    decimals: int | None = None
    estimate: Estimate | None = field(default=None, repr=False)

    @property
    def text(self) -> str:
        number = number_text(self.value, self.digits, self.decimals, self.bound)
        return f"{self.bound} {number}{'%' if self.unit == '%' else ''}".lstrip()

    def __str__(self) -> str:
        return self.text

    def __float__(self) -> float:
        return float(self._exact())

    def __int__(self) -> int:
        return int(self._exact())

    def __bool__(self) -> bool:
        return bool(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __round__(self, decimals: int = 0) -> Quantity:
        return replace(self, decimals=decimals, digits=None)

    def _exact(self) -> float:
        if self.bound:
            raise InputError(f"{self.label} is only known to be {self.text}")
        return self.value

    def _order(self, other: object) -> int:
        """The sign of self minus other. A limit decides that on one side only."""
        theirs = as_quantity(other)
        _shared_unit(self, theirs)
        sign = (self.value > theirs.value) - (self.value < theirs.value)
        sides = {"": 0, "more than": 1, "less than": -1}
        open_towards = {sides[self.bound], -sides[theirs.bound]} - {0}
        if not open_towards:
            return sign
        if len(open_towards) == 1 and -sign not in open_towards:
            return open_towards.pop()
        raise InputError(f"the data cannot tell whether {self} is above or below {theirs}")

    def __eq__(self, other: object) -> bool:
        return other is not None and self._order(other) == 0

    def __lt__(self, other: object) -> bool:
        return self._order(other) < 0

    def __le__(self, other: object) -> bool:
        return self._order(other) <= 0

    def __gt__(self, other: object) -> bool:
        return self._order(other) > 0

    def __ge__(self, other: object) -> bool:
        return self._order(other) >= 0

    def __add__(self, other: object) -> Quantity:
        return _combine(operator.add, self, other)

    def __sub__(self, other: object) -> Quantity:
        return _combine(operator.sub, self, other)

    def __mul__(self, other: object) -> Quantity:
        return _combine(operator.mul, self, other)

    def __truediv__(self, other: object) -> Quantity:
        return _combine(operator.truediv, self, other)

    def __rsub__(self, other: object) -> Quantity:
        return _combine(operator.sub, other, self)

    def __rtruediv__(self, other: object) -> Quantity:
        return _combine(operator.truediv, other, self)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Quantity:
        return replace(self, value=-self._exact(), estimate=None)

    def __abs__(self) -> Quantity:
        return replace(self, value=abs(self._exact()), estimate=None)


def as_quantity(value: object) -> Quantity:
    if isinstance(value, Quantity):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(f"a number is needed here, not {str(value)!r}")
    return Quantity(value)


def _shared_unit(left: Quantity, right: Quantity) -> str:
    """A plain number takes the unit of the other."""
    if left.unit and right.unit and left.unit != right.unit:
        raise InputError(f"{left.unit} and {right.unit} are different units, and cannot be mixed")
    return left.unit or right.unit


def _unit_of(operation: object, left: Quantity, right: Quantity) -> str:
    if (left.unit == "%") != (right.unit == "%"):
        raise InputError(
            "a percentage cannot be calculated with a plain number. Put the whole calculation "
            "in brackets, as in (1 - a / b) | percent, or take its .value"
        )
    if operation in (operator.add, operator.sub) or {left.unit, right.unit} == {
        CORE_HOURS,
        GPU_HOURS,
    }:
        return _shared_unit(left, right)
    # Scaling keeps the unit, so that twice a GPU-hour is still no core-hour.
    left_unit, right_unit = (part.unit.removesuffix("×") for part in (left, right))
    if not right_unit:
        return left_unit
    return right_unit if operation is operator.mul and not left_unit else ""


def _combine(operation: Callable[[float, float], float], one: object, other: object) -> Quantity:
    left, right = as_quantity(one), as_quantity(other)
    value = as_quantity(operation(left._exact(), right._exact())).value
    sources = dict.fromkeys(
        part.label.removeprefix("Calculated from: ") for part in (left, right) if part.label
    )
    return Quantity(
        value,
        _unit_of(operation, left, right),
        "Calculated from: " + "; ".join(sources) if sources else "",
        left.anchor or right.anchor,
        tuple(dict.fromkeys(left.runs + right.runs)),
    )


class Range(NamedTuple):
    """Prints as "low to high", or as one number where both print alike."""

    low: Quantity
    high: Quantity

    def __str__(self) -> str:
        return " to ".join(dict.fromkeys(end.text for end in self))


@dataclass(frozen=True, eq=False)
class Name:
    """Prints as its display text, and compares as its id."""

    value: str
    text: str
    choices: tuple[str, ...] = ()
    """The valid ids, so that a misspelt one cannot make `!=` true."""

    def __str__(self) -> str:
        return self.text

    def __hash__(self) -> int:
        return hash(self.value)

    def __eq__(self, other: object) -> bool:
        if other is None:
            return False
        theirs = other.value if isinstance(other, Name) else str(other)
        if self.choices and theirs not in self.choices:
            raise InputError(f"unknown name {theirs!r}. {suggest(theirs, self.choices)}")
        return self.value == theirs


@dataclass(frozen=True)
class Verdict:
    """The answer of a claim helper, with the evidence that a failed claim reports."""

    holds: bool
    evidence: str

    def __bool__(self) -> bool:
        return self.holds
