import pickle
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

from headstart.errors import InputError
from headstart.models.registry import model_class
from headstart.training.checkpoint import Checkpoint, unpack
from headstart.training.learner import Learner, Recipe
from headstart.training.loop import runs_within
from headstart.training.optimiser import DivergedError, Optimiser
from headstart.training.protocol import Protocol
from headstart.workers.meter import Meter
from tests.studies import qm9_examples


@pytest.fixture(scope="module")
def examples():
    every = qm9_examples(48)
    return every.take(np.arange(40)), every.take(np.arange(40, 48))


def build(model="mpnn", **protocol):
    kind = model_class(model)
    protocol = Protocol(**{"epochs": 3, "min_steps": 0, "validations": 3} | protocol)
    recipe = Recipe(model=model, protocol=protocol, fast=kind.has_fast_path(kind.Settings()))
    return Learner.build(recipe, (1, 6, 7, 8, 9))


class StopAtStep(Checkpoint):
    """Saves at one step, and is then interrupted."""

    def __init__(self, path, step):
        super().__init__(path)
        self.countdown = step

    @property
    def due(self):
        self.countdown -= 1
        return self.countdown == 0

    def save(self, state):
        super().save(state)
        raise KeyboardInterrupt


@pytest.mark.parametrize("model", ["schnet", "mace", "spookynet", "chemprop", "mpnn"])
def test_a_resumed_run_ends_as_an_uninterrupted_one(model, examples, tmp_path):
    whole = build(model)
    expected = whole.fit(*examples)
    for steps in (2, 5):  # within an epoch; the second time, after a validation too
        with pytest.raises(KeyboardInterrupt):
            build(model).fit(*examples, checkpoint=StopAtStep(tmp_path / "c.pt", steps))
    assert unpack(tmp_path / "c.pt")["optimiser"]["steps"] == 7
    resumed = build(model)
    assert resumed.fit(*examples, checkpoint=Checkpoint(tmp_path / "c.pt")) == expected
    molecules = examples[1].molecules
    np.testing.assert_array_equal(resumed.predict(molecules), whole.predict(molecules))


def test_a_checkpoint_with_a_zeroed_block_changes_no_result(examples, tmp_path):
    path = tmp_path / "c.pt"
    with pytest.raises(KeyboardInterrupt):
        build().fit(*examples, checkpoint=StopAtStep(path, 4))
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    assert any(content[middle : middle + 4096])
    content[middle : middle + 4096] = bytes(4096)
    path.write_bytes(content)
    assert Checkpoint(path).load() is None
    assert build().fit(*examples, checkpoint=Checkpoint(path)) == build().fit(*examples)


def test_each_validation_is_recorded(examples):
    outcome = build().fit(*examples)
    assert outcome.history_steps == (3, 6, 9)
    assert len(set(outcome.history_mae)) == 3
    assert min(outcome.history_mae) == outcome.validation_mae


def test_the_default_dtype_of_the_process_changes_no_result(examples):
    """A calculator that ran in the same worker may have set it."""
    expected = build().fit(*examples)
    torch.set_default_dtype(torch.float64)
    try:
        learner = build()
        assert learner.fit(*examples) == expected
        assert np.isfinite(learner.predict(examples[1].molecules)).all()
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("model", ["spookynet", "mpnn"])
def test_a_step_in_several_passes_is_the_whole_step(model, examples, monkeypatch):
    def fitted():
        learner, atoms = build(model, epochs=2), []
        learner.model.register_forward_pre_hook(
            lambda network, batch: atoms.append(network.training * len(batch[0].numbers))
        )
        learner.fit(*examples)
        return learner.predict(examples[1].molecules), max(atoms)

    whole, most_atoms = fitted()
    monkeypatch.setattr("headstart.training.loop.MEMORY_UNITS_PER_PASS", 700)
    in_passes, fewer_atoms = fitted()
    assert fewer_atoms < most_atoms / 3
    np.testing.assert_allclose(in_passes, whole, rtol=0, atol=1e-3 * whole.std())


def test_runs_keep_within_their_limit():
    loads = np.array([9, 2, 3, 1, 9, 5])
    assert [loads[run].tolist() for run in runs_within(loads, 5)] == [[9], [2, 3], [1], [9], [5]]


def test_cpu_time_is_carried_over(examples, tmp_path):
    before, after = Meter(), Meter()
    before.set(1000.0, 2000.0)
    with pytest.raises(KeyboardInterrupt):
        build().fit(*examples, before, StopAtStep(tmp_path / "c.pt", 2))
    build().fit(*examples, after, Checkpoint(tmp_path / "c.pt"))
    assert 1000 < after.cpu_seconds < 2000 < after.wall_seconds


def test_the_meter_counts_children_and_not_waiting():
    burn = "import time\nwhile time.process_time() < 0.3: pass"
    meter = Meter()
    subprocess.run([sys.executable, "-c", burn], check=True)
    time.sleep(0.3)
    assert 0.25 < meter.cpu_seconds < meter.wall_seconds - 0.2
    counted = meter.cpu_seconds
    with meter.paused():
        subprocess.run([sys.executable, "-c", burn], check=True)
    assert meter.cpu_seconds < counted + 0.2


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize(
    "save", [torch.save, lambda state, path: path.write_bytes(pickle.dumps(state, 2))]
)
def test_a_checkpoint_cannot_run_code(save, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # as importing MACE does
    save({"network": Trap(tmp_path / "sprung")}, tmp_path / "c.pt")
    with pytest.raises(InputError, match="more than tensors"):
        unpack(tmp_path / "c.pt")
    assert Checkpoint(tmp_path / "c.pt").load() is None
    assert not (tmp_path / "sprung").exists()


def test_training_stops_early_and_keeps_the_best_weights(examples):
    training = examples[0]
    contrary = type(training)(training.molecules, -training.targets_kcal)
    learner = build(epochs=20, validations=10, patience=2)
    outcome = learner.fit(training, contrary)
    assert outcome.early_stopped
    assert outcome.epochs == 14  # the second validation of the second half
    error = np.abs(learner.predict(contrary.molecules) - contrary.targets_kcal).mean()
    assert error == pytest.approx(outcome.validation_mae)


def test_a_small_draw_gets_more_epochs(examples):
    outcome = build(epochs=1, min_steps=10, patience=9).fit(*examples)
    assert (outcome.epochs, outcome.early_stopped) == (4, False)


def test_a_runaway_is_an_error(examples):
    with pytest.raises(DivergedError):
        build(learning_rate=1e6).fit(*examples)


def test_a_step_is_adam_with_clipping_and_a_warmed_up_average():
    torch.manual_seed(0)
    ours, plain = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    plain.load_state_dict(ours.state_dict())
    optimiser = Optimiser(ours, Protocol(learning_rate=0.1, warmup=0.25), total_steps=8)
    adam, average = torch.optim.Adam(plain.parameters()), plain.weight.detach().clone()
    rates = [0.05, 0.1, *(0.05 * (1 + np.cos(np.pi * n / 6)) for n in range(6))]
    for step, rate in enumerate(rates):
        inputs = torch.randn(4, 3) * (step + 0.1)
        optimiser.step([ours(inputs).square().mean()])
        adam.zero_grad()
        plain(inputs).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 1.0)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        average.lerp_(plain.weight.detach(), 1 - (1 + step) / (10 + step))
    with optimiser.averaged():
        torch.testing.assert_close(ours.weight, average)
    torch.testing.assert_close(ours.weight, plain.weight)
