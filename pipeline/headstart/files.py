"""Writes that a crash, a full disk or a second process cannot leave half done."""

import hashlib
import json
import os
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from headstart.errors import InputError, WriteError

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


class Lease:
    """A claim on a path that holds across hosts without `flock`, and lapses if its holder dies."""

    def __init__(self, path: Path) -> None:
        from filelock import SoftFileLease

        self.path = path
        target = path.resolve()
        marker = target.with_name(f".{target.name}.lock")
        self._lock = SoftFileLease(marker, lease_duration=LEASE_SECONDS)

    def acquire(self, *, wait: bool) -> bool:
        try:
            self._lock.acquire(blocking=wait)
        except TimeoutError:
            return False
        except OSError as error:
            raise _unwritable(self.path, error) from error
        return True

    def release(self) -> None:
        self._lock.release()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process is changing `path`, and keep them all out."""
    lease = Lease(path)
    lease.acquire(wait=True)
    try:
        yield
    finally:
        lease.release()


def _unwritable(path: Path, error: OSError) -> WriteError:
    return WriteError(
        f"{path}: cannot be written ({error.strerror or error}). It is as it was before; "
        "mend that and run the command again."
    )


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's bytes."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def is_intact(archive: Path) -> bool:
    """Whether a zip file, as torch writes them, is there and matches its checksums."""
    try:
        with zipfile.ZipFile(archive) as opened:
            return opened.testzip() is None
    except Exception:  # which kind depends on the bytes that were hit
        return False


def toml_fingerprint(values: Mapping[str, object]) -> str:
    """Of what a TOML file says, whatever its comments, layout and order of keys."""
    return fingerprint(json.dumps(values, sort_keys=True, default=str))


def fingerprint(*parts: object) -> str:
    """A short, stable hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
