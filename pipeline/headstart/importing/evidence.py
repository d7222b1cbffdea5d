"""Whether a table of runs may join a results file.

A table brings no test set, so nothing proves which study it belongs to. It joins a file only on
evidence: no stated fact differs, and something that was stated or measured agrees.
"""

from collections.abc import Collection

from headstart.errors import InputError, listing
from headstart.results.contradictions import agree_as_typed
from headstart.results.description import Description, Deviation
from headstart.results.sameness import differences
from headstart.results.schema import Results, Run
from headstart.study.file import Study

UNTITLED = Study.model_fields["title"].default


def check_same_study(old: Results, new: Results, *, vouched: bool, pruning: bool) -> None:
    """With `vouched`, the user has given their word that the test set is the same."""
    covers_file = pruning or {run.id for run in old.runs} <= {run.id for run in new.runs}
    if vouched and covers_file:
        return  # so a corrected description mixes nothing
    one, other = _binding(old, covers_file), as_stated(new.description)
    differing = differences(one, other)
    if not vouched and one.title.casefold() != other.title.casefold():
        titles = (one.title, other.title)
        differing += [] if UNTITLED in titles else ["the title ({} against {})".format(*titles)]
    if differing:
        raise InputError(
            f"these are different studies: they differ in {listing(differing)}. Choose another "
            "--output. To correct the description, import a table of all runs with --same-study."
        )
    if not vouched:
        _check_evidence(old, new)


def as_stated(description: Description) -> Description:
    """Without the baselines that only bear their target's name, for want of their own."""
    named = {target: each for target, each in description.baselines.items() if each.name != target}
    return description.model_copy(update={"baselines": named})


def in_use(description: Description, runs: Collection[Run]) -> Description:
    """Without the models, controls and further baselines that none of these runs needs."""
    variants, targets = {run.variant for run in runs}, {run.target for run in runs}
    controls = tuple(each for each in description.controls if each.name in variants)
    models = {run.model for run in runs} | {control.protocol for control in controls}
    return description.model_copy(
        update={
            "models": tuple(model for model in description.models if model.id in models),
            "controls": controls,
            "baselines": {
                key: each for key, each in description.baselines.items() if key in targets
            },
            "planned": (),
        }
    )


def _binding(old: Results, covers_file: bool) -> Description:
    """What the file says of how its runs were made. A table of them all may add to that."""
    description = as_stated(in_use(old.description, old.runs))
    models = tuple(
        model
        for model in description.models
        if not covers_file or model.base or (model.deviation or Deviation()) != Deviation()
    )
    return description.model_copy(update={"models": models})


def _check_evidence(old: Results, new: Results) -> None:
    cure = "Choose another --output or, if the test set is the same, pass --same-study."
    before, after = _references(old.runs), _references(new.runs)
    shared = [draw for draw in after if draw in before]
    for draw in shared:
        if not any(agree_as_typed(one, other) for one in before[draw] for other in after[draw]):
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
