"""A split and training sizes that fit the user's molecules. Each is tried on them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from headstart.errors import InputError
from headstart.molecules.composition import spanning_rows
from headstart.molecules.dataset import DataSet
from headstart.molecules.readers.names import find_column
from headstart.molecules.split import Split, build_split
from headstart.molecules.split_settings import DEFAULT_SHARE, SplitSettings

FEW_MOLECULES = 20
"""Below this, a test set of whole molecules would be a handful of them."""
_LADDER = (10, 25, 50, 100, 250, 500, 1000)
_MOST_SIZES = 4
_ENOUGH_FOR_TESTING = 5000
_SEEDS_TRIED = 5
_SPARE = 0.05
"""Of the pool, for structures whose baseline fails."""


@dataclass(frozen=True)
class Fit:
    """`keys` are those of the study file's `[split]` table."""

    keys: dict[str, object]
    split: Split
    smallest: int
    sizes: list[int]


def fit_study(dataset: DataSet) -> Fit:
    for keys in _splits(dataset):
        try:
            split = build_split(dataset, SplitSettings.model_validate(keys))
        except InputError:
            continue
        smallest = len(spanning_rows(dataset.composition, split.pool))
        if sizes := training_sizes(smallest, len(split.pool)):
            return Fit(keys, split, smallest, sizes)
    raise InputError(
        f"{dataset.source}: its {len(dataset.molecules):,} structures are too few, or too unlike "
        "in their elements, for a test set, a validation set and two training sizes. Add more."
    )


def training_sizes(smallest: int, pool: int) -> list[int]:
    """Two to four round sizes, small enough for a first page in minutes. None if two do not fit."""
    top = int(pool * (1 - _SPARE))
    # Just above its unknowns, the composition fit is far off for most molecules.
    sizes = [size for size in _LADDER if 2 * smallest <= size <= top][-_MOST_SIZES:]
    if len(sizes) < 2:
        sizes = [max(top // 2, smallest, 3), top]
    return sizes if sizes[0] < sizes[-1] else []


def _splits(dataset: DataSet) -> Iterator[dict[str, object]]:
    """The most fitting first: the file's own division, then a share."""
    count, molecules = len(dataset.molecules), len(np.unique(dataset.identity))
    validation = min(_round_down(count / 10), SplitSettings().validation)
    share = 0.2 if count < 500 else min(DEFAULT_SHARE, float(f"{_ENOUGH_FOR_TESTING / count:.1g}"))
    column = find_column(dataset.columns.column_names, "split")
    has_frames = count >= 2 * molecules
    ways = ["molecule"] * (molecules >= FEW_MOLECULES or not has_frames) + [
        "structure"
    ] * has_frames
    for by in ways:
        if column:
            own = {"by": by, "column": column, "validation": validation}
            yield from (own, own | {"on_overlap": "drop-from-pool"})
        for seed in range(_SEEDS_TRIED):
            yield {"by": by, "test_share": share, "validation": validation, "seed": seed}


def _round_down(number: float) -> int:
    """To one significant digit, and no less than 2."""
    digits = str(max(int(number), 2))
    return int(digits[0].ljust(len(digits), "0"))
