"""From a run's name to everything that decides its result."""

import difflib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from headstart.errors import InputError, suggest
from headstart.models.registry import model_ids
from headstart.results.description import DELTA, DIRECT, MAIN, SHARED, RunId, Settings, Target
from headstart.study.cards import ModelCard, card_of
from headstart.study.file import Study
from headstart.training.protocol import Protocol
from headstart.training.recipe import Recipe

# Raise it when the training loop, the targets or the draws change: every run becomes stale.
METHOD_REVISION = 1


@dataclass(frozen=True)
class RunPlan:
    """A run as the study file asks for it."""

    id: RunId
    recipe: Recipe
    card: ModelCard

    @property
    def baseline(self) -> Target | None:
        """The target whose baseline it stands on."""
        if self.id.target == DIRECT:
            return DELTA if self.card.reads else None
        return self.id.target

    @property
    def columns(self) -> dict[str, Any]:
        """Those of its row that say how it is trained."""
        recipe, card = self.recipe, self.card
        return self.id._asdict() | {
            "settings": recipe.settings,
            "protocol": recipe.protocol.model_dump() if card.is_network else {},
            "device": recipe.protocol.device,
            "path": "fast" if recipe.fast else "stock" if card.has_two_paths else None,
            "revision": card.revision,
            "method_revision": METHOD_REVISION,
        }


def check_study(study: Study) -> None:
    """Refuse what cannot be run, before any data is read."""
    if not (study.grid.models and study.grid.sizes):
        raise InputError(f"{study.file}: [grid] needs `models` and `sizes`, to have runs to do.")
    for target, settings in study.baselines.items():
        if "method" not in settings.model_fields_set:
            raise InputError(
                f'{study.file}: [baselines.{target}] needs a `method`, such as "gfn1-xtb".'
            )
    installed = model_ids()
    for model, spec in study.models.items():
        if spec.base and model in installed:
            raise InputError(
                f"{study.file}: models.{model}.base: {model!r} is a model of its own. Give the "
                f"configuration another id, such as {spec.base}-wide."
            )
        if spec.base and not (spec.base in installed or study.model(spec.base).base):
            known = [*installed, *(each for each in study.models if study.model(each).base)]
            hint = suggest(spec.base, (each for each in known if each != model))
            raise InputError(
                f"{study.file}: models.{model}.base: there is no model {spec.base!r}. {hint}"
            )
    # A table for an unknown model is one trained elsewhere, unless it looks like a slip.
    for model in study.models.keys() - {*installed, *study.grid.models}:
        meant = difflib.get_close_matches(model.lower(), study.grid.models, 1, cutoff=0.85)
        if meant and not study.model(model).base:
            raise InputError(
                f"{study.file}: [models.{model}] is not in the grid. Did you mean {meant[0]!r}?"
            )
    for run in {(run.model, run.variant): run for run in study.planned()}.values():
        plan_of(study, run)


def plan_of(study: Study, run: RunId) -> RunPlan:
    spec, architecture = study.model(run.model), study.architecture(run.model)
    overrides: Settings
    if run.variant == MAIN:
        place = f"{study.file}: models.{run.model}"
        overrides = spec.settings | study.deviation(run.model).settings
        protocol, departs = study.protocol_of(run.model), bool(study.deviation(run.model).protocol)
    else:
        [control] = [control for control in study.controls if control.name == run.variant]
        place = f"{study.file}: control {control.name!r}"
        overrides = spec.settings | control.settings
        protocol = study.protocol_of_control(control)
        departs = control.protocol != SHARED or bool(control.protocol_changes)
    try:
        card = card_of(architecture, overrides)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if not card.is_network:
        if departs:
            raise InputError(f"{place}: {run.model} fits itself, so no protocol applies to it.")
        protocol = Protocol()
    recipe = Recipe(
        model=architecture,
        settings=card.settings,
        protocol=protocol,
        fast=spec.path == "fast" and protocol.device == "cpu" and card.has_fast_path,
        seed=run.seed,
    )
    return RunPlan(run, recipe, card)


def sizes_by_seed(runs: Iterable[RunId]) -> dict[int, list[int]]:
    sizes = defaultdict(list)
    for seed, size in sorted({(run.seed, run.train_size) for run in runs}):
        sizes[seed].append(size)
    return dict(sizes)
