"""The ids and phrases that charts and tables share."""

from collections.abc import Iterable, Sequence

from headstart.report.points import Key, PointIndex
from headstart.report.subsets import Subset
from headstart.report.unavailable import UnavailableError
from headstart.report.vocabulary import study, whole_cost
from headstart.results.description import DIRECT, Target

ENERGIES: dict[Subset, str] = {"conformers": "conformer energies", "reactions": "reaction energies"}


def figure_id(index: PointIndex, name: str, targets: Sequence[Target]) -> str:
    """For a figure of all targets, or of one."""
    is_whole = list(targets) in (index.targets, index.baselines)
    return name if is_whole else index.anchor(name, targets[0])


def with_baseline(index: PointIndex, targets: Sequence[Target]) -> list[Target]:
    """For a comparison with the direct target, which alone stands for every baseline."""
    if found := [target for target in targets if target != DIRECT] or index.baselines:
        return found
    raise UnavailableError("no run on top of a baseline has finished.")


def is_marked(index: PointIndex, key: Key) -> bool:
    """On the direct target, but not from scratch."""
    return key.target == DIRECT and study.reads_calculation(index, key.model)


def reader_note(index: PointIndex, keys: Iterable[Key]) -> str:
    readers = dict.fromkeys(key.model for key in keys if is_marked(index, key))
    parts = [f"{index.models[each].name} reads {study.reads(index, each)}" for each in readers]
    return f"Not from scratch: {'; '.join(parts)}." if parts else ""


def own_head_start_note(index: PointIndex, targets: Sequence[Target]) -> str:
    """For a figure in which direct stands for "no baseline". It starts with a space."""
    models = dict.fromkeys(key.model for key in index.planned(None, DIRECT) if DIRECT in targets)
    return "".join(
        f" {index.models[each].name} is left out of direct: it reads {study.reads(index, each)}."
        for each in models
        if study.has_own_head_start(index, each)
    )


def target_title(index: PointIndex, target: Target) -> str:
    if target != DIRECT:
        return f"On top of {study.baseline_name(index, target)}"
    has_reader = any(is_marked(index, key) for key in index.planned(None, DIRECT))
    return "The energy itself" if has_reader else "From scratch"


def panel_title(index: PointIndex, target: Target) -> str:
    return f"{target_title(index, target).removesuffix(f' ({target})')} ({target})"


def baseline_title(index: PointIndex, target: Target) -> str:
    """Where targets are listed side by side."""
    if target == DIRECT:
        return "No baseline (direct)"
    return study.baseline_name(index, target) if study.baseline_of(index, target) else target


def labels_note(index: PointIndex) -> str:
    if whole_cost.counts_validation(index):
        return "Labels count the validation set too."
    return "Labels lack the validation set, whose size is not recorded."


def charging_rule(index: PointIndex, target: Target, device: str = "cpu") -> str:
    """Who pays for the baseline in `cost`."""
    if device != "cpu":
        return "Time on the GPU only: labels and the baseline are not counted."
    if target != DIRECT:
        return "Training only: the baseline, which every model here needs, is not counted."
    if any(index.models[key.model].needs_baseline for key in index.planned(None, DIRECT)):
        return "Training, plus the baseline for a model that reads it, where its time is recorded."
    return "Training only: no model here is charged for a baseline."
