"""Finding a column by name, in any letter case, and what its name suggests that it holds."""

import re
from collections.abc import Sequence
from functools import cache

from headstart.errors import listing
from headstart.molecules.settings import DataSettings, DataSettingsError
from headstart.tables.header import plain_name, split_unit
from headstart.units import Unit, read_unit

ELEMENTS = (
    *("numbers", "atomic_numbers", "symbols", "elements", "species", "atoms", "z"),
    *("nuclear_charges", "atnum"),
)
POSITIONS = (
    *("positions", "coordinates", "coords", "pos", "xyz", "geometry"),
    *("conformations", "coord", "r", "atxyz"),
)
ENERGY_PROBLEM = "energy_problem"
"""A column that says why the energy in a program's output is not used."""
LOG_LEVEL = "log_level"
"""A column with the level of theory of the energy in a program's log."""
UNCHECKED = "unchecked_"
"""Starts the name of an energy that ASE found in a program's output."""

_QUALIFIER = r"(?:tot|total|net|formal|mol|molecular|molecule|system|initial|num|n|nb|ref|dft)*"
_CHARGE = re.compile(rf"{_QUALIFIER}(?:charges?|chrg|chg|q){_QUALIFIER}(?:state|e)?")
_SPIN = re.compile(
    rf"{_QUALIFIER}(?:spins?|(?:spin)?mult(?:i|iplicity|iplicities)?|unpaired(?:electrons)?|uhf"
    rf"|magmoms?|magneticmoment|magneti[sz]ation|2s|2s1|ms2|radicalelectrons){_QUALIFIER}"
    r"(?:state|quantumnumber)?"
)
_CHARGE_WORD = re.compile(r"\w*charges?|chrg|chg|qtot\w*")
_SPIN_WORD = re.compile(r"\w*(?:spins?|multiplicity|multiplicities)|(?:spin)?mult|n?unpaired|n?uhf")
_SPIN_LETTERS = re.compile(rf"{_QUALIFIER}(?:s|sz|ms|m|twos){_QUALIFIER}")
_ENERGY_WORD = re.compile(r"\w*energ(?:y|ies)|e|e(?:tot|total|pot|ref|dft|scf)")
_NOT_A_REFERENCE = re.compile(
    r"free|gibbs|zero|zpv?e?|thermal|internal|homo|lumo|gap|orbital|fermi|excitation|kinetic"
    r"|nuclear|formation|atomi[sz]ation|binding|interaction|cohesive|relative|rel|per|atomic"
    r"|dispersion|disp|nl|solvation|correlation|error|std|time|seconds"
    r"|ioni[sz]ation|reaction|activation|strain|adsorption|reorgani[sz]ation|exchange|xc|repulsion"
    r"|xtb|gxtb|gfn|gfnff|dftb|pm|am|mmff|uff|baseline|cheap"
)
_SPELLINGS = dict.fromkeys(("au", "AU", "A.U.", "H", "ha", "HA", "eh", "EH"), "hartree") | {
    "EV": "eV"
}


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower().rpartition(".")[2])  # a struct's field too


def _words(name: str) -> list[str]:
    """`qmCharge`, `QM_charge` and `qm.charge2` all have the word `charge`."""
    return re.findall("[a-z]+", re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())


@cache
def names_charge(name: str) -> bool:
    """Whether the name says "total charge" and nothing else."""
    return bool(_CHARGE.fullmatch(_plain(name)))


@cache
def names_spin(name: str) -> bool:
    return bool(_SPIN.fullmatch(_plain(name)))


@cache
def seems_charge(name: str) -> bool:
    """Whether it may be the total charge, as `qm_charge` may. Its values then decide."""
    words = _words(name)
    if {"nuclear", "core"} & {*words}:
        return False
    return names_charge(name) or any(map(_CHARGE_WORD.fullmatch, words))


@cache
def seems_spin(name: str) -> bool:
    alone = names_spin(name) or _SPIN_LETTERS.fullmatch(_plain(name))
    return bool(alone) or any(map(_SPIN_WORD.fullmatch, _words(name)))


def seems_multiplicity(name: str) -> bool:
    """Whether a column of spins, going by its name, has 1 for a singlet."""
    return "mult" in name.lower() or _plain(name) in ("m", "2s1")


def seems_energy(name: str) -> bool:
    """Whether it may be a total reference energy, rather than a part of one or a cheap one."""
    words = _words(name)
    other = any(_NOT_A_REFERENCE.fullmatch(word.removesuffix("energy")) for word in words)
    return not other and any(map(_ENERGY_WORD.fullmatch, words))


def unit_in(heading: str) -> Unit | None:
    """As in `energy (eV)` and `cost [core-hours]`."""
    stated = split_unit(heading.strip())[1]
    unit = read_unit(_SPELLINGS.get(stated, stated)) if stated else None
    return unit if unit and len(unit.typed) >= len(stated) else None  # not `eV/atom`


@cache
def bare_name(heading: str) -> str:
    """In lower case, and without a unit."""
    return (split_unit(heading)[0] if unit_in(heading) else heading).strip().lower()


def is_summed(name: str, settings: DataSettings) -> bool:
    """Whether a column with a value for each atom stands for its sum: a charge or a spin."""
    stated = name in (settings.charge, settings.multiplicity, settings.unpaired)
    return stated or seems_charge(name) or seems_spin(name)


def is_ignored(name: str, settings: DataSettings) -> bool:
    return name.strip().lower() in map(str.lower, settings.ignore_columns)


def find_column(present: Sequence[str], *names: str) -> str | None:
    """The first of `names` that is present, perhaps with a unit after it."""
    for name in names:
        if name in present:
            return name
        alike = [each for each in present if each.strip().lower() == name.lower()]
        alike = alike or [each for each in present if bare_name(each) == bare_name(name)]
        if len(alike) == 1:
            return alike[0]
    return None


def require_column(present: Sequence[str], names: Sequence[str], key: str, where: object) -> str:
    """As `find_column`, but whatever its spaces and punctuation.

    `key` is the setting that names the column, such as `[data] energy`.
    """
    if found := find_column(present, *names):
        return found
    wanted = plain_name(bare_name(names[0]))
    if len(alike := [each for each in present if plain_name(bare_name(each)) == wanted]) == 1:
        return alike[0]
    cure = (
        f"Its columns are: {listing(present, 25)}. Name the right one with {key} in the study file"
        if present
        else f"It has no columns at all. Add the one that {key} names"
    )
    if key not in ("[data] elements", "[data] positions"):
        cure += ", or join a table that has it with [data] table"
    raise DataSettingsError(f"{where}: has no column {names[0]!r}. {cure}.")
