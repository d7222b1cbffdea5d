"""One way to build, fit, query and store any model, network or regressor."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import torch
from threadpoolctl import threadpool_limits

from headstart.errors import InputError
from headstart.models.base import Examples, Model, Network, Regressor
from headstart.models.registry import model_class
from headstart.molecules.composition_fit import refuse_unseen_elements
from headstart.molecules.structures import Floats, Molecules
from headstart.training.checkpoint import Checkpoint
from headstart.training.loop import Trained, network_outputs, train
from headstart.training.recipe import Recipe
from headstart.workers.meter import Meter


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums then have one order, and no CPU time is spent on threads waiting for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    # Adam's moments decay into denormal numbers, which some processors are very slow at.
    torch.set_flush_denormal(True)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


@contextmanager
def _in_float32() -> Iterator[None]:
    """Whatever default a calculator in the same process, or a notebook, has set."""
    theirs = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(theirs)


@dataclass
class Learner:
    """A model, and the factor from its output to kcal/mol."""

    recipe: Recipe
    model: Model
    scale_kcal: float = 1.0

    @classmethod
    def build(cls, recipe: Recipe, elements: tuple[int, ...]) -> Self:
        kind = model_class(recipe.model)
        settings = kind.Settings.model_validate(recipe.settings)
        torch.manual_seed(recipe.seed)
        with _in_float32():
            return cls(recipe, kind(settings, elements, fast=recipe.fast))

    def fit(
        self,
        training: Examples,
        validation: Examples,
        meter: Meter | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> Trained | None:
        """A regressor has no epochs, and so no outcome."""
        recipe = self.recipe
        torch.manual_seed(recipe.seed)
        with one_thread(), _in_float32():
            if isinstance(self.model, Regressor):
                self.model.fit(training, validation)
                return None
            assert isinstance(self.model, Network)
            outcome = train(
                self.model, training, validation, recipe.protocol, recipe.seed, meter, checkpoint
            )
        self.scale_kcal = outcome.scale_kcal
        return outcome

    def predict(self, molecules: Molecules, charges: Floats | None = None) -> Floats:
        """The target of each molecule, in kcal/mol."""
        refuse_unseen_elements(molecules, self.model.elements)
        with one_thread(), _in_float32():
            if isinstance(self.model, Regressor):
                return self.model.predict(molecules, charges)
            assert isinstance(self.model, Network)
            batches = self.model.batcher(molecules)
            return self.scale_kcal * network_outputs(self.model, molecules, batches)

    def state(self) -> dict[str, Any]:
        return {
            "recipe": self.recipe.model_dump(),
            "revision": self.model.revision,
            "elements": self.model.elements,
            "scale_kcal": self.scale_kcal,
            "weights": self.model.state_dict(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        learner = cls.build(Recipe.model_validate(state["recipe"]), state["elements"])
        model = learner.model
        if model.revision != state["revision"]:
            raise InputError(f"{learner.recipe.model} has changed since this run; train it again.")
        if isinstance(model, Regressor):
            with _in_float32():
                model.restore(state["weights"])
        else:
            model.load_state_dict(state["weights"])
        learner.scale_kcal = state["scale_kcal"]
        return learner
