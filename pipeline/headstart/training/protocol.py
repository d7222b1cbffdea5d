"""The training settings that all networks share."""

import math
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt

from headstart.validation import Record

Fraction = Annotated[float, Field(ge=0, lt=1)]


class Protocol(Record):
    """The study file's `[protocol]` table."""

    model_config = ConfigDict(strict=True)  # or `true` would be read as 1

    epochs: PositiveInt = 60
    min_steps: NonNegativeInt = 1000
    """Small draws get more epochs, until they make this many steps."""
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 1e-3
    """Adam's peak rate, in one cycle of linear warm-up and cosine decay."""
    warmup: Fraction = 0.05
    """The share of the steps spent warming up."""
    gradient_clip: PositiveFloat = 1.0
    """The largest gradient norm."""
    weight_averaging: Fraction = 0.99
    """Decay of the running average of the weights; 0 turns it off."""
    validations: PositiveInt = 10
    """How many times in a run the validation set is scored."""
    patience: PositiveInt = 3
    """Stop after this many validations in a row without a new best, in the second half."""
    device: Literal["cpu", "cuda"] = "cpu"

    def steps_per_epoch(self, size: int) -> int:
        return math.ceil(size / self.batch_size)

    def epochs_at(self, size: int) -> int:
        return max(self.epochs, math.ceil(self.min_steps / self.steps_per_epoch(size)))
