"""Units: those of users' files, converted once to kcal/mol and Å, and those typed in prose."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from headstart.errors import suggest

KCAL_PER_HARTREE = 627.509474
KCAL_PER_EV = KCAL_PER_HARTREE / 27.211386246
ANGSTROM_PER_BOHR = 0.529177210903

KCAL_PER = {"hartree": KCAL_PER_HARTREE, "eV": KCAL_PER_EV, "kcal/mol": 1.0, "kJ/mol": 1 / 4.184}
ANGSTROM_PER = {"angstrom": 1.0, "bohr": ANGSTROM_PER_BOHR}

_SPELLINGS = {"ha": "hartree", "eh": "hartree", "å": "angstrom", "ångström": "angstrom"}


def unit_name(typed: str, units: Mapping[str, float]) -> str:
    """The key of `units` that a user means."""
    plain = typed.replace(" ", "").lower()
    for name in units:
        if _SPELLINGS.get(plain, plain).removesuffix("s") == name.lower():
            return name
    raise ValueError(f"unknown unit {typed!r}. {suggest(typed, units)}")


class Unit(NamedTuple):
    kind: Literal["energy", "time", "percent"]
    name: str
    size: float
    """In kcal/mol or in hours."""
    device: Literal["", "core", "GPU"] = ""
    """Whose time it is, where the words say so."""
    typed: str = ""

    def __str__(self) -> str:
        return f"{self.device}-{self.name}" if self.device else self.name


_PER_MOLE = r"(?:(?:\s*/\s*|\s+per\s+)mole?|[\s·⋅]*mol\s*\^?[-−–⁻][1¹])?"
_HARTREE = r"(?i:hartrees?)|Ha|E_?[hₕ]"
_EV = r"eV|ev|(?i:electron[\s-]?volts?)"
_IN_PROSE = {
    Unit("energy", "kcal/mol", 1): rf"(?i:kcals?|kilocalories?){_PER_MOLE}",
    Unit("energy", "cal/mol", 1e-3): rf"cal{_PER_MOLE}",
    Unit("energy", "kJ/mol", KCAL_PER["kJ/mol"]): rf"(?i:kJ|kilojoules?){_PER_MOLE}",
    Unit("energy", "J/mol", KCAL_PER["kJ/mol"] / 1000): rf"(?:J|joules?){_PER_MOLE}",
    Unit("energy", "eV", KCAL_PER_EV): _EV,
    Unit("energy", "meV", KCAL_PER_EV / 1000): rf"m(?:illi-?)?(?:{_EV})",
    Unit("energy", "hartree", KCAL_PER_HARTREE): rf"{_HARTREE}|a\.\s?u\.?|atomic\sunits",
    Unit("energy", "mHa", KCAL_PER_HARTREE / 1000): rf"m(?:illi-?)?(?:{_HARTREE}|H)",
    Unit("energy", "Ry", KCAL_PER_HARTREE / 2): r"Ry|(?i:rydbergs?)",
    Unit("energy", "cm⁻¹", KCAL_PER_HARTREE / 219474.63136): r"cm\s*\^?[-−–⁻][1¹]|wavenumbers",
    Unit("time", "ms", 1 / 3.6e6): r"ms|(?i:milliseconds?)",
    Unit("time", "seconds", 1 / 3600): r"s|(?i:secs?|seconds?)",
    Unit("time", "minutes", 1 / 60): r"(?i:mins?|minutes?)",
    Unit("time", "hours", 1): r"h|(?i:hrs?|hours?)",
    Unit("time", "days", 24): r"(?i:days?)",
    Unit("time", "weeks", 24 * 7): r"(?i:weeks?)",
    Unit("time", "months", 24 * 365.25 / 12): r"(?i:months?)",
    Unit("time", "years", 24 * 365.25): r"(?i:years?)",
    Unit("percent", "%", 0.01): r"%|(?i:per\s?cent|percentage\spoints?)",
}
CONVERTIBLE = [unit.name for unit in _IN_PROSE if unit.kind != "percent"]
_DEVICE = r"(?i:(?:(?:(?P<gpu>GPU)|(?P<core>CPU|core|processor))[\s\-\u2011–·]*)*)"


def read_unit(text: str) -> Unit | None:
    """The unit that plain text starts with, in any of its usual spellings."""
    for unit, spellings in _IN_PROSE.items():
        device = _DEVICE * (unit.kind == "time")
        if found := re.match(rf"\s*(?P<typed>{device}(?:{spellings}))(?:(?<=%)|(?!\w))", text):
            parts = found.groupdict()
            return unit._replace(
                device="GPU" if parts.get("gpu") else "core" if parts.get("core") else "",
                typed=found["typed"],
            )
    return None


def same_kind(one: str, other: str) -> bool:
    """Whether both are energies, or both are times."""
    first, second = read_unit(one), read_unit(other)
    return first is not None and second is not None and first.kind == second.kind
