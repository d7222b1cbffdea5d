"""The test set, the validation set and the pool, with no molecule in two of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Literal

import numpy as np
from ase.data import chemical_symbols

from headstart.errors import InputError, listing
from headstart.files import fingerprint
from headstart.molecules.composition import outside, spanning_rows
from headstart.molecules.dataset import DataSet
from headstart.molecules.shuffle import whole_groups
from headstart.molecules.split_record import keep_record
from headstart.molecules.split_rules import (
    groups_of,
    held_out_by_rule,
    sharing_a_group,
    spare_groups,
)
from headstart.molecules.split_settings import DEFAULT_SHARE, SplitSettings
from headstart.molecules.structures import Indices, Mask
from headstart.molecules.table import texts

REVISION = 1
"""Raise it when the same ids would be drawn in another way. It makes every stored run stale."""

_UNSET_LIMIT = 13
"""Stands in the fingerprint for a limit that is not set, as it does in stored runs' keys."""


@dataclass(frozen=True)
class Split:
    """Ascending rows of the data set, and counts of those left out."""

    settings: SplitSettings
    test: Indices
    validation: Indices
    pool: Indices
    fingerprint: str
    extrapolation_above: int
    """The limit on heavy atoms that is set, or else the largest molecule on the training side."""
    duplicates: int
    """Structures of the whole data set that repeat an earlier one exactly."""
    too_large_for_pool: int
    overlap_dropped: int
    duplicates_dropped: int
    unseen_element: int
    """Test structures with an element that the pool lacks."""
    unseen_by_element: dict[str, int]
    unseen_charge_state: int
    unseen_in_validation: int
    """Structures of the user's own validation set with such an element or charge."""

    @property
    def rule(self) -> Literal["origins", "column", "share"]:
        return self.settings.rule

    def whereabouts(self) -> str:
        """Where the structures outside the pool went, as a clause for a message."""
        return _whereabouts(
            self.settings,
            len(self.test) + self.unseen_element + self.unseen_charge_state,
            len(self.validation) + self.unseen_in_validation,
            self.too_large_for_pool,
            self.overlap_dropped,
            self.duplicates_dropped,
        )


class _NoSplitError(Exception):
    """The settings give no split of this data. `cure` is for when no other setting would."""

    def __init__(self, problem: str, cure: str = "Choose another test set, or add molecules."):
        self.problem, self.cure = problem, cure


def load_split(dataset: DataSet, settings: SplitSettings, cache: Path) -> Split:
    """The split, held against the record of it in the cache."""
    split = build_split(dataset, settings)
    labels = texts(dataset.column(settings.column, "")).tolist() if settings.column else None
    ids = dataset.molecules.ids  # the data's fingerprint leaves out those that are paths
    key = fingerprint(REVISION, dataset.fingerprint, settings.model_dump(), labels, ids.tolist())
    sets = {"test": split.test, "validation": split.validation, "pool": split.pool}
    keep_record(cache / f"split-{key}.parquet", {name: ids[rows] for name, rows in sets.items()})
    return split


def build_split(dataset: DataSet, settings: SplitSettings) -> Split:
    try:
        return _divide(dataset, settings)
    except _NoSplitError as error:
        problem, last_resort = error.problem, error.cure
    if cures := _cures(dataset, settings):
        raise InputError(f"{dataset.source}: {problem}. In [split], {cures}.")
    by_structure = {'set by = "structure"': {"by": "structure"}}
    molecules = len(np.unique(dataset.identity))
    keeps_conformers_together = settings.by == "molecule" and molecules < len(dataset.molecules)
    if keeps_conformers_together and (cures := _cures(dataset, settings, by_structure)):
        few = "all one molecule" if molecules == 1 else f"only {molecules:,} molecules"
        raise InputError(
            f"{dataset.source}: its {len(dataset.molecules):,} structures are {few}, and no "
            f"molecule may be on both sides of the split. To test on other geometries of the "
            f"molecules trained on: in [split], {cures}."
        )
    raise InputError(f"{dataset.source}: {problem}. {last_resort}")


def check_pool(dataset: DataSet, split: Split, size: int) -> None:
    """Refuse a training size that is larger than the pool, and say where the rest went."""
    if size > len(split.pool):
        cures = _cures(dataset, split.settings, size=size)
        raise InputError(
            f"{dataset.source}: a training size of {size:,} is too large: the pool has "
            f"{len(split.pool):,} structures, since of {len(dataset.molecules):,}, "
            f"{split.whereabouts()}. Lower [grid] sizes to {len(split.pool):,} or less"
            + (f"; or in [split], {cures}." if cures else ".")
        )


def check_determined(dataset: DataSet, spanning: Indices, held_out: Indices) -> None:
    """Refuse held-out structures whose composition energy no draw could determine."""
    if error := _undetermined(dataset, spanning, held_out):
        raise InputError(f"{dataset.source}: {error.problem}. {error.cure}")


def _cures(
    dataset: DataSet,
    settings: SplitSettings,
    given: Mapping[str, Mapping[str, object]] = {},
    size: int = 1,
) -> str:
    """The fewest changes, with those `given`, that leave a pool of `size`. Each is tried out."""
    changes: dict[str, Mapping[str, object]] = {}
    if settings.on_overlap == "refuse" and settings.rule != "share":
        changes['set on_overlap = "drop-from-pool"'] = {"on_overlap": "drop-from-pool"}
    if settings.extrapolation_above:
        changes["take out extrapolation_above"] = {"extrapolation_above": None}
    if settings.validation > 1:
        changes["lower validation"] = {"validation": 1}
    if (settings.test_share or 0) > DEFAULT_SHARE:
        changes["lower test_share"] = {"test_share": DEFAULT_SHARE}

    def works(names: tuple[str, ...]) -> bool:
        update = {k: v for name in names for k, v in (changes | dict(given))[name].items()}
        try:
            return len(_divide(dataset, settings.model_copy(update=update)).pool) >= size
        except _NoSplitError:
            return False

    for count in range(0 if given else 1, len(changes) + 1):
        tried = ((*given, *names) for names in combinations(changes, count))
        if working := [" and ".join(names) for names in tried if works(names)]:
            return ", or ".join(working)
    return ""


def _divide(dataset: DataSet, settings: SplitSettings) -> Split:
    molecules, groups = dataset.molecules, groups_of(dataset, settings)
    heavy_atoms, limit = molecules.heavy_atoms, settings.extrapolation_above
    test, validation = held_out_by_rule(dataset, settings)
    too_large = ~test & (heavy_atoms > (limit or np.inf))
    training = ~test & ~too_large
    overlap = _overlap(dataset, settings, training, test, "test")
    validation &= training & ~overlap
    overlap |= _overlap(dataset, settings, training & ~validation, validation, "validation")
    training &= ~overlap
    repeated = _repeated(dataset, training)
    validation &= ~repeated
    pool = training & ~repeated & ~validation
    left_out = int(too_large.sum()), int(overlap.sum()), int(repeated.sum())
    others = _whereabouts(settings, int(test.sum()), int(validation.sum()), *left_out)
    others = f"of {len(molecules):,} structures, {others}"
    if not pool.any():
        raise _NoSplitError(f"nothing is left to train on: {others}")
    if not validation.any():
        order = spare_groups(dataset, groups, pool, settings.seed)
        if (spare := int(np.isin(groups[pool], order).sum())) < settings.validation:
            raise _NoSplitError(
                f"the pool of {pool.sum():,} can spare only {spare:,} for validation, not "
                f"{settings.validation:,}: {others}"
            )
        validation[pool] = whole_groups(groups[pool], order, settings.validation)
        validation = validation if validation.any() else pool & (groups == order[0])
        pool &= ~validation

    elements = molecules.elements
    holds = dataset.composition[:, : len(elements)] > 0
    unseen = holds & ~holds[pool].any(axis=0)
    foreign = unseen.any(axis=1)
    other_state = ~foreign & ~np.isin(molecules.charge, molecules.charge[pool])
    rows = [np.flatnonzero(each & ~foreign & ~other_state) for each in (test, validation, pool)]
    for name, kept in zip(("test", "validation"), rows, strict=False):
        if not len(kept):
            raise _NoSplitError(
                f"every {name} structure has an element or a charge that the pool lacks",
                f"Choose another {name} set, or add such molecules to the pool.",
            )
    spanning = spanning_rows(dataset.composition, rows[2])
    if error := _undetermined(dataset, spanning, np.concatenate(rows[:2])):
        raise error
    by_element = zip(elements, unseen[test].sum(axis=0).tolist(), strict=True)
    ids = [dataset.fingerprint_ids[each].tolist() for each in rows]
    return Split(
        settings,
        test=rows[0],
        validation=rows[1],
        pool=rows[2],
        fingerprint=fingerprint(REVISION, ids, limit or _UNSET_LIMIT),
        extrapolation_above=limit or int(heavy_atoms[np.concatenate(rows[1:])].max()),
        duplicates=int((dataset.geometry != np.arange(len(molecules))).sum()),
        too_large_for_pool=left_out[0],
        overlap_dropped=left_out[1],
        duplicates_dropped=left_out[2],
        unseen_element=int((test & foreign).sum()),
        unseen_by_element={chemical_symbols[z]: count for z, count in by_element if count},
        unseen_charge_state=int((test & other_state).sum()),
        unseen_in_validation=int(validation.sum()) - len(rows[1]),
    )


def _overlap(
    dataset: DataSet, settings: SplitSettings, pool: Mask, held_out: Mask, name: str
) -> Mask:
    """The structures of `pool` that would leak those `held_out`."""
    ids, groups = dataset.molecules.ids, groups_of(dataset, settings)
    overlap = pool & sharing_a_group(groups, held_out)
    if settings.on_overlap == "refuse" and overlap.any():
        examples = [
            f"{ids[row]} = {ids[(held_out & (groups == groups[row])).argmax()]}"
            for row in np.flatnonzero(overlap)[:3]
        ]
        raise _NoSplitError(
            f"the pool and the {name} set overlap: {overlap.sum():,} of the pool's structures are "
            f"the same {settings.by} as one held out, such as {listing(examples)}",
            f"Choose another {name} set, or add molecules.",
        )
    return overlap


def _repeated(dataset: DataSet, among: Mask) -> Mask:
    """Those of `among` that are an earlier one of them again.

    One geometry under two different SMILES is two entries, as QM9's resonance forms are.
    """
    geometry, smiles = dataset.geometry, dataset.molecules.smiles
    rows = np.flatnonzero(among)
    rows = rows[np.bincount(geometry[rows])[geometry[rows]] > 1]
    repeated = np.zeros(len(among), dtype=bool)
    entries: dict[int, set[str | None]] = {}
    for row, first, written in zip(
        rows.tolist(), geometry[rows].tolist(), smiles[rows], strict=True
    ):
        kept = entries.setdefault(first, set())
        if kept and (written is None or None in kept or written in kept):
            repeated[row] = True
        else:
            kept.add(written)
    return repeated


def _undetermined(dataset: DataSet, spanning: Indices, held_out: Indices) -> _NoSplitError | None:
    faulty = held_out[outside(dataset.composition[spanning], dataset.composition[held_out])]
    if not len(faulty):
        return None
    return _NoSplitError(
        f"{len(faulty):,} of the held-out structures have a composition that is no combination of "
        f"those in the pool, so that no fit can score them: "
        f"{listing(dataset.molecules.ids[np.sort(faulty)].tolist())}",
        "Add more varied molecules to the pool, or list those ids under [data] exclude.",
    )


def _whereabouts(
    settings: SplitSettings, test: int, validation: int, too_large: int, overlap: int, repeated: int
) -> str:
    limit = settings.extrapolation_above
    counts = {
        "for testing": test,
        "for validation": validation,
        f"left out for more than {limit} heavy atoms (extrapolation_above)": too_large,
        f"left out as the same {settings.by} as one held out": overlap,
        "left out for repeating another exactly": repeated,
    }
    return ", ".join(
        f"{count:,} {'is' if count == 1 else 'are'} {why}" for why, count in counts.items() if count
    )
