"""Units, converted once on reading: to kcal/mol and Å."""

from collections.abc import Mapping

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
