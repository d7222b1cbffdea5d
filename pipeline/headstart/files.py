"""Writes that a crash, a full disk or a second process cannot leave half done."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from headstart.errors import InputError

LEASE_SECONDS = 30


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A stream whose bytes replace `path` once they are all on disk, or not at all."""
    target = path.resolve()  # write through a link, and keep it
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes from changing `path`, on any host, without needing `flock`.

    The lock is a lease, so one left by a killed process lapses by itself.
    """
    from filelock import SoftFileLease

    target = path.resolve()
    lease = SoftFileLease(target.with_name(f".{target.name}.lock"), lease_duration=LEASE_SECONDS)
    try:
        lease.acquire()
    except OSError as error:
        raise _unwritable(path, error) from error
    try:
        yield
    finally:
        lease.release()


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"{path}: cannot be written ({error.strerror or error}). It is as it was before; "
        "mend that and run the command again."
    )


def fingerprint(*parts: object) -> str:
    """A short, stable hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
