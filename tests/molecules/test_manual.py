import tomllib

import pytest

from headstart.molecules.baselines.settings import BaselineSettings
from headstart.molecules.draws import settle
from headstart.molecules.settings import DataSettings
from headstart.molecules.split_settings import SplitSettings
from tests.conftest import ROOT
from tests.manual import code_blocks
from tests.molecules.helpers import (
    HYDROXIDE,
    WATER,
    baseline_of,
    load_file,
    qm9_rows,
    row_of,
    split_of,
    write_files,
    write_parquet,
    xyz_text,
)

FIRST = tomllib.loads(code_blocks("own-data", "toml")[0])
BASELINES = {
    example["baseline"]["method"]: example
    for example in map(tomllib.loads, code_blocks("baselines", "toml"))
}
GXTB = BASELINES.pop("g-xtb")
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


@pytest.mark.parametrize("example", BASELINES.values(), ids=BASELINES)
def test_the_examples_work(tmp_path, example):
    rows = [{**row, "pbe0": row["energy"] * 0.999} for row in qm9_rows(260, 1)]
    write_parquet(tmp_path / FIRST["data"]["molecules"], rows)
    dataset = load_file(tmp_path, **FIRST["data"])
    baseline = baseline_of(tmp_path, dataset, **example["baseline"])
    settled = settle(dataset, split_of(tmp_path, dataset, **FIRST["split"]), baseline, {0: [10]})
    assert (len(settled.test), len(settled.validation), settled.failures) == (26, 200, ())


def test_the_separate_table_works(tmp_path):
    data = tomllib.loads(code_blocks("own-data", "toml")[1])["data"]
    files = {
        f"{data['molecules']}/{each.id}.xyz": xyz_text([row_of(each, None, id=None)])
        for each in (WATER, HYDROXIDE)
    }
    write_files(tmp_path, files | {data["table"]: code_blocks("own-data", "csv")[0]})
    dataset = load_file(tmp_path, **data)
    assert dataset.molecules.charge.tolist() == [-1, 0]
    assert dataset.seconds("cost", "").tolist() == [360, 720]


def test_the_g_xtb_example_is_valid():
    assert BaselineSettings(**GXTB["baseline"]).method == "g-xtb"
