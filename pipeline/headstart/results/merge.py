"""Joining two sets of results of one study."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

from headstart.errors import InputError, listing
from headstart.results.description import BaselineInfo, Description
from headstart.results.file import read_results, update_results
from headstart.results.sameness import code_differences, differences
from headstart.results.schema import Results, Run


def merge(old: Results, new: Results, *, replace: bool = False) -> Results:
    """Both sets of runs, under the old titles and notes.

    A finished run replaces a failed one. It replaces a finished one with other results only if
    `replace` is set.
    """
    before, after = old.description, new.description
    titled = not before.data.fingerprint and before.title != after.title  # all that tables have
    if found := [*["the title"] * titled, *differences(before, after), *code_differences(old, new)]:
        raise InputError(
            f"these are results of different studies: they differ in {listing(found)}. "
            "Keep them in separate files."
        )
    if before.test_set and before.data.public != after.data.public:
        held = " or ".join(str(each.finished[0].id) for each in (old, new) if each.finished)
        raise InputError(
            "one names its molecules and the other does not. Give `headstart run --output FILE "
            "--only RUN` for the one that does not follow the study file's [data] public. With a "
            f"RUN that it holds, such as {held}, that trains nothing."
        )
    runs = {run.id: run for run in old.runs}
    conflicts = []
    for run in new.runs:
        kept = runs.get(run.id)
        if kept is None or kept.status == "failed" or (replace and run.status == "ok"):
            runs[run.id] = run
        elif run.status == "ok" and not _same_outcome(kept, run):
            conflicts.append(run.id)
    if conflicts:
        raise InputError(
            f"{len(conflicts):,} of the runs exist already with other results: "
            f"{listing(conflicts)}. Pass --replace to take the new ones."
        )
    return renamed_baselines(Results(joined(before, after), tuple(runs.values())))


def merge_files(paths: Sequence[Path], output: Path, *, replace: bool = False) -> Results:
    """Add every file's runs to `output`, or none of them."""

    def add_all(merged: Results | None) -> Results:
        for path in paths:
            part = read_results(path)
            try:
                merged = merge(merged, part, replace=replace) if merged else part
            except InputError as error:
                raise InputError(f"{path} does not fit the files before it: {error}") from None
        assert merged is not None
        return merged

    return update_results(output, add_all)


def joined(main: Description, extra: Description) -> Description:
    """`main`, plus the models, baselines, controls, runs and exclusions that only `extra` has."""
    split, test_set = main.split, main.test_set
    if split and extra.split:
        failures = sorted({*split.baseline_failures, *extra.split.baseline_failures})
        split = split.model_copy(update={"baseline_failures": tuple(failures)})
    if test_set and extra.test_set:
        errors = extra.test_set.baseline_errors | test_set.baseline_errors
        test_set = test_set.model_copy(update={"baseline_errors": dict(sorted(errors.items()))})
    return main.model_copy(
        update={
            "split": split,
            "test_set": test_set,
            "baseline": _better_known(main.baseline, extra.baseline),
            "baselines": {
                target: _better_known(main.baselines.get(target), extra.baselines.get(target))
                for target in main.baselines | extra.baselines
            },
            "drawings": _union(main.drawings, extra.drawings, lambda each: each.structure),
            "models": _union(main.models, extra.models, lambda model: model.id),
            "controls": _union(main.controls, extra.controls, lambda control: control.name),
            "planned": _union(main.planned, extra.planned, lambda run: run),
        }
    )


def renamed_baselines(results: Results) -> Results:
    """Each row names its baseline as the description does."""

    def named(run: Run) -> Run:
        baseline = results.description.baseline_of(run.target)
        if run.baseline and baseline and run.baseline != baseline.name:
            return run.model_copy(update={"baseline": baseline.name})
        return run

    return Results(results.description, tuple(map(named, results.runs)))


def _better_known(main: BaselineInfo | None, extra: BaselineInfo | None) -> BaselineInfo | None:
    """A baseline that was not installed where one file was made has only a name there."""
    return extra if main is None or (extra and extra.probe and not main.probe) else main


def _same_outcome(one: Run, other: Run) -> bool:
    """Equal, or one run computed twice, which differs in its timings alone."""
    if one.key is None or one.errors is None or other.errors is None:
        return one == other
    return np.array_equal(one.errors, other.errors)


def _union[T](first: Iterable[T], second: Iterable[T], key: Callable[[T], object]) -> tuple[T, ...]:
    items: dict[object, T] = {}
    for item in (*first, *second):
        items.setdefault(key(item), item)
    return tuple(items.values())
