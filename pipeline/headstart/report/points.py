"""A results file, arranged by point: one model, target and training size, over its seeds."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from headstart.errors import InputError, listing, suggest
from headstart.report.quantity import Name, Quantity, UnavailableError
from headstart.report.uncertainty import Estimate, Spread, molecule_shares, seed_spread
from headstart.results.description import MAIN, TARGETS, ModelInfo, RunId, Target
from headstart.results.file import read_results
from headstart.results.schema import Results, Run
from headstart.results.scores import extrapolation_mask

Subset = Literal["all", "interpolation", "extrapolation"]
SUBSETS: tuple[Subset, ...] = get_args(Subset)
Gap = Literal["missing", "failed"]
Id = str | Name
Size = int | Quantity | None


class Key(NamedTuple):
    model: str
    target: Target
    size: int
    variant: str = MAIN

    @classmethod
    def of(cls, run: RunId) -> "Key":
        return cls(run.model, run.target, run.train_size, run.variant)


@dataclass(frozen=True, eq=False)
class Point:
    """The finished runs that differ only in their seed."""

    key: Key
    runs: tuple[Run, ...]

    @property
    def ids(self) -> tuple[RunId, ...]:
        return tuple(run.id for run in self.runs)

    @cached_property
    def mean(self) -> float:
        return fmean(self.maes("all"))

    def maes(self, subset: Subset) -> list[float]:
        """One for each seed; none if any seed lacks it, as the mean would be of other runs."""
        values = [getattr(run, "mae" if subset == "all" else f"mae_{subset}") for run in self.runs]
        return [] if None in values else values

    @cached_property
    def errors(self) -> list[NDArray[np.float32]]:
        """Like `maes`, for the signed error of every test structure."""
        stored = [run.errors for run in self.runs if run.errors is not None]
        return stored if len(stored) == len(self.runs) else []

    def absolute_errors(self) -> NDArray[np.float64]:
        """Of each test structure, averaged over the seeds."""
        mean: NDArray[np.float64] = np.abs(self.errors).mean(axis=0, dtype=np.float64)
        return mean


def choose[T: str](kind: str, given: object, valid: Iterable[T]) -> T:
    """The valid name that a page asked for."""
    wanted, names = given.value if isinstance(given, Name) else str(given), list(valid)
    for name in names:
        if name == wanted:
            return name
    raise InputError(f"unknown {kind} {wanted!r}. {suggest(wanted, names)}")


class PointIndex:
    """All that a page may draw on. Statistics are worked out when first asked for."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.description = results.description
        self.models = {model.id: model for model in self.description.models}
        order = {model: place for place, model in enumerate(self.models)}

        def position(run: Run) -> tuple[int, int, RunId]:
            return order[run.model], TARGETS.index(run.target), run.id

        grouped = defaultdict(list)
        for run in sorted(results.finished, key=position):
            grouped[Key.of(run.id)].append(run)
        self.points = {key: Point(key, tuple(runs)) for key, runs in grouped.items()}
        self._unfinished: dict[RunId, Gap] = dict.fromkeys(results.missing, "missing")
        self._unfinished.update((run.id, "failed") for run in results.failed)
        self.gaps = {Key.of(run): state for run, state in self._unfinished.items()}
        """Points of which at least one seed did not finish. A failure outweighs a missing seed."""
        self._keys = list(dict.fromkeys([*self.points, *self.gaps]))
        self._estimates: dict[tuple[Key, Subset], Estimate] = {}

    @cached_property
    def targets(self) -> list[Target]:
        """Those with a finished run."""
        return [target for target in TARGETS if self.select(target=target)]

    def model(self, model: Id) -> ModelInfo:
        return self.models[choose("model", model, self.models)]

    def planned(
        self, model: Id | None = None, target: Id | None = None, size: Size = None
    ) -> list[Key]:
        """The main points that match, whether they finished, failed or are still to run."""
        wanted_model = None if model is None else self.model(model).id
        wanted_target = None if target is None else choose("target", target, TARGETS)
        return [
            key
            for key in self._keys
            if key.variant == MAIN
            and wanted_model in (None, key.model)
            and wanted_target in (None, key.target)
            and (size is None or size == key.size)
        ]

    def select(
        self, model: Id | None = None, target: Id | None = None, size: Size = None
    ) -> list[Point]:
        """Those that have finished, by model and rising size."""
        return [self.points[key] for key in self.planned(model, target, size) if key in self.points]

    def require(
        self,
        model: Id | None = None,
        target: Id | None = None,
        size: Size = None,
        strict: bool = False,
    ) -> list[Point]:
        """Like `select`, but there must be some; if `strict`, all that were planned."""
        if strict:
            self.refuse_gaps(self.planned(model, target, size))
        if points := self.select(model, target, size):
            return points
        asked = ", ".join(str(part) for part in (model, target, size) if part is not None)
        sizes = sorted({point.key.size for point in self.select(model, target)})
        others = f" Finished sizes: {listing(sizes, 20)}." if sizes else ""
        raise UnavailableError(f"no run has finished for {asked or 'this study'}.{others}")

    def refuse_gaps(self, keys: Iterable[Key]) -> None:
        """An answer over several points must not change because one of them has no result."""
        if absent := [key for key in keys if key not in self.points]:
            raise UnavailableError(
                f"{self._absence(absent[0])} To go by the finished runs, add strict=false."
            )

    def _absence(self, key: Key) -> str:
        state = "failed" if self.gaps.get(key) == "failed" else "has not been run"
        return f"{self.title(key)} {state}."

    def lost_seeds(self, runs: Iterable[RunId]) -> str:
        """What to add to the label of a number that lacks some seeds of its points."""
        used = set(runs)
        keys = set(map(Key.of, used))
        lost = Counter(
            state
            for run, state in self._unfinished.items()
            if Key.of(run) in keys and run not in used
        )
        counts = [f"{count} {state} seed{'s' * (count > 1)}" for state, count in lost.items()]
        return f" (without {' and '.join(counts)})" if lost else ""

    def planned_sizes(self, target: Id | None, model: Id | None = None) -> list[int]:
        return sorted({key.size for key in self.planned(model, target)})

    def largest_size(self, target: Id | None, model: Id | None = None) -> int:
        """The default size. It goes by the plan, so that a gap cannot put another in its place."""
        if not (sizes := self.planned_sizes(target, model)):
            self.require(model, target)
        return sizes[-1]

    def point(self, model: Id, target: Id, size: Size = None, variant: Id = MAIN) -> Point:
        if size is None:
            size = self.largest_size(target, model)
        if isinstance(size, bool) or not isinstance(size, int | Quantity) or size != int(size):
            raise InputError(f"a training size is a whole number such as 1000, not {size!r}")
        variants = dict.fromkeys([MAIN, *(key.variant for key in self._keys)])
        key = Key(
            self.model(model).id,
            choose("target", target, TARGETS),
            int(size),
            choose("variant", variant, variants),
        )
        if key in self.points:
            return self.points[key]
        if key in self.gaps or key.variant != MAIN:
            raise UnavailableError(self._absence(key))
        return self.require(key.model, key.target, key.size)[0]

    def title(self, key: Key) -> str:
        control = "" if key.variant == MAIN else f", control {key.variant}"
        return f"{self.models[key.model].name}, {key.target}, {key.size:,} structures{control}"

    @cached_property
    def heavy_atoms(self) -> NDArray[np.intp]:
        """Of each test structure; empty if the file does not list them."""
        test_set = self.description.test_set
        return np.array(test_set.heavy_atoms if test_set else (), dtype=np.intp)

    @cached_property
    def masks(self) -> dict[Subset, NDArray[np.bool_]]:
        """The test structures of each subset that the file can tell apart."""
        if not self.description.test_set:
            return {}
        masks: dict[Subset, NDArray[np.bool_]] = {"all": self.heavy_atoms >= 0}
        if (large := extrapolation_mask(self.description)) is not None:
            masks |= {"interpolation": ~large, "extrapolation": large}
        return masks

    @cached_property
    def molecules(self) -> dict[Subset, NDArray[np.intp]]:
        """For each subset, its structures' molecules, numbered from zero."""
        test_set = self.description.test_set
        numbers = np.array(test_set.molecules if test_set else ())
        return {
            subset: np.unique(numbers[mask], return_inverse=True)[1]
            for subset, mask in self.masks.items()
        }

    def spread(self, point: Point, subset: Subset = "all") -> Spread | None:
        """The point's own, or else that of the model's nearest size whose seeds differ."""
        if own := seed_spread(point.maes(subset), point.key):
            return own
        lenders = sorted(
            self.select(point.key.model, point.key.target),
            key=lambda other: round(abs(math.log(other.key.size / point.key.size)), 9),
        )
        spreads = (seed_spread(other.maes(subset), other.key) for other in lenders)
        return next((spread for spread in spreads if spread and spread.deviation), None)

    def estimate(self, point: Point, subset: Subset = "all") -> Estimate:
        if (point.key, subset) not in self._estimates:
            if not (maes := point.maes(subset)):
                raise UnavailableError(f"{self.title(point.key)} has no {subset} error.")
            shares = None
            if point.errors and subset in self.masks and self.masks[subset].any():
                errors = point.absolute_errors()[self.masks[subset]]
                shares = molecule_shares(errors, self.molecules[subset])
            spread = self.spread(point, subset)
            if spread and not spread.deviation and shares is None:
                spread = None  # means that agree exactly may only have been rounded
            self._estimates[point.key, subset] = Estimate(fmean(maes), len(maes), spread, shares)
        return self._estimates[point.key, subset]


def load_index(path: Path) -> PointIndex:
    return PointIndex(read_results(path))
