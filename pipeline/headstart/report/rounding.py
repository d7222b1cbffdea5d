"""How a number is written: its digits, and for a cost the unit that a person would say."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal

Limit = Literal["", "more than", "less than"]
_SIGNIFICANT_DIGITS = 3
CORE_HOURS, GPU_HOURS = "core-hours", "GPU-hours"
COST_UNITS = (CORE_HOURS, GPU_HOURS)
# A limit is rounded outwards, so that the printed statement stays true.
_ROUNDING = {"": ROUND_HALF_EVEN, "more than": ROUND_FLOOR, "less than": ROUND_CEILING}
_EXACT = Context(prec=400)
# A smaller unit, how many of it make an hour, and below how many it is used.
_SPOKEN = {
    CORE_HOURS: (("ms", 3.6e6, 99.5), ("s", 3600, 99.5), ("min", 60, 99.5)),
    GPU_HOURS: (("GPU-ms", 3.6e6, 99.5), ("GPU-s", 3600, 99.5), ("GPU-min", 60, 99.5)),
}
SPOKEN_DIGITS = 2


def number_text(
    value: float, digits: int | None = None, decimals: int | None = None, bound: Limit = ""
) -> str:
    """Counts in full; anything else to three significant digits, unless told otherwise."""
    exact, rounding = Decimal(repr(value)), _ROUNDING[bound]
    if decimals is None:
        if not value or (isinstance(value, int) and digits is None):
            decimals = 0
        else:
            wanted = digits or _SIGNIFICANT_DIGITS
            decimals = wanted - 1 - Context(wanted, rounding).plus(exact).adjusted()
            decimals = decimals if digits else max(decimals, 0)
    rounded = exact.quantize(Decimal(1).scaleb(-decimals), rounding, _EXACT)
    if bound:
        rounded = rounded.normalize()
    return f"{rounded or abs(rounded):,f}".replace("-", "−")


def as_spoken(hours: float, unit: str) -> tuple[float, str]:
    for smaller, per_hour, below in _SPOKEN[unit]:
        if abs(hours) * per_hour < below:
            return hours * per_hour, smaller
    return hours, unit
