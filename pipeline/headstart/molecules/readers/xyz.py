"""XYZ and extended XYZ, streamed to ASE one structure at a time.

Given the whole file, ASE stops without a word at a blank line, is quadratic on compressed
files, and turns the id `007` into 7 and the SMILES `F` into False.
"""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from ase import Atoms
from ase.io.extxyz import read_xyz

from headstart.errors import InputError
from headstart.molecules.checks import limits
from headstart.molecules.readers.names import seems_charge, seems_spin

_OPENERS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_PAIR = re.compile(
    r"""(?<!\S)("[^"]*"|[^\s="]+)\s*=(?:\s*(?!\s|[^\s="]+=))?"""
    r"""("(?:\\.|[^"\\])*"|'[^']*'|\{[^}]*\}|\[[\s\d,.+\-eETF\[\]]*\s[^=]*\](?!\S)|\S*)"""
)
_LOOSE_NUMBER = re.compile(r"(?<![\w.-])([A-Za-z_]\w*) *[:=] *([+-]?\d{1,3})(?![\w.])")
_FOR_ASE = {"properties": "Properties", "lattice": "Lattice", "pbc": "pbc"}


def read_structures(path: Path) -> Iterator[tuple[Atoms, dict[str, Any]]]:
    """Each structure, with the values of its comment line as they were written."""
    with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as stream:
        lines = _lines(stream, path)
        for number, line in lines:
            if not line.strip():
                continue
            where = f"{path}: the structure at line {number}"
            if not re.fullmatch(r"0*[1-9]\d{0,17}", line.strip()):
                raise InputError(
                    f"{path}: line {number} should give the number of atoms of a structure, but "
                    f"reads {line.strip()[:40]!r}. Check it, and the count of the one before."
                )
            limits.check_atoms(int(line), where)
            body = [text for _, (_, text) in zip(range(int(line) + 1), lines, strict=False)]
            if len(body) <= int(line):
                raise InputError(f"{where} is cut short: the file ends before its last atom.")
            yield _structure(body[0], body[1:], where)


def _lines(stream: IO[str], path: Path) -> Iterator[tuple[int, str]]:
    size = 0
    for number, line in enumerate(iter(lambda: stream.readline(limits.MAX_LINE_CHARACTERS), ""), 1):
        if len(line) == limits.MAX_LINE_CHARACTERS:
            raise InputError(f"{path}: line {number} is longer than {len(line):,} characters.")
        size += len(line)
        limits.check_bytes(size, path)
        yield number, line


def _structure(comment: str, atoms: list[str], where: str) -> tuple[Atoms, dict[str, Any]]:
    layout: list[str] = []
    values: dict[str, str] = {}
    for key, value in _PAIR.findall(comment):
        if key.lower() in _FOR_ASE:
            layout.append(f"{_FOR_ASE[key.lower()]}={value}")
        else:
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
            text = value[1:-1].replace('\\"', '"') if quoted else value
            if values.setdefault(key.strip('"'), text) != text:
                raise InputError(f"{where} gives {key} twice, with different values. Keep one.")
    for name, number in _LOOSE_NUMBER.findall(re.sub(r'"[^"]*"', "", comment)):
        stated = (seems_charge(name) or seems_spin(name)) and name not in values
        if stated and int(number) != ("mult" in name.lower()):
            raise InputError(
                f"{where} seems to state its {name} in a form that extended XYZ does not have. "
                f"Write {name}={number}, set off by spaces."
            )
    if atoms[0].lstrip()[:1].isdigit() and not any(pair.startswith("Prop") for pair in layout):
        layout.append("Properties=Z:I:1:pos:R:3")
    text = f"{len(atoms)}\n{' '.join(layout)}\n{''.join(atoms)}"
    try:
        structure = next(read_xyz(io.StringIO(text), 0))
    except KeyError as error:
        raise InputError(f"{where} has the unknown element {error}.") from None
    except Exception as error:  # ASE raises many kinds
        raise InputError(
            f"{where} cannot be read ({error}). Check its number of atoms, and that each has an "
            "element and three coordinates with decimal points."
        ) from None
    return structure, values
