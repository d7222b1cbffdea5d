"""Nested training draws, and the molecules that remain once baseline failures have left."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from headstart.errors import InputError
from headstart.molecules.baselines.baseline import Baseline, BaselineValues
from headstart.molecules.checks.energies import check_difference
from headstart.molecules.checks.plausibility import check_sample, refuse_mass_failure
from headstart.molecules.composition import spanning_rows
from headstart.molecules.dataset import DataSet
from headstart.molecules.shuffle import shuffled
from headstart.molecules.split import Split, check_determined
from headstart.molecules.structures import Indices
from headstart.workers.batches import BatchMap, in_this_process


@dataclass(frozen=True)
class Settled:
    """Rows of the data set that have a baseline."""

    dataset: DataSet
    baseline: Baseline
    test: Indices
    validation: Indices
    largest_draws: Mapping[int, Indices]
    failures: tuple[str, ...]
    """The ids whose baseline failed, now or when the study began."""

    def draw(self, seed: int, size: int) -> Indices:
        if size > len(self.largest_draws[seed]):
            raise ValueError(f"seed {seed} was not settled up to size {size}")
        return self.largest_draws[seed][:size]

    def values(self, rows: Indices) -> BaselineValues:
        return self.baseline.compute(self.dataset.molecules.take(rows), in_this_process)


def check_sizes(dataset: DataSet, split: Split, sizes: Collection[int]) -> None:
    """Refuse a size that is too small for the composition fit, or larger than the pool."""
    rank = len(spanning_rows(dataset.composition, split.pool))
    if min(sizes, default=rank) < rank:
        raise InputError(
            f"{dataset.source}: a training size of {min(sizes)} is too small: the composition "
            f"fit has {rank} unknowns. Start [grid] sizes at {rank} or more."
        )
    _check_enough(dataset, len(split.pool), max(sizes, default=0), "")


def draw_order(dataset: DataSet, pool: Indices, seed: int) -> tuple[Indices, Indices]:
    """The seed's shuffle in two parts: the rows that raise the rank, and all the others.

    Neither depends on the sizes, and taking another row out of the pool moves nothing else.
    """
    order = shuffled(pool, seed, "draw")
    front = spanning_rows(dataset.composition, order)
    return front, order[~np.isin(order, front)]


def needed_rows(
    dataset: DataSet, split: Split, sizes_by_seed: Mapping[int, Sequence[int]]
) -> Indices:
    """The rows whose baseline `settle` computes if none fails."""
    draws = [
        np.concatenate(draw_order(dataset, split.pool, seed))[: max(sizes, default=0)]
        for seed, sizes in sizes_by_seed.items()
    ]
    return np.unique(np.concatenate([split.test, split.validation, *draws]))


def settle(
    dataset: DataSet,
    split: Split,
    baseline: Baseline,
    sizes_by_seed: Mapping[int, Sequence[int]],
    frozen_failures: Collection[str] = (),
    batch_map: BatchMap = in_this_process,
) -> Settled:
    """Compute the baseline for the held-out sets and the draws, skipping what fails."""
    check_sizes(dataset, split, [size for sizes in sizes_by_seed.values() for size in sizes])
    molecules = dataset.molecules
    failed = np.zeros(len(molecules), dtype=bool)
    failed[[dataset.row_of[name] for name in frozen_failures if name in dataset.row_of]] = True
    check_sample(dataset, split.pool[~failed[split.pool]], baseline, batch_map)

    energy_kcal = np.full(len(molecules), np.nan)
    while True:
        pool = split.pool[~failed[split.pool]]
        test, validation = (rows[~failed[rows]] for rows in (split.test, split.validation))
        fronts, draws = [], {}
        for seed, sizes in sizes_by_seed.items():
            _check_enough(dataset, len(pool), max(sizes, default=0), " whose baseline works")
            front, rest = draw_order(dataset, pool, seed)
            fronts.append(front)
            draws[seed] = np.concatenate([front, rest])[: max(sizes, default=0)]
        needed = np.unique(np.concatenate([test, validation, *fronts, *draws.values()]))
        if not len(new := needed[np.isnan(energy_kcal[needed])]):
            break
        values = baseline.compute(molecules.take(new), batch_map)
        energy_kcal[new], failed[new] = values.energy_kcal, values.failed
        for rows in (test, validation):
            if failed[rows].mean() > 0.5:
                refuse_mass_failure(dataset, baseline, rows[failed[rows]], values.failures)

    for front in fronts:
        check_determined(dataset, front, np.concatenate([test, validation]))
    if "outliers" not in dataset.settings.skip_checks:
        check_difference(
            dataset.source,
            molecules.take(needed),
            dataset.energy_kcal[needed],
            energy_kcal[needed],
            baseline.name,
        )
    failures = tuple(sorted({*molecules.ids[failed], *frozen_failures}))
    return Settled(dataset, baseline, test, validation, draws, failures)


def _check_enough(dataset: DataSet, available: int, size: int, condition: str) -> None:
    if size > available:
        raise InputError(
            f"{dataset.source}: a training size of {size:,} is too large: the pool has "
            f"{available:,} structures{condition}. Lower [grid] sizes or [split] validation."
        )
