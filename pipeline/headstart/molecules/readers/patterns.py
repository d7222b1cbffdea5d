"""Patterns of paths: `*`, `?` and `[0-4]` within a name, `**` for any folders, and `{a,b}`."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

Pattern = Sequence[Sequence[str]]
"""Alternatives, each split at its slashes."""

_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


def is_pattern(text: str) -> bool:
    return bool(re.search(r"[*?]|\[.+\]", text) or _CHOICE.search(text))


def parse_pattern(text: str) -> Pattern:
    if choice := _CHOICE.search(text):
        before, after = text[: choice.start()], text[choice.end() :]
        return [
            each for one in choice[1].split(",") for each in parse_pattern(before + one + after)
        ]
    return [re.sub(r"(?<![^/])\*\*(?=[^/])", "**/*", text).split("/")]  # `**.xyz` is `**/*.xyz`


def matches(name: str, pattern: Pattern) -> bool:
    """Whether the pattern names the file or a folder above it."""
    parts = name.split("/")
    return any(_starts_with(parts, wanted, partly=False) for wanted in pattern)


def _starts_with(parts: Sequence[str], wanted: Sequence[str], partly: bool) -> bool:
    """With `partly`, something further down might match."""
    if not (wanted and parts):
        return partly or not wanted
    if wanted[0] == "**":
        return _starts_with(parts, wanted[1:], partly) or _starts_with(parts[1:], wanted, partly)
    return fnmatchcase(parts[0], wanted[0]) and _starts_with(parts[1:], wanted[1:], partly)


def is_hidden(name: str) -> bool:
    """Writers' markers, such as Spark's `_SUCCESS`, count too."""
    return name.startswith((".", "_")) or "/." in name or "/_" in name


def files_under(root: Path, pattern: Pattern) -> Iterator[str]:
    """Relative to `root`. Hidden folders, and those where nothing can match, are not entered."""
    for folder, inner, files in root.walk(follow_symlinks=True):
        above = folder.parts[len(root.parts) :]
        inner[:] = [
            name
            for name in inner
            if not is_hidden(name)
            and any(_starts_with([*above, name], wanted, partly=True) for wanted in pattern)
            and not _leads_back(folder / name)
        ]
        yield from ("/".join([*above, name]) for name in files)


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and folder.parent.resolve().is_relative_to(folder.resolve())
