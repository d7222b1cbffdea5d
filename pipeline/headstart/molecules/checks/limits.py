"""Sizes far beyond real use, past which input is refused at once."""

from headstart.errors import InputError

MAX_ATOMS = 2_000
MAX_STRUCTURES = 20_000_000
MAX_BYTES = 64 * 2**30
"""For the files together, and for what a compressed file unpacks to."""
MAX_LINE_CHARACTERS = 2**20


def check_atoms(atoms: int, where: str) -> None:
    if atoms > MAX_ATOMS:
        raise InputError(
            f"{where} has {atoms:,} atoms, above the limit of {MAX_ATOMS:,}. Take it out."
        )


def check_structures(structures: int, where: object) -> None:
    if structures > MAX_STRUCTURES:
        raise InputError(
            f"{where}: holds more than the limit of {MAX_STRUCTURES:,} structures. Use a subset."
        )


def check_bytes(size: int, where: object) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{where}: holds more than the limit of {MAX_BYTES / 2**30:g} GiB. Use a subset."
        )
