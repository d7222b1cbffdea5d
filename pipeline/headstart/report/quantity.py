"""A number from the results file, which knows how it is printed and where it came from."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self, SupportsIndex, cast

from headstart.errors import InputError
from headstart.report.rounding import COST_UNITS, SPOKEN_DIGITS, Limit, as_spoken, number_text
from headstart.units import same_kind

if TYPE_CHECKING:
    from headstart.report.uncertainty import Estimate
    from headstart.results.description import RunId

_ADDING = 1
_SIGNS: dict[object, tuple[str, int]] = {
    operator.add: ("+", _ADDING),
    operator.sub: ("−", _ADDING),
    operator.mul: ("×", _ADDING + 1),
    operator.truediv: ("÷", _ADDING + 1),
}


class Working(NamedTuple):
    """How a number was calculated."""

    text: str
    """Such as "1 − 0.301 ÷ 0.836"."""
    inputs: tuple[Quantity, ...]
    binding: int
    """How tightly its last operation binds; zero once the result has a name of its own."""
    value: float
    """What it came to, before any change of unit."""


@dataclass(frozen=True, eq=False, repr=False)
class Quantity(float):
    """A float that prints as the page does, and calculates and compares at full precision."""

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
    estimate: Estimate | None = None
    working: Working | None = None
    spoken: bool = False
    """A cost prints with the unit that a person would say: 3.0 s for 0.000824 core-hours."""

    def __new__(cls, value: float, *rest: object, bound: Limit = "", **others: object) -> Self:
        # Compiled code reads the float itself, and must not take a limit for the value.
        return super().__new__(cls, math.nan if bound or any(rest[4:5]) else value)

    def __post_init__(self) -> None:
        plain = int(self.value) if isinstance(self.value, Integral) else float(self.value)
        object.__setattr__(self, "value", plain)

    def named(self, label: str, anchor: str, unit: str | None = None) -> Quantity:
        """A calculated number as a quantity of its own, which still shows its working."""
        working = self.working and self.working._replace(binding=0)
        unit = self.unit if unit is None else unit
        return replace(self, label=label, anchor=anchor, unit=unit, working=working)

    @property
    def printed(self) -> tuple[float, str]:
        """The number that `text` rounds, and the unit that is part of `text`, if any."""
        if not self.spoken or self.unit not in COST_UNITS:
            return self.value, "%" * (self.unit == "%")
        return as_spoken(self.value, self.unit)

    @property
    def text(self) -> str:
        value, unit = self.printed
        if unit in ("", "%"):
            number = number_text(value, self.digits, self.decimals, self.bound) + unit
        else:
            digits = self.digits or (SPOKEN_DIGITS if abs(value) < 100 else None)
            number = f"{number_text(value, digits, self.decimals, self.bound)} {unit}"
        return f"{self.bound} {number}".lstrip()

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        if self.printed[1] or not self.unit:
            return self.text
        return self.text + " " * (self.unit != "×") + self.unit

    def __format__(self, specification: str) -> str:
        if not specification:
            return self.text
        return f"{self.bound} " * bool(self.bound) + format(self.value, specification)

    def __float__(self) -> float:
        return float(self._exact())

    def __int__(self) -> int:
        return int(self._exact())

    def __bool__(self) -> bool:
        return bool(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __round__(self, decimals: SupportsIndex | None = None) -> Any:
        if decimals is None:
            return round(self._exact())
        value, places = round(self._exact(), decimals), operator.index(decimals)
        return replace(self, value=value, decimals=places, digits=None, estimate=None, spoken=False)

    def _exact(self) -> float:
        if self.bound:
            raise InputError(f"{self.label} is only known to be {self.text}")
        return self.value

    def _compare(self, relation: Callable[[float, float], bool], other: object) -> Any:
        """A limit decides a comparison on one side only."""
        if _is_array(other):
            return NotImplemented
        if type(other) is float and not math.isfinite(other):
            return relation(self.value, other)
        theirs = as_quantity(other)
        _shared_unit(self, theirs)
        sign = (self.value > theirs.value) - (self.value < theirs.value)
        sides = {"": 0, "more than": 1, "less than": -1}
        open_towards = {sides[self.bound], -sides[theirs.bound]} - {0}
        if not open_towards:
            return relation(sign, 0)
        if len(open_towards) == 1 and -sign not in open_towards:
            return relation(open_towards.pop(), 0)
        raise InputError(f"the data cannot tell whether {self} is above or below {theirs}")

    def __eq__(self, other: object) -> Any:
        return other is not None and self._compare(operator.eq, other)

    def __ne__(self, other: object) -> Any:
        return other is None or self._compare(operator.ne, other)

    def __lt__(self, other: object) -> bool:
        return cast(bool, self._compare(operator.lt, other))

    def __le__(self, other: object) -> bool:
        return cast(bool, self._compare(operator.le, other))

    def __gt__(self, other: object) -> bool:
        return cast(bool, self._compare(operator.gt, other))

    def __ge__(self, other: object) -> bool:
        return cast(bool, self._compare(operator.ge, other))

    def __add__(self, other: object) -> Quantity:
        return _combine(operator.add, self, other)

    def __sub__(self, other: object) -> Quantity:
        return _combine(operator.sub, self, other)

    def __mul__(self, other: object) -> Quantity:
        return _combine(operator.mul, self, other)

    def __truediv__(self, other: object) -> Quantity:
        return _combine(operator.truediv, self, other)

    def __radd__(self, other: object) -> Quantity:
        return _combine(operator.add, other, self)

    def __rsub__(self, other: object) -> Quantity:
        return _combine(operator.sub, other, self)

    def __rmul__(self, other: object) -> Quantity:
        return _combine(operator.mul, other, self)

    def __rtruediv__(self, other: object) -> Quantity:
        return _combine(operator.truediv, other, self)

    def __neg__(self) -> Quantity:
        return self._with_value(-self._exact(), "−{}", _ADDING + 1)

    def __abs__(self) -> Quantity:
        return self if self._exact() >= 0 else self._with_value(-self.value, "|{}|", _ADDING)

    def _with_value(self, value: float, form: str, binding: int) -> Quantity:
        text, inputs = _operand(self, binding)
        working = Working(form.format(text), inputs, _ADDING + 1, value)
        return replace(self, value=value, estimate=None, working=working)


def spoken(cost: Quantity) -> Quantity:
    """The cost, printed with the unit that a person would say. It calculates as before."""
    if cost.unit not in COST_UNITS:
        raise InputError(f"only a cost has a spoken unit, and {cost!r} is none")
    return replace(cost, spoken=True)


def _is_array(other: object) -> bool:
    """Such as numpy's, pandas' and `pytest.approx`, which know what to do with a float."""
    return hasattr(type(other), "__array_ufunc__")


def as_quantity(value: object) -> Quantity:
    if isinstance(value, Quantity):
        return value
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"a number is needed here, not {str(value)!r}")
    return Quantity(cast(float, value))


def _shared_unit(left: Quantity, right: Quantity) -> str:
    """A plain number takes the unit of the other."""
    if left.unit and right.unit and left.unit != right.unit:
        raise InputError(f"{left.unit} and {right.unit} are different units, and cannot be mixed")
    return left.unit or right.unit


def refuse_mixed_percent(left: object, right: object) -> None:
    """In a page, `1 - a / b | percent` is a slip: the filter takes only `b`."""
    if len({isinstance(each, Quantity) and each.unit == "%" for each in (left, right)}) > 1:
        raise InputError(
            "a percentage cannot be calculated with a plain number. Put the whole calculation "
            "in brackets, as in (1 - a / b) | percent, or take its .value"
        )


def _unit_of(operation: object, left: Quantity, right: Quantity) -> str:
    if operation in (operator.add, operator.sub) or (
        left.unit != right.unit and same_kind(left.unit, right.unit)
    ):
        return _shared_unit(left, right)
    # Scaling keeps the unit, so that twice a GPU-hour is still no core-hour.
    left_unit, right_unit = (part.unit.removesuffix("×") for part in (left, right))
    if not right_unit:
        return left_unit
    return right_unit if operation is operator.mul and not left_unit else ""


def _operand(part: Quantity, binding: int) -> tuple[str, tuple[Quantity, ...]]:
    """As it is written within an operation, and the labelled numbers that it brings."""
    own = part.working
    if own and own.binding and own.value == part.value:
        return own.text if own.binding >= binding else f"({own.text})", own.inputs
    text = part.text if part.label else f"{part.value:,.6g}".replace("-", "−")
    return f"({text})" if part.value < 0 else text, (part,) * bool(part.label)


def _combine(operation: Callable[[float, float], float], one: object, other: object) -> Quantity:
    if _is_array(other):
        return cast(Quantity, NotImplemented)
    left, right = as_quantity(one), as_quantity(other)
    value = as_quantity(operation(left._exact(), right._exact())).value
    sign, binding = _SIGNS[operation]
    first, first_inputs = _operand(left, binding)
    second, second_inputs = _operand(right, binding + (sign in "−÷"))
    inputs = {(each.label, each.value): each for each in first_inputs + second_inputs}
    labels = "; ".join(label for label, _ in inputs)
    return Quantity(
        value,
        _unit_of(operation, left, right),
        labels and f"Calculated from: {labels}",
        left.anchor or right.anchor,
        tuple(dict.fromkeys(left.runs + right.runs)),
        working=Working(f"{first} {sign} {second}", tuple(inputs.values()), binding, value),
    )


class Range(NamedTuple):
    """Prints as "low to high", or as one number where both print alike."""

    low: Quantity
    high: Quantity

    def __str__(self) -> str:
        return " to ".join(dict.fromkeys(end.text for end in self))

    def __repr__(self) -> str:
        return f"{self.low} to {self.high!r}"


@dataclass(frozen=True, repr=False)
class Verdict:
    """The answer of a claim helper, with the evidence that a failed claim reports."""

    holds: bool
    evidence: str

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return f"{self.holds} ({self.evidence})"
