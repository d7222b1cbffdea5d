"""How much CPU time runs will take, from measurements on the machines that will do them."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from headstart.models.base import Examples, Network
from headstart.models.registry import model_class
from headstart.molecules.structures import Molecules
from headstart.results.schema import Run
from headstart.study.job import rehearse
from headstart.training.learner import Learner, Recipe
from headstart.workers.meter import Meter

PREDICTIONS_PER_STEP = 3  # a training step is a forward pass and a backward one of twice the cost
PROBE_SECONDS = 1.5
NETWORK_PROBE_MOLECULES = 128
REGRESSOR_PROBE_MOLECULES = 1000


@dataclass(frozen=True)
class Timing:
    """One measurement. `work` counts molecules put through training."""

    work: float
    train_seconds: float
    seconds_per_test_molecule: float


class Estimator:
    """Scales the measurement of the same model that is nearest in amount of work."""

    def __init__(self, validation: int, test: int) -> None:
        self.validation, self.test = validation, test
        self._timings: dict[str, list[Timing]] = defaultdict(list)

    def add(self, recipe: Recipe, timing: Timing) -> None:
        self._timings[recipe.pace].append(timing)

    def add_run(self, recipe: Recipe, run: Run) -> None:
        if run.train_cpu_seconds and run.eval_cpu_seconds and not run.imported:
            work = _work(recipe, run.train_size, self.validation, run.epochs)
            self.add(recipe, Timing(work, run.train_cpu_seconds, run.eval_cpu_seconds / self.test))

    def cpu_seconds(self, recipe: Recipe, size: int) -> float | None:
        """Training to the last epoch, and scoring. None if nothing like it has been measured."""
        work = _work(recipe, size, self.validation)
        if not (timings := self._timings[recipe.pace]):
            return None
        nearest = min(timings, key=lambda timing: abs(math.log(timing.work / work)))
        training = nearest.train_seconds * work / nearest.work
        return training + nearest.seconds_per_test_molecule * self.test


def _is_network(recipe: Recipe) -> bool:
    return issubclass(model_class(recipe.model), Network)


def _work(recipe: Recipe, size: int, validation: int, epochs: int | None = None) -> float:
    if not _is_network(recipe):
        return size + validation
    planned = recipe.protocol.epochs_at(size)
    scored = recipe.protocol.validations * validation / PREDICTIONS_PER_STEP
    return (planned * size + scored) * (epochs or planned) / planned


def probe(request: tuple[Recipe, Molecules]) -> Timing:
    """Train for a moment on real molecules. The targets are noise, which costs the same."""
    recipe, molecules = request
    if _is_network(recipe):
        molecules = molecules.take(np.arange(min(len(molecules), NETWORK_PROBE_MOLECULES)))
    random = np.random.default_rng(0)
    examples = Examples(
        molecules, random.normal(size=len(molecules)), random.normal(0, 0.2, molecules.sizes.sum())
    )
    few = examples.take(np.arange(min(len(molecules), 16)))
    rehearse(recipe, examples)
    epochs = 1
    while True:
        brief = recipe.briefly(epochs)
        learner = Learner.build(brief, molecules.elements)
        meter = Meter()
        learner.fit(examples, few)
        seconds = meter.cpu_seconds
        if seconds > PROBE_SECONDS or not _is_network(recipe):
            break
        epochs = math.ceil(epochs * max(2, PROBE_SECONDS / seconds))
    meter = Meter()
    learner.predict(molecules, examples.charges)
    work = _work(brief, len(molecules), len(few.molecules))
    return Timing(work, seconds, meter.cpu_seconds / len(molecules))
