"""The study file's `[data]`, `[baseline]` and `[split]` tables. Needs no compute library."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from headstart.errors import suggest
from headstart.molecules.units import ANGSTROM_PER, KCAL_PER, unit_name
from headstart.validation import Record

EnergyUnit = Annotated[str, AfterValidator(lambda typed: unit_name(typed, KCAL_PER))]
LengthUnit = Annotated[str, AfterValidator(lambda typed: unit_name(typed, ANGSTROM_PER))]
Label = Annotated[str, BeforeValidator(lambda typed: str(typed) if type(typed) is int else typed)]
Check = Literal["length-unit", "energy-unit", "outliers"]


class DataSettings(Record):
    """Where the molecules are and how to read them. A column left unset has its usual name."""

    molecules: str | None = None
    """A file or folder relative to the study file, or `hf://datasets/OWNER/NAME`.

    Only a study of imported runs may leave it out.
    """
    name: str | None = None
    energy: str = "energy"
    unit: EnergyUnit | None = None
    length_unit: LengthUnit = "angstrom"
    level: str | None = None
    credit: str | None = None
    url: str | None = None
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
    allow_box: bool = False
    """Accept a molecule that is stored in a large periodic box."""
    skip_checks: tuple[Check, ...] = ()
    """Plausibility checks to leave out. The page says so."""

    @model_validator(mode="after")
    def _one_spin_convention(self) -> Self:
        if self.multiplicity and self.unpaired:
            raise ValueError("set multiplicity or unpaired, not both")
        return self


_KEYS_OF_METHOD = {
    "gfn2-xtb": ("program", "timeout_seconds"),
    "g-xtb": ("program", "timeout_seconds"),
    "column": ("column", "unit", "cpu_seconds_column"),
    "ase": ("calculator", "arguments", "charge_argument", "multiplicity_argument"),
}


def _method_name(typed: str) -> str:
    if typed.lower() not in _KEYS_OF_METHOD:
        raise ValueError(f"unknown method {typed!r}. {suggest(typed, _KEYS_OF_METHOD)}")
    return typed.lower()


class BaselineSettings(Record):
    """The cheap method that the delta target learns on top of."""

    method: Annotated[str, AfterValidator(_method_name)] = "gfn2-xtb"
    name: str | None = None
    """What the page calls a column or a calculator."""
    program: str | None = None
    """The `xtb` program: a name on PATH, or a path relative to the study file."""
    timeout_seconds: PositiveFloat = 600
    """The program's time limit for one molecule."""
    column: str | None = None
    unit: EnergyUnit | None = None
    """The column's unit, if it is not that of the reference energies."""
    cpu_seconds_column: str | None = None
    calculator: str | None = None
    """An ASE calculator's class or factory, as `package.module:Name`."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    charge_argument: str | None = None
    """The calculator's argument for the total charge, if it does not read it from the atoms."""
    multiplicity_argument: str | None = None

    @model_validator(mode="after")
    def _keys_fit_the_method(self) -> Self:
        given = self.model_dump(exclude_defaults=True)
        for method, keys in _KEYS_OF_METHOD.items():
            for key in keys:
                if key in given and key not in _KEYS_OF_METHOD[self.method]:
                    raise ValueError(f'{key} goes with method = "{method}", not "{self.method}"')
        required = {"column": "column", "ase": "calculator"}.get(self.method)
        if self.method == "gfn2-xtb" and "timeout_seconds" in given and not self.program:
            raise ValueError("timeout_seconds needs the key program: tblite has no time limit")
        if required and required not in given:
            raise ValueError(f'method = "{self.method}" needs the key {required}')
        return self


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
