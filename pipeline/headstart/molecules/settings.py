"""The study file's `[data]` table. Needs no compute library."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from headstart.errors import InputError
from headstart.units import ANGSTROM_PER, KCAL_PER, unit_name
from headstart.validation import Record

EnergyUnit = Annotated[str, AfterValidator(lambda typed: unit_name(typed, KCAL_PER))]
LengthUnit = Annotated[str, AfterValidator(lambda typed: unit_name(typed, ANGSTROM_PER))]
Label = Annotated[str, BeforeValidator(lambda typed: str(typed) if type(typed) is int else typed)]
Check = Literal["length-unit", "energy-unit", "outliers", "level"]


class DataSettingsError(InputError):
    """Bad molecules, for which the message offers a key of `[data]` as a cure."""


class DataSettings(Record):
    """Where the molecules are and how to read them. A column left unset has its usual name."""

    molecules: str | None = None
    """A file, folder or pattern relative to the study file, or `hf://datasets/OWNER/NAME`.

    Only a study of imported runs may leave it out.
    """
    table: str | None = None
    """A table of more columns, joined to the structures by id or file name."""
    name: str | None = None
    energy: str = "energy"
    unit: EnergyUnit | None = None
    length_unit: LengthUnit = "angstrom"
    level: str | None = None
    credit: str | None = None
    url: str | None = None
    public: bool = False
    """The results file may name and draw molecules."""
    label_cpu_seconds: str | Annotated[float, Field(ge=0, strict=True)] | None = None
    """What one reference energy cost: a column, or one number."""
    reactions: str | None = None
    """A table with the columns reaction, id, coefficient and, optionally, set."""
    id: str | None = None
    origin: str | None = None
    elements: str | None = None
    positions: str | None = None
    smiles: str | None = None
    charge: str | None = None
    multiplicity: str | None = None
    """A column of 2S + 1."""
    unpaired: str | None = None
    """A column of 2S."""
    ignore_columns: tuple[str, ...] = ()
    exclude: tuple[Label, ...] = ()
    """Ids to leave out. The page lists them."""
    drop_unlabelled: bool = False
    """Leave out the structures that have no reference energy. The page counts them."""
    allow_box: bool = False
    """Accept a molecule that is stored in a large periodic box."""
    skip_checks: tuple[Check, ...] = ()
    """Plausibility checks to leave out. The page says so."""

    @property
    def charge_from_smiles(self) -> bool:
        """`charge` names the column of SMILES, whose formal charges are then meant."""
        return (self.charge or "").lower() == (self.smiles or "smiles").lower()

    @model_validator(mode="after")
    def _one_spin_convention(self) -> Self:
        if self.multiplicity and self.unpaired:
            raise ValueError("set multiplicity or unpaired, not both")
        return self
