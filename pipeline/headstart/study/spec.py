"""The study file. Reading it needs no compute library."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, field_validator, model_validator

from headstart.errors import InputError, suggest
from headstart.molecules.settings import BaselineSettings, DataSettings, SplitSettings
from headstart.results.description import MAIN, TARGETS, Deviation, RunId, Settings, Target
from headstart.study.protocol import Protocol
from headstart.validation import Record, validated

SHARED = "shared"
NOTE_SECTIONS = ("data", "targets", "split", "protocol", "models", "deviations", "cost")


def _distinct[T](values: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


Size = Annotated[int, Field(gt=0, lt=2**31, strict=True)]
Seed = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
Distinct = AfterValidator(_distinct)


class Grid(Record):
    """Every model is trained on every target at every size."""

    models: Annotated[tuple[str, ...], Distinct] = ()
    targets: Annotated[tuple[Target, ...], Distinct, Field(min_length=1)] = TARGETS
    sizes: Annotated[tuple[Size, ...], Distinct] = ()
    seeds: Annotated[tuple[Seed, ...], Distinct, Field(min_length=1)] = (0,)
    repeat_up_to: Size | None = None
    """Larger sizes run the first seed only."""


class ModelSpec(Record):
    """A `[models.ID]` table."""

    name: str | None = None
    summary: str | None = None
    path: Literal["fast", "stock"] = "fast"
    repeat_up_to: Size | None = None
    """Replaces the grid's, for a model that is too dear to repeat as often."""
    ignore_charge_and_spin: bool = False
    """Accept that the model cannot see which charge or spin state a molecule is in."""
    deviation: Deviation | None = None


class ControlSpec(Record):
    """A `[[controls]]` table. It runs the seeds that its model runs at that size."""

    name: Annotated[str, Field(pattern=r"^[^/]+$")]
    model: str
    protocol: str = SHARED
    settings: Settings = {}
    target: Target
    size: Size


class Study(Record):
    """A whole study file."""

    title: str = "A learning-curve study"
    article_url: str | None = None
    data: DataSettings = DataSettings()
    baseline: BaselineSettings = BaselineSettings()
    split: SplitSettings = SplitSettings()
    grid: Grid = Grid()
    protocol: Protocol = Protocol()
    models: dict[str, ModelSpec] = {}
    controls: tuple[ControlSpec, ...] = ()
    notes: dict[str, str] = {}
    _file: Path = PrivateAttr(Path("study.toml"))

    @property
    def file(self) -> Path:
        return self._file

    @property
    def model_ids(self) -> tuple[str, ...]:
        """The grid's models, then those that are only described."""
        return _distinct((*self.grid.models, *self.models))

    def model(self, model: str) -> ModelSpec:
        return self.models.get(model, ModelSpec())

    def deviation(self, model: str) -> Deviation:
        return self.model(model).deviation or Deviation()

    def protocol_of(self, model: str) -> Protocol:
        """The shared protocol with that model's deviations; `shared` has none."""
        values = dict(self.protocol) | self.deviation(model).protocol
        return validated(Protocol, values, f"{self.file}: models.{model}.deviation.protocol")

    def planned(self) -> Iterator[RunId]:
        points: list[tuple[str, Target, int, str]] = [
            (model, target, size, MAIN)
            for size in sorted(self.grid.sizes)
            for model in self.grid.models
            for target in self.grid.targets
        ]
        points += [(c.model, c.target, c.size, c.name) for c in self.controls]
        for model, target, size, variant in points:
            limit = self.model(model).repeat_up_to or self.grid.repeat_up_to or size
            for seed in self.grid.seeds if size <= limit else self.grid.seeds[:1]:
                yield RunId(model, target, size, seed, variant)

    @field_validator("notes")
    @classmethod
    def _notes_have_a_place(cls, notes: dict[str, str]) -> dict[str, str]:
        for section in notes:
            if section not in NOTE_SECTIONS:
                raise ValueError(f"unknown key {section!r}. {suggest(section, NOTE_SECTIONS)}")
        return notes

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if SHARED in self.models:
            raise ValueError(f"models.{SHARED}: the shared settings go under [protocol]")
        for model, spec in self.models.items():
            if spec.deviation and not (spec.deviation.reason or "").strip():
                raise ValueError(f"models.{model}.deviation needs a `reason`, for the page")
        names = [MAIN]
        for control in self.controls:
            place = f"control {control.name!r}"
            if control.name in names:
                raise ValueError(f"{place}: that name is taken")
            names.append(control.name)
            if control.model not in self.model_ids:
                hint = suggest(control.model, self.model_ids)
                raise ValueError(f"{place}: the study has no model {control.model!r}. {hint}")
            protocols = [SHARED, *(m for m in self.models if self.deviation(m).protocol)]
            if control.protocol not in protocols:
                hint = suggest(control.protocol, protocols)
                raise ValueError(f"{place}: there is no protocol {control.protocol!r}. {hint}")
        return self


def read_study(path: Path) -> Study:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: cannot read the study file ({error.strerror}).") from None
    except UnicodeError:
        raise InputError(f"{path}: a study file is TOML text; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None
    study = validated(Study, values, str(path))
    study._file = path
    for model in study.models:
        study.protocol_of(model)
    return study
