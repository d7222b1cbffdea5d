"""Axes whose every tick is labelled, and has room for its label."""

import math
from collections.abc import Iterable, Sequence

from headstart.report.figures.chart import Axis

_MARGIN = 0.05
_LEAST_DECADES = 0.4
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# The share of the horizontal axis that one character of a label takes.
_CHARACTER = 0.024
_STEPS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
# A unit, its length in hours, and the least and most of it that a tick may name.
_CLOCK = (
    ("ms", 1 / 3.6e6, 0, 99),
    ("s", 1 / 3600, 0.1, 30),
    ("min", 1 / 60, 1, 30),
    ("h", 1, 1, math.inf),
)
Tick = tuple[float, str]


def _label(value: float) -> str:
    if 1e-4 <= value < 1e7:
        return f"{value:,.6f}".rstrip("0").rstrip(".")
    mantissa, exponent = f"{value:.2e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if float(mantissa) == 1 else f"{float(mantissa):g}×{power}"


def _log_domain(values: Sequence[float]) -> tuple[float, float]:
    low, high = math.log10(min(values)), math.log10(max(values))
    margin = max((high - low) * _MARGIN, (_LEAST_DECADES - (high - low)) / 2)
    return 10 ** (low - margin), 10 ** (high + margin)


def _spaced(ticks: Iterable[Tick], domain: tuple[float, float], across: bool) -> list[Tick]:
    """Drops the ticks whose labels would touch the one before."""
    kept: list[Tick] = []
    for tick, label in ticks:
        if kept:
            room = math.log(tick / kept[-1][0]) / math.log(domain[1] / domain[0])
            letters = (len(label) + len(kept[-1][1])) / 2 + 0.7
            if room < (letters * _CHARACTER if across else 0.075):
                continue
        kept.append((tick, label))
    return kept


def _finest(
    title: str, domain: tuple[float, float], ladders: Iterable[Iterable[Tick]], across: bool
) -> Axis:
    """With the first ladder of ticks that fits, or else with what fits of the last."""
    for ladder in ladders:
        inside = [tick for tick in ladder if domain[0] <= tick[0] <= domain[1]]
        if (ticks := _spaced(inside, domain, across)) == inside:
            break
    return Axis(title, True, domain, tuple(ticks))


def _round_numbers(steps: Sequence[float], low: float, high: float) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [float(f"{step}e{decade}") for decade in decades for step in steps]


def log_axis(title: str, values: Sequence[float], across: bool = False) -> Axis:
    domain = _log_domain(values)
    ladders = ([(at, _label(at)) for at in _round_numbers(steps, *domain)] for steps in _STEPS)
    return _finest(title, domain, ladders, across)


def size_axis(title: str, sizes: Sequence[int]) -> Axis:
    """Ticks at the training sizes themselves, where they all fit."""
    domain, ticks = _log_domain(sizes), [(float(size), _label(size)) for size in sizes]
    if _spaced(ticks, domain, across=True) != ticks:
        return log_axis(title, sizes, across=True)
    return Axis(title, True, domain, tuple(ticks))


def cost_axis(title: str, hours: Sequence[float]) -> Axis:
    """Horizontal and logarithmic, with each tick in the unit that a person would say."""
    low, high = domain = _log_domain(hours)

    def ladder(steps: Sequence[float]) -> list[Tick]:
        return [
            (count * size, f"{_label(count)} {unit}")
            for unit, size, least, most in _CLOCK
            for count in _round_numbers(steps, low / size, high / size)
            if least <= count <= most
        ]

    return _finest(title, domain, map(ladder, _STEPS), across=True)


def count_axis(title: str, values: Sequence[float]) -> Axis:
    margin = max((max(values) - min(values)) * _MARGIN, 0.4)
    low, high = min(values) - margin, max(values) + margin
    most = min(10, 1 / ((len(f"{high:,.0f}") + 0.7) * _CHARACTER))
    step = next(s * 10**p for p in range(9) for s in (1, 2, 5) if (high - low) / s / 10**p < most)
    ticks = range(math.ceil(low / step) * step, math.floor(high) + 1, step)
    return Axis(title, False, (low, high), tuple((tick, f"{tick:,}") for tick in ticks))
