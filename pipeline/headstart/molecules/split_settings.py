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

DEFAULT_SHARE = 0.1


class SplitSettings(Record):
    """How the test set, the validation set and the pool are chosen."""

    by: Literal["molecule", "structure"] = "molecule"
    """What is never on both sides: a molecule with all its conformers, or only one geometry."""
    test_origins: tuple[Label, ...] = ()
    column: str | None = None
    """A column that says `train`, `validation` or `test`."""
    test_share: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The share of molecules, or of geometries, to test on: 0.1 if no other rule is given."""
    seed: NonNegativeInt = 0
    """Chooses the validation set and the test share."""
    on_overlap: Literal["refuse", "drop-from-pool"] = "refuse"
    validation: PositiveInt = 500
    extrapolation_above: PositiveInt | None = None
    """Leave molecules with more heavy atoms than this out of training."""

    @property
    def rule(self) -> Literal["origins", "column", "share"]:
        return "origins" if self.test_origins else "column" if self.column else "share"

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(map(bool, (self.test_origins, self.column, self.test_share))) > 1:
            raise ValueError("set only one of test_origins, column and test_share")
        return self
