"""The study file's `[baseline]` and `[baselines.NAME]` tables. Needs no compute library."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, JsonValue, PositiveFloat, model_validator

from headstart.errors import suggest
from headstart.molecules.settings import EnergyUnit
from headstart.validation import Record

NAMES = {"gfn2-xtb": "GFN2-xTB", "gfn1-xtb": "GFN1-xTB", "g-xtb": "g-xTB"}
_KEYS_OF_METHOD = {
    "gfn2-xtb": ("program", "timeout_seconds"),
    "gfn1-xtb": (),
    "g-xtb": ("program", "timeout_seconds"),
    "column": ("column", "unit", "cpu_seconds_column", "cpu_seconds"),
    "ase": ("calculator", "arguments", "charge_argument", "multiplicity_argument"),
}


def _method_name(typed: str) -> str:
    if typed.lower() not in _KEYS_OF_METHOD:
        raise ValueError(f"unknown method {typed!r}. {suggest(typed, _KEYS_OF_METHOD)}")
    return typed.lower()


class BaselineSettings(Record):
    """A cheap method that a target learns on top of."""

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
    cpu_seconds: Annotated[float, Field(ge=0, strict=True)] | None = None
    """What one of the column's energies cost, where no column says."""
    calculator: str | None = None
    """An ASE calculator's class or factory, as `package.module:Name`."""
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    charge_argument: str | None = None
    """The calculator's argument for the total charge, if it does not read it from the atoms."""
    multiplicity_argument: str | None = None

    @property
    def title(self) -> str:
        """What the page calls it. A built-in method cannot pass for another."""
        source = self.column or str(self.calculator).replace(":", ".").rpartition(".")[2]
        return NAMES.get(self.method) or self.name or source

    @property
    def is_tblite_gfn2(self) -> bool:
        """Whether it is the very calculation that gives the electronic structure."""
        return self.method == "gfn2-xtb" and not self.runs_code

    @property
    def runs_code(self) -> bool:
        """Whether it names code of the user's choice, which may compute anything."""
        return self.method in ("ase", "g-xtb") or self.program is not None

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
        if self.cpu_seconds_column and self.cpu_seconds is not None:
            raise ValueError("set cpu_seconds or cpu_seconds_column, not both")
        if required and required not in given:
            raise ValueError(f'method = "{self.method}" needs the key {required}')
        return self
