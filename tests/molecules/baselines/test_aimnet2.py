"""The adapter, on a synthetic ensemble in AIMNet2's layout, and on the real one where it is."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from headstart.molecules.baselines.method import NotInstalledError
from headstart.molecules.dataset import read_new_table
from headstart.molecules.settings import DataSettings
from headstart.molecules.structures import Molecules
from headstart.units import KCAL_PER_EV
from tests.conftest import ROOT
from tests.molecules.helpers import HYDROXIDE, HYDROXYL, WATER, baseline_of, row_of, write_parquet

CALCULATOR = "headstart.molecules.baselines.aimnet2:Aimnet2"
WEIGHTS = ROOT / "data" / "aimnet2_wb97m-d3_ens.jpt"


class SyntheticMember(torch.nn.Module):
    def __init__(self, scale):
        super().__init__()
        self.scale = scale

    def forward(self, data: dict[str, torch.Tensor]):
        data["charges"] = self.scale * data["coord"][..., 0]
        data["energy"] = self.scale * (data["charge"] - data["numbers"].sum(1)).double()
        return data


def aimnet2(folder, weights):
    write_parquet(folder / "water.parquet", [row_of(WATER, None)])
    table = read_new_table(folder / "water.parquet", DataSettings())
    settings = {"calculator": CALCULATOR, "arguments": {"weights": weights}}
    return baseline_of(folder, table, method="ase", **settings)


@pytest.fixture
def synthetic(tmp_path):
    ensemble = torch.nn.Module()
    ensemble.models = torch.nn.ModuleList(
        torch.nn.ModuleDict({"module": SyntheticMember(scale)}) for scale in (1.0, 3.0)
    )
    torch.jit.script(ensemble).save(tmp_path / "synthetic.jpt")
    return aimnet2(tmp_path, str(tmp_path / "synthetic.jpt"))


def test_members_are_averaged_and_see_the_charge(synthetic):
    values = synthetic.compute(Molecules.of([WATER, HYDROXIDE]))
    assert values.energy_kcal / KCAL_PER_EV == pytest.approx([2 * (0 - 10), 2 * (-1 - 9)])
    assert values.charges[:3] == pytest.approx(2 * WATER.positions[:, 0])


def test_what_it_was_not_trained_on_fails(synthetic):
    telluride = replace(WATER, id="H2Te", numbers=np.array([52, 1, 1], np.uint8))
    triplet = replace(WATER, id="triplet", unpaired=2)
    failures = synthetic.compute(Molecules.of([telluride, HYDROXYL, triplet])).failures
    assert [each.split("trained on ")[1] for each in failures] == ["Te", *2 * ["open shells"]]


def test_without_its_weights_it_is_not_installed(tmp_path):
    with pytest.raises(NotInstalledError, match=r"absent\.jpt"):
        aimnet2(tmp_path, "absent.jpt")


@pytest.mark.skipif(not WEIGHTS.exists(), reason="the weights are not part of the repository")
def test_the_real_ensemble_gives_the_energy_of_its_own_forward_pass(tmp_path):
    inputs = {
        "coord": torch.tensor(WATER.positions[np.newaxis], dtype=torch.float32),
        "numbers": torch.tensor(WATER.numbers[np.newaxis], dtype=torch.long),
        "charge": torch.zeros(1),
    }
    expected = torch.jit.load(WEIGHTS)(inputs)
    values = aimnet2(tmp_path, str(WEIGHTS)).compute(Molecules.of([WATER]))
    assert values.energy_kcal[0] / KCAL_PER_EV == pytest.approx(expected["energy"].item(), abs=1e-6)
    assert values.charges == pytest.approx(expected["charges"][0].numpy(), abs=1e-6)
