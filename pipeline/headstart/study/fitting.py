"""One run, as a worker carries it out."""

import hashlib
import math
import traceback
from pathlib import Path

import numpy as np
import torch

from headstart.errors import InputError, WriteError
from headstart.models.base import Examples
from headstart.models.registry import model_class
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.structures import Molecules
from headstart.predicting.stored import FORMAT
from headstart.study.estimate import Timing, work_of
from headstart.study.job import Done, Failed, Job
from headstart.study.planning import RunPlan
from headstart.study.run_data import LabelledSet
from headstart.training.checkpoint import Checkpoint, pack
from headstart.training.learner import Learner
from headstart.training.optimiser import DivergedError
from headstart.training.recipe import Recipe
from headstart.workers.machine import library_versions, processor_name
from headstart.workers.meter import Meter

TIMING_SECONDS = 1.5

_rehearsed: set[object] = set()


def train_and_score(job: Job) -> Done | Failed:
    try:
        return _train_and_score(job)
    except WriteError:
        raise  # a full disk is no fault of this run, and would fail the next one too
    except Exception as error:
        return _failure(error)


def _failure(error: Exception) -> Failed:
    text = " ".join(str(error).split())[:400]
    if isinstance(error, DivergedError):
        return Failed("diverged", text, resumable=False)
    # torch gives a failed allocation on the CPU no type of its own.
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in text:
        return Failed("ran out of memory", "")
    if isinstance(error, InputError):
        return Failed("refused its input", text)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return Failed(type(error).__name__, f"at {Path(frame.filename).name}:{frame.lineno}: {text}")


def _examples(labelled: LabelledSet, fit: CompositionFit) -> Examples:
    return Examples(labelled.molecules, labelled.targets_kcal(fit), labelled.charges)


def _train_and_score(job: Job) -> Done:
    recipe, data = job.plan.recipe, job.data
    setup = Meter()
    if model_class(recipe.model).revision != job.plan.card.revision:
        raise InputError(f"the worker has another revision of {recipe.model} installed")
    on_gpu = recipe.protocol.device == "cuda"
    _rehearse(recipe, _examples(data.training, data.composition_fit()))
    learner = Learner.build(recipe, data.training.molecules.elements)
    seen_kcal = np.concatenate([data.training.unfitted_kcal, data.validation.unfitted_kcal])
    learned = hashlib.sha256(seen_kcal.round(3).tobytes()).hexdigest()
    setup_seconds = setup.cpu_seconds

    meter = Meter()
    fit = data.composition_fit()
    training, validation = _examples(data.training, fit), _examples(data.validation, fit)
    trained = learner.fit(training, validation, meter, Checkpoint(job.checkpoint, learned))
    train_seconds, device_seconds = meter.cpu_seconds, meter.wall_seconds
    # Inputs that only this model needs are its featurisation.
    train_seconds += data.training.reading_cpu_seconds + data.validation.reading_cpu_seconds
    details = dict(learner.model.details)

    scoring = Meter()
    errors = _errors(learner, _examples(data.test, fit))
    if not np.isfinite(errors).all():
        raise DivergedError("its predictions on the test set are not finite")
    columns = data.columns(fit) | {
        "errors": errors,
        "eval_cpu_seconds": scoring.cpu_seconds + data.test.reading_cpu_seconds,
        "train_cpu_seconds": train_seconds,
        "setup_cpu_seconds": setup_seconds,
        "device_seconds": device_seconds if on_gpu else None,
        "parameters": learner.model.parameter_count(),
        "details": details,
        "processor": processor_name() + (f", {torch.cuda.get_device_name()}" if on_gpu else ""),
        "versions": library_versions(learner.model.libraries),
    }
    if trained:
        columns |= {
            "validation_mae": trained.validation_mae,
            "epochs": trained.epochs,
            "early_stopped": trained.early_stopped,
            "history_steps": trained.history_steps,
            "history_mae": [mae if math.isfinite(mae) else None for mae in trained.history_mae],
        }
    else:
        columns["validation_mae"] = float(np.abs(_errors(learner, validation)).mean())
    model = {
        "format": FORMAT,
        "run": str(data.run),
        "usage": job.usage,
        "fit": fit.to_json(),
        "unpaired": np.unique(data.training.molecules.unpaired).tolist(),
        "learner": learner.state(),
    }
    return Done(columns, pack(model))


def _errors(learner: Learner, examples: Examples) -> np.ndarray:
    predicted = learner.predict(examples.molecules, examples.charges)
    return (predicted - examples.targets_kcal).astype(np.float32)


def _rehearse(recipe: Recipe, examples: Examples) -> None:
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


def timing_of(plan: RunPlan, molecules: Molecules) -> Timing:
    """Train for a moment on real molecules. The targets are noise, which costs the same."""
    random = np.random.default_rng(0)
    examples = Examples(
        molecules, random.normal(size=len(molecules)), random.normal(0, 0.2, molecules.sizes.sum())
    )
    few = examples.take(np.arange(min(len(molecules), 16)))
    _rehearse(plan.recipe, examples)
    epochs = 1
    while True:
        brief = RunPlan(
            plan.id._replace(train_size=len(molecules)), plan.recipe.briefly(epochs), plan.card
        )
        learner = Learner.build(brief.recipe, molecules.elements)
        meter = Meter()
        learner.fit(examples, few)
        seconds = meter.cpu_seconds
        if seconds > TIMING_SECONDS or not plan.card.is_network:
            break
        epochs = math.ceil(epochs * max(2, TIMING_SECONDS / seconds))
    meter = Meter()
    learner.predict(molecules, examples.charges)
    return Timing(work_of(brief, len(few.molecules)), seconds, meter.cpu_seconds / len(molecules))
