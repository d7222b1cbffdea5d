"""The columns that describe a whole table, such as its data set and its baselines."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from headstart.errors import InputError, listing
from headstart.results.description import DELTA, DIRECT, Target
from headstart.tables.header import plain_name
from headstart.tables.reading import UserTable

LABEL_COLUMNS = ("study", "dataset", "test_set", "level", "baseline")

_PATH = re.compile(r"^(~|\.*|\w+:)/|\\|^\S+\.[a-z][a-z0-9]{1,7}$")
_DATA_PATH = re.compile(rf"{_PATH.pattern}|^\S*/\S*$")  # a method's name has a slash too


@dataclass(frozen=True)
class Labels:
    """A label that is a file's path names nothing that a page should show, and is left out."""

    title: str | None
    data: str | None
    level: str | None
    baselines: dict[Target, str]
    paths: tuple[str, ...]
    """The columns that held one."""


def read_labels(table: UserTable, targets: Sequence[Target | None]) -> Labels:
    paths = []

    def label(column: str, texts: Iterable[str | None], cure: str = "") -> str | None:
        values = list({text.casefold(): text for text in texts if text}.values())
        if len(values) > 1:
            raise InputError(
                f"{table.path}, column {column!r}: holds {listing([repr(v[:60]) for v in values])}"
                f", so its runs are not one study. Import each part into a file of its own{cure}."
            )
        is_data = column in ("dataset", "test_set")
        if values and (_DATA_PATH if is_data else _PATH).search(values[0]):
            paths.append(column)
            return None
        return values[0] if values else None

    title, dataset, test_set, level = (label(name, table.texts(name)) for name in LABEL_COLUMNS[:4])
    named: dict[Target, list[str]] = {}
    for target, text in zip(targets, table.texts("baseline"), strict=True):
        if target and text and plain_name(text) not in ("", "none", "na"):
            named.setdefault(DELTA if target == DIRECT else target, []).append(text)
    cure = (
        ", or give each baseline a target of its own, declared as [baselines.NAME] in a study file"
    )
    baselines = {target: label("baseline", texts, cure) for target, texts in named.items()}
    return Labels(
        title,
        ", ".join(filter(None, (dataset, test_set))) or None,
        level,
        {target: name for target, name in baselines.items() if name},
        tuple(dict.fromkeys(paths)),
    )
