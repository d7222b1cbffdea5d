"""Making or extending a results file from a table of runs done elsewhere."""

from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path

from headstart.errors import InputError, listing, suggest
from headstart.importing.evidence import UNTITLED, as_stated, check_same_study, in_use
from headstart.importing.runs import RunTable, read_runs
from headstart.importing.states import without_details
from headstart.results.consistency import unknown_controls
from headstart.results.contradictions import contradictions
from headstart.results.description import (
    DELTA,
    TARGETS,
    BaselineInfo,
    DataInfo,
    Description,
    ModelInfo,
    RunId,
)
from headstart.results.file import keep_copy, update_results
from headstart.results.merge import joined, merge
from headstart.results.sameness import differences
from headstart.results.schema import Results, Run
from headstart.study.file import Study
from headstart.study.stated import describe
from headstart.validation import validated


@dataclass(frozen=True)
class Imported:
    """What an import did."""

    results: Results
    table: RunTable
    added: int
    replaced: int
    unchanged: int
    lacking: tuple[RunId, ...]
    """The file's runs that the table does not have."""
    copy: Path | None
    """The file as it was, if those were removed."""

    def remarks(self, output: Path) -> list[str]:
        results, table, lacking = self.results, self.table, self.lacking
        used = {run.model for run in results.runs}
        idle = [model.id for model in results.description.models if model.id not in used]
        failed = [run.id for run in results.failed]
        lines = [
            f"{output}: {self.added:,} added, {self.replaced:,} replaced, "
            f"{self.unchanged:,} unchanged; {len(results.runs):,} in all.",
            self.copy and f"Removed {listing(lacking)}. The file as it was is {self.copy}.",
            lacking
            and not self.copy
            and f"In the file but not in this table: {listing(lacking)}. --prune removes them.",
            failed and f"Failed, and so without a result: {listing(failed)}.",
            table.ignored
            and f"Columns not used: {listing([repr(t[:40]) for t in table.ignored], 10)}.",
            table.labels.paths and f"Not used, for holding a path: {listing(table.labels.paths)}.",
            *(at and f"Left out for {why}: {listing(at)}." for why, at in table.left_out.items()),
            idle and f"Models of the study file without a run: {listing(idle)}.",
            results.missing and f"Planned but missing: {listing(results.missing)}.",
            *(f"`headstart verify` will object: {each}." for each in contradictions(results)[:3]),
        ]
        return [line for line in lines if isinstance(line, str) and line]


def import_table(
    path: Path,
    output: Path,
    study: Study | None = None,
    *,
    sheet: str | None = None,
    replace: bool = False,
    same_study: bool = False,
    prune: bool = False,
) -> Imported:
    """Add the runs of the table at `path` to `output`, all of them or none."""
    if output.resolve() == path.resolve():
        raise InputError(f"{output}: is the table itself. Choose another --output.")
    stated = describe(study) if study else None
    outcome: list[Imported] = []

    def change(old: Results | None) -> Results:
        if old is None and outcome:
            return outcome[0].results
        known = [each for each in (old and old.description, stated) if each]
        models = [model for each in known for model in each.models]
        targets = [*TARGETS, *(target for each in known for target in each.baselines)]
        table = read_runs(path, models, list(dict.fromkeys(targets)), sheet)
        new = Results(_described(table, stated, models), table.runs)
        before = _kept_private(old or Results(new.description, ()), known)
        new = _kept_private(new, known)
        listed = {run.id for run in table.runs}
        lacking = tuple(run.id for run in before.runs if run.id not in listed)
        try:
            if old:
                _check_may_join(before, new, replace, same_study, prune)
            results = _extended(before, new, stated, replace, prune)
            _check_controls(results)
            _check_bases(results.description)
        except InputError as error:
            raise InputError(f"{path} was not imported into {output}: {error}") from None
        was = {run.id: run for run in before.runs}
        added = len(listed - was.keys())
        replaced = sum(run != was[run.id] for run in results.runs if run.id in was)
        copy = keep_copy(output, old) if old and prune and lacking else None
        unchanged = len(listed) - added - replaced
        outcome.append(Imported(results, table, added, replaced, unchanged, lacking, copy))
        return results

    if not output.exists():
        change(None)  # a refused table must not leave a folder or a lock behind
    update_results(output, change)
    return outcome[-1]


def _kept_private(results: Results, known: list[Description]) -> Results:
    """The last of the `known` descriptions says whether the data is public."""
    if known and known[-1].data.public:
        return results
    return Results(results.description, tuple(map(without_details, results.runs)))


def _described(table: RunTable, stated: Description | None, known: list[ModelInfo]) -> Description:
    """What the study file says, completed by the table's own columns."""
    labels, infos = table.labels, {model.id: model for model in known}
    used = dict.fromkeys(run.model for run in table.runs)
    baselines = {target: BaselineInfo(name=name) for target, name in labels.baselines.items()}
    own = Description(
        title=labels.title or UNTITLED,
        data=DataInfo(name=labels.data, level=labels.level),
        baseline=baselines.pop(DELTA, None),
        baselines=baselines,
        models=tuple(infos.get(model) or ModelInfo(id=model, name=model) for model in used),
    )
    if stated is None:
        return own
    if differing := differences(as_stated(stated), own):
        raise InputError(
            f"{table.path}: the study file and the table differ in {listing(differing)}. "
            "Make them agree, or delete that column."
        )
    return _completed(stated, own, table.path)


def _completed(main: Description, extra: Description, where: object) -> Description:
    """`main`, with what a table may have said taken from `extra` where it is silent."""
    both = joined(main, extra)
    names = {
        name: getattr(main.data, name) or getattr(extra.data, name) for name in ("name", "level")
    }
    gaps = {
        "title": extra.title if main.title == UNTITLED else main.title,
        "data": dict(main.data) | names,
        "baselines": both.baselines | as_stated(extra).baselines | as_stated(main).baselines,
        "protocol": extra.protocol | main.protocol,
        "planned": main.planned,
    }
    return validated(Description, dict(both) | gaps, str(where))


def _check_may_join(
    old: Results, new: Results, replace: bool, same_study: bool, prune: bool
) -> None:
    if old.description.test_set or old.description.data.fingerprint:
        raise InputError(
            "that file holds a study with a known test set, and a table of mean errors cannot show "
            "that it used the same one. Choose another --output, or add each run's "
            "per-molecule predictions with `headstart score`."
        )
    if old.runs:
        check_same_study(old, new, vouched=same_study, pruning=prune)
    if (withdrawn := _withdrawn(old, new)) and not replace:
        raise InputError(
            f"the table gives {listing(sorted(withdrawn))} as failed, but the file has a result. "
            "Pass --replace to drop the results, or delete those rows."
        )


def _withdrawn(old: Results, new: Results) -> set[RunId]:
    """A merge would keep the finished run, and so hide that the table takes it back."""
    return {run.id for run in new.failed} & {run.id for run in old.finished}


def _extended(
    old: Results, new: Results, stated: Description | None, replace: bool, prune: bool
) -> Results:
    listed = {run.id for run in new.runs}
    staying = tuple(run for run in old.runs if run.id in listed or not prune)
    needed = in_use(old.description, (*staying, *new.runs))
    if stated:
        # A model keeps its place, and with it its colour, whatever the order of the table.
        models = joined(joined(stated, needed), new.description).models
        description = _completed(
            new.description.model_copy(update={"models": models}), needed, "the models"
        )
    else:
        description = _completed(_without_strays(old, staying), new.description, "the models")
    withdrawn = _withdrawn(old, new)
    kept = tuple(run for run in staying if run.id not in withdrawn)
    return merge(Results(description, kept), Results(description, new.runs), replace=replace)


def _without_strays(old: Results, staying: tuple[Run, ...]) -> Description:
    """A model that only removed runs had leaves with them, unless a study file described it."""
    description = old.description
    gone = {run.model for run in old.runs} - {run.model for run in staying}
    gone -= {run.model for run in description.planned}
    strays = [ModelInfo(id=model, name=model) for model in gone]
    models = tuple(model for model in description.models if model not in strays)
    return description.model_copy(update={"models": models})


def _check_controls(results: Results) -> None:
    for run in unknown_controls(results.description.controls, (run.id for run in results.runs)):
        raise InputError(
            f"the run {run} has a variant, which names a control. Declare it under "
            "[[controls]] in a study file, or give it a model name of its own."
        )


def _check_bases(description: Description) -> None:
    bases = {model.id: model.base for model in description.models if model.base}
    known = [model.id for model in description.models if not model.base]
    known += sorted(entry_points(group="headstart.models").names) if bases else ()
    for model, base in bases.items():
        if base not in known:
            raise InputError(
                f"models.{model}.base: there is no model {base!r}. {suggest(base, known)}"
            )
