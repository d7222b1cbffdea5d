"""Tables of how the study was done, and where its file came from."""

from collections import Counter, defaultdict
from dataclasses import replace

from headstart.report.facts import Facts, Key
from headstart.report.figures.cells import error_cell, interval_notes, model_cell
from headstart.report.figures.table import Cell, Entry, Table
from headstart.report.quantity import Quantity, UnavailableError, maybe
from headstart.report.uncertainty import compare
from headstart.report.vocabulary import accuracy, study
from headstart.results.description import Control, Settings

_PROTOCOL = {
    "epochs": "Passes over the training draw, at most",
    "min_steps": "Small draws get more epochs, until they make this many steps",
    "batch_size": "Structures in one step",
    "learning_rate": "The peak learning rate",
    "warmup": "The share of steps in which the rate rises",
    "gradient_clip": "The largest gradient norm",
    "weight_averaging": "Decay of the running average of the weights; zero turns it off",
    "validations": "Times that the validation set is scored in a run",
    "patience": "Validations in a row without a new best before training stops",
    "device": "Where the networks train",
}
_VERDICTS = {"lower": "better", "higher": "worse", "tied": "tied", "unknown": "noise unknown"}


def _table(name: str, title: str, headings: list[str], rows: list[list[Entry]]) -> Table:
    if not rows:
        raise UnavailableError(f"the results file holds nothing for the table {name!r}.")
    return Table(f"table-{name}", title, headings, rows)


def settings_text(settings: Settings) -> str:
    return ", ".join(f"{key} = {study.setting_text(value)}" for key, value in settings.items())


def example(facts: Facts) -> Table:
    steps = {
        "Reference energy": ("reference", "reference"),
        "minus the baseline": (None, "baseline"),
        "leaves": (None, "difference"),
        "minus the composition fit": ("direct_fit", "delta_fit"),
        "What the model learns": ("direct", "delta"),
    }
    *rows, last = (
        [step, *(study.example(facts, part) if part else None for part in parts)]
        for step, parts in steps.items()
    )
    title = f"The two targets for {study.example(facts, 'formula')} ({accuracy.KCAL})"
    return Table("table-example", title, ["Step", "Direct", "Delta"], rows, last)


def split(facts: Facts) -> Table:
    counts = {label: maybe(study.count, facts, what) for what, label in study.SPLIT_COUNTS.items()}
    rows: list[list[Entry]] = [[label, count] for label, count in counts.items() if count]
    table = _table("split", "The split in numbers", ["What is counted", "Count"], rows)
    zeros = [label[0].lower() + label[1:] for label, count in counts.items() if count == 0]
    return replace(table, notes=[f"Counted, with none found: {'; '.join(zeros)}."] if zeros else [])


def protocol(facts: Facts) -> Table:
    rows: list[list[Entry]] = [
        [Cell(key, code=True), study.setting(facts, key), _PROTOCOL.get(key)]
        for key in facts.description.protocol
    ]
    return _table("protocol", "Shared training settings", ["Setting", "Value", "Meaning"], rows)


def models(facts: Facts) -> Table:
    any_tuned = any(model.tuned for model in facts.models.values())
    rows: list[list[Entry]] = []
    for model in facts.models.values():
        runs = [run for point in facts.select(model.id) for run in point.runs]
        rows.append(
            [
                model_cell(facts, model.id),
                Cell(model.id, code=True),
                model.summary,
                maybe(study.parameters, facts, model.id),
                ("yes" if model.tuned else "no") if any_tuned else None,
                ", ".join(sorted({run.path for run in runs if run.path})) or None,
            ]
        )
    headings = ["Model", "Id", "What it is", "Parameters", "Tuned", "Code path"]
    return _table("models", "The models", headings, rows)


def _control_row(facts: Facts, control: Control) -> list[Entry]:
    main = Key(control.model, control.target, control.size)
    own = main._replace(variant=control.name)
    lender = facts.models.get(control.protocol)
    change = maybe(accuracy.control_change, facts, control.name)
    verdict = ""
    if change is not None:
        verdict = _VERDICTS[compare(*(facts.estimate(facts.points[key]) for key in (own, main)))]
    used = f"protocol of {lender.name}" if lender else "shared protocol"
    if control.settings:
        used += f", {settings_text(control.settings)}"
    gains = [maybe(accuracy.gain, facts, *key) for key in (main, own)]
    return [
        Cell(control.name, code=True, remark=used),
        model_cell(facts, control.model),
        control.target,
        Quantity(control.size),
        error_cell(facts, main),
        error_cell(facts, own),
        *gains,
        Cell(change, remark=verdict),
    ]


def controls(facts: Facts) -> Table:
    rows = [_control_row(facts, control) for control in facts.description.controls]
    if not rows:
        raise UnavailableError("the study has no controls.")
    return Table(
        "table-controls",
        f"Each control beside its model's main run (errors in {accuracy.KCAL})",
        [
            *("Control", "Model", "Target", "Size", "Main error", "Control error"),
            *("Main gain", "Control gain", "Change in error"),
        ],
        rows,
        notes=["Gain is the error with no learning divided by the run's.", *interval_notes(rows)],
    )


def gaps(facts: Facts) -> Table:
    rows: list[list[Entry]] = [
        [Cell(str(run.id), code=True), Cell("failed", mark="flag"), run.failure]
        for run in facts.results.failed
    ]
    rows += [[Cell(str(run), code=True), "missing", None] for run in facts.results.missing]
    return _table("gaps", "Runs without a result", ["Run", "State", "Cause"], rows)


def fingerprints(facts: Facts) -> Table:
    description = facts.description
    parts = {"Data": description.data, "Split": description.split, "Baseline": description.baseline}
    rows: list[list[Entry]] = [
        [name, Cell(part.fingerprint, code=True)]
        for name, part in parts.items()
        if part and part.fingerprint
    ]
    return _table("fingerprints", "Fingerprints", ["Part", "Fingerprint"], rows)


def hardware(facts: Facts) -> Table:
    used = Counter((run.processor, run.device) for run in facts.results.runs if run.processor)
    rows: list[list[Entry]] = [
        [processor, "CPU" if device == "cpu" else "GPU", Quantity(count)]
        for (processor, device), count in sorted(used.items())
    ]
    return _table("hardware", "Hardware", ["Processor", "Trained on", "Runs"], rows)


def versions(facts: Facts) -> Table:
    seen = defaultdict(set)
    for run in facts.results.runs:
        for library, version in run.versions.items():
            seen[library].add(version)
    rows: list[list[Entry]] = [[name, ", ".join(sorted(seen[name]))] for name in sorted(seen)]
    return _table("versions", "Software", ["Package", "Version"], rows)
