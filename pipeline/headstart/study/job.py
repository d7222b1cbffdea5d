"""What is sent to a worker, and what comes back. Only the worker imports torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headstart.molecules.structures import Molecules
from headstart.study.estimate import Timing
from headstart.study.planning import RunPlan
from headstart.study.run_data import RunData


@dataclass(frozen=True)
class Job:
    """A run with everything it needs, so that a worker reads no data file."""

    plan: RunPlan
    data: RunData
    checkpoint: Path
    usage: dict[str, Any]
    """Stored with the trained model: how to read new molecules and give them its baseline."""


@dataclass(frozen=True)
class Done:
    """Columns of the run's row, and the trained model."""

    columns: dict[str, Any]
    model: bytes


@dataclass(frozen=True)
class Failed:
    """A run that raised an exception."""

    kind: str
    detail: str
    """It may name molecules and files."""
    resumable: bool = True
    """Whether a retry should go on from the checkpoint."""

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}" if self.detail else self.kind


def carry_out(job: Job) -> Done | Failed:
    from headstart.study.fitting import train_and_score

    return train_and_score(job)


def time_briefly(request: tuple[RunPlan, Molecules]) -> Timing:
    from headstart.study.fitting import timing_of

    return timing_of(*request)
