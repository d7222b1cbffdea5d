"""Making or extending a results file from a table of runs done elsewhere.

A table brings no test set, so nothing proves which study it belongs to. It joins a file only on
evidence: no stated fact differs, and something that was stated or measured agrees.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from headstart.errors import InputError, listing
from headstart.importing.runs import RunTable, read_runs
from headstart.results.consistency import unknown_controls
from headstart.results.description import BaselineInfo, DataInfo, Description, ModelInfo
from headstart.results.file import update_results
from headstart.results.merge import joined, merge
from headstart.results.schema import Results, Run
from headstart.study.file import Study
from headstart.study.stated import describe
from headstart.validation import validated

UNTITLED = Study.model_fields["title"].default


@dataclass(frozen=True)
class Imported:
    """What an import did."""

    results: Results
    added: int
    replaced: int
    unchanged: int
    ignored_columns: tuple[str, ...]
    left_out: tuple[str, ...]

    def remarks(self, output: Path) -> list[str]:
        results, ignored = self.results, self.ignored_columns
        used = {run.model for run in results.runs}
        idle = [model.id for model in results.description.models if model.id not in used]
        lines = [
            f"{output}: {self.added:,} added, {self.replaced:,} replaced, "
            f"{self.unchanged:,} unchanged; {len(results.runs):,} in all.",
            ignored and f"Columns not used: {listing(list(map(repr, ignored)), 20)}.",
            self.left_out and f"Left out for starting with '#': {listing(self.left_out)}.",
            idle and f"Models of the study file without a run: {listing(idle)}.",
            results.missing and f"Planned but missing: {listing(results.missing)}.",
        ]
        return [line for line in lines if line]


def import_table(
    path: Path,
    output: Path,
    study: Study | None = None,
    *,
    sheet: str | None = None,
    replace: bool = False,
    same_study: bool = False,
) -> Imported:
    """Add the runs of the table at `path` to `output`, all of them or none."""
    if output.resolve() == path.resolve():
        raise InputError(f"{output}: is the table itself. Choose another --output.")
    stated = describe(study) if study else None
    outcome: list[Imported] = []

    def change(old: Results | None) -> Results:
        if old is None and outcome:
            return outcome[0].results
        known = [*(old.description.models if old else ()), *(stated.models if stated else ())]
        table = read_runs(path, known, sheet)
        new = Results(_described(table, stated, known), table.runs)
        try:
            results = _extended(old, new, bool(study), replace, same_study) if old else new
            _check_controls(results)
        except InputError as error:
            raise InputError(f"{path} was not imported into {output}: {error}") from None
        before = {run.id: run for run in old.runs} if old else {}
        added = len(results.runs) - len(before)
        replaced = sum(run != before.get(run.id, run) for run in results.runs)
        unchanged = len(table.runs) - added - replaced
        outcome.append(Imported(results, added, replaced, unchanged, table.ignored, table.left_out))
        return results

    if not output.exists():
        change(None)  # a refused table must not leave a folder or a lock behind
    update_results(output, change)
    return outcome[-1]


def _described(table: RunTable, stated: Description | None, known: list[ModelInfo]) -> Description:
    """What the study file says, completed by the table's own columns."""
    labels, infos = table.labels, {model.id: model for model in known}
    used = dict.fromkeys(run.model for run in table.runs)
    data_name = ", ".join(labels[name] for name in ("dataset", "test_set") if name in labels)
    own = Description(
        title=labels.get("study", UNTITLED),
        data=DataInfo(name=data_name or None, level=labels.get("level")),
        baseline=BaselineInfo(name=labels["baseline"]) if "baseline" in labels else None,
        models=tuple(infos.get(model) or ModelInfo(id=model, name=model) for model in used),
    )
    if stated is None:
        return own
    if differing := _differences(stated, own, ignoring="the title"):
        raise InputError(
            f"{table.path}: the study file and the table differ in {listing(differing)}. "
            "Make them agree, or delete that column."
        )
    return _completed(stated, own, table.path)


def _completed(main: Description, extra: Description, where: object) -> Description:
    """`main`, with whatever it leaves unsaid taken from `extra`."""
    data = dict(extra.data) | {name: value for name, value in main.data if value}
    gaps = {
        "title": extra.title if main.title == UNTITLED else main.title,
        "data": data,
        "baseline": main.baseline or extra.baseline,
        "protocol": extra.protocol | main.protocol,
        "planned": main.planned,
    }
    return validated(Description, dict(joined(main, extra)) | gaps, str(where))


def _extended(
    old: Results, new: Results, has_study: bool, replace: bool, same_study: bool
) -> Results:
    if old.description.test_set or old.description.data.fingerprint:
        raise InputError(
            "that file holds a study with a known test set, and a table of mean errors cannot show "
            "that it used the same one. Choose another --output, or add each run's "
            "per-molecule predictions with `headstart score`."
        )
    main, extra = (new, old) if has_study else (old, new)
    description = _completed(main.description, extra.description, "the models")
    _check_facts(old, new, same_study)
    if not same_study:
        _check_evidence(old, new)
    # A merge would keep the finished run, and so hide that the table takes it back.
    withdrawn = {run.id for run in new.failed} & {run.id for run in old.finished}
    if withdrawn and not replace:
        raise InputError(
            f"the table gives {listing(sorted(withdrawn))} as failed, but the file has a result. "
            "Delete those rows, or pass --replace to drop the results."
        )
    kept = tuple(run for run in old.runs if run.id not in withdrawn)
    return merge(Results(description, kept), Results(description, new.runs), replace=replace)


def _check_controls(results: Results) -> None:
    for run in unknown_controls(results.description.controls, (run.id for run in results.runs)):
        raise InputError(
            f"the run {run} has a variant, which names a control. Declare it under "
            "[[controls]] in a study file, or give it a model name of its own."
        )


def _facts(description: Description) -> dict[str, object]:
    facts = {
        "the title": description.title != UNTITLED and description.title,
        "the data set": description.data.name,
        "the level of theory": description.data.level,
        "the baseline": description.baseline and description.baseline.name,
        **{f"the protocol's {name}": repr(value) for name, value in description.protocol.items()},
    }
    return {aspect: value for aspect, value in facts.items() if value}


def _differences(one: Description, other: Description, ignoring: str = "") -> list[str]:
    mine, theirs = _facts(one), _facts(other)
    return [
        f"{aspect} ({value} against {theirs[aspect]})"
        for aspect, value in mine.items()
        if aspect != ignoring and str(value).casefold() != str(theirs.get(aspect, value)).casefold()
    ]


def _check_facts(old: Results, new: Results, same_study: bool) -> None:
    covers_file = {run.id for run in old.runs} <= {run.id for run in new.runs}
    if same_study and covers_file:
        return  # so a corrected description mixes nothing
    differing = _differences(old.description, new.description, "the title" if same_study else "")
    if differing := [*differing, *_method_changes(old, new.description, covers_file)]:
        raise InputError(
            f"these are different studies: they differ in {listing(differing)}. Choose another "
            "--output. To correct the description, import a table of all runs with --same-study."
        )


def _method_changes(old: Results, new: Description, may_add: bool) -> Iterator[str]:
    """What `new` says otherwise of how the file's runs were made."""
    variants = {run.variant for run in old.runs}
    controls = {each.name: each for each in old.description.controls if each.name in variants}
    used = {run.model for run in old.runs} | {control.protocol for control in controls.values()}
    before = {model.id: _overrides(model) for model in old.description.models if model.id in used}
    for model in new.models:
        was = before.get(model.id, now := _overrides(model))
        if was != now and (was or not may_add):
            yield f"the deviation of {model.id} ({was or 'none'} against {now or 'none'})"
    for control in new.controls:
        if controls.get(control.name, control) != control:
            yield f"the control {control.name}"


def _overrides(model: ModelInfo) -> dict[str, object]:
    stated = model.deviation.model_dump(exclude={"reason"}) if model.deviation else {}
    return {part: values for part, values in stated.items() if values}


def _check_evidence(old: Results, new: Results) -> None:
    cure = "Choose another --output or, if the test set is the same, pass --same-study."
    before, after = _references(old.runs), _references(new.runs)
    shared = [draw for draw in after if draw in before]
    for draw in shared:
        if not any(_agree(one, other) for one in before[draw] for other in after[draw]):
            target, size, seed = draw
            raise InputError(
                f"these look like different studies: for {target} at {size:,} molecules and seed "
                f"{seed}, reference_mae is {min(before[draw]):g} in the file and "
                f"{min(after[draw]):g} in the table. {cure}"
            )
    outcomes = {run.id: run.mae for run in old.runs}
    agreeing = any(outcomes.get(run.id) == run.mae for run in new.finished)
    titled = old.description.title == new.description.title != UNTITLED
    if not (shared or titled or agreeing or new.runs == old.runs):
        raise InputError(
            "nothing shows that they are one study: they share no title (from --study), no run "
            f"with the same mae and no reference_mae. {cure}"
        )


def _references(runs: tuple[Run, ...]) -> dict[tuple[str, int, int], set[float]]:
    """The no-learning error depends on the draw and the test set, not on the model."""
    references: dict[tuple[str, int, int], set[float]] = {}
    for run in runs:
        if run.reference_mae:
            draw = (run.target, run.train_size, run.seed)
            references.setdefault(draw, set()).add(run.reference_mae)
    return references


def _agree(one: float, other: float) -> bool:
    """Equal at the precision of the more coarsely written one, which counts as 2 digits or more."""
    digits = min(len(Decimal(f"{value:.6g}").as_tuple().digits) for value in (one, other))
    last_place = 10.0 ** (Decimal(max(one, other)).adjusted() - max(digits, 2) + 1)
    return abs(one - other) <= 0.501 * last_place
