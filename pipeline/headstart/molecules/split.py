"""The test set, the validation set and the pool, with no molecule in two of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from ase.data import chemical_symbols

from headstart.errors import InputError, listing, suggest
from headstart.files import atomic_write, fingerprint
from headstart.molecules.composition import outside, spanning_rows
from headstart.molecules.dataset import DataSet
from headstart.molecules.shuffle import shuffled, whole_groups
from headstart.molecules.split_settings import SplitSettings
from headstart.molecules.structures import Indices, Mask
from headstart.molecules.table import texts

REVISION = 1
"""Raise it when the same data and settings would be split or drawn in another way."""

_DEFAULT_SHARE = 0.1
_SETS = ("test", "validation", "pool")
_SET_OF_LABEL = {
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("train", "training", "pool"), "pool"),
}


@dataclass(frozen=True)
class Split:
    """Ascending rows of the data set, and counts of those left out."""

    test: Indices
    validation: Indices
    pool: Indices
    fingerprint: str
    rule: Literal["origins", "column", "share"]
    too_large_for_pool: int
    overlap_dropped: int
    unseen_element: int
    unseen_by_element: dict[str, int]
    unseen_charge_state: int


def load_split(dataset: DataSet, settings: SplitSettings, cache: Path) -> Split:
    """The split, held against the record of it in the cache."""
    split = build_split(dataset, settings)
    rows = np.concatenate([split.test, split.validation, split.pool])
    sets = np.repeat(_SETS, [len(split.test), len(split.validation), len(split.pool)])
    record = pa.table({"id": dataset.molecules.ids[rows], "set": sets})
    labels = texts(dataset.column(settings.column, "")).tolist() if settings.column else None
    key = fingerprint(REVISION, dataset.fingerprint, settings.model_dump(), labels)
    path = cache / f"split-{key}.parquet"
    if path.exists():
        _check_record(path, record, dataset)
    else:
        with atomic_write(path) as stream:
            pq.write_table(record, stream)
    return split


def build_split(dataset: DataSet, settings: SplitSettings) -> Split:
    molecules, identity = dataset.molecules, dataset.identity
    test, validation = _by_rule(dataset, settings)
    too_large = ~test & (molecules.heavy_atoms > settings.extrapolation_above)
    pool = ~test & ~too_large
    overlap = pool & np.isin(identity, identity[test])
    if settings.on_overlap == "refuse":
        _refuse_overlap(dataset, overlap, test, "test")
    validation &= pool & ~overlap
    pool &= ~overlap & ~validation
    repeats = pool & np.isin(identity, identity[validation])
    if settings.on_overlap == "refuse":
        _refuse_overlap(dataset, repeats, validation, "validation")
    pool &= ~repeats
    if not pool.any():
        raise InputError(
            f"{dataset.source}: nothing is left to train on. Of {len(molecules):,} structures, "
            f"{test.sum():,} are for testing, {(overlap | repeats).sum():,} repeat held-out "
            f"molecules and {too_large.sum():,} have more than {settings.extrapolation_above} "
            "heavy atoms. Choose a smaller test set, or raise [split] extrapolation_above."
        )
    if not validation.any():
        validation = _validation(dataset, pool, settings)
        pool &= ~validation

    holds = dataset.composition[:, : len(molecules.elements)] > 0
    unseen = holds & ~holds[pool].any(axis=0)
    foreign = unseen.any(axis=1)
    other_state = ~foreign & ~np.isin(molecules.charge, molecules.charge[pool])
    rows = [np.flatnonzero(each & ~foreign & ~other_state) for each in (test, validation, pool)]
    for name, kept in zip(_SETS, rows, strict=True):
        if not len(kept):
            raise InputError(
                f"{dataset.source}: every {name} structure has an element or a charge that the "
                "pool lacks. Choose another split."
            )
    check_determined(dataset, spanning_rows(dataset.composition, rows[2]), np.concatenate(rows[:2]))
    by_element = zip(molecules.elements, unseen[test].sum(axis=0).tolist(), strict=True)
    ids = [molecules.ids[each].tolist() for each in rows]
    return Split(
        test=rows[0],
        validation=rows[1],
        pool=rows[2],
        fingerprint=fingerprint(REVISION, ids, settings.extrapolation_above),
        rule=settings.rule,
        too_large_for_pool=int(too_large.sum()),
        overlap_dropped=int((overlap | repeats).sum()),
        unseen_element=int((test & foreign).sum()),
        unseen_by_element={chemical_symbols[z]: count for z, count in by_element if count},
        unseen_charge_state=int((test & other_state).sum()),
    )


def check_determined(dataset: DataSet, spanning: Indices, held_out: Indices) -> None:
    """Refuse held-out structures whose composition energy no draw could determine."""
    faulty = np.zeros(len(dataset.molecules), dtype=bool)
    faulty[held_out] = outside(dataset.composition[spanning], dataset.composition[held_out])
    dataset.refuse(
        faulty,
        "a composition that is no combination of those in the pool, so that no fit can score it",
        "Add more varied molecules to the pool, or list the ids under [data] exclude.",
    )


def _by_rule(dataset: DataSet, settings: SplitSettings) -> tuple[Mask, Mask]:
    """The test set, and the validation set if the user chose one."""
    nothing = np.zeros(len(dataset.molecules), dtype=bool)
    if settings.column:
        labels = texts(dataset.column(settings.column, "[split] column"))
        sets = np.array([_SET_OF_LABEL.get(label.lower(), "") for label in labels])
        dataset.refuse(
            sets == "",
            f"a value such as {labels[(sets == '').argmax()]!r} in the column {settings.column!r}",
            "It must say train, validation or test.",
        )
        if "test" not in sets:
            raise InputError(f"{dataset.source}: the column {settings.column!r} never says test.")
        return sets == "test", sets == "validation"
    if settings.test_origins:
        present, wanted = set(dataset.origins) - {""}, set(settings.test_origins)
        for origin in sorted(wanted - present):
            cure = (
                suggest(origin, sorted(present))
                if present
                else "Name their column with [data] origin."
            )
            raise InputError(
                f"{dataset.source}: no structure has the test origin {origin!r}. {cure}"
            )
        return np.array([origin in wanted for origin in dataset.origins]), nothing
    order = shuffled(np.unique(dataset.identity), settings.seed, "test")
    count = max(1, round(len(order) * (settings.test_share or _DEFAULT_SHARE)))
    return np.isin(dataset.identity, order[:count]), nothing


def _validation(dataset: DataSet, pool: Mask, settings: SplitSettings) -> Mask:
    """Whole molecules, but none that the pool needs for its rank."""
    identity, rows = dataset.identity, np.flatnonzero(pool)
    order = shuffled(np.unique(identity[rows]), settings.seed, "validation")
    place = np.zeros(identity.max() + 1, dtype=np.int64)
    place[order] = np.arange(len(order))
    needed = spanning_rows(
        dataset.composition, rows[np.argsort(-place[identity[rows]], kind="stable")]
    )
    order = order[~np.isin(order, identity[needed])]
    spare = int(np.isin(identity[rows], order).sum())
    if spare < settings.validation:
        raise InputError(
            f"{dataset.source}: the pool of {len(rows):,} structures can spare only {spare:,} for "
            f"validation, not {settings.validation:,}. Lower [split] validation, or add molecules."
        )
    validation = np.zeros(len(pool), dtype=bool)
    validation[rows] = whole_groups(identity[rows], order, settings.validation)
    return validation if validation.any() else pool & (identity == order[0])


def _refuse_overlap(dataset: DataSet, overlap: Mask, held_out: Mask, name: str) -> None:
    if overlap.any():
        raise InputError(
            f"{dataset.source}: {_overlap(dataset, overlap, held_out, name)}. Set [split] "
            'on_overlap = "drop-from-pool" to leave them out of training, or choose another split.'
        )


def _overlap(dataset: DataSet, overlap: Mask, held_out: Mask, name: str) -> str:
    ids, identity = dataset.molecules.ids, dataset.identity
    examples = [
        f"{ids[row]} = {ids[(held_out & (identity == identity[row])).argmax()]}"
        for row in np.flatnonzero(overlap)[:3]
    ]
    return (
        f"the pool and the {name} set overlap: {overlap.sum():,} of the pool's structures are "
        f"the same molecule as one held out, such as {listing(examples)}"
    )


def _check_record(path: Path, expected: pa.Table, dataset: DataSet) -> None:
    problem = "it is not the split that the study file and the data give"
    try:
        with path.open("rb") as stream:
            stored = pq.ParquetFile(stream).read(expected.column_names)
        stored = stored.select(expected.column_names).cast(expected.schema)
    except (OSError, KeyError, pa.ArrowException):
        problem = "it cannot be read"
    else:
        if stored.equals(expected):
            return
        members = {name: np.zeros(len(dataset.molecules), dtype=bool) for name in _SETS}
        for name, role in zip(texts(stored["id"]), texts(stored["set"]), strict=True):
            if role in members and name in dataset.row_of:
                members[role][dataset.row_of[name]] = True
        overlap = members["pool"] & np.isin(dataset.identity, dataset.identity[members["test"]])
        if overlap.any():
            problem = _overlap(dataset, overlap, members["test"], "test")
    raise InputError(
        f"{path}: this stored split was edited or damaged: {problem}. Delete it to have it built "
        "again. To choose a split of your own, use [split] column."
    )
