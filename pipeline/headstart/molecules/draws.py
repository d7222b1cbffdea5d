"""Nested training draws, and the molecules that remain once baseline failures have left."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from headstart.errors import InputError
from headstart.molecules.baselines.baseline import Baseline
from headstart.molecules.checks.energies import check_difference
from headstart.molecules.checks.plausibility import check_sample, refuse_mass_failure
from headstart.molecules.composition import spanning_rows
from headstart.molecules.dataset import DataSet
from headstart.molecules.shuffle import shuffled
from headstart.molecules.split import Split, check_determined, check_pool
from headstart.molecules.structures import Indices
from headstart.workers.batches import BatchMap, in_this_process


@dataclass(frozen=True)
class Draws:
    """The rows of a study's sets, without the structures whose baseline failed."""

    dataset: DataSet
    split: Split
    failures: tuple[str, ...]
    """Their ids."""
    _orders: dict[int, Indices] = field(default_factory=dict, init=False)

    @cached_property
    def pool(self) -> Indices:
        return self._working(self.split.pool)

    @cached_property
    def validation(self) -> Indices:
        return self._working(self.split.validation)

    @cached_property
    def test(self) -> Indices:
        return self._working(self.split.test)

    def draw(self, seed: int, size: int) -> Indices:
        if seed not in self._orders:
            self._orders[seed] = np.concatenate(draw_order(self.dataset, self.pool, seed))
        return self._orders[seed][:size]

    def used_by(self, sizes_by_seed: Mapping[int, Sequence[int]]) -> Indices:
        """The held-out sets and these draws."""
        draws = [self.draw(seed, max(sizes, default=0)) for seed, sizes in sizes_by_seed.items()]
        return np.unique(np.concatenate([self.test, self.validation, *draws]))

    def _working(self, rows: Indices) -> Indices:
        if not self.failures:
            return rows
        return np.setdiff1d(rows, [self.dataset.row_of[name] for name in self.failures])


def check_sizes(dataset: DataSet, split: Split, sizes: Collection[int]) -> None:
    """Refuse a size that is too small for the composition fit, or larger than the pool."""
    rank = len(spanning_rows(dataset.composition, split.pool))
    if min(sizes, default=rank) < rank:
        raise InputError(
            f"{dataset.source}: a training size of {min(sizes)} is too small: the composition "
            f"fit has {rank} unknowns. Start [grid] sizes at {rank} or more."
        )
    check_pool(dataset, split, max(sizes, default=0))


def draw_order(dataset: DataSet, pool: Indices, seed: int) -> tuple[Indices, Indices]:
    """The seed's shuffle in two parts: the rows that raise the rank, and all the others.

    Neither depends on the sizes, and taking another row out of the pool moves nothing else.
    """
    order = shuffled(pool, seed, "draw")
    front = spanning_rows(dataset.composition, order)
    return front, order[~np.isin(order, front)]


def settle(
    dataset: DataSet,
    split: Split,
    baseline: Baseline,
    sizes_by_seed: Mapping[int, Sequence[int]],
    frozen_failures: Collection[str] = (),
    batch_map: BatchMap = in_this_process,
) -> Draws:
    """Compute the baseline for the held-out sets and the draws, skipping what fails."""
    sizes = [size for each in sizes_by_seed.values() for size in each]
    check_sizes(dataset, split, sizes)
    molecules = dataset.molecules
    draws = Draws(dataset, split, tuple(sorted(frozen_failures)))
    check_sample(dataset, draws.pool, baseline, batch_map)

    energy_kcal = np.full(len(molecules), np.nan)
    while True:
        _check_enough(draws, baseline, max(sizes, default=0))
        fronts = [draw_order(dataset, draws.pool, seed)[0] for seed in sizes_by_seed]
        needed = np.unique(np.concatenate([draws.used_by(sizes_by_seed), *fronts]))
        if not len(new := needed[np.isnan(energy_kcal[needed])]):
            break
        values = baseline.compute(molecules.take(new), batch_map)
        energy_kcal[new], failed = values.energy_kcal, new[values.failed]
        for rows in (draws.test, draws.validation):
            if np.isin(rows, failed).mean() > 0.5:
                refuse_mass_failure(
                    dataset, baseline, np.intersect1d(rows, failed), values.failures
                )
        draws = Draws(dataset, split, tuple(sorted({*draws.failures, *molecules.ids[failed]})))

    for front in fronts:
        check_determined(dataset, front, np.concatenate([draws.test, draws.validation]))
    if "outliers" not in dataset.settings.skip_checks:
        check_difference(
            dataset.source,
            molecules.take(needed),
            dataset.energy_kcal[needed],
            energy_kcal[needed],
            baseline.name,
        )
    return draws


def _check_enough(draws: Draws, baseline: Baseline, size: int) -> None:
    if size > len(draws.pool):
        raise InputError(
            f"{draws.dataset.source}: a training size of {size:,} is too large: the pool has "
            f"{len(draws.pool):,} structures whose baseline works, as {baseline.name} or another "
            f"fails on {len(draws.split.pool) - len(draws.pool):,}. Lower [grid] sizes."
        )
