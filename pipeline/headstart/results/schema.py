"""A run, which is one row of the results file, and the file's contents as a whole."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PlainValidator, PositiveFloat, model_validator

from headstart.results.description import MAIN, Description, RunId, Settings
from headstart.validation import Record

Count = Annotated[int, Field(ge=0, lt=2**63)]
Name = Annotated[str, Field(min_length=1)]
Errors = Annotated[
    NDArray[np.float32], PlainValidator(lambda values: np.asarray(values, dtype=np.float32))
]


class Run(Record):
    """One model trained once. Errors are in kcal/mol on the test set."""

    model: Name
    target: Name
    train_size: Annotated[Count, Field(gt=0)]
    seed: Count = 0
    variant: Name = MAIN

    status: Literal["ok", "failed"] = "ok"
    failure: str | None = None
    imported: bool = False

    mae: PositiveFloat | None = None
    mae_interpolation: PositiveFloat | None = None
    mae_extrapolation: PositiveFloat | None = None
    reference_mae: PositiveFloat | None = None
    """The composition fit of this run's draw, with no learning."""
    validation_mae: NonNegativeFloat | None = None

    labels: Count | None = None
    """Reference energies used: the draw and the validation set."""
    label_cpu_seconds: NonNegativeFloat | None = None
    """What those cost."""
    train_cpu_seconds: PositiveFloat | None = None
    """Featurisation, fitting and validation."""
    baseline_cpu_seconds: NonNegativeFloat | None = None
    """Its baseline over the draw and the validation set; on the direct target, that of `delta`."""
    eval_cpu_seconds: NonNegativeFloat | None = None
    setup_cpu_seconds: NonNegativeFloat | None = None
    """Imports and compilation."""
    device_seconds: NonNegativeFloat | None = None

    epochs: Count | None = None
    early_stopped: bool | None = None
    parameters: Count | None = None
    history_steps: tuple[Count, ...] | None = None
    """The steps after which a network was scored on the validation set."""
    history_mae: tuple[NonNegativeFloat | None, ...] | None = None
    """Its error at each of them; None where that was not finite."""

    path: Literal["fast", "stock"] | None = None
    """None for a model that has only one implementation."""
    device: Literal["cpu", "cuda"] = "cpu"
    processor: str | None = None
    settings: Settings = Field(default_factory=dict)
    protocol: Settings = Field(default_factory=dict)
    details: Settings = Field(default_factory=dict)
    """What the fit chose or counted, such as a kernel width."""
    versions: dict[str, str] = Field(default_factory=dict)
    revision: Count | None = None
    """Of its model."""
    method_revision: Count | None = None
    """Of the training loop, the targets and the draws."""
    baseline: str | None = None
    """The name of the baseline that it stood on, if any."""
    baseline_fingerprint: str | None = None
    draw: str | None = None
    """Fingerprint of the training molecules."""
    key: str | None = None

    errors: Errors | None = None
    """Prediction minus reference for each test structure."""

    @property
    def id(self) -> RunId:
        return RunId(self.model, self.target, self.train_size, self.seed, self.variant)

    @model_validator(mode="after")
    def _status_fits(self) -> Self:
        if self.status == "ok" and self.mae is None:
            raise ValueError("a finished run needs an mae")
        if self.status == "failed" and (not self.failure or self.mae is not None):
            raise ValueError("a failed run needs its cause in `failure`, and no mae")
        if len(self.history_steps or ()) != len(self.history_mae or ()):
            raise ValueError("history_steps and history_mae must have one length")
        return self

    def __repr__(self) -> str:
        outcome = f"{self.mae:.3g} kcal/mol" if self.mae else f"failed, {self.failure}"
        return f"<Run {self.id}: {outcome}>"

    __str__ = __repr__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and all(
            np.array_equal(mine, theirs) if name == "errors" else mine == theirs
            for (name, mine), (_, theirs) in zip(self, other, strict=True)
        )


@dataclass(frozen=True, repr=False)
class Results:
    """The contents of a results file."""

    description: Description
    runs: tuple[Run, ...]

    def __repr__(self) -> str:
        return f"<Results {self.description.title!r}: {len(self.runs):,} runs>"

    @property
    def finished(self) -> tuple[Run, ...]:
        return tuple(run for run in self.runs if run.status == "ok")

    @property
    def failed(self) -> tuple[Run, ...]:
        return tuple(run for run in self.runs if run.status == "failed")

    @property
    def missing(self) -> tuple[RunId, ...]:
        """Planned runs that have no row."""
        present = {run.id for run in self.runs}
        return tuple(run for run in self.description.planned if run not in present)
