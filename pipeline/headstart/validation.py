"""Typed records that refuse unknown keys, and plain words for what is wrong with them."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from headstart.errors import InputError, listing, suggest


class Record(BaseModel):
    """Frozen, finite and closed to unknown keys. Attribute docstrings describe the fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            known = cls.model_fields
            for key in values:
                if key not in known:
                    raise ValueError(f"unknown key {key!r}. {suggest(str(key), known)}")
        return values


def problems(error: ValidationError) -> list[str]:
    """One line for each fault, starting with its dotted place."""
    lines = []
    for fault in error.errors():
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] != "value_error" and isinstance(fault["input"], str | int | float):
            message += f", not {fault['input']!r}"
        place = ".".join(str(part) for part in fault["loc"])
        lines.append(f"{place}: {message}" if place else message)
    return lines


def validated[R: Record](kind: type[R], values: object, where: str) -> R:
    """Build a record from a user's values, or say what is wrong at `where`."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{where}: {listing(problems(error))}") from None
