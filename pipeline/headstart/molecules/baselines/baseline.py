"""A baseline, as the rest of the study sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from headstart.molecules.baselines.method import SinglePoint
from headstart.molecules.structures import Floats, Mask, Molecules
from headstart.workers.batches import BatchMap, in_this_process


class Provider(Protocol):
    """Where single points come from."""

    def __call__(self, molecules: Molecules, batch_map: BatchMap) -> Sequence[SinglePoint | str]:
        """Each molecule's result, or the cause of its failure."""

    def missing(self, molecules: Molecules) -> int:
        """How many would have to be computed."""


@dataclass(frozen=True)
class BaselineValues:
    """One entry for each structure, but for `charges`."""

    energy_kcal: Floats
    """NaN where it failed."""
    charges: Floats | None
    """One for each atom."""
    cpu_seconds: Floats
    charge_cpu_seconds: Floats
    """What the charges cost on top: zero unless they come from a second calculation."""
    failures: tuple[str | None, ...]

    @property
    def failed(self) -> Mask:
        return np.isnan(self.energy_kcal)


@dataclass(frozen=True)
class Baseline:
    """A method with its cache."""

    name: str
    version: str | None
    fingerprint: str
    """Of the method and its settings; for a column, of its values."""
    provider: Provider
    has_charges: bool = True
    need_charges: bool = False
    tight_binding: "Baseline | None" = None
    """GFN2-xTB, where this is no xTB method: it lends charges, and judges the energy unit."""
    column_unit: str | None = None
    column_fingerprints: tuple[str, ...] = ()
    """Its own, and the one that it had before its times were stated."""
    is_timed: bool = True
    """False for a column whose cost the data does not state."""
    remarks: tuple[str, ...] = ()
    """Sentences for the page."""
    table: str = "[baseline]"
    """Where the study file sets it."""
    _without_charges: set[str] = field(default_factory=set)

    @property
    def _lender(self) -> "Baseline | None":
        return self.tight_binding if self.need_charges and not self.has_charges else None

    @property
    def charges_source(self) -> str | None:
        """Read it after computing: it counts the structures that the lender failed on."""
        if self._lender is None:
            return self.name if self.has_charges else None
        if not self._without_charges:
            return self._lender.name
        return (
            f"{self._lender.name} (an even share of the total charge for the "
            f"{len(self._without_charges):,} that it failed on)"
        )

    def missing(self, molecules: Molecules) -> int:
        """How many of these are not in the cache yet."""
        lent = self._lender.missing(molecules) if self._lender else 0
        return max(self.provider.missing(molecules), lent)

    def compute(
        self, molecules: Molecules, batch_map: BatchMap = in_this_process
    ) -> BaselineValues:
        results = self.provider(molecules, batch_map)
        points = [SinglePoint(np.nan, 0) if isinstance(each, str) else each for each in results]
        charges, charge_cpu_seconds = None, np.zeros(len(molecules))
        if self.has_charges:
            charges = np.repeat(molecules.charge / molecules.sizes, molecules.sizes)
            for start, point in zip(molecules.offsets, points, strict=False):
                if point.charges is not None:
                    charges[start : start + len(point.charges)] = point.charges
        elif self._lender:
            # Its failures exclude nothing: the test set must not depend on the models.
            lent = self._lender.compute(molecules, batch_map)
            charges, charge_cpu_seconds = lent.charges, lent.cpu_seconds
            self._without_charges.update(molecules.ids[lent.failed])
        return BaselineValues(
            energy_kcal=np.array([point.energy_kcal for point in points]),
            charges=charges,
            cpu_seconds=np.array([point.cpu_seconds for point in points], dtype=np.float64),
            charge_cpu_seconds=charge_cpu_seconds,
            failures=tuple(each if isinstance(each, str) else None for each in results),
        )
