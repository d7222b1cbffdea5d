"""What stays of a results file when its study is described anew."""

from collections.abc import Collection

from headstart.molecules.naming import names_of_ids
from headstart.results.description import DELTA, DIRECT, BaselineInfo, Description, Target
from headstart.results.merge import joined
from headstart.results.schema import Results, Run
from headstart.study.prepared import PreparedStudy
from headstart.study.staleness import draws_of


def carried_over(
    prepared: PreparedStudy, old: Results, today: Description, changed: Collection[Target]
) -> Results:
    """The old rows under today's description, which gains what they need of the old one.

    None of them may be stale. `changed` are the baselines that now compute something else.
    """
    runs = _kept_runs(prepared, old, changed)
    before = old.description
    assert before.split
    assert before.test_set
    baselines = {
        target: _renamed(prepared, target, info)
        for target in {*today.targets, *(run.target for run in runs)} - {DIRECT, *changed}
        if (info := before.baseline_of(target)) and info.fingerprint
    }
    errors = {t: each for t, each in before.test_set.baseline_errors.items() if t in baselines}
    failures = names_of_ids(prepared.dataset, draws_of(prepared, before).failures)
    named = {"name", "summary"}
    models = [
        model.model_copy(
            update=prepared.study.model(model.id).model_dump(include=named, exclude_none=True)
        )
        for model in before.models
        if any(run.model == model.id for run in runs)
    ]
    if any(model.reads == "charges" for model in models):
        today = _with_sources_of_charges(today, baselines)
    needed = {
        "baseline": baselines.get(DELTA),
        "baselines": {t: baselines[t] for t in before.baselines if t in baselines},
        "split": before.split.model_copy(update={"baseline_failures": failures}),
        "test_set": before.test_set.model_copy(update={"baseline_errors": errors}),
        "models": models,
        "controls": (),
        "planned": (),
    }
    return Results(joined(today, before.model_copy(update=needed)), runs)


def _kept_runs(
    prepared: PreparedStudy, old: Results, changed: Collection[Target]
) -> tuple[Run, ...]:
    # A public file's failure may name a file or a molecule.
    turns_private = old.description.data.public and not prepared.dataset.settings.public
    failed = [
        run
        for run in old.failed
        if not (turns_private or changed)
        and (plan := prepared.plans.get(run.id))
        and plan.columns.items() <= dict(run).items()
    ]
    untimed = {"baseline_cpu_seconds": None} if DELTA in changed else {}
    finished = [
        run.model_copy(update=untimed) if run.target == DIRECT else run for run in old.finished
    ]
    return (*failed, *finished)


def _renamed(prepared: PreparedStudy, target: Target, info: BaselineInfo) -> BaselineInfo:
    """Only a baseline that was computed again, and found the same, takes a new name."""
    example = info.example if prepared.dataset.settings.public else None
    return info.model_copy(
        update={"name": prepared.baselines.get(target, info).name, "example": example}
    )


def _with_sources_of_charges(today: Description, old: dict[Target, BaselineInfo]) -> Description:
    """A model that has left the grid borrows no charges today, but its rows did."""

    def with_source(target: Target, info: BaselineInfo) -> BaselineInfo:
        return info.model_copy(update={"charges": info.charges or old.get(target, info).charges})

    return today.model_copy(
        update={
            "baseline": today.baseline and with_source(DELTA, today.baseline),
            "baselines": {t: with_source(t, info) for t, info in today.baselines.items()},
        }
    )
