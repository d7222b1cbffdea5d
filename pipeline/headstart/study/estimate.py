"""How much CPU time runs will take, from measurements on the machines that will do them."""

import math
from collections import defaultdict
from dataclasses import dataclass

from headstart.results.schema import Run
from headstart.study.planning import RunPlan

PREDICTIONS_PER_STEP = 3  # a training step is a forward pass and a backward one of twice the cost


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

    def add(self, plan: RunPlan, timing: Timing) -> None:
        self._timings[plan.recipe.pace].append(timing)

    def add_run(self, plan: RunPlan, run: Run) -> None:
        if run.train_cpu_seconds and run.eval_cpu_seconds and not run.imported:
            work = work_of(plan, self.validation, run.epochs)
            self.add(plan, Timing(work, run.train_cpu_seconds, run.eval_cpu_seconds / self.test))

    def cpu_seconds(self, plan: RunPlan) -> float | None:
        """Training to the last epoch, and scoring. None if nothing like it has been measured."""
        work = work_of(plan, self.validation)
        if not (timings := self._timings[plan.recipe.pace]):
            return None
        nearest = min(timings, key=lambda timing: abs(math.log(timing.work / work)))
        training = nearest.train_seconds * work / nearest.work
        return training + nearest.seconds_per_test_molecule * self.test


def work_of(plan: RunPlan, validation: int, epochs: int | None = None) -> float:
    size, protocol = plan.id.train_size, plan.recipe.protocol
    if not plan.card.is_network:
        return size + validation
    planned = protocol.epochs_at(size)
    scored = protocol.validations * validation / PREDICTIONS_PER_STEP
    return (planned * size + scored) * (epochs or planned) / planned
