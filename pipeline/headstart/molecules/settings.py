"""The study file's `[data]`, `[baseline]` and `[split]` tables. Needs no compute library."""

from typing import Literal

from pydantic import PositiveInt

from headstart.validation import Record


class DataSettings(Record):
    """Where the molecules are and how to read them."""

    molecules: str | None = None
    """A path relative to the study file. Only a study of imported runs may leave it out."""
    name: str | None = None
    energy: str = "energy"
    unit: str | None = None
    level: str | None = None
    credit: str | None = None
    url: str | None = None


class BaselineSettings(Record):
    """The cheap method that the delta target learns on top of."""

    method: str = "gfn2-xtb"
    name: str | None = None


class SplitSettings(Record):
    """How the test set, the validation set and the pool are chosen."""

    test_origins: tuple[str, ...] = ()
    on_overlap: Literal["refuse", "drop-from-pool"] = "refuse"
    validation: PositiveInt = 500
    extrapolation_above: PositiveInt = 13
