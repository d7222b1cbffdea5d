"""The training loop that every network goes through."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from headstart.models.base import Batch, Examples, Network
from headstart.molecules.structures import Floats, Indices, Molecules
from headstart.training.checkpoint import Checkpoint
from headstart.training.optimiser import DivergedError, Optimiser
from headstart.training.protocol import Protocol
from headstart.workers.meter import Meter

# Small enough to stay in the processor's cache, large enough to hide Python's overhead.
ATOMS_PER_PREDICTION = 512
# A step on more is made in several passes. It is one molecule of 2,000 atoms, or 250 of QM9's.
MEMORY_UNITS_PER_PASS = 72_000
# A validation error this many times that of predicting zero is a runaway, though finite.
RUNAWAY_FACTOR = 100


@dataclass(frozen=True)
class Trained:
    """How training ended. The network's output times `scale_kcal` is the target."""

    scale_kcal: float
    epochs: int
    early_stopped: bool
    validation_mae: float
    history_steps: tuple[int, ...]
    """The step after which each validation was made."""
    history_mae: tuple[float, ...]
    """Each validation's error, in kcal/mol."""


@dataclass
class _Best:
    mae: float = math.inf
    weights: dict[str, torch.Tensor] = field(default_factory=dict)
    validations_since: int = 0


class Trainer:
    """Takes a network through the steps of one run. Step n is the same however it was reached."""

    def __init__(
        self, network: Network[Any], training: Examples, protocol: Protocol, seed: int
    ) -> None:
        molecules = training.molecules
        self.network, self.protocol, self.seed = network, protocol, seed
        self.device = torch.device(protocol.device)
        network.calibrate(molecules)
        network.to(self.device).train()
        self.batches = network.batcher(molecules)
        self.scale_kcal = math.sqrt(np.mean(training.targets_kcal**2 / molecules.sizes)) or 1.0
        self._targets = self._tensor(training.targets_kcal / self.scale_kcal)
        self._per_atom = self._tensor(1 / molecules.sizes)
        self._memory_units = network.memory_units(molecules.sizes)
        self.steps_per_epoch = protocol.steps_per_epoch(len(molecules))
        total_steps = protocol.epochs_at(len(molecules)) * self.steps_per_epoch
        self.optimiser = Optimiser(network, protocol, total_steps)
        self._shuffled: tuple[int, list[Indices]] = (-1, [])

    def step(self) -> None:
        epoch, position = divmod(self.optimiser.steps, self.steps_per_epoch)
        if self._shuffled[0] != epoch:
            order = np.random.default_rng([self.seed, epoch]).permutation(len(self._targets))
            # Even batches: a last one of two molecules would be a step of pure noise.
            self._shuffled = epoch, np.array_split(order, self.steps_per_epoch)
        rows = self._shuffled[1][position]
        parts = runs_within(self._memory_units[rows], MEMORY_UNITS_PER_PASS)
        self.optimiser.step(self._loss(rows[part], len(rows)) for part in parts)

    def _loss(self, rows: Indices, batch_size: int) -> torch.Tensor:
        """These rows' share of the mean over a batch."""
        picked = torch.from_numpy(rows).to(self.device)
        misses: torch.Tensor = self.network(self.batches(rows).to(self.device))
        misses = misses - self._targets[picked]
        return (misses.abs() * self._per_atom[picked]).mean() * (len(rows) / batch_size)

    def _tensor(self, values: Floats) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.get_default_dtype(), device=self.device)


def runs_within(loads: Indices, limit: int) -> Iterator[slice]:
    """Consecutive runs whose loads add up to `limit` at most. A larger load is a run by itself."""
    start = held = 0
    for place, load in enumerate(loads.tolist()):
        if held and held + load > limit:
            yield slice(start, place)
            start, held = place, 0
        held += load
    yield slice(start, None)


def train(
    network: Network[Any],
    training: Examples,
    validation: Examples,
    protocol: Protocol,
    seed: int,
    meter: Meter | None = None,
    checkpoint: Checkpoint | None = None,
) -> Trained:
    """Leave `network` with the averaged weights that scored best on the validation set."""
    meter = meter or Meter()
    trainer = Trainer(network, training, protocol, seed)
    optimiser = trainer.optimiser
    validation_batches = network.batcher(validation.molecules)
    total, count = optimiser.total_steps, protocol.validations
    validation_steps = {math.ceil(total * (n + 1) / count) for n in range(min(count, total))}
    validation_steps.add(total)

    best = _Best()
    history: dict[int, float] = {}
    if checkpoint and (state := checkpoint.load()):
        best = _resume(trainer, meter, state)
        history = state["history"]
    while optimiser.steps < total and best.validations_since < protocol.patience:
        trainer.step()
        if optimiser.steps in validation_steps:
            with optimiser.averaged():
                outputs = network_outputs(network, validation.molecules, validation_batches)
                mae = float(np.abs(outputs * trainer.scale_kcal - validation.targets_kcal).mean())
                history[optimiser.steps] = mae
                # While the rate is still high, a worse score is noise and no reason to stop.
                best.validations_since += 2 * optimiser.steps > total
                if mae < best.mae:
                    best = _Best(mae, copy.deepcopy(network.state_dict()))
            network.train()
        if checkpoint and checkpoint.due:
            with meter.paused():
                checkpoint.save(_snapshot(trainer, meter, best) | {"history": history})

    unlearned = max(float(np.abs(validation.targets_kcal).mean()), trainer.scale_kcal)
    if best.mae > RUNAWAY_FACTOR * unlearned:
        raise DivergedError(
            f"its best validation error is {best.mae:.3g} kcal/mol, against {unlearned:.3g} "
            "with no learning"
        )
    network.load_state_dict(best.weights)
    epochs = math.ceil(optimiser.steps / trainer.steps_per_epoch)
    return Trained(
        scale_kcal=trainer.scale_kcal,
        epochs=epochs,
        early_stopped=optimiser.steps < total,
        validation_mae=best.mae,
        history_steps=tuple(history),
        history_mae=tuple(history.values()),
    )


def network_outputs(
    network: Network[Any], molecules: Molecules, batches: Callable[[Indices], Batch]
) -> Floats:
    """The unscaled output for each molecule."""
    device = next(network.parameters()).device
    groups = molecules.rows_in_groups(atoms=ATOMS_PER_PREDICTION)
    network.eval()
    with torch.no_grad():
        outputs = torch.cat([network(batches(rows).to(device)) for rows in groups])
    return outputs.cpu().numpy().astype(np.float64)


def _snapshot(trainer: Trainer, meter: Meter, best: _Best) -> dict[str, Any]:
    return {
        "network": trainer.network.state_dict(),
        "optimiser": trainer.optimiser.state_dict(),
        "best": vars(best),
        "random": torch.get_rng_state(),
        "meter": (meter.cpu_seconds, meter.wall_seconds),
    }


def _resume(trainer: Trainer, meter: Meter, state: dict[str, Any]) -> _Best:
    trainer.network.load_state_dict(state["network"])
    trainer.optimiser.load_state_dict(state["optimiser"])
    torch.set_rng_state(state["random"])
    # The saved readings include featurisation, so doing it again is not charged again.
    meter.set(*state["meter"])
    return _Best(**state["best"])
