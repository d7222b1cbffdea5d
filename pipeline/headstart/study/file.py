"""The study file. Reading it needs no compute library."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, field_validator, model_validator

from headstart.errors import InputError, suggest
from headstart.files import toml_fingerprint
from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.settings import DataSettings
from headstart.molecules.split_settings import SplitSettings
from headstart.results.description import (
    DELTA,
    DIRECT,
    MAIN,
    SHARED,
    TARGETS,
    Citation,
    Control,
    Deviation,
    RunId,
    Settings,
    Target,
)
from headstart.training.protocol import Protocol
from headstart.validation import Record, validated

NOTE_SECTIONS = ("data", "targets", "split", "protocol", "models", "deviations", "cost")


def _distinct[T](values: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


Size = Annotated[int, Field(gt=0, lt=2**31, strict=True)]
Seed = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
Distinct = AfterValidator(_distinct)


class Grid(Record):
    """Every model is trained on every target at every size, unless it narrows them."""

    models: Annotated[tuple[str, ...], Distinct] = ()
    targets: Annotated[tuple[Target, ...], Distinct, Field(min_length=1)] | None = None
    """By default direct, delta and each further baseline."""
    sizes: Annotated[tuple[Size, ...], Distinct] = ()
    seeds: Annotated[tuple[Seed, ...], Distinct, Field(min_length=1)] = (0,)
    repeat_up_to: Size | None = None
    """Larger sizes run the first seed only."""


class ModelSpec(Record):
    """A `[models.ID]` table."""

    name: str | None = None
    summary: str | None = None
    base: str | None = None
    """The model that this is another configuration of."""
    settings: Settings = {}
    """What this configuration changes."""
    targets: Annotated[tuple[Target, ...], Field(min_length=1)] | None = None
    sizes: Annotated[tuple[Size, ...], Field(min_length=1)] | None = None
    path: Literal["fast", "stock"] = "fast"
    repeat_up_to: Size | None = None
    """Replaces the grid's, for a model that is too dear to repeat as often."""
    ignore_charge_and_spin: bool = False
    """Accept that the model cannot see which charge or spin state a molecule is in."""
    deviation: Deviation | None = None

    def over(self, base: Self) -> Self:
        """This configuration, with what it inherits: how its base is built and trained."""
        inherited = base.model_dump(include={"path", "ignore_charge_and_spin"})
        theirs = base.deviation
        if theirs and theirs.settings.keys() & self.settings.keys():
            left = {key: each for key, each in theirs.settings.items() if key not in self.settings}
            theirs = theirs.model_copy(update={"settings": left})
            theirs = theirs if theirs.settings or theirs.protocol else None
        deviation = self.deviation or theirs
        if self.deviation and theirs:
            deviation = Deviation(
                reason=f"{theirs.reason} {self.deviation.reason}",
                protocol=theirs.protocol | self.deviation.protocol,
                settings=theirs.settings | self.deviation.settings,
            )
        return self.model_copy(
            update={key: inherited[key] for key in inherited.keys() - self.model_fields_set}
            | {
                "base": base.base or self.base,
                "settings": base.settings | self.settings,
                "deviation": deviation,
            }
        )


class ControlSpec(Control):
    """A `[[controls]]` table. It runs the seeds that its model runs at that size."""

    name: Annotated[str, Field(pattern=r"^[^/]+$")]
    size: Size


class Study(Record):
    """A whole study file."""

    title: str = "A learning-curve study"
    article_url: str | None = None
    citation: Citation = Citation()
    data: DataSettings = DataSettings()
    baseline: BaselineSettings = BaselineSettings()
    baselines: dict[Target, BaselineSettings] = {}
    split: SplitSettings = SplitSettings()
    grid: Grid = Grid()
    protocol: Protocol = Protocol()
    models: dict[str, ModelSpec] = {}
    controls: tuple[ControlSpec, ...] = ()
    notes: dict[str, str] = {}
    _file: Path = PrivateAttr(Path("study.toml"))
    _fingerprint: str | None = PrivateAttr(None)

    @property
    def fingerprint(self) -> str | None:
        return self._fingerprint

    @property
    def file(self) -> Path:
        return self._file

    @property
    def model_ids(self) -> tuple[str, ...]:
        """The grid's models, then those that are only described."""
        return _distinct((*self.grid.models, *self.models))

    @property
    def all_baselines(self) -> dict[Target, BaselineSettings]:
        """By the name of their target."""
        return {DELTA: self.baseline, **self.baselines}

    @property
    def targets(self) -> tuple[Target, ...]:
        """Those of the grid."""
        return self.grid.targets or (DIRECT, *self.all_baselines)

    def model(self, model: str) -> ModelSpec:
        """With all that it inherits. Its `base`, if it has one, is an architecture."""
        spec = self.models.get(model, ModelSpec())
        return spec.over(self.model(spec.base)) if spec.base else spec

    def architecture(self, model: str) -> str:
        """The id under which the model's code is installed."""
        return self.model(model).base or model

    def deviation(self, model: str) -> Deviation:
        return self.model(model).deviation or Deviation()

    def protocol_of(self, model: str) -> Protocol:
        """The shared protocol with that model's deviations; `shared` has none."""
        values = dict(self.protocol) | self.deviation(model).protocol
        return validated(Protocol, values, f"{self.file}: models.{model}.deviation.protocol")

    def protocol_of_control(self, control: Control) -> Protocol:
        values = dict(self.protocol_of(control.protocol)) | control.protocol_changes
        place = f"{self.file}: control {control.name!r}: protocol_changes"
        return validated(Protocol, values, place)

    def planned(self) -> Iterator[RunId]:
        points: list[tuple[str, Target, int, str]] = [
            (model, target, size, MAIN)
            for size in sorted(self.grid.sizes)
            for model in self.grid.models
            for target in self.targets
            if size in (self.model(model).sizes or (size,))
            and target in (self.model(model).targets or (target,))
        ]
        points += [(c.model, c.target, c.size, c.name) for c in self.controls]
        for model, target, size, variant in points:
            limit = self.model(model).repeat_up_to or self.grid.repeat_up_to or size
            for seed in self.grid.seeds if size <= limit else self.grid.seeds[:1]:
                yield RunId(model, target, size, seed, variant)

    def unused_tables(self) -> list[str]:
        """The further baselines and the configurations that no run stands on."""
        runs = list(self.planned())
        models = {run.model for run in runs} | {spec.base for spec in self.models.values()}
        return [
            *(f"[baselines.{t}]" for t in self.baselines if all(run.target != t for run in runs)),
            *(f"[models.{m}]" for m, spec in self.models.items() if spec.base and m not in models),
        ]

    @field_validator("baselines", mode="before")
    @classmethod
    def _baselines_have_names(cls, tables: object) -> object:
        if not (isinstance(tables, dict) and all(isinstance(t, dict) for t in tables.values())):
            raise ValueError("give each further baseline a table of its own: [baselines.NAME]")
        return tables

    @field_validator("notes")
    @classmethod
    def _notes_have_a_place(cls, notes: dict[str, str]) -> dict[str, str]:
        for section in notes:
            if section not in NOTE_SECTIONS:
                raise ValueError(f"unknown key {section!r}. {suggest(section, NOTE_SECTIONS)}")
        return notes

    @model_validator(mode="after")
    def _targets_exist(self) -> Self:
        known = [*TARGETS]
        for name in self.baselines:
            if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", name, re.ASCII):
                raise ValueError(
                    f"baselines.{name}: a target's name is a letter and up to 39 more letters, "
                    "digits, - or _. What the page calls the baseline goes under `name`"
                )
            if name.lower() in map(str.lower, known):
                raise ValueError(
                    f"baselines.{name}: that target's name is taken. Choose another; the baseline "
                    "of delta goes under [baseline]"
                )
            known.append(name)
        asked = {"grid.targets": self.targets}
        asked |= {f"control {control.name!r}": (control.target,) for control in self.controls}
        for place, targets in asked.items():
            for target in sorted({*targets} - {*known}):
                raise ValueError(
                    f"{place}: there is no target {target!r}. {suggest(target, known)}"
                )
        return self

    @model_validator(mode="after")
    def _configurations_fit(self) -> Self:
        for model, spec in self.models.items():
            if spec.base and not re.fullmatch(r"\w[\w.+-]*", model):
                raise ValueError(
                    f"models.{model}: a configuration's id is part of its runs' names, so it has "
                    "only letters, digits and . + - _. What the page calls it goes under `name`"
                )
            chain = [model]
            while base := self.models.get(chain[-1], ModelSpec()).base:
                if base in chain:
                    circle = " -> ".join([*chain, base])
                    raise ValueError(f"models.{model}.base: the bases go in a circle ({circle})")
                chain.append(base)
            if spec.settings and not spec.base:
                raise ValueError(
                    f"models.{model}.settings: give them a table of their own, with base = "
                    f'"{model}", or declare them under [models.{model}.deviation]'
                )
            for key, grid in (("targets", self.targets), ("sizes", self.grid.sizes)):
                for extra in (each for each in getattr(spec, key) or () if each not in grid):
                    raise ValueError(
                        f"models.{model}.{key}: {extra!r} is not among the grid's {key}, which a "
                        f"model can only narrow. {suggest(str(extra), map(str, grid))}"
                    )
        return self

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
    study._file, study._fingerprint = path, toml_fingerprint(values)
    for model in study.models:
        study.protocol_of(model)
    for control in study.controls:
        study.protocol_of_control(control)
    return study
