"""What a study must know about a model before training it.

Importing a model's libraries takes seconds, so the cards of the built-in ones are kept on disk
for as long as their source is unchanged.
"""

import json
from contextlib import suppress
from functools import cache
from importlib.metadata import entry_points
from typing import Literal

from headstart.errors import WriteError
from headstart.files import atomic_write, file_digest, fingerprint
from headstart.models.registry import GROUP, model_class
from headstart.paths import PACKAGE, user_cache
from headstart.results.description import Settings
from headstart.validation import Record, validated


class ModelCard(Record):
    """A model's class attributes, and its settings with some of them changed."""

    name: str
    summary: str
    revision: int
    is_network: bool
    tuned: bool
    reads: Literal["charges", "electronic structure"] | None
    sees_charge_and_spin: bool
    has_two_paths: bool
    defaults: Settings
    settings: Settings
    has_fast_path: bool
    """For these settings."""


def card_of(architecture: str, overrides: Settings) -> ModelCard:
    if architecture in _built_in():
        return _kept_card(architecture, json.dumps(overrides, sort_keys=True))
    return _read_card(architecture, overrides)


def _read_card(architecture: str, overrides: Settings) -> ModelCard:
    from headstart.models.base import Network

    kind = model_class(architecture)
    settings = validated(kind.Settings, overrides, f"the settings of {architecture}")
    return ModelCard(
        name=kind.name,
        summary=kind.summary,
        revision=kind.revision,
        is_network=issubclass(kind, Network),
        tuned=kind.tuned,
        reads="electronic structure"
        if kind.uses_electronic_structure
        else "charges"
        if kind.uses_charges
        else None,
        sees_charge_and_spin=kind.sees_charge_and_spin,
        has_two_paths=kind.has_fast_path(kind.Settings()),
        defaults=kind.Settings().model_dump(mode="json"),
        settings=settings.model_dump(mode="json"),
        has_fast_path=kind.has_fast_path(settings),
    )


@cache
def _kept_card(architecture: str, overrides: str) -> ModelCard:
    path = user_cache() / "cards" / f"{fingerprint(architecture, overrides, _source())}.json"
    with suppress(OSError, ValueError):
        checksum, values = json.loads(path.read_bytes())
        if checksum == fingerprint(values):
            return ModelCard.model_validate(values)
    card = _read_card(architecture, json.loads(overrides))
    values = card.model_dump()
    with suppress(WriteError), atomic_write(path) as stream:
        stream.write(json.dumps([fingerprint(values), values]).encode())
    return card


@cache
def _built_in() -> set[str]:
    points = entry_points(group=GROUP)
    return points.names - {each.name for each in points if not each.module.startswith("headstart.")}


@cache
def _source() -> list[str]:
    files = [*(PACKAGE / "models").rglob("*.py"), PACKAGE / "study" / "cards.py"]
    return [file_digest(path) for path in sorted(files)]
