import tomllib

import pytest

from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.draws import settle
from headstart.molecules.settings import DataSettings
from headstart.molecules.split_settings import SplitSettings
from tests.conftest import ROOT
from tests.manual import code_blocks
from tests.molecules.helpers import baseline_of, load_file, qm9_rows, split_of, write_parquet

FIRST = tomllib.loads(code_blocks("own-data", "toml")[0])
GXTB, *BASELINES = map(tomllib.loads, code_blocks("baselines", "toml"))
PAGES = {"data": "own-data", "split": "split", "baseline": "baselines"}


@pytest.mark.parametrize(
    ("table", "kind"),
    [("data", DataSettings), ("split", SplitSettings), ("baseline", BaselineSettings)],
)
def test_every_key_is_in_its_table(table, kind):
    page = (ROOT / "site" / "manual" / f"{PAGES[table]}.md").read_text()
    section = page.split(f"## `[{table}]`")[1].split("\n## ")[0]
    cells = [line.split("|")[1] for line in section.splitlines() if line.startswith("| `")]
    assert {key.strip("` ") for cell in cells for key in cell.split(",")} == set(kind.model_fields)


@pytest.mark.parametrize("example", BASELINES, ids=lambda example: example["baseline"]["name"])
def test_the_examples_work(tmp_path, example):
    rows = [{**row, "pbe0": row["energy"] * 0.999} for row in qm9_rows(260, 1)]
    write_parquet(tmp_path / FIRST["data"]["molecules"], rows)
    dataset = load_file(tmp_path, **FIRST["data"])
    baseline = baseline_of(tmp_path, dataset, **example["baseline"])
    settled = settle(dataset, split_of(tmp_path, dataset, **FIRST["split"]), baseline, {0: [10]})
    assert (len(settled.test), len(settled.validation), settled.failures) == (26, 200, ())


def test_the_g_xtb_example_is_valid():
    assert BaselineSettings(**GXTB["baseline"]).method == "g-xtb"
