"""The bindings file: the outside articles to check, and the values that a paper names."""

import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from headstart.errors import InputError
from headstart.files import atomic_write
from headstart.validation import Record, validated
from headstart.verify.texts import read_bytes, read_text

BINDINGS = Path("data/bindings.toml")


class Binding(Record):
    """One outside article. Paths are relative to the bindings file."""

    file: Path | None = None
    """Left out, the binding serves the article named on the command line."""
    source: Path | None = None
    """The bound Markdown that it is a copy of. Without `phrases`, the site's article."""
    section: str | None = None
    """The heading of the only section to check."""
    selector: str | None = None
    """A CSS selector of the only element to check."""
    phrases: tuple[str, ...] = ()
    """Quotations from the article, with tags in place of their numbers."""
    literals: tuple[str, ...] = ()
    """Quotations whose numbers are not results, such as a date."""
    accepted: tuple[str, ...] = ()
    """Sentences that the author vouches for, though the source does not have them."""


class Bindings(Record):
    """A whole bindings file."""

    articles: tuple[Binding, ...] = ()
    numbers: dict[str, str] = {}
    """For `numbers.tex`: each macro's name, and the expression that gives its value."""


def read_bindings(path: Path) -> Bindings:
    """In place of `[[articles]]` tables, the file may hold the keys of a single one."""
    try:
        values = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path}: not valid TOML: {error}. Text with " in it goes in single quotes.'
        ) from None
    if "articles" not in values and values.keys() - {"numbers"}:
        single = {key: values.pop(key) for key in values.keys() - {"numbers"}}
        values["articles"] = [validated(Binding, single, str(path))]
    bindings = validated(Bindings, values, str(path))
    articles = (
        binding.model_copy(
            update={key: path.parent / value for key, value in binding if isinstance(value, Path)}
        )
        for binding in bindings.articles
    )
    return bindings.model_copy(update={"articles": tuple(articles)})


def accept(path: Path, entry: int | None, binding: Binding, sentences: Sequence[str]) -> None:
    """Add to the `accepted` of the article at that place, or of a new one. Comments are kept."""
    import tomlkit

    document: Any = tomlkit.parse(read_text(path) if path.exists() else "")
    is_single = "articles" not in document and document.keys() - {"numbers"}
    if is_single and entry is None:
        raise InputError(f"{path}: put [[articles]] above its keys, so that another can be added.")
    if entry is None:
        paths = {key: value for key, value in binding if isinstance(value, Path)}
        new = tomlkit.item({key: _relative(value, path.parent) for key, value in paths.items()})
        document.setdefault("articles", tomlkit.aot()).append(new)
    table = document if is_single else document["articles"][-1 if entry is None else entry]
    listed = table.setdefault("accepted", tomlkit.array())
    listed.extend(sentences)
    listed.multiline(True)
    newline = "\r\n" if path.exists() and b"\r\n" in read_bytes(path) else "\n"
    with atomic_write(path) as stream:
        stream.write(tomlkit.dumps(document).replace("\n", newline).encode())


def _relative(path: Path, folder: Path) -> str:
    path, folder = path.resolve(), folder.resolve()
    return Path(os.path.relpath(path, folder) if path.anchor == folder.anchor else path).as_posix()
