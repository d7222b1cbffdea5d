"""A results file, arranged by point: one model, target and training size, over its seeds."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, wraps
from numbers import Real
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from headstart.errors import InputError, listing, suggest
from headstart.report.name import Name
from headstart.report.quantity import Quantity
from headstart.report.seed_noise import Sample, pooled_spread, sample, trend_weights
from headstart.report.subsets import DIFFERENCES, Scored, Subset, scored_subsets
from headstart.report.unavailable import UnavailableError
from headstart.report.uncertainty import NO_SPREAD, Estimate, Floats, Spread, sampling
from headstart.results.description import DIRECT, MAIN, ModelInfo, RunId, Target
from headstart.results.file import read_results
from headstart.results.schema import Results, Run

Gap = Literal["missing", "failed"]
Id = str | Name
Size = int | Quantity | None
Curve = tuple[str, Target]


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
        return fmean(run.mae or 0 for run in self.runs)

    @cached_property
    def errors(self) -> list[NDArray[np.float32]]:
        """The signed error of every test structure, for each seed; none if any seed lacks them."""
        stored = [run.errors for run in self.runs if run.errors is not None]
        return stored if len(stored) == len(self.runs) else []

    def absolute_errors(self) -> Floats:
        """Of each test structure, averaged over the seeds."""
        mean: Floats = np.abs(self.errors).mean(axis=0, dtype=np.float64)
        return mean


def choose[T: str](kind: str, given: object, valid: Iterable[T]) -> T:
    """The valid name that a page asked for."""
    wanted, names = given.value if isinstance(given, Name) else str(given), list(valid)
    for name in names:
        if name == wanted:
            return name
    raise InputError(f"unknown {kind} {wanted!r}. {suggest(wanted, names)}")


def whole_size(size: object) -> int:
    if isinstance(size, bool) or not isinstance(size, Real) or not float(size).is_integer():
        raise InputError(f"a training size is a whole number such as 1000, not {size!r}")
    return int(float(size))


class PointIndex:
    """All that a page may draw on. Statistics are worked out when first asked for."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.description = results.description
        self.models = {model.id: model for model in self.description.models}
        order = {model: place for place, model in enumerate(self.models)}

        def position(run: Run) -> tuple[int, int, RunId]:
            return order[run.model], self.description.targets.index(run.target), run.id

        grouped = defaultdict(list)
        for run in sorted(results.finished, key=position):
            grouped[Key.of(run.id)].append(run)
        self.points = {key: Point(key, tuple(runs)) for key, runs in grouped.items()}
        self._unfinished: dict[RunId, Gap] = dict.fromkeys(results.missing, "missing")
        self._unfinished.update((run.id, "failed") for run in results.failed)
        self.gaps = {Key.of(run): state for run, state in self._unfinished.items()}
        """Points of which at least one seed did not finish. A failure outweighs a missing seed."""
        keys = dict.fromkeys([*self.points, *self.gaps])
        self._variants = dict.fromkeys([MAIN, *(key.variant for key in keys)])
        self._main: dict[tuple[str | None, Target | None], list[Key]] = defaultdict(list)
        for key in (key for key in keys if key.variant == MAIN):
            for scope in (key[:2], (key.model, None), (None, key.target), (None, None)):
                self._main[scope].append(key)
        self.answers: dict[object, object] = {}
        """Kept by `remembered`."""
        self._maes: dict[tuple[Key, Subset], list[float]] = {}
        self._trends: dict[Subset, dict[Curve, Floats]] = {}
        self._estimates: dict[tuple[Key, Subset], Estimate] = {}

    @cached_property
    def targets(self) -> list[Target]:
        """Those with a finished run."""
        return [target for target in self.description.targets if self.select(target=target)]

    @cached_property
    def baselines(self) -> list[Target]:
        """Those of `targets` that stand on a baseline."""
        return [target for target in self.targets if target != DIRECT]

    def model(self, model: Id) -> ModelInfo:
        return self.models[choose("model", model, self.models)]

    def target(self, target: Id) -> Target:
        return choose("target", target, self.description.targets)

    def anchor(self, name: str, target: Target) -> str:
        """The id of a target's own figure or section. A target may be named anything."""
        if not re.fullmatch(r"[a-z\d_]+(-[a-z\d_]+)*", target, re.ASCII):
            return f"{name}-T{self.description.targets.index(target)}"
        return f"{name}-{target}"

    def planned(
        self, model: Id | None = None, target: Id | None = None, size: Size = None
    ) -> list[Key]:
        """The main points that match, whether they finished, failed or are still to run."""
        scope = (
            None if model is None else self.model(model).id,
            None if target is None else self.target(target),
        )
        wanted = None if size is None else whole_size(size)
        return [key for key in self._main.get(scope, ()) if wanted in (None, key.size)]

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
        states = {"failed": "failed", "missing": "has not been run", None: "is not in the study"}
        return f"{self.title(key)} {states[self.gaps.get(key)]}."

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

    def largest_size(self, target: Id | None = None) -> int:
        """The default size. It goes by the plan, so that a gap cannot put another in its place."""
        if not (sizes := self.planned_sizes(target)):
            self.require(None, target)
        return sizes[-1]

    def size_or_largest(self, size: Size, target: Id | None, model: Id | None = None) -> int:
        """One default for every curve, or two of them would be compared at unlike sizes."""
        if size is not None:
            return whole_size(size)
        largest, own = self.largest_size(), self.planned_sizes(target, model)
        if own and own[-1] != largest:
            whose = ", ".join(str(part) for part in (model, target) if part is not None)
            raise UnavailableError(
                f"without a size the study's largest is meant, {largest:,}, but {whose} ends at "
                f"{own[-1]:,}. Give the size, as in size={own[-1]}."
            )
        return largest

    def point(self, model: Id, target: Id, size: Size = None, variant: Id = MAIN) -> Point:
        key = Key(
            self.model(model).id,
            self.target(target),
            self.size_or_largest(size, target, model),
            choose("variant", variant, self._variants),
        )
        if key in self.points:
            return self.points[key]
        if key in self.gaps or key.variant != MAIN:
            raise UnavailableError(self._absence(key))
        return self.require(key.model, key.target, key.size)[0]

    def largest_points(self, target: Target) -> list[Point]:
        """Each model's largest that has finished. Their sizes may differ."""
        return list({point.key.model: point for point in self.select(None, target)}.values())

    def title(self, key: Key) -> str:
        control = "" if key.variant == MAIN else f", control {key.variant}"
        return f"{self.models[key.model].name}, {key.target}, {key.size:,} structures{control}"

    @cached_property
    def heavy_atoms(self) -> NDArray[np.intp]:
        """Of each test structure; empty if the file does not list them."""
        test_set = self.description.test_set
        return np.array(test_set.heavy_atoms if test_set else (), dtype=np.intp)

    @cached_property
    def subsets(self) -> dict[Subset, Scored]:
        return scored_subsets(self.description)

    def scored(self, subset: Subset) -> Scored | None:
        """None if the file cannot tell the subset, or nothing is in it."""
        found = self.subsets.get(subset)
        return found if found and found.units.size else None

    def maes(self, point: Point, subset: Subset = "all") -> list[float]:
        """One for each seed; none if any seed lacks it, as the mean would be of other runs."""
        if (point.key, subset) not in self._maes:
            if subset not in DIFFERENCES:
                column = "mae" if subset == "all" else f"mae_{subset}"
                values = [getattr(run, column) for run in point.runs]
            elif scored := self.scored(subset):
                values = [float(np.abs(scored.errors(each)).mean()) for each in point.errors]
            else:
                values = []
            self._maes[point.key, subset] = values if all(values) else []
        return self._maes[point.key, subset]

    def _samples(self, points: Iterable[Point], subset: Subset) -> list[Sample]:
        samples = (sample(point.key.size, self.maes(point, subset)) for point in points)
        return [each for each in samples if each]

    def spread(self, point: Point, subset: Subset = "all") -> Spread | None:
        """Pooled over the sizes of its curve; None if seeds differ at none of them."""
        if subset not in self._trends:
            curves = dict.fromkeys(key[:2] for key in self.points)
            samples = {curve: self._samples(self.select(*curve), subset) for curve in curves}
            self._trends[subset] = trend_weights(samples)
        curve, size = point.key[:2], point.key.size
        others = self._samples((p for p in self.select(*curve) if p is not point), subset)
        own = sample(size, self.maes(point, subset))
        return pooled_spread(size, own, others, self._trends[subset][curve], curve)

    def estimate(self, point: Point, subset: Subset = "all") -> Estimate:
        if (point.key, subset) not in self._estimates:
            if not (maes := self.maes(point, subset)):
                raise UnavailableError(f"{self.title(point.key)} has no error for {subset}.")
            sampled = None
            if point.errors and (scored := self.scored(subset)):
                sampled = sampling(scored.absolute(point.errors), scored.units, subset)
            # Stored errors show that seeds which agree exactly were not merely rounded.
            steady = NO_SPREAD if sampled and len(maes) > 1 else None
            spread = self.spread(point, subset) or steady
            self._estimates[point.key, subset] = Estimate(fmean(maes), len(maes), spread, sampled)
        return self._estimates[point.key, subset]


def remembered[*Ts, T](function: Callable[[PointIndex, *Ts], T]) -> Callable[[PointIndex, *Ts], T]:
    """For what a page asks of one index many times. The arguments are plain text."""

    @wraps(function)
    def once(index: PointIndex, *arguments: *Ts) -> T:
        if (key := (function, arguments)) not in index.answers:
            index.answers[key] = function(index, *arguments)
        return cast(T, index.answers[key])

    return once


def load_index(path: Path) -> PointIndex:
    return PointIndex(read_results(path))
