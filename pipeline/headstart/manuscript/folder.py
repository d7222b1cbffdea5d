"""Writes files into a folder that its owner also writes in."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from headstart.errors import InputError, listing
from headstart.files import atomic_write, file_digest

RECORD = ".headstart-manuscript.json"
"""The digests of what was written, by which an edited file is told from an outdated one."""
_Digests = dict[str, list[str]]


def _recorded(folder: Path) -> _Digests:
    with suppress(OSError, ValidationError):
        return TypeAdapter(_Digests).validate_json((folder / RECORD).read_bytes())
    return {}


def _record(folder: Path, digests: _Digests) -> None:
    with atomic_write(folder / RECORD) as stream:
        stream.write(json.dumps(digests, indent=1, sort_keys=True).encode())


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replaces and removes only what it wrote itself, and has not been edited since."""
    new = {name: [hashlib.sha256(content).hexdigest()] for name, content in files.items()}
    old = _recorded(folder)
    ours = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    found = {name: file_digest(folder / name) for name in ours if (folder / name).is_file()}
    taken = [
        folder / name
        for name in files
        if (folder / name).exists(follow_symlinks=False) and found.get(name) not in ours[name]
    ]
    if taken:
        raise InputError(
            f"{listing(taken)}: edited, or not written by headstart, and would be overwritten. "
            "Nothing was changed. Rename or delete what is in the way, or choose another folder."
        )
    _record(folder, ours)  # an interruption leaves old files beside new ones, and all are ours
    for name, content in files.items():
        if found.get(name) not in new[name]:
            with atomic_write(folder / name) as stream:
                stream.write(content)
    # A paper must not go on showing a figure that the results no longer give.
    for name in old.keys() - new.keys():
        if found.get(name) in old[name] and (folder / name).resolve().is_relative_to(
            folder.resolve()
        ):
            (folder / name).unlink()
    _record(folder, new)
