"""The manual's page on the models says what the code does."""

import json
import re
import tomllib

import pytest

from headstart.models.chemprop.bonds import REACHES, GraphSource
from headstart.models.registry import model_class, model_ids
from tests.conftest import ROOT
from tests.manual import code_blocks

PAGE = (ROOT / "site" / "manual" / "models.md").read_text()


def table(heading):
    """The table whose first heading this is, by the first cell of each row."""
    [body] = re.findall(rf"^\| {heading} \|.*\n\|-.*\n((?:\|.*\n)+)", PAGE, re.MULTILINE)
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in body.splitlines()]
    return {first: rest for first, *rest in rows}


def dotted(values, prefix=""):
    for key, value in values.items():
        yield from dotted(value, f"{key}.") if isinstance(value, dict) else [(prefix + key, value)]


@pytest.mark.parametrize("model", model_ids())
def test_every_setting_is_listed_with_its_default(model):
    listed = {key: json.loads(cells[0] or "null") for key, cells in table(f"`{model}`").items()}
    settings = model_class(model).Settings().model_dump(mode="json")
    if model == "esorf":  # the page refers to SORF's
        sorf = model_class("sorf").Settings().model_dump(mode="json")
        assert settings.pop("representation") == sorf["representation"]
    assert listed == dict(dotted(settings))


def test_the_overview_says_what_each_model_declares():
    listed = {model: [cell == "yes" for cell in cells[1:]] for model, cells in table("Id").items()}
    kinds = {model: model_class(model) for model in model_ids()}
    assert listed == {model: [k.sees_charge_and_spin, k.tuned] for model, k in kinds.items()}


def test_the_sources_of_bond_graphs_are_listed_in_order():
    sources = table("Source")
    assert list(sources) == list(GraphSource)
    assert tuple(map(float, re.findall(r"\d\.\d+", str(sources)))) == REACHES


def test_the_example_sets_valid_settings():
    [example] = code_blocks("models", "toml")
    [(model, entry)] = tomllib.loads(example)["models"].items()
    kind = model_class(model)
    assert kind.Settings(**entry["deviation"]["settings"]) != kind.Settings()
