"""XYZ and extended XYZ.

ASE stops without a word at a blank line, is quadratic on compressed files, turns the id `007`
into 7 and the SMILES `F` into False, and imports SciPy.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from headstart.errors import InputError
from headstart.molecules.checks import limits
from headstart.molecules.elements import UNKNOWN_ELEMENT, atomic_number
from headstart.molecules.readers.comments import is_qm9, read_comment
from headstart.molecules.readers.frames import Block, periodic_cells
from headstart.molecules.readers.names import is_summed
from headstart.molecules.readers.text import read_lines
from headstart.molecules.settings import DataSettings
from headstart.molecules.structures import Floats

_COUNT = re.compile(r"\s*0*[1-9]\d{0,17}\s*")
_BETWEEN_STRUCTURES = ("", ">")  # ORCA's .allxyz has the mark
_QM9_LAST_LINES = ("frequencies", "smiles", "inchi")
_ASE_NAMES = {"positions": "pos", "symbols": "species", "numbers": "Z", "charge": "charges"}
_EXPONENT = re.compile(r"\*\^|[dD]")  # Mathematica's and Fortran's


def is_atom_count(line: str) -> bool:
    return bool(_COUNT.fullmatch(line))


def read_xyz(path: Path, settings: DataSettings) -> Iterator[Block]:
    lines = enumerate(read_lines(path), 1)
    block = None
    expected: Iterator[str] = iter(())
    for number, line in lines:
        if is_atom_count(line):
            if block:
                yield block
            where = f"{path}: the structure at line {number}"
            limits.check_atoms(int(line), where)
            body = [text for _, text in islice(lines, int(line) + 1)]
            if len(body) <= int(line):
                raise InputError(f"{where} is cut short: the file ends before its last atom.")
            values, layout = read_comment(body[0], where)
            block = _structure(body[1:], values, layout, settings, where)
            expected = iter(_QM9_LAST_LINES if is_qm9(body[0]) else ())
        elif line.strip() in _BETWEEN_STRUCTURES:
            continue
        elif not (name := next(expected, None)):
            raise InputError(
                f"{path}: line {number} should give the number of atoms of a structure, but "
                f"reads {line.strip()[:40]!r}. Check it, and the count of the one before."
            )
        elif name == "smiles":
            values[name] = line.split()[0]  # the second, of the relaxed geometry, may be invalid
    if block:
        yield block


def _structure(
    atoms: list[str],
    values: dict[str, str],
    layout: dict[str, str],
    settings: DataSettings,
    where: str,
) -> Block:
    rows = [line.split() for line in atoms]
    try:
        element, x, single = _fields(layout.get("properties", "species:S:1:pos:R:3"))
        positions = _floats([text for row in rows for text in row[x : x + 3]])
        positions = positions.reshape(len(rows), 3)
        numbers = bytes([atomic_number(row[element]) for row in rows])
        for name, at in single.items():
            if name not in values and is_summed(name, settings):
                values[name] = str(float(_floats([row[at] for row in rows]).sum()))
        cells = _cells(layout.get("lattice"), layout.get("pbc"))
    except (ValueError, LookupError):
        raise InputError(
            f"{where} cannot be read. Check its number of atoms, that each has an element and "
            "three coordinates with decimal points, and any Properties and Lattice."
        ) from None
    if UNKNOWN_ELEMENT in numbers:
        symbol = rows[numbers.index(UNKNOWN_ELEMENT)][element]
        if symbol != "X":  # ASE's dummy atom, which [data] exclude can leave out
            raise InputError(f"{where} has the unknown element {symbol[:20]!r}.")
    return Block(np.frombuffer(numbers, np.uint8), positions, (len(rows),), values, cells)


@cache
def _fields(properties: str) -> tuple[int, int, dict[str, int]]:
    """Where an atom's line has its element, its x, and each other single number."""
    words, at = properties.split(":"), 0
    starts, single = {}, {}
    for name, kind, width in zip(words[::3], words[1::3], words[2::3], strict=False):
        name = _ASE_NAMES.get(name, name)
        starts[name] = at
        if kind in ("R", "I") and int(width) == 1:
            single[name] = at
        at += int(width)
    return starts["Z" if "Z" in starts else "species"], starts["pos"], single


def _floats(texts: list[str]) -> Floats:
    try:
        return np.array(texts, dtype=np.float64)
    except ValueError:
        return np.array([_EXPONENT.sub("e", text) for text in texts], dtype=np.float64)


def _cells(lattice: str | None, pbc: str | None) -> Floats | None:
    if pbc is None:
        periodic = [lattice is not None]
    else:
        periodic = [word[0] in "Tt1" for word in re.findall(r"\w+", pbc)]
    if not any(periodic):
        return None
    vectors = _floats(re.findall(r"[-+.\w]+", lattice)) if lattice else np.zeros(9)
    return periodic_cells(vectors.reshape(3, 3), np.resize(periodic, 3))
