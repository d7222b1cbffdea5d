"""Finding a column by name, in any letter case."""

import re
from collections.abc import Sequence

from headstart.errors import InputError, listing
from headstart.molecules.settings import DataSettings

_QUALIFIER = r"(?:tot|total|net|formal|mol|molecular|molecule|system|initial|num|n|nb|ref|dft)*"
_CHARGE_LIKE = re.compile(rf"{_QUALIFIER}(?:charges?|chrg|chg|q){_QUALIFIER}(?:state|e)?")
_SPIN_LIKE = re.compile(
    rf"{_QUALIFIER}(?:spins?|(?:spin)?mult(?:i|iplicity|iplicities)?|unpaired(?:electrons)?|uhf"
    rf"|magmoms?|magneticmoment|magneti[sz]ation|2s|2s1|ms2|radicalelectrons){_QUALIFIER}"
    r"(?:state|quantumnumber)?"
)


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower().rpartition(".")[2])  # a struct's field too


def seems_charge(name: str) -> bool:
    return bool(_CHARGE_LIKE.fullmatch(_plain(name)))


def seems_spin(name: str) -> bool:
    return bool(_SPIN_LIKE.fullmatch(_plain(name)))


def is_summed(name: str, settings: DataSettings) -> bool:
    """Whether a column with a value for each atom stands for its sum: a charge or a spin."""
    stated = name in (settings.charge, settings.multiplicity, settings.unpaired)
    return stated or seems_charge(name) or seems_spin(name)


def is_ignored(name: str, settings: DataSettings) -> bool:
    return name.strip().lower() in map(str.lower, settings.ignore_columns)


def find_column(present: Sequence[str], *names: str) -> str | None:
    """The first of `names` that is present."""
    for name in names:
        if name in present:
            return name
        alike = [each for each in present if each.strip().lower() == name.lower()]
        if len(alike) == 1:
            return alike[0]
    return None


def require_column(present: Sequence[str], names: Sequence[str], key: str, where: object) -> str:
    """As `find_column`. `key` is the setting that names the column, such as `[data] energy`."""
    if found := find_column(present, *names):
        return found
    raise InputError(
        f"{where}: has no column {' or '.join(map(repr, names))}. Its columns are: "
        f"{listing(present, 50) or 'none'}. Name the right one with {key} in the study file."
    )
