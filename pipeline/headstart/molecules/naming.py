"""What the results file calls a structure: its id if the data is public, and else a number.

That number is its place among the study's structures, from 1, so the authors can look it up.
"""

from collections.abc import Iterable

import numpy as np

from headstart.molecules.dataset import DataSet
from headstart.molecules.structures import Indices


def names_of(dataset: DataSet, rows: Iterable[int]) -> tuple[str, ...]:
    if dataset.settings.public:
        return tuple(dataset.molecules.ids[row] for row in rows)
    return tuple(str(row + 1) for row in rows)


def names_of_ids(dataset: DataSet, ids: Iterable[str]) -> tuple[str, ...]:
    return names_of(dataset, (dataset.row_of[name] for name in ids))


def rows_named(dataset: DataSet, names: Iterable[str], *, public: bool) -> Indices:
    """The way back, from a file that was or was not `public`. Raises KeyError for a lost name."""
    names = list(names)
    if not public:
        return np.array([int(name) - 1 for name in names], dtype=np.int64)
    row_of = dataset.row_of
    if not all(name in row_of for name in names):  # the same data, since named by its paths
        row_of = {name: row for row, name in enumerate(dataset.fingerprint_ids)} | row_of
    return np.array([row_of[name] for name in names], dtype=np.int64)


def group_names[T: (str, str | None)](labels: Iterable[T], *, public: bool) -> list[T | str]:
    """Origins and the like. Unless `public`, they are numbered in the order that they come."""
    numbers: dict[T, str] = {}
    return [
        label if public or not label else numbers.setdefault(label, str(len(numbers) + 1))
        for label in labels
    ]
