"""Whether the results reflect the study file beside them, which is read as plain TOML."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from headstart.errors import InputError, listing
from headstart.files import toml_fingerprint
from headstart.results.description import MAIN, Description, Deviation
from headstart.verify.texts import read_text


class Difference(NamedTuple):
    cause: str
    is_contradiction: bool = False
    """The results name this very study file as theirs, so it was they that were edited."""


def unreflected(study_file: Path, description: Description) -> Difference | None:
    """What the study file says that the results do not."""
    try:
        study = tomllib.loads(read_text(study_file))
        differing = [name for name, said, held in _statements(study, description) if said != held]
    except (InputError, tomllib.TOMLDecodeError, AttributeError, TypeError):
        return Difference("it is no valid study file")
    is_theirs = description.study_fingerprint == toml_fingerprint(study)
    if differing:
        return Difference(f"they differ in {listing(differing)}", is_theirs)
    if description.study_fingerprint and not is_theirs:
        return Difference("it was edited since")
    return None


def _statements(study: Mapping[str, Any], held: Description) -> Iterator[tuple[str, Any, Any]]:
    """A key, its value in the study file, and its value in the results."""

    def stated(place: str, table: Mapping[str, Any], values: Mapping[str, Any]) -> Iterator[Any]:
        yield from ((place + key, table[key], values[key]) for key in table if key in values)

    yield from stated("", study, held.model_dump(include={"title", "article_url"}))
    yield "notes", study.get("notes", {}), held.notes
    data = held.data.model_dump(include={"name", "level", "credit"})
    yield from stated("data.", study.get("data", {}), data)
    yield from stated("protocol.", study.get("protocol", {}), held.protocol)
    baseline = study.get("baseline", {})
    if held.baseline and {"column", "calculator"} & baseline.keys():  # the others name themselves
        yield from stated("baseline.", baseline, {"name": held.baseline.name})
    for model in held.models:
        table, place = study.get("models", {}).get(model.id, {}), f"models.{model.id}."
        yield from stated(place, table, model.model_dump(include={"name", "summary"}))
        if not (model.base or held.study_fingerprint):  # a configuration inherits a deviation
            said = {"reason": None, "protocol": {}, "settings": {}} | table.get("deviation", {})
            yield f"{place}deviation", said, dict(model.deviation or Deviation())
    if not held.study_fingerprint and (main := [r for r in held.planned if r.variant == MAIN]):
        for key, part in {"models": "model", "targets": "target", "sizes": "train_size"}.items():
            planned = {getattr(run, part) for run in main}
            yield f"grid.{key}", set(study.get("grid", {}).get(key, planned)), planned
