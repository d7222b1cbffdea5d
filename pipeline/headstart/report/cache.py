"""Keeps rendered pages and charts between builds, under a key of all that shapes them."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from headstart.errors import InputError
from headstart.files import atomic_write, file_digest, fingerprint
from headstart.paths import PACKAGE, TEMPLATES

_LIBRARIES = (
    "altair",
    "jinja2",
    "latex2mathml",
    "markdown",
    "markupsafe",
    "numpy",
    "pyarrow",
    "pydantic",
    "vl-convert-python",
)
_ENTRIES_KEPT = 100


@cache
def _code() -> str:
    """Taken once: a process goes on running the code it imported, whatever is on disk later."""
    files = [*PACKAGE.glob("*.py"), *PACKAGE.glob("results/*.py"), *PACKAGE.glob("report/**/*.py")]
    return fingerprint(
        sys.version, [version(name) for name in _LIBRARIES], [file_digest(f) for f in sorted(files)]
    )


def _templates() -> list[str]:
    return [file_digest(path) for path in sorted(TEMPLATES.rglob("*.*")) if path.is_file()]


@dataclass(frozen=True)
class Cache:
    folder: Path

    def _entry(self, inputs: object) -> Path:
        return self.folder / fingerprint(inputs, _code(), _templates())

    def read(self, inputs: object) -> str | None:
        """What was kept for `inputs`, if it is whole."""
        entry = self._entry(inputs)
        with suppress(OSError, UnicodeError):
            check, _, text = entry.read_bytes().decode().partition("\n")
            if check == fingerprint(text):
                entry.touch()
                return text
        return None

    def fetch(self, inputs: object, make: Callable[[], str]) -> str:
        """What `make` returns, which may depend only on `inputs`, the code and the templates."""
        if (text := self.read(inputs)) is not None:
            return text
        entry = self._entry(inputs)
        text = make()
        with suppress(OSError, InputError):  # a folder that cannot be written only costs time
            with atomic_write(entry) as stream:
                stream.write(f"{fingerprint(text)}\n{text}".encode())
            by_age = sorted(self.folder.iterdir(), key=lambda path: path.stat().st_mtime)
            for old in by_age[:-_ENTRIES_KEPT]:
                old.unlink()
        return text
