"""Stored runs that the study file would now train in another way. Reads no data."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from headstart.errors import listing
from headstart.models.registry import model_ids
from headstart.results.consistency import unknown_controls
from headstart.results.description import MAIN, ModelInfo, RunId
from headstart.results.keys import binding_protocol
from headstart.results.schema import Results, Run
from headstart.study.file import Study
from headstart.study.planning import RunPlan, plan_of
from headstart.training.protocol import Protocol


def stale_recipes(study: Study, results: Results) -> dict[RunId, str]:
    """Each with the reason."""
    orphans = unknown_controls(study.controls, (run.id for run in results.finished))
    reasons = dict.fromkeys(orphans, "the study file no longer has that control")
    installed, models = model_ids(), {model.id: model for model in results.description.models}
    ours = [run for run in results.finished if not (run.imported or run.id in reasons)]
    # Runs that differ only in target, size and seed are trained alike.
    plans = {
        kind: plan_of(study, run)
        for kind, run in {(run.model, run.variant): run.id for run in ours}.items()
        if study.architecture(run.model) in installed
    }
    for run in ours:
        plan, model = plans.get((run.model, run.variant)), models[run.model]
        changed = (
            _changes(study, plan, run, model) if plan else _protocol_changes(study, run, model)
        )
        if changed:
            reasons[run.id] = f"{' and '.join(changed)} changed"
    return reasons


def describe_stale(stale: dict[RunId, str]) -> str:
    by_reason = groupby(sorted(stale, key=stale.__getitem__), key=stale.__getitem__)
    lines = "".join(f"\n  {reason}: {listing(list(runs), limit=8)}" for reason, runs in by_reason)
    return f"{len(stale):,} of its runs {'is' if len(stale) == 1 else 'are'} stale.{lines}"


def _changes(study: Study, plan: RunPlan, run: Run, model: ModelInfo) -> list[str]:
    """A setting that the run does not record is new since then, and had its default."""
    now = plan.columns
    if model.base != study.model(run.model).base:
        return ["its base"]
    changed = [
        *_unlike(_stored_protocol(run), binding_protocol(now["protocol"], run.train_size)),
        *_unlike(_filled(run.settings, plan.card.defaults), now["settings"]),
        *["path"] * ((run.path == "fast") != plan.recipe.fast),
    ]
    if (run.revision, run.method_revision) != (now["revision"], now["method_revision"]):
        changed.append("the code that trains it")
    return changed


def _protocol_changes(study: Study, run: Run, model: ModelInfo) -> list[str]:
    """For a model that has left the study and is not installed, only this can be told."""
    own = model.deviation.protocol if model.deviation else {}
    now = binding_protocol(study.protocol.model_dump() | own, run.train_size)
    return _unlike(_stored_protocol(run), now) if run.protocol and run.variant == MAIN else []


def _stored_protocol(run: Run) -> dict[str, Any]:
    return binding_protocol(run.protocol and Protocol().model_dump() | run.protocol, run.train_size)


def _filled(stored: Any, defaults: Any) -> Any:
    if not (isinstance(stored, dict) and isinstance(defaults, dict)):
        return stored
    return defaults | {key: _filled(value, defaults.get(key)) for key, value in stored.items()}


def _unlike(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [name for name in {**before, **now} if before.get(name) != now.get(name)]
