"""The comment line of an XYZ file, as programs write it."""

import re

from headstart.errors import InputError
from headstart.molecules.readers.names import (
    names_charge,
    names_spin,
    seems_charge,
    seems_multiplicity,
    seems_spin,
)

QM9_PROPERTIES = (
    *("index", "A", "B", "C", "mu", "alpha", "homo", "lumo", "gap", "r2", "zpve"),
    *("U0", "U", "H", "G", "Cv"),
)
_LAYOUT = ("properties", "lattice", "pbc")
_DECIMAL = r"[-+]?\d+\.\d+(?:[eEdD][-+]?\d+)?(?![\w.]|,\d)"
_WHOLE = r"[-+]?\d{1,3}(?![\w.])"
_PAIR = re.compile(
    r"""(?<!\S)("[^"]*"|[^\s="]+)\s*=(?:\s*(?!\s|[^\s="]+=))?"""
    r"""("(?:\\.|[^"\\])*"|'[^']*'|\{[^}]*\}|\[[\s\d,.+\-eETF\[\]]*\s[^=]*\](?!\S)|\S*)"""
)
_QUOTED = re.compile(r'"[^"]*"')
_NAMED_NUMBER = re.compile(rf"(?<![\w.-])([A-Za-z_]\w*)(\s*:\s*|\s+)(?:({_DECIMAL})|({_WHOLE}))")
_BURIED_NUMBER = re.compile(rf"(?<![\w.-])([A-Za-z_]\w*) *[:=] *({_WHOLE})")
_ENERGY = re.compile(
    # ORCA and older xtb put a word before it. CREST writes it bare, or with a weight and a remark,
    # and TeraChem before the frame's number.
    rf"(?<!\S)(?:E|energy|SCF done:?)\s+({_DECIMAL})"
    rf"|^\s*({_DECIMAL})\s*(?:[01]\.\d+|hartrees?|Eh|Ha|a\.?u\.?|eV)?\s*(?:(?:[!#]|frame ).*)?$",
    re.IGNORECASE,
)
_CHARGE_AND_MULTIPLICITY = re.compile(r"\s*([-+]?\d)[\s,]+([1-9])(?!\S)")


def is_qm9(comment: str) -> bool:
    return comment.startswith("gdb") and len(comment.split()) == 1 + len(QM9_PROPERTIES)


def read_comment(comment: str, where: str) -> tuple[dict[str, str], dict[str, str]]:
    """Its values as they were written, and extended XYZ's own keys, in lower case."""
    if is_qm9(comment):
        return dict(zip(QM9_PROPERTIES, comment.replace("*^", "e").split()[1:], strict=True)), {}
    if comment.startswith('{"'):  # JSON, whose numbers then read as xtb's do
        comment = comment.replace('"', "")
    pieces = _PAIR.split(comment)
    pairs = list(zip(pieces[1::3], pieces[2::3], strict=True))
    if rest := _QUOTED.sub("", " ".join(pieces[::3])).strip():
        pairs += _free_values(rest, has_energy=any(key.lower() == "energy" for key, _ in pairs))
    values: dict[str, str] = {}
    layout: dict[str, str] = {}
    for key, value in pairs:
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
        text = value[1:-1].replace('\\"', '"') if quoted else value
        if key.lower() in _LAYOUT:
            layout[key.lower()] = text
        elif values.setdefault(key.strip('"'), text) != text:
            raise InputError(f"{where} gives {key} twice, with different values. Keep one.")
    for name, number in _BURIED_NUMBER.findall(_QUOTED.sub("", comment)):
        stated = (names_charge(name) or names_spin(name)) and name not in values
        if stated and int(number) != seems_multiplicity(name):
            raise InputError(
                f"{where} seems to state its {name} in a form that extended XYZ does not have. "
                f"Write {name}={number}, set off by spaces."
            )
    return values, layout


def _free_values(text: str, has_energy: bool) -> list[tuple[str, str]]:
    """What is no `key=value`: xtb's `energy: -1.2`, `charge -1`, or an energy without a name."""
    found = []
    if state := _CHARGE_AND_MULTIPLICITY.match(text):  # or two counters: the user must say
        found += [("comment_charge", state[1]), ("comment_multiplicity", state[2])]
        text = text[state.end() :]
    for name, mark, decimal, whole in _NAMED_NUMBER.findall(text):
        if ":" in mark and (decimal or seems_charge(name) or seems_spin(name)):
            found.append((name, decimal or whole))
        elif whole and len(name) > 1 and (names_charge(name) or names_spin(name)):
            found.append((name, whole))
    has_energy = has_energy or any(name.lower() == "energy" for name, _ in found)
    if not has_energy and (energy := _ENERGY.search(text)):
        found.append(("energy", energy[1] or energy[2]))
    return found
