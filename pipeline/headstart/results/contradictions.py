"""Where a results file that opens disagrees with itself.

Reading refuses only what no page could be made from, so that every released file opens.
`headstart verify` reports these as well.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise, permutations

from headstart.errors import listing
from headstart.results.consistency import MAE_TOLERANCE
from headstart.results.description import (
    MAIN,
    SHARED,
    Description,
    Settings,
    SplitInfo,
    TestSet,
)
from headstart.results.keys import binding_protocol, run_key
from headstart.results.schema import Results, Run

_SCHEDULE = ("epochs", "min_steps", "batch_size")
# Room for a composition fit or a baseline computed on another machine.
_REFERENCE_TOLERANCE = 1e-4


def contradictions(results: Results) -> list[str]:
    """A sentence for each. One that many runs share is told once."""
    description, runs = results.description, results.finished
    has_keys = any(run.method_revision is not None for run in runs)
    affected = defaultdict(list)
    for run in runs:
        problems = [*_against_method(run, description), *_against_study(run, description)]
        if has_keys and not run.imported and not _has_its_key(run, description):
            problems.append("the key is not that of the row's name, settings, data and split")
        for problem in problems:
            affected[problem].append(run.id)
    return [
        *(f"run {listing(named, 2)}: {problem}" for problem, named in affected.items()),
        *_between_runs(runs, description),
        *_in_models(description),
        *_in_data(description),
    ]


def agree_as_typed(one: float, other: float) -> bool:
    """Equal at the precision of the more coarsely written one, which counts as 2 digits or more."""
    digits = min(len(Decimal(f"{value:.6g}").as_tuple().digits) for value in (one, other))
    last_place = 10.0 ** (Decimal(max(one, other)).adjusted() - max(digits, 2) + 1)
    return abs(one - other) <= 0.501 * last_place


def _has_its_key(run: Run, description: Description) -> bool:
    assignment = description.split.assignment if description.split else None
    if run.protocol and not _has_schedule(run.protocol):
        return False
    return run.key == run_key(dict(run), description.data.fingerprint, assignment)


def _has_schedule(protocol: Settings) -> bool:
    values = [protocol.get(name) for name in _SCHEDULE]
    return all(isinstance(value, int) for value in values) and values[-1] != 0


def _stated_method(run: Run, description: Description) -> tuple[Settings, Settings]:
    """The protocol that the description gives a run, and the settings that it declares."""
    models = {model.id: model for model in description.models}
    model = models[run.model]
    owner, settings = run.model, model.deviation.settings if model.deviation else {}
    changes: Settings = {}
    if run.variant != MAIN:
        control = next(each for each in description.controls if each.name == run.variant)
        owner, changes, settings = control.protocol, control.protocol_changes, control.settings
    if lender := models.get(owner):
        borrowed = lender.deviation.protocol if lender.deviation else {}
    else:  # a control may borrow from a model that was not run, of which the file says nothing
        borrowed = {} if owner == SHARED else run.protocol
    return description.protocol | borrowed | changes, model.settings | settings


def _against_method(run: Run, description: Description) -> Iterator[str]:
    protocol, settings = _stated_method(run, description)
    if run.imported:
        yield from _imported_epochs(run, protocol)
        return
    yield from _differences(settings, {name: run.settings.get(name) for name in settings})
    if not run.protocol:
        return
    if not (_has_schedule(protocol) and _has_schedule(run.protocol)):
        yield f"the row and the description must both give {', '.join(_SCHEDULE)}"
        return
    stated, used = (binding_protocol(each, run.train_size) for each in (protocol, run.protocol))
    if stated["epochs"] != used["epochs"]:
        stated, used = stated | protocol, used | run.protocol  # told as the study file has them
    yield from _differences(stated, used)
    if run.device != run.protocol.get("device", run.device):
        yield f"it ran on {run.device}, but its protocol says {run.protocol['device']}"
    yield from _training_record(run)


def _differences(stated: Settings, used: Settings) -> Iterator[str]:
    for name, value in stated.items():
        if used.get(name, value) != value:
            yield f"{name} is {used[name]} in the row, but {value} in the description"


def _imported_epochs(run: Run, protocol: Settings) -> Iterator[str]:
    """A table gives no protocol, but may say how long a run trained."""
    stated = protocol.get("epochs")
    if run.epochs and isinstance(stated, int):
        too_few = run.epochs < stated and run.early_stopped is False
        if too_few or (run.epochs > stated and not protocol.get("min_steps")):
            yield f"it trained to its end in {run.epochs} epochs, but the description says {stated}"


def _training_record(run: Run) -> Iterator[str]:
    protocol = binding_protocol(run.protocol, run.train_size)
    planned, per_epoch = protocol["epochs"], math.ceil(run.train_size / protocol["batch_size"])
    if run.epochs and (run.epochs > planned or (run.epochs < planned and not run.early_stopped)):
        yield f"it counts {run.epochs} epochs, which does not fit the {planned} of its protocol"
    if not (steps := run.history_steps):
        return
    if any(one >= other for one, other in pairwise(steps)):
        yield "the steps of its history do not rise"
    if math.ceil(steps[-1] / per_epoch) != run.epochs:
        yield "its history does not end in its last epoch"
    if run.early_stopped != (steps[-1] < planned * per_epoch):
        yield "its history does not fit early_stopped"
    lowest = min((mae for mae in run.history_mae or () if mae is not None), default=math.inf)
    if not math.isclose(lowest, run.validation_mae or 0, rel_tol=MAE_TOLERANCE):
        yield "validation_mae is not the lowest error of its history"


def _against_study(run: Run, description: Description) -> Iterator[str]:
    baseline, split = description.baseline_of(run.target), description.split
    if run.baseline and run.baseline != (name := baseline and baseline.name):
        yield f"it stood on the baseline {run.baseline!r}, but the description says {name!r}"
    if split and run.train_size > split.pool:
        yield f"its draw is larger than the pool of {split.pool:,}"
    if split and run.labels not in (None, run.train_size, run.train_size + split.validation):
        yield f"its labels are not its draw and the {split.validation:,} for validation"


def _between_runs(runs: Sequence[Run], description: Description) -> Iterator[str]:
    with_reference = (run for run in runs if run.reference_mae)
    for alike in _grouped(with_reference, lambda run: (run.target, run.train_size, run.seed)):
        low, *_, high = sorted([alike[0], *alike], key=lambda run: run.reference_mae or 0)
        one, other = low.reference_mae or 0, high.reference_mae or 0
        is_typed = low.errors is None or high.errors is None
        if not math.isclose(one, other, rel_tol=_REFERENCE_TOLERANCE) and not (
            is_typed and agree_as_typed(one, other)
        ):
            yield (
                f"runs {low.id} and {high.id} share a draw and a target, but their reference_mae "
                f"is {one:g} and {other:g}"
            )
    for first, *others in _grouped((run for run in runs if run.draw), lambda run: run.draw):
        if unlike := [run for run in others if run.train_size != first.train_size]:
            yield f"runs {first.id} and {unlike[0].id} differ in size, but name one draw"
    for own in _grouped((run for run in runs if not run.imported), lambda run: run.model):
        if len({(run.revision, run.method_revision) for run in own if run.revision}) > 1:
            yield f"the runs of {own[0].model} come from different revisions of its code"
        yield from _undeclared_settings(own, description)


def _undeclared_settings(runs: Sequence[Run], description: Description) -> Iterator[str]:
    """What the description leaves unsaid is the model's default, of which there is one."""
    first: dict[str, Run] = {}
    differing = {}
    for run in runs:
        for name in run.settings.keys() - _stated_method(run, description)[1].keys():
            if first.setdefault(name, run).settings[name] != run.settings[name]:
                differing[name] = run
    for name, run in sorted(differing.items()):
        yield f"runs {first[name].id} and {run.id} differ in {name}, which nothing declares"


def _grouped(runs: Iterable[Run], key: Callable[[Run], Hashable]) -> list[list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return list(groups.values())


def _in_models(description: Description) -> Iterator[str]:
    def plain(name: str) -> str:
        return re.sub(r"\W|_", "", name).casefold()

    for one, other in permutations(description.models, 2):
        has_its_name = plain(one.name) == plain(other.id) != plain(one.id)
        if has_its_name and one.base != other.id and plain(other.id) not in plain(other.name):
            yield f"the model {one.id} is labelled {one.name!r}, and {other.id} {other.name!r}"
    plain_models = {m.id for m in description.models if not (m.deviation and m.deviation.protocol)}
    for control in description.controls:
        if control.protocol in plain_models:
            yield f"the control {control.name} borrows a deviation that {control.protocol} lacks"


def _in_data(description: Description) -> Iterator[str]:
    data, split, test_set = description.data, description.split, description.test_set
    if data.structures:
        for name in ("ions", "radicals"):
            if (count := getattr(data, name) or 0) > data.structures:
                yield f"the data has {data.structures:,} structures, but {count:,} {name}"
        if split:
            yield from _counts(data.structures, split)
    if len(description.reactions) > (data.reactions or math.inf):
        yield f"{len(description.reactions):,} reactions are scored, of {data.reactions:,} listed"
    for baseline in filter(None, (description.baseline, *description.baselines.values())):
        low, mean = baseline.difference_min_kcal, baseline.difference_mean_kcal
        high = baseline.difference_max_kcal
        if low and mean and high and not low - 1e-6 <= mean <= high + 1e-6:
            yield f"the mean difference from {baseline.name} lies outside its range"
    if test_set:
        yield from _in_test_set(test_set, description)


def _counts(structures: int, split: SplitInfo) -> Iterator[str]:
    dropped = split.too_large_for_pool + split.overlap_dropped + split.duplicates_dropped
    unseen = split.unseen_element + split.unseen_charge_state + split.unseen_in_validation
    placed = split.pool + split.validation + split.test + dropped + unseen
    # Format 1 does not count what the pool cannot cover of a validation set from the user's column.
    may_lack_count = split.rule == "column" and not split.unseen_in_validation
    uncounted = structures if may_lack_count else len(split.baseline_failures)
    if not structures - uncounted <= placed <= structures:
        yield f"the split's sets and exclusions add up to {placed:,} of {structures:,} structures"
    by_element = split.unseen_by_element.values()
    if not max(by_element, default=0) <= split.unseen_element <= sum(by_element):
        yield "the structures with an unseen element do not fit their counts by element"


def _in_test_set(test_set: TestSet, description: Description) -> Iterator[str]:
    data, split = description.data, description.split
    smallest, largest = min(test_set.atoms), max(test_set.atoms)
    if smallest < (data.min_atoms or 0) or largest > (data.max_atoms or largest):
        yield f"test structures have {smallest} to {largest} atoms, outside the range of the data"
    if any(heavy > size for heavy, size in zip(test_set.heavy_atoms, test_set.atoms, strict=True)):
        yield "a test structure has more heavy atoms than atoms"
    symbols = {symbol for held in {*(test_set.elements or ())} for symbol in held.split()}
    if data.elements and (foreign := sorted(symbols - {*data.elements})):
        yield f"the test set holds {listing(foreign)}, which the data does not"
    if not (split and data.public):  # private ids are numbers, each list with its own
        return
    if both := sorted({*split.excluded_ids, *split.baseline_failures} & {*test_set.ids}):
        yield f"the test set holds {listing(both)}, which the split says were left out"
    if split.rule == "origins" and (others := sorted({*test_set.origins} - {*split.test_origins})):
        yield f"the test set holds the origin {listing(others)}, which the split does not name"
