"""The lines of a text file, plain or packed, within the limits."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from headstart.errors import InputError
from headstart.molecules.checks import limits

PACKED = r"(?:\.(?:gz|bz2|xz))?"
"""The end of a pattern for file names."""
_OPENERS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CHUNK = 2**16


def open_text(path: Path, errors: str = "strict") -> IO[str]:
    opener: Callable[..., IO[str]] = _OPENERS.get(path.suffix.lower(), open)
    return opener(path, "rt", encoding="utf-8-sig", errors=errors)


def read_lines(path: Path, errors: str = "strict") -> Iterator[str]:
    """Without their ends."""
    size, count, rest = 0, 0, ""
    with open_text(path, errors) as stream:
        while chunk := stream.read(_CHUNK):
            size += len(chunk)
            limits.check_bytes(size, path)
            *lines, rest = (rest + chunk).split("\n")
            count += len(lines)
            yield from lines
            if len(rest) > limits.MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{path}: line {count + 1} is longer than "
                    f"{limits.MAX_LINE_CHARACTERS:,} characters."
                )
    if rest:
        yield rest
