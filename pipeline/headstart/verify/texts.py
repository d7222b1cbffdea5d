"""Reading the files that authors write."""

from pathlib import Path

from headstart.errors import InputError

MAX_BYTES = 20_000_000


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: is above the limit of {MAX_BYTES // 10**6} MB for a page.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    try:
        return read_bytes(path).decode(encoding or "utf-8-sig").replace("\r\n", "\n")
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path}: is not {encoding or 'UTF-8'} text. Save it as text in UTF-8."
        ) from None
