"""The bindings file: which outside articles to check, and what ties their numbers."""

import tomllib
from pathlib import Path

from headstart.errors import InputError
from headstart.validation import Record, validated
from headstart.verify.documents import read_text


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


class _Bindings(Record):
    articles: tuple[Binding, ...]


def read_bindings(path: Path) -> list[Binding]:
    """Either `[[articles]]` tables, or the keys of a single one."""
    try:
        values = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path}: not valid TOML: {error}. A phrase with " in it goes in single quotes.'
        ) from None
    if "articles" in values:
        bindings = validated(_Bindings, values, str(path)).articles
    else:
        bindings = (validated(Binding, values, str(path)),)
    return [
        binding.model_copy(
            update={key: path.parent / value for key, value in binding if isinstance(value, Path)}
        )
        for binding in bindings
    ]
