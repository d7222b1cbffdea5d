import pandas as pd
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from headstart.molecules.qm9_price import main
from headstart.study.file import read_study
from tests.conftest import ROOT
from tests.molecules.helpers import EXAMPLE


def test_pyscf_comes_close_to_qm9_and_only_the_pool_is_timed(tmp_path):
    table = pq.read_table(EXAMPLE).slice(0, 4).to_pandas()
    table["origin"] = ["held-out", "pool", "pool", "held-out"]
    table.to_parquet(tmp_path / "few.parquet")
    done = CliRunner().invoke(main, [str(tmp_path / "few.parquet"), str(tmp_path / "price.csv")])
    prices = pd.read_csv(tmp_path / "price.csv")
    assert set(prices["id"]) == set(table["id"][1:3])
    assert prices["kcal_above_qm9"].between(0, 4).all()
    assert f"label_cpu_seconds = {prices['cpu_seconds'].mean():.1f}" in done.output


def test_the_study_states_the_price_that_was_measured():
    measured = pd.read_csv(ROOT / "data" / "label_price.csv")["cpu_seconds"].mean()
    stated = read_study(ROOT / "data" / "study.toml").data.label_cpu_seconds
    assert stated == pytest.approx(measured, abs=0.05)
