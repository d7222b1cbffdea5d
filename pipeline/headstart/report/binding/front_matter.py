"""The YAML at the top of a page."""

from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import yaml

from headstart.errors import InputError
from headstart.report.binding.syntax import FRONT_MATTER

_QUOTING = "A value with a tag or a colon goes on a line of its own, indented, below `key: >-`"


class FrontMatterError(InputError):
    def __init__(self, message: str, line: int, column: int) -> None:
        super().__init__(message)
        self.line, self.column = line, column


class Entry(NamedTuple):
    key: str
    text: str
    line: int
    column: int


def _entry(key: str, text: str, mark: yaml.Mark) -> Entry:
    return Entry(key, text, mark.line + 2, mark.column + 1)


def _read(source: str) -> list[Entry]:
    if not (found := FRONT_MATTER.match(source)):
        return []
    try:
        root = yaml.compose(found["yaml"], yaml.SafeLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = (mark.line + 2, mark.column + 1) if mark else (1, 1)
        raise FrontMatterError(f"the front matter is no YAML. {_QUOTING}", *place) from None
    entries = []
    for key, value in root.value if isinstance(root, yaml.MappingNode) else []:
        is_text = isinstance(value, yaml.ScalarNode)
        text = (
            value.value if is_text else found["yaml"][value.start_mark.index : value.end_mark.index]
        )
        entry = _entry(str(key.value), text, value.start_mark)
        if entry.key.lower() in ("result", "results") and not (
            entry.key == "results" and is_text and text
        ):
            message = "name one results file, as in `results: data/other.parquet`"
            raise FrontMatterError(message, entry.line, 1)
        if is_text:
            entries.append(entry)
        elif "{{" in text or "{%" in text:
            message = f"`{entry.key}` must be one text to hold a tag. {_QUOTING}"
            raise FrontMatterError(message, entry.line, entry.column)
    return entries


def entries(source: str, *, strict: bool = False) -> list[Entry]:
    """Each key that holds one text. Faulty front matter has none, or if `strict`, raises."""
    try:
        return _read(source.replace("\r\n", "\n"))
    except FrontMatterError:
        if strict:
            raise
        return []


def results_file(source: str, root: Path, default: Path) -> Path:
    """The results file that a page binds. `root` is the folder of mkdocs.yml."""
    named = [entry.text for entry in entries(source) if entry.key == "results"]
    # Either slash will do, so that a page written on Windows builds on a Linux runner.
    return root / PureWindowsPath(named[-1]).as_posix() if named else default
