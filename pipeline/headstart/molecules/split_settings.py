"""The study file's `[split]` table. Needs no compute library."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from headstart.molecules.settings import Label
from headstart.validation import Record


class SplitSettings(Record):
    """How the test set, the validation set and the pool are chosen."""

    test_origins: tuple[Label, ...] = ()
    column: str | None = None
    """A column that says `train`, `validation` or `test`."""
    test_share: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The share of molecules to test on: 0.1 if no other rule is given."""
    seed: NonNegativeInt = 0
    """Chooses the validation set and the test share."""
    on_overlap: Literal["refuse", "drop-from-pool"] = "refuse"
    validation: PositiveInt = 500
    extrapolation_above: PositiveInt = 13

    @property
    def rule(self) -> Literal["origins", "column", "share"]:
        return "origins" if self.test_origins else "column" if self.column else "share"

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(map(bool, (self.test_origins, self.column, self.test_share))) > 1:
            raise ValueError("set only one of test_origins, column and test_share")
        return self
