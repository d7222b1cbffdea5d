"""The bindings file: the outside articles to check, and the values that a paper names."""

import tomllib
from pathlib import Path

from headstart.errors import InputError
from headstart.validation import Record, validated
from headstart.verify.documents import read_text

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
