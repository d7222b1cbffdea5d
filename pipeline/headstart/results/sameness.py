"""Is this the same study? Merging, importing and running all ask here.

Fingerprints decide where both sides have them. A table of runs has none, so there it is the names
that were stated, and what one side leaves unsaid is no difference.
"""

from collections.abc import Iterator, Mapping

from headstart.agreement import energies_agree
from headstart.results.description import (
    DELTA,
    MAIN,
    BaselineInfo,
    Description,
    ModelInfo,
    Target,
)
from headstart.results.schema import Results, Run


def differences(one: Description, other: Description) -> list[str]:
    """All that keeps their runs from standing on one page, such as `the split`. Not the title."""
    return [*subject_differences(one, other), *method_differences(one, other)]


def subject_differences(one: Description, other: Description) -> list[str]:
    """In what is learned and scored: the data, the split and the baselines."""
    found = _unlike(_subject(one), _subject(other))
    if bool(one.test_set) != bool(other.test_set):
        found.append("the test set, which only one of them lists")
    if not (one.data.fingerprint and other.data.fingerprint):
        found += _unlike(_names(one), _names(other), shown=True)
    for target in (DELTA, *one.baselines):
        mine, theirs = one.baseline_of(target), other.baseline_of(target)
        if mine and theirs and not same_baseline(mine, theirs):
            names = f" ({mine.name} against {theirs.name})" if mine.name != theirs.name else ""
            found.append(baseline_aspect(target) + names)
    return found


def baseline_aspect(target: Target) -> str:
    return "the baseline" if target == DELTA else f"the baseline {target}"


def same_baseline(one: BaselineInfo, other: BaselineInfo) -> bool:
    """By what it computed on the test set, where that is known."""
    known = [each.difference_mean_kcal is not None for each in (one, other)]
    if not all(known):  # one that was not installed where a file was made has only a name there
        return any(known) or one.name.casefold() == other.name.casefold()
    if not (one.version or other.version):  # columns, whose every value is in the fingerprint
        return one.fingerprint == other.fingerprint
    measures = [(each.difference_mean_kcal, each.difference_std_kcal) for each in (one, other)]
    return all(energies_agree(a or 0, b or 0) for a, b in zip(*measures, strict=True))


def method_differences(one: Description, other: Description) -> list[str]:
    """In how the models are built and trained. A model that only one has is no difference."""
    found = _unlike(_protocol(one), _protocol(other), shown=True)
    return found + _unlike(_setups(one), _setups(other))


def code_differences(one: Results, other: Results) -> Iterator[str]:
    """In the code that trained a model, which only the rows record."""
    mine, theirs = ([run for run in each.finished if not run.imported] for each in (one, other))
    yield from _unlike(_revisions(mine), _revisions(theirs))
    main = {run.model: run for run in mine if run.variant == MAIN}
    for model, run in {run.model: run for run in theirs if run.variant == MAIN}.items():
        if model in main and (
            main[model].path != run.path or _unlike(main[model].settings, run.settings)
        ):
            yield f"the path or the default settings of {model}"


def _revisions(runs: list[Run]) -> dict[str, object]:
    return {f"the revision of {run.model}": (run.revision, run.method_revision) for run in runs}


def _unlike(
    mine: Mapping[str, object], theirs: Mapping[str, object], shown: bool = False
) -> list[str]:
    return [
        f"{aspect} ({value} against {theirs[aspect]})" if shown else aspect
        for aspect, value in mine.items()
        if value is not None
        and theirs.get(aspect) is not None
        and _folded(value) != _folded(theirs[aspect])
    ]


def _folded(value: object) -> object:
    return value.casefold() if isinstance(value, str) else value


def _subject(description: Description) -> dict[str, object]:
    split, test_set = description.split, description.test_set
    return {
        "the data": description.data.fingerprint,
        "the split": split and (split.assignment or split.fingerprint, split.validation),
        "the test set": split and test_set and (split.test_fingerprint or test_set.ids),
    }


def _names(description: Description) -> dict[str, object]:
    return {"the data set": description.data.name, "the level of theory": description.data.level}


def _protocol(description: Description) -> dict[str, object]:
    return {f"the protocol's {name}": value for name, value in description.protocol.items()}


def _setups(description: Description) -> dict[str, object]:
    models = {f"the settings of {model.id}": _setup(model) for model in description.models}
    return models | {f"the control {each.name}": dict(each) for each in description.controls}


def _setup(model: ModelInfo) -> object:
    deviation = model.deviation
    overrides = (deviation.protocol, deviation.settings) if deviation else ({}, {})
    return model.base, model.settings, overrides
