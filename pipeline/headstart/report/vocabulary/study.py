"""What the study is made of: its counts, names and settings."""

import json

from pydantic import JsonValue

from headstart.report.facts import Facts, Id, choose
from headstart.report.quantity import Name, Quantity, UnavailableError
from headstart.results.description import MAIN, TARGETS

SPLIT_COUNTS = {
    "structures": "Structures in the data set",
    "pool": "Structures in the training pool",
    "validation": "Structures in the validation set",
    "test": "Structures in the test set",
    "test_molecules": "Distinct molecules in the test set",
    "interpolation": "Test structures in interpolation",
    "extrapolation": "Test structures in extrapolation",
    "extrapolation_above": "Most heavy atoms of a molecule in the pool",
    "min_atoms": "Fewest atoms in a structure",
    "max_atoms": "Most atoms in a structure",
    "overlap_dropped": "Dropped from the pool as copies of test molecules",
    "too_large_for_pool": "Too large for the pool, and not in the test set",
    "unseen_element": "Test structures excluded for an element that the pool lacks",
    "unseen_charge_state": "Test structures excluded for a charge state that the pool lacks",
    "isolated_atoms": "Isolated atoms set aside",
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


def _split_count(facts: Facts, what: str) -> int | None:
    data, split = facts.description.data, facts.description.split
    if what in facts.masks:
        return int(facts.masks[choose("subset", what, facts.masks)].sum())
    if what in ("test", "test_molecules") and facts.masks:
        molecules = facts.molecules["all"]
        return len(molecules) if what == "test" else int(molecules.max()) + 1
    found: int | tuple[str, ...] | None = getattr(data, what, getattr(split, what, None))
    return len(found) if isinstance(found, tuple) else found


def count(facts: Facts, what: str) -> Quantity:
    if choose("count", what, SPLIT_COUNTS | RUN_COUNTS) in SPLIT_COUNTS:
        value = known(_split_count(facts, what), f"the count {what!r}")
        return Quantity(value, label=SPLIT_COUNTS[what], anchor="table-split")
    finished = facts.results.finished
    counts = {
        "models": len(facts.models),
        "sizes": len({point.key.size for point in facts.select()}),
        "runs": len(finished),
        "controls": sum(run.variant != MAIN for run in finished),
        "imported": sum(run.imported for run in finished),
        "failed": len(facts.results.failed),
        "missing": len(facts.results.missing),
    }
    return Quantity(counts[what], label=RUN_COUNTS[what], anchor="provenance")


def size(facts: Facts, size: int | Quantity) -> Quantity:
    finished = facts.require(size=size)[0].key.size
    return Quantity(finished, label="A training size, in structures", anchor="learning-curves")


def sizes(facts: Facts, target: Id | None = None) -> list[Quantity]:
    finished = {point.key.size for point in facts.require(None, target)}
    return [size(facts, each) for each in sorted(finished)]


def name(facts: Facts, model: Id) -> Name:
    found = facts.model(model)
    return Name(found.id, found.name, tuple(facts.models))


def models(facts: Facts, target: Id | None = None) -> list[Name]:
    finished = dict.fromkeys(point.key.model for point in facts.select(None, target))
    return [name(facts, model) for model in finished]


def target_name(target: str) -> Name:
    return Name(target, target, TARGETS)


def targets(facts: Facts) -> list[Name]:
    return [target_name(target) for target in facts.targets]


def info(facts: Facts, what: str) -> Name:
    data, baseline = facts.description.data, facts.description.baseline
    texts = {
        "title": facts.description.title,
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


def parameters(facts: Facts, model: Id) -> Quantity:
    """Of its largest run, since a rare element can add some."""
    runs = [run for point in facts.select(model) for run in point.runs if run.parameters]
    largest = max(runs, key=lambda run: (run.train_size, run.parameters), default=None)
    label = f"Parameters of {facts.model(model).name}"
    number = known(largest.parameters if largest else None, "its parameters")
    return Quantity(number, label=label, anchor="table-models")


def setting_text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def setting(facts: Facts, key: str, model: Id | None = None) -> Quantity | Name:
    values, whose, anchor = facts.description.protocol, "the shared protocol", "table-protocol"
    if model is not None:
        found = facts.model(model)
        runs = [run for point in facts.select(model) for run in point.runs]
        values, whose = values | (runs[-1].settings if runs else {}), found.name
        if found.deviation:
            values = values | found.deviation.protocol | found.deviation.settings
    value = values[choose("setting", key, values)]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return Name(setting_text(value), setting_text(value))
    if value != facts.description.protocol.get(key):
        anchor = "deviations" if model and facts.model(model).deviation else "table-models"
    in_full = len(f"{value:.12f}".rstrip("0").partition(".")[2])
    return Quantity(value, label=f"Setting {key} of {whose}", anchor=anchor, decimals=in_full)


def example(facts: Facts, what: str) -> Quantity | Name:
    baseline = facts.description.baseline
    worked = known(baseline.example if baseline else None, "a worked example")
    if choose("part", what, ["id", "formula", "fit_size", *EXAMPLE]) in ("id", "formula"):
        return Name(getattr(worked, what), getattr(worked, what))
    if what == "fit_size":
        label = "Training size of the worked example's fits"
        return Quantity(worked.fit_size, label=label, anchor="table-example")
    gap = worked.reference_kcal - worked.baseline_kcal
    derived = {
        "difference": gap,
        "direct": worked.reference_kcal - worked.direct_fit_kcal,
        "delta": gap - worked.delta_fit_kcal,
    }
    value = derived[what] if what in derived else getattr(worked, f"{what}_kcal")
    label = f"{EXAMPLE[what]} for {worked.id}"
    return Quantity(value, "kcal/mol", label, "table-example", decimals=2)


def difference(facts: Facts, what: str) -> Quantity:
    field = f"difference_{choose('statistic', what, DIFFERENCE)}_kcal"
    value = known(getattr(facts.description.baseline, field, None), "reference minus baseline")
    label = f"{DIFFERENCE[what]} of reference minus baseline on the test set, before any fit"
    return Quantity(value, "kcal/mol", label, "the-two-targets")
