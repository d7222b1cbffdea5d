"""Errors that are the user's to mend, and words for them."""

import difflib
from collections.abc import Iterable, Sequence

_LONGEST_NAME = 300


class InputError(Exception):
    """Bad input. The message names the file, the place and the cure; no traceback is shown."""


class WriteError(InputError):
    """A file could not be written, as on a full disk. Nothing was lost."""


def suggest(unknown: str, valid: Iterable[str]) -> str:
    """A sentence with the nearest valid name, or with all of them if none is near."""
    names = list(valid)
    if nearest := difflib.get_close_matches(unknown.lower(), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {listing(names, 30)}." if names else "None is expected here."


def listing(names: Sequence[object], limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(_cut(str(name)) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def _cut(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"
