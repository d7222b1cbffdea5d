"""Which structures are held out: those that the user names, or a seeded choice."""

import numpy as np

from headstart.errors import InputError, suggest
from headstart.molecules.composition import spanning_rows
from headstart.molecules.dataset import DataSet
from headstart.molecules.shuffle import shuffled
from headstart.molecules.split_settings import DEFAULT_SHARE, SplitSettings
from headstart.molecules.structures import Indices, Mask
from headstart.molecules.table import texts

_SET_OF_LABEL = {
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("train", "training", "pool"), "pool"),
}
_LONGEST_LABEL = 60


def groups_of(dataset: DataSet, settings: SplitSettings) -> Indices:
    """Structures with one number here stay on one side of the split."""
    return dataset.identity if settings.by == "molecule" else dataset.geometry


def sharing_a_group(groups: Indices, members: Mask | Indices) -> Mask:
    """Which structures are in the group of one of `members`."""
    present = np.zeros(groups.max() + 1, dtype=bool)
    present[groups[members]] = True
    return present[groups]


def held_out_by_rule(dataset: DataSet, settings: SplitSettings) -> tuple[Mask, Mask]:
    """The test set, and the validation set if the user chose one."""
    nothing = np.zeros(len(dataset.molecules), dtype=bool)
    if settings.column:
        return _by_column(dataset, settings.column)
    if settings.test_origins:
        return _by_origin(dataset, set(settings.test_origins)), nothing
    groups = groups_of(dataset, settings)
    order = shuffled(np.flatnonzero(np.bincount(groups)), settings.seed, "test")
    count = max(1, round(len(order) * (settings.test_share or DEFAULT_SHARE)))
    return np.isin(groups, order[:count]), nothing


def spare_groups(dataset: DataSet, groups: Indices, pool: Mask, seed: int) -> Indices:
    """The pool's groups in the order that validation takes them, but those that its rank needs."""
    rows = np.flatnonzero(pool)
    order = shuffled(np.flatnonzero(np.bincount(groups[rows])), seed, "validation")
    place = np.zeros(groups.max() + 1, dtype=np.int64)
    place[order] = np.arange(len(order))
    last_first = rows[np.argsort(-place[groups[rows]], kind="stable")]
    return order[~np.isin(order, groups[spanning_rows(dataset.composition, last_first)])]


def _by_column(dataset: DataSet, column: str) -> tuple[Mask, Mask]:
    labels = texts(dataset.column(column, "[split] column"))
    sets = np.array([_SET_OF_LABEL.get(label.lower(), "") for label in labels], dtype=object)
    unknown = sets == ""
    dataset.refuse(
        unknown,
        f"a value such as {labels[unknown.argmax()][:_LONGEST_LABEL]!r} in the column {column!r}",
        "It must say train, validation or test.",
    )
    if not (test := sets == "test").any():
        raise InputError(
            f"{dataset.source}: the column {column!r} never says test. Mark the test structures "
            "there, or take out [split] column to test on a seeded share."
        )
    return test, sets == "validation"


def _by_origin(dataset: DataSet, wanted: set[str]) -> Mask:
    if absent := wanted.difference(dataset.origins):
        origin = min(absent)
        raise InputError(
            f"{dataset.source}: no structure has the test origin {origin!r}. "
            + _where_to_find(dataset, origin)
        )
    return np.array([origin in wanted for origin in dataset.origins])


def _where_to_find(dataset: DataSet, origin: str) -> str:
    for name, column in zip(dataset.columns.column_names, dataset.columns.columns, strict=True):
        if origin in texts(column):
            return f'It stands in the column {name!r}: set [data] origin = "{name}".'
    if present := sorted(set(dataset.origins) - {""}):
        return suggest(origin, present)
    return "The data has no origins. Name their column with [data] origin, or use test_share."
