"""What only a GPU can show. Each network takes about a minute to compile."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from headstart.models import fused
from headstart.models.mace.model import Mace
from headstart.models.mpnn.model import Mpnn
from headstart.results.file import read_results
from headstart.training.checkpoint import Checkpoint, pack, unpack
from headstart.training.learner import Learner, Recipe
from headstart.training.optimiser import DivergedError
from headstart.training.protocol import Protocol
from tests.models.networks import g2
from tests.studies import headstart, qm9_examples, write_study
from tests.training.gradients import KINDS, assert_stock_gradients
from tests.training.interrupting import StopAtStep

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.fixture(scope="module")
def examples():
    every = qm9_examples(48)
    return every.take(np.arange(40)), every.take(np.arange(40, 48))


def build(device="cuda", **protocol):
    protocol = Protocol(**{"epochs": 3, "min_steps": 0, "validations": 3} | protocol, device=device)
    return Learner.build(Recipe(model="mpnn", protocol=protocol, fast=True), (1, 6, 7, 8, 9))


@pytest.mark.parametrize("kind", KINDS)
def test_captured_passes_have_the_stock_gradients(kind):
    assert assert_stock_gradients(kind, "cuda") == [1, 1, 1]
    molecules = [*[g2("C6H6")] * 4, *[g2("H2O")] * 200]
    assert assert_stock_gradients(kind, "cuda", molecules, [range(4)], batch_size=4)[0] > 1


@pytest.mark.parametrize("kind", [Mace, Mpnn])
def test_so_they_have_without_cuequivariance(kind, monkeypatch):
    monkeypatch.setattr(fused, "LIBRARIES", ())
    assert_stock_gradients(kind, "cuda")


def test_a_run_ends_as_on_the_cpu_also_when_resumed(examples, tmp_path):
    expected = build("cpu").fit(*examples)
    with pytest.raises(KeyboardInterrupt):
        build().fit(*examples, checkpoint=StopAtStep(tmp_path / "c.pt", 5))
    assert unpack(tmp_path / "c.pt")["optimiser"]["steps"] == 5
    learner = build()
    for outcome in (
        build().fit(*examples),
        learner.fit(*examples, None, Checkpoint(tmp_path / "c.pt")),
    ):
        assert outcome.history_steps == expected.history_steps
        assert outcome.history_mae == pytest.approx(expected.history_mae, rel=1e-3)

    (tmp_path / "model.pt").write_bytes(pack(learner.state()))
    molecules = examples[1].molecules
    on_cpu = Learner.from_state(unpack(tmp_path / "model.pt")).predict(molecules)
    np.testing.assert_allclose(on_cpu, learner.predict(molecules), atol=1e-3 * on_cpu.std())


def test_a_run_stops_early_as_on_the_cpu(examples):
    contrary = replace(examples[0], targets_kcal=-examples[0].targets_kcal)
    outcome = build(epochs=20, validations=10, patience=2).fit(examples[0], contrary)
    assert (outcome.early_stopped, outcome.epochs) == (True, 14)


def test_a_runaway_is_an_error_and_leaves_no_checkpoint(examples, tmp_path):
    training, validation = examples
    poisoned = replace(training, targets_kcal=np.full(40, np.nan))
    with pytest.raises(DivergedError, match=r"not finite at step 1$"):
        build().fit(poisoned, validation, checkpoint=StopAtStep(tmp_path / "c.pt", 2))
    assert not (tmp_path / "c.pt").exists()
    with pytest.raises(DivergedError):
        build(learning_rate=1e6).fit(*examples)


def test_two_workers_run_a_study_and_are_charged_for_no_compilation(tmp_path):
    study = write_study(tmp_path, ["mpnn"], ["direct"], seeds=[0, 1, 2])
    study.write_text(study.read_text().replace("[protocol]", '[protocol]\ndevice = "cuda"'))
    headstart("run", study, "--workers", 2)
    runs = read_results(tmp_path / "results.parquet").runs
    assert [(run.status, run.device, run.path) for run in runs] == [("ok", "cuda", "fast")] * 3
    assert max(run.device_seconds for run in runs) < max(run.setup_cpu_seconds for run in runs)
    assert "triton" in runs[0].versions
    assert (
        "and one GPU"
        in headstart("run", study, "--dry-run", "--output", tmp_path / "x.parquet").output
    )
