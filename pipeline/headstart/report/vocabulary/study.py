"""What the study is made of: its counts, names and settings."""

import json

from pydantic import JsonValue

from headstart.errors import InputError
from headstart.report.name import Name
from headstart.report.points import Id, Point, PointIndex, choose
from headstart.report.quantity import Quantity
from headstart.report.unavailable import UnavailableError
from headstart.results.description import DELTA, DIRECT, MAIN, BaselineInfo, Target

NONE_STANDS_FOR_DIRECT = "every direct run reads a calculation's electronic structure."
SPLIT_COUNTS = {
    "structures": "Structures in the data set",
    "pool": "Structures in the training pool",
    "validation": "Structures in the validation set",
    "test": "Structures in the test set",
    "test_molecules": "Distinct molecules in the test set",
    "in_pool_complexes": "Test molecules that occur as parts of complexes in the pool",
    "interpolation": "Test structures in interpolation",
    "extrapolation": "Test structures in extrapolation",
    "extrapolation_above": "Most heavy atoms of a molecule in the pool",
    "conformers": "Test structures whose molecule has several",
    "reactions": "Reactions that lie wholly in the test set",
    "unscored_reactions": "Reactions left out, with a structure that is not in the test set",
    "ions": "Ions in the data set",
    "radicals": "Radicals in the data set",
    "duplicates": "Structures that repeat another exactly",
    "duplicates_dropped": "Dropped from the pool for repeating another of its structures",
    "min_atoms": "Fewest atoms in a structure",
    "max_atoms": "Most atoms in a structure",
    "overlap_dropped": "Dropped from the pool as copies of test molecules",
    "too_large_for_pool": "Too large for the pool, and not in the test set",
    "unseen_element": "Test structures excluded for an element that the pool lacks",
    "unseen_charge_state": "Test structures excluded for a charge state that the pool lacks",
    "unseen_in_validation": "Left out of the validation set for what the pool lacks",
    "isolated_atoms": "Isolated atoms set aside",
    "unlabelled": "Left out for having no energy",
    "excluded_ids": "Excluded by the authors",
    "baseline_failures": "Excluded because the baseline failed",
    "smiles_mismatches": "Structures whose SMILES disagrees with the geometry",
}
RUN_COUNTS = {
    "models": "Models in the study",
    "sizes": "Training sizes with a finished run",
    "runs": "Finished runs, controls included",
    "controls": "Finished control runs",
    "imported": "Finished runs that were imported",
    "failed": "Failed runs",
    "missing": "Planned runs that are missing",
}
EXAMPLE = {
    "reference": "Reference energy",
    "direct_fit": "Composition fit of the reference energy",
    "direct": "Direct target",
    "baseline": "Baseline energy",
    "difference": "Reference minus baseline",
    "delta_fit": "Composition fit of the difference",
    "delta": "Delta target",
}
DIFFERENCE = {"mean": "Mean", "std": "Standard deviation", "min": "Lowest", "max": "Highest"}


def known[T](value: T | None, what: str) -> T:
    if value is None:
        raise UnavailableError(f"the results file does not record {what}.")
    return value


def _split_count(index: PointIndex, what: str) -> int | None:
    data, split = index.description.data, index.description.split
    test_set, scored = index.description.test_set, len(index.description.reactions)
    if what in ("reactions", "unscored_reactions"):
        if data.reactions is None and not scored:
            return None
        return scored if what == "reactions" else (data.reactions or scored) - scored
    if (subset := "all" if what == "test" else what) in index.subsets:
        return len(index.subsets[choose("subset", subset, index.subsets)].units)
    if what == "test_molecules" and test_set:
        return len(set(test_set.molecules))
    found: int | tuple[str, ...] | None = getattr(data, what, getattr(split, what, None))
    return len(found) if isinstance(found, tuple) else found


def count(index: PointIndex, what: str) -> Quantity:
    """One of the [counts](#counts)."""
    if choose("count", what, SPLIT_COUNTS | RUN_COUNTS) in SPLIT_COUNTS:
        value = known(_split_count(index, what), f"the count {what!r}")
        return Quantity(value, label=SPLIT_COUNTS[what], anchor="table-split")
    finished = index.results.finished
    counts = {
        "models": len(index.models),
        "sizes": len({point.key.size for point in index.select()}),
        "runs": len(finished),
        "controls": sum(run.variant != MAIN for run in finished),
        "imported": sum(run.imported for run in finished),
        "failed": len(index.results.failed),
        "missing": len(index.results.missing),
    }
    return Quantity(counts[what], label=RUN_COUNTS[what], anchor="provenance")


def size(index: PointIndex, size: int | Quantity) -> Quantity:
    """A training size, checked to be one with a finished run."""
    finished = index.require(size=size)[0].key.size
    return Quantity(finished, label="A training size, in structures", anchor="learning-curves")


def sizes(index: PointIndex, target: Id | None = None) -> list[Quantity]:
    """The training sizes with a finished run."""
    finished = {point.key.size for point in index.require(None, target)}
    return [size(index, each) for each in sorted(finished)]


def name(index: PointIndex, model: Id) -> Name:
    """The model's display name."""
    found = index.model(model)
    return Name(found.id, found.name, tuple(index.models))


def models(index: PointIndex, target: Id | None = None) -> list[Name]:
    """The models with a finished run."""
    finished = dict.fromkeys(point.key.model for point in index.select(None, target))
    return [name(index, model) for model in finished]


def target_name(index: PointIndex, target: Target) -> Name:
    return Name(target, target, index.description.targets)


def targets(index: PointIndex) -> list[Name]:
    """The targets with a finished run."""
    return [target_name(index, target) for target in index.targets]


def baseline_target(index: PointIndex, target: Id) -> Target:
    if (found := index.target(target)) == DIRECT:
        raise InputError('this compares a baseline with "direct": name its target, such as "delta"')
    return found


def baseline_of(index: PointIndex, target: Id) -> BaselineInfo | None:
    return index.description.baseline_of(index.target(target))


def baseline_name(index: PointIndex, target: Target) -> str:
    """Two baselines may be one method with other settings, and then their targets tell them."""
    if not (baseline := baseline_of(index, target)):
        return "the baseline"
    everyone = (index.description.baseline, *index.description.baselines.values())
    namesakes = [other for other in everyone if other and other.name == baseline.name]
    return baseline.name + f" ({target})" * (len(namesakes) > 1 and target != DIRECT)


def info(index: PointIndex, what: str, target: Id = DELTA) -> Name:
    """A text: `"title"`, `"data"`, `"level"`, `"credit"` or `"elements"`; or, of the target's
    baseline, `"baseline"`, `"baseline_version"` or `"charges"`, which is where they came from.
    """
    data, baseline = index.description.data, baseline_of(index, target)
    texts = {
        "title": index.description.title,
        "data": data.name,
        "level": data.level,
        "credit": data.credit,
        "elements": ", ".join(data.elements) or None,
        "baseline": baseline.name if baseline else None,
        "baseline_version": baseline.version if baseline else None,
        "charges": baseline.charges if baseline else None,
    }
    text = known(texts[choose("piece of information", what, texts)], f"the {what}")
    return Name(text, text)


def reads_calculation(index: PointIndex, model: Id) -> bool:
    """Such a model does not learn from scratch, even on the direct target."""
    return bool(index.model(model).reads or index.model(model).needs_baseline)


def has_own_head_start(index: PointIndex, model: Id) -> bool:
    """The electronic structure holds a calculation's energy: a baseline in all but name."""
    return index.model(model).reads == "electronic structure"


def standing_for_target(index: PointIndex, points: list[Point]) -> list[Point]:
    """Where direct stands for "no baseline", without the models that have their own head start."""
    return [
        point
        for point in points
        if point.key.target != DIRECT or not has_own_head_start(index, point.key.model)
    ]


def reads(index: PointIndex, model: Id, target: Id = DIRECT) -> Name:
    """What the model takes from a calculation besides the geometry, and from which one.

    Such a model does not learn from scratch, even on the direct target. For any other model there
    is no answer, so ask with `maybe`.
    """
    found, baseline = index.model(model), baseline_of(index, target)
    if not reads_calculation(index, model):
        raise UnavailableError(f"{found.name} is not recorded as reading a calculation.")
    source = f" from {baseline.charges}" if baseline and baseline.charges else ""
    text = {
        "charges": f"atomic charges{source}",
        "electronic structure": "the electronic structure from GFN2-xTB",
        None: "the output of the baseline",
    }[found.reads]
    return Name(text, text)


def parameters(index: PointIndex, model: Id) -> Quantity:
    """The number of parameters in the model's largest run: a rare element can add some."""
    runs = [run for point in index.select(model) for run in point.runs if run.parameters]
    largest = max(runs, key=lambda run: (run.train_size, run.parameters), default=None)
    label = f"Parameters of {index.model(model).name}"
    number = known(largest.parameters if largest else None, "its parameters")
    return Quantity(number, label=label, anchor="table-models")


def setting_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def setting(index: PointIndex, key: str, model: Id | None = None) -> Quantity | Name:
    """A setting of the shared protocol, or of one model."""
    values, whose, anchor = index.description.protocol, "the shared protocol", "table-protocol"
    if model is not None:
        found = index.model(model)
        runs = [run for point in index.select(model) for run in point.runs]
        values, whose = values | found.settings | (runs[-1].settings if runs else {}), found.name
        if found.deviation:
            values = values | found.deviation.protocol | found.deviation.settings | found.settings
    value = values[choose("setting", key, values)]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return Name(setting_text(value), setting_text(value))
    if value != index.description.protocol.get(key):
        anchor = "deviations" if model and index.model(model).deviation else "table-models"
    in_full = len(f"{value:.12f}".rstrip("0").partition(".")[2])
    return Quantity(value, label=f"Setting {key} of {whose}", anchor=anchor, decimals=in_full)


def worked_target(index: PointIndex) -> Target:
    """The one whose baseline the results page works through."""
    return next(iter(index.baselines), DELTA)


def example(index: PointIndex, what: str, target: Id = DELTA) -> Quantity | Name:
    """The worked example of public data: `"id"`, `"formula"`, `"fit_size"`, and the energies
    `"reference"`, `"baseline"`, `"difference"`, `"direct_fit"`, `"delta_fit"`, `"direct"` and
    `"delta"`.
    """
    baseline = baseline_of(index, target)
    worked = known(baseline.example if baseline else None, "a worked example")
    if choose("part", what, ["id", "formula", "fit_size", *EXAMPLE]) in ("id", "formula"):
        return Name(getattr(worked, what), getattr(worked, what))
    if what == "fit_size":
        label = f"Training size of the fits in the worked example of {target}"
        return Quantity(worked.fit_size, label=label, anchor="table-example")
    gap = worked.reference_kcal - worked.baseline_kcal
    derived = {
        "difference": gap,
        "direct": worked.reference_kcal - worked.direct_fit_kcal,
        "delta": gap - worked.delta_fit_kcal,
    }
    value = derived[what] if what in derived else getattr(worked, f"{what}_kcal")
    label = f"{EXAMPLE[what]} for {worked.id} ({target})"
    return Quantity(value, "kcal/mol", label, "table-example", decimals=2)


def difference(index: PointIndex, what: str, target: Id = DELTA) -> Quantity:
    """Reference minus baseline over the test set, before any fit: `"mean"`, `"std"`, `"min"` or
    `"max"`.
    """
    field = f"difference_{choose('statistic', what, DIFFERENCE)}_kcal"
    value = known(getattr(baseline_of(index, target), field, None), "reference minus baseline")
    name = baseline_name(index, index.target(target))
    label = f"{DIFFERENCE[what]} of reference minus {name} on the test set, before any fit"
    return Quantity(value, "kcal/mol", label, "the-two-targets")
