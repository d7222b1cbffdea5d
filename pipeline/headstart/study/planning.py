"""From a run's name to everything that decides its result."""

import difflib

from headstart.errors import InputError
from headstart.files import fingerprint
from headstart.models.base import Network
from headstart.models.registry import model_class, model_ids
from headstart.results.description import MAIN, SHARED, RunId, Settings
from headstart.study.file import Study
from headstart.training.learner import Recipe
from headstart.training.protocol import Protocol
from headstart.validation import validated

# Raise it when the training loop, the targets or the draws change: every run becomes stale.
METHOD_REVISION = 1


def check_study(study: Study) -> None:
    """Refuse what cannot be run, before any data is read."""
    if not (study.grid.models and study.grid.sizes):
        raise InputError(f"{study.file}: [grid] needs `models` and `sizes`, to have runs to do.")
    # A table for an unknown model is one trained elsewhere, unless it looks like a slip.
    for model in study.models.keys() - {*model_ids(), *study.grid.models}:
        if meant := difflib.get_close_matches(model.lower(), study.grid.models, 1, cutoff=0.85):
            raise InputError(
                f"{study.file}: [models.{model}] is not in the grid. Did you mean {meant[0]!r}?"
            )
    for run in study.planned():
        recipe_of(study, run)


def recipe_of(study: Study, run: RunId) -> Recipe:
    try:
        kind = model_class(run.model)
    except InputError as error:
        raise InputError(f"{study.file}: {error}") from None
    if run.variant == MAIN:
        place = f"{study.file}: models.{run.model}.deviation"
        overrides, protocol_owner = study.deviation(run.model).settings, run.model
    else:
        [control] = [control for control in study.controls if control.name == run.variant]
        place = f"{study.file}: control {control.name!r}"
        overrides, protocol_owner = control.settings, control.protocol
    settings = validated(kind.Settings, overrides, f"{place}, settings")
    protocol = study.protocol_of(protocol_owner)
    if not issubclass(kind, Network):
        if protocol_owner != SHARED and study.deviation(protocol_owner).protocol:
            raise InputError(f"{place}: {run.model} fits itself, so no protocol applies to it.")
        protocol = Protocol()
    wanted = study.model(run.model).path == "fast" and protocol.device == "cpu"
    return Recipe(
        model=run.model,
        settings=settings.model_dump(mode="json"),
        protocol=protocol,
        fast=wanted and kind.has_fast_path(settings),
        seed=run.seed,
    )


def protocol_used(recipe: Recipe) -> Settings:
    return recipe.protocol.model_dump() if issubclass(model_class(recipe.model), Network) else {}


def run_key(run: RunId, recipe: Recipe, ground: object) -> str:
    """`ground` stands for the data, the baseline and the split."""
    revisions = METHOD_REVISION, model_class(run.model).revision
    if protocol := protocol_used(recipe):  # two settings, of which only one binds at this size
        protocol |= {"epochs": recipe.protocol.epochs_at(run.train_size), "min_steps": None}
    return fingerprint(run, ground, recipe.settings, protocol, recipe.fast, revisions)
