"""Axes whose every tick is labelled, and has room for its label."""

import math
from collections.abc import Iterable, Sequence

from headstart.report.figures.chart import Axis

_MARGIN = 0.05
_LEAST_DECADES = 0.4
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# The share of the horizontal axis that one character of a label takes.
_CHARACTER = 0.024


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


def _spaced(ticks: Iterable[float], domain: tuple[float, float], across: bool) -> list[float]:
    """Drops the ticks whose labels would touch the one before."""
    kept: list[float] = []
    for tick in ticks:
        if kept:
            room = math.log(tick / kept[-1]) / math.log(domain[1] / domain[0])
            letters = (len(_label(tick)) + len(_label(kept[-1]))) / 2 + 0.7
            if room < (letters * _CHARACTER if across else 0.075):
                continue
        kept.append(tick)
    return kept


def log_axis(title: str, values: Sequence[float], across: bool = False) -> Axis:
    """With the finest round ticks that fit."""
    low, high = domain = _log_domain(values)
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        round_numbers = (float(f"{step}e{decade}") for decade in decades for step in steps)
        inside = [tick for tick in round_numbers if low <= tick <= high]
        if (ticks := _spaced(inside, domain, across)) == inside:
            break
    return Axis(title, True, domain, tuple((tick, _label(tick)) for tick in ticks))


def size_axis(title: str, sizes: Sequence[int]) -> Axis:
    """Ticks at the training sizes themselves, where they all fit."""
    domain = _log_domain(sizes)
    if _spaced(sizes, domain, across=True) != list(sizes):
        return log_axis(title, sizes, across=True)
    return Axis(title, True, domain, tuple((size, _label(size)) for size in sizes))


def count_axis(title: str, values: Sequence[float]) -> Axis:
    margin = max((max(values) - min(values)) * _MARGIN, 0.4)
    low, high = min(values) - margin, max(values) + margin
    step = next(s * 10**p for p in range(9) for s in (1, 2, 5) if (high - low) / s / 10**p < 10)
    ticks = range(math.ceil(low / step) * step, math.floor(high) + 1, step)
    return Axis(title, False, (low, high), tuple((tick, f"{tick:,}") for tick in ticks))
