"""Tables of how the study was done, and where its file came from."""

from collections import Counter, defaultdict
from dataclasses import replace

from headstart.report.figures.cells import error_cell, model_cell, sign_notes
from headstart.report.figures.table import Cell, Entry, Table
from headstart.report.figures.wording import baseline_title
from headstart.report.points import Key, PointIndex
from headstart.report.quantity import Quantity
from headstart.report.unavailable import UnavailableError, maybe
from headstart.report.uncertainty import compare
from headstart.report.vocabulary import accuracy, study
from headstart.results.description import (
    DELTA,
    BaselineInfo,
    Control,
    DataInfo,
    ModelInfo,
    Settings,
    SplitInfo,
)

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


def example(index: PointIndex) -> Table:
    """The two targets, worked through for one structure of public data."""
    target = study.worked_target(index)
    steps = {
        "Reference energy": ("reference", "reference"),
        "minus the baseline": (None, "baseline"),
        "leaves": (None, "difference"),
        "minus the composition fit": ("direct_fit", "delta_fit"),
        "What the model learns": ("direct", "delta"),
    }
    *rows, last = (
        [step, *(study.example(index, part, target) if part else None for part in parts)]
        for step, parts in steps.items()
    )
    title = f"The two targets for {study.example(index, 'formula', target)} ({accuracy.KCAL})"
    headings = ["Step", "Direct", "Delta" if target == DELTA else target]
    return Table("table-example", title, headings, rows, last)


def split(index: PointIndex) -> Table:
    """The counts of the data and its split."""
    counts = {label: maybe(study.count, index, what) for what, label in study.SPLIT_COUNTS.items()}
    rows: list[list[Entry]] = [[label, count] for label, count in counts.items() if count]
    table = _table("split", "The split in numbers", ["What is counted", "Count"], rows)
    zeros = [label[0].lower() + label[1:] for label, count in counts.items() if count == 0]
    return replace(table, notes=[f"Counted, with none found: {'; '.join(zeros)}."] if zeros else [])


def protocol(index: PointIndex) -> Table:
    """The shared training settings."""
    rows: list[list[Entry]] = [
        [Cell(key, code=True), study.setting(index, key), _PROTOCOL.get(key)]
        for key in index.description.protocol
    ]
    return _table("protocol", "Shared training settings", ["Setting", "Value", "Meaning"], rows)


def _summary(index: PointIndex, model: ModelInfo) -> str | None:
    if not model.base:
        # Format 1 words SORF's so, whichever calculation gave the charges. "Also reads" names it.
        return model.summary and model.summary.replace("the baseline's atomic", "atomic")
    base = index.models[model.base].name if model.base in index.models else model.base
    return f"{base} with {settings_text(model.settings) or 'the same settings'}."


def models(index: PointIndex) -> Table:
    """What each model is and reads, and its parameters."""
    any_tuned = any(model.tuned for model in index.models.values())
    rows: list[list[Entry]] = []
    for model in index.models.values():
        runs = [run for point in index.select(model.id) for run in point.runs]
        rows.append(
            [
                model_cell(index, model.id),
                Cell(model.id, code=True),
                _summary(index, model),
                maybe(study.reads, index, model.id),
                maybe(study.parameters, index, model.id),
                ("yes" if model.tuned else "no") if any_tuned else None,
                ", ".join(sorted({run.path for run in runs if run.path})) or None,
            ]
        )
    headings = ["Model", "Id", "What it is", "Also reads", "Parameters", "Tuned", "Code path"]
    return _table("models", "The models", headings, rows)


def _control_row(index: PointIndex, control: Control) -> list[Entry]:
    main = Key(control.model, control.target, control.size)
    own = main._replace(variant=control.name)
    lender = index.models.get(control.protocol)
    change = maybe(accuracy.control_change, index, control.name)
    verdict = ""
    if change is not None:
        verdict = _VERDICTS[compare(*(index.estimate(index.points[key]) for key in (own, main)))]
    changes = control.protocol_changes, control.settings
    used = f"protocol of {lender.name}" if lender else "shared protocol"
    used = ", ".join([used, *map(settings_text, filter(None, changes))])
    gains = [maybe(accuracy.gain, index, *key) for key in (main, own)]
    return [
        Cell(control.name, code=True, remark=used),
        model_cell(index, control.model, control.target),
        control.target,
        Quantity(control.size),
        error_cell(index, main),
        error_cell(index, own),
        *gains,
        Cell(change, remark=verdict),
    ]


def controls(index: PointIndex) -> Table:
    """Each control beside its model's main run."""
    rows = [_control_row(index, control) for control in index.description.controls]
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
        notes=[
            "Gain is the error with no learning divided by the run's.",
            *sign_notes(index, rows),
        ],
    )


def gaps(index: PointIndex) -> Table:
    """The failed and missing runs."""
    rows: list[list[Entry]] = [
        [Cell(str(run.id), code=True), Cell("failed", mark="flag"), run.failure]
        for run in index.results.failed
    ]
    rows += [[Cell(str(run), code=True), "missing", None] for run in index.results.missing]
    return _table("gaps", "Runs without a result", ["Run", "State", "Cause"], rows)


def fingerprints(index: PointIndex) -> Table:
    """Those of the data, the split and each baseline."""
    description = index.description
    parts: dict[str, DataInfo | SplitInfo | BaselineInfo | None] = {
        "Data": description.data,
        "Split": description.split,
        **{baseline_title(index, t): description.baseline_of(t) for t in description.targets[1:]},
    }
    rows: list[list[Entry]] = [
        [name, Cell(part.fingerprint, code=True)]
        for name, part in parts.items()
        if part and part.fingerprint
    ]
    return _table("fingerprints", "Fingerprints", ["Part", "Fingerprint"], rows)


def hardware(index: PointIndex) -> Table:
    """The processors that the runs used."""
    used = Counter((run.processor, run.device) for run in index.results.runs if run.processor)
    rows: list[list[Entry]] = [
        [processor, "CPU" if device == "cpu" else "GPU", Quantity(count)]
        for (processor, device), count in sorted(used.items())
    ]
    return _table("hardware", "Hardware", ["Processor", "Trained on", "Runs"], rows)


def versions(index: PointIndex) -> Table:
    """The software that the runs used."""
    seen = defaultdict(set)
    for run in index.results.runs:
        for library, version in run.versions.items():
            seen[library].add(version)
    rows: list[list[Entry]] = [[name, ", ".join(sorted(seen[name]))] for name in sorted(seen)]
    return _table("versions", "Software", ["Package", "Version"], rows)
