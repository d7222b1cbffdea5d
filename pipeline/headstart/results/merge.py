"""Joining two sets of results of one study."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from headstart.errors import InputError, listing
from headstart.results.description import MAIN, Description, Deviation
from headstart.results.file import read_results, update_results
from headstart.results.schema import Results, Run


def merge(old: Results, new: Results, *, replace: bool = False) -> Results:
    """Both sets of runs, under the old titles and notes.

    A finished run replaces a failed one. It replaces a finished one with other results only if
    `replace` is set.
    """
    before, after = old.description, new.description
    if found := [*ground_differences(before, after), *_method_differences(old, new)]:
        raise InputError(
            f"these are results of different studies: they differ in {listing(found)}. "
            "Keep them in separate files."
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
    return Results(joined(before, after), tuple(runs.values()))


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


def ground_differences(one: Description, other: Description) -> list[str]:
    """What differs among the things that all runs of a study share."""
    mine, theirs = _ground(one), _ground(other)
    return [aspect for aspect in mine if mine[aspect] != theirs[aspect]]


def joined(main: Description, extra: Description) -> Description:
    """`main`, plus the models, controls, planned runs and exclusions that only `extra` has."""
    split = main.split
    if split and extra.split:
        failures = sorted({*split.baseline_failures, *extra.split.baseline_failures})
        split = split.model_copy(update={"baseline_failures": tuple(failures)})
    return main.model_copy(
        update={
            "split": split,
            "models": _union(main.models, extra.models, lambda model: model.id),
            "controls": _union(main.controls, extra.controls, lambda control: control.name),
            "planned": _union(main.planned, extra.planned, lambda run: run),
        }
    )


def _ground(description: Description) -> dict[str, object]:
    data, baseline, split = description.data, description.baseline, description.split
    # Where there is no fingerprint, as in a table of runs, the names are all there is to go by.
    return {
        "the data": data.fingerprint or (description.title, data.name, data.level),
        "the baseline": baseline and (baseline.fingerprint or baseline.name),
        "the split": split and (split.fingerprint, split.validation),
        "the test set": description.test_set,
    }


def _method_differences(old: Results, new: Results) -> Iterator[str]:
    one, other = old.description, new.description
    if one.protocol != other.protocol:
        yield "the protocol"
    deviations = {model.id: _overrides(model.deviation) for model in one.models}
    for model in other.models:
        if deviations.get(model.id, _overrides(model.deviation)) != _overrides(model.deviation):
            yield f"the settings of {model.id}"
    controls = {control.name: control for control in one.controls}
    for control in other.controls:
        if controls.get(control.name, control) != control:
            yield f"the control {control.name}"
    mine, theirs = _ways_trained(old), _ways_trained(new)
    for shared in sorted(mine.keys() & theirs.keys()):
        if mine[shared] != theirs[shared]:
            yield f"the path or the default settings of {shared}"


def _ways_trained(results: Results) -> dict[str, object]:
    ours = (run for run in results.finished if not run.imported and run.variant == MAIN)
    return {run.model: (run.path, run.settings) for run in ours}


def _overrides(deviation: Deviation | None) -> object:
    return (deviation.protocol, deviation.settings) if deviation else ({}, {})


def _same_outcome(one: Run, other: Run) -> bool:
    """Equal, or one run computed twice, which differs in its timings alone."""
    if one.key is None or one.errors is None or other.errors is None:
        return one == other
    return one.key == other.key and np.array_equal(one.errors, other.errors)


def _union[T](first: Iterable[T], second: Iterable[T], key: Callable[[T], object]) -> tuple[T, ...]:
    items: dict[object, T] = {}
    for item in (*first, *second):
        items.setdefault(key(item), item)
    return tuple(items.values())
