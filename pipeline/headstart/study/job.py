"""One run, as a worker carries it out."""

import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from headstart.errors import InputError, WriteError
from headstart.models.base import Examples
from headstart.models.registry import model_class
from headstart.study.run_data import RunData
from headstart.training.checkpoint import Checkpoint, DamagedError, pack
from headstart.training.learner import Learner, Recipe
from headstart.training.optimiser import DivergedError
from headstart.workers.machine import library_versions, processor_name
from headstart.workers.meter import Meter

_rehearsed: set[object] = set()


@dataclass(frozen=True)
class Job:
    """A run with everything it needs, so that a worker reads no data file."""

    recipe: Recipe
    revision: int
    portions: RunData
    checkpoint: Path


@dataclass(frozen=True)
class Done:
    """Columns of the run's row, and the trained model."""

    columns: dict[str, Any]
    model: bytes


@dataclass(frozen=True)
class Failed:
    """A run that raised an exception."""

    cause: str
    resumable: bool
    """Whether a retry should go on from the checkpoint."""


def carry_out(job: Job, stored_with_model: dict[str, Any]) -> Done | Failed:
    try:
        return _train_and_score(job, stored_with_model)
    except WriteError:
        raise  # a full disk is no fault of this run, and would fail the next one too
    except Exception as error:
        return Failed(_cause_of(error), not isinstance(error, DivergedError | DamagedError))


def _cause_of(error: Exception) -> str:
    text = " ".join(str(error).split())[:400]
    if isinstance(error, DivergedError):
        return f"diverged: {text}"
    # torch reports a failed allocation on the CPU as a plain RuntimeError.
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in text:
        return "ran out of memory"
    if isinstance(error, InputError):
        return text
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {text}"


def _train_and_score(job: Job, stored_with_model: dict[str, Any]) -> Done:
    recipe, portions, target = job.recipe, job.portions, job.portions.run.target
    setup = Meter()
    if model_class(recipe.model).revision != job.revision:
        raise InputError(f"the worker has another revision of {recipe.model} installed")
    on_gpu = recipe.protocol.device == "cuda"
    rehearse(recipe, portions.training.examples(target, portions.composition_fit()))
    learner = Learner.build(recipe, portions.training.molecules.elements)
    setup_seconds = setup.cpu_seconds

    meter = Meter()
    fit = portions.composition_fit()
    validation = portions.validation.examples(target, fit)
    outcome = learner.fit(
        portions.training.examples(target, fit), validation, meter, Checkpoint(job.checkpoint)
    )
    train_seconds, device_seconds = meter.cpu_seconds, meter.wall_seconds
    if learner.model.uses_charges:  # charges that only this model needs are its featurisation
        train_seconds += sum(p.charge_cpu_seconds for p in (portions.training, portions.validation))
    details = dict(learner.model.details)

    scoring = Meter()
    errors = _errors(learner, portions.test.examples(target, fit))
    if not np.isfinite(errors).all():
        raise DivergedError("its predictions on the test set are not finite")
    columns = portions.columns(fit) | {
        "errors": errors,
        "eval_cpu_seconds": scoring.cpu_seconds,
        "train_cpu_seconds": train_seconds,
        "setup_cpu_seconds": setup_seconds,
        "device_seconds": device_seconds if on_gpu else None,
        "validation_mae": outcome.validation_mae
        if outcome
        else float(np.abs(_errors(learner, validation)).mean()),
        "epochs": outcome and outcome.epochs,
        "early_stopped": outcome and outcome.early_stopped,
        "parameters": learner.model.parameter_count(),
        "details": details,
        "processor": processor_name() + (f", {torch.cuda.get_device_name()}" if on_gpu else ""),
        "versions": library_versions(learner.model.libraries),
    }
    model = stored_with_model | {
        "target": target,
        "fit": fit.to_json(),
        "unpaired": np.unique(portions.training.molecules.unpaired).tolist(),
        "learner": learner.state(),
    }
    return Done(columns, pack(model))


def _errors(learner: Learner, examples: Examples) -> np.ndarray:
    predicted = learner.predict(examples.molecules, examples.charges)
    return (predicted - examples.targets_kcal).astype(np.float32)


def rehearse(recipe: Recipe, examples: Examples) -> None:
    """Fit a throwaway model on two batches, so that imports and compilation are over."""
    if recipe.protocol.device == "cuda" and not torch.cuda.is_available():
        raise InputError('device is "cuda", but torch finds no GPU on the worker')
    molecules = examples.molecules
    kind = recipe.pace, molecules.elements
    if kind in _rehearsed:
        return
    one_of_each_element = molecules.owner[np.unique(molecules.numbers, return_index=True)[1]]
    first = np.arange(min(2 * recipe.protocol.batch_size, len(molecules)))
    few = examples.take(np.union1d(first, one_of_each_element))
    # TorchScript profiles and then compiles a function during its first calls.
    learner = Learner.build(recipe.briefly(epochs=2), molecules.elements)
    learner.fit(few, few)
    learner.predict(few.molecules, few.charges)
    _rehearsed.add(kind)
