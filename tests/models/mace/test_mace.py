import os
import subprocess
import sys
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch.testing import assert_close

from headstart.models.graph import build_graph
from headstart.models.mace.model import Mace, MaceSettings
from headstart.molecules.structures import Molecule, Molecules

ELEMENTS = (1, 6, 7, 8, 9)
SMALL = MaceSettings(channels=16, harmonic_degree=2, correlation=2, radial_widths=(16,))
UNUSUAL = {
    "odd widths, three layers": MaceSettings(
        cutoff=3.0,
        channels=11,
        harmonic_degree=2,
        feature_degree=2,
        interactions=3,
        correlation=2,
        radial_functions=5,
        radial_widths=(11,),
        readout_width=7,
    ),
    "scalar features": MaceSettings(
        channels=11, harmonic_degree=1, feature_degree=0, radial_widths=()
    ),
    "one linear layer": MaceSettings(channels=11, harmonic_degree=1, interactions=1, correlation=1),
}


def synthetic(*compositions):
    """Atoms scattered at random, some of them beyond the cutoff from each other."""
    generator = np.random.default_rng(0)
    return Molecules.of(
        Molecule("synthetic", np.array(numbers), generator.normal(0, 1.4, (len(numbers), 3)))
        for numbers in compositions
    )


# Unsorted elements, a lone atom, and no nitrogen.
MIXED = synthetic([8, 1, 6, 1, 9, 6, 1], [6], [1, 8, 1], [9, 1])


@contextmanager
def default_type(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@cache
def both_paths(settings, dtype=torch.float32):
    """The stock model, and a fast one that has only its `state_dict` to go by."""
    with default_type(dtype):
        torch.manual_seed(0)
        stock, fast = (Mace(settings, ELEMENTS, fast=fast) for fast in (False, True))
    stock.calibrate(MIXED)
    with torch.no_grad():
        # As initialised, the products of three factors would hardly count.
        for weights in stock.network.products.parameters():
            weights.normal_()
    fast.load_state_dict(stock.state_dict())
    return stock, fast


def energies(model, molecules):
    with default_type(next(model.parameters()).dtype):
        return model(build_graph(molecules, model.settings.cutoff))


# With many atoms, the first layer joins its two linear maps.
@pytest.mark.parametrize(
    ("settings", "dtype", "tolerance", "copies"),
    [pytest.param(MaceSettings(), torch.float32, 2e-5, 1, id="default")]
    + [
        pytest.param(settings, torch.float64, 1e-11, copies, id=f"{name}, {copies} copies")
        for name, settings in UNUSUAL.items()
        for copies in (1, 5)
    ],
)
def test_fast_path_gives_the_librarys_energies_and_gradients(settings, dtype, tolerance, copies):
    assert Mace.has_fast_path(settings)
    molecules = Molecules.of([*MIXED] * copies)
    importance = torch.linspace(-1, 3, len(molecules), dtype=dtype)
    results = []
    for model in both_paths(settings, dtype):
        outputs = energies(model, molecules)
        names, parameters = zip(*model.named_parameters(), strict=True)
        gradients = torch.autograd.grad(outputs, parameters, importance)
        results.append({"energies": outputs, **dict(zip(names, gradients, strict=True))})
    expected, ours = results
    assert ours.keys() == expected.keys()
    for name, values in expected.items():
        size = values.abs().max().item()
        assert size > 0, name
        assert (ours[name] - values).abs().max() <= tolerance * size, name


def test_default_is_mace_torchs_architecture_in_float32():
    stock, fast = both_paths(MaceSettings(), torch.float32)
    assert stock.parameter_count() == fast.parameter_count() == 945_168
    assert energies(stock, MIXED).dtype == torch.float32
    assert torch.get_default_dtype() == torch.float32


def test_a_seed_gives_both_paths_the_same_weights():
    states = []
    for fast in (False, True):
        torch.manual_seed(3)
        states.append(Mace(SMALL, ELEMENTS, fast=fast).state_dict())
    assert_close(*states, rtol=0, atol=0)


def test_neighbour_count_leaves_out_lone_atoms_and_travels_with_the_weights():
    line = np.array([[0, 0, 0], [3, 0, 0], [6, 0, 0], [40, 0, 0]], float)
    molecules = Molecules.of([Molecule("line", np.array([1, 6, 8, 1]), line)])
    trained, restored = Mace(SMALL, ELEMENTS, fast=False), Mace(SMALL, ELEMENTS, fast=False)
    trained.calibrate(molecules)
    restored.load_state_dict(trained.state_dict())
    counts = [float(layer.avg_num_neighbors) for layer in restored.network.interactions]
    assert counts == pytest.approx([4 / 3, 4 / 3])
    trained.calibrate(synthetic([1], [6]))
    assert trained.network.interactions[0].avg_num_neighbors == 1


@pytest.mark.parametrize("fast", [False, True])
class TestEitherPath:
    def test_an_unlisted_element_gets_no_energy(self, fast):
        with pytest.raises(RuntimeError, match="shape"):
            energies(both_paths(SMALL)[fast], synthetic([1, 1], [1, 16, 1]))

    def test_lone_atoms_give_zero_and_teach_nothing(self, fast):
        model = both_paths(SMALL)[fast]
        outputs = energies(model, synthetic([8], [1]))
        assert outputs.tolist() == [0, 0]
        assert not any(g.any() for g in torch.autograd.grad(outputs.sum(), [*model.parameters()]))

    def test_predicting_needs_no_gradient_and_leaves_the_batch_alone(self, fast):
        model, graph = both_paths(SMALL)[fast], build_graph(MIXED, SMALL.cutoff)
        expected = model(graph)
        assert not graph.positions.requires_grad
        with torch.no_grad():
            assert_close(model(graph), expected)


@pytest.mark.parametrize(
    "change", [{"correlation": 4}, {"harmonic_degree": 4}, {"feature_degree": 3}]
)
def test_larger_settings_fall_back_to_the_library(change):
    assert not Mace.has_fast_path(MaceSettings(**change))


def test_features_beyond_the_harmonics_are_refused():
    with pytest.raises(ValidationError, match="feature_degree cannot exceed"):
        MaceSettings(feature_degree=2, harmonic_degree=1)


def test_importing_and_building_are_silent_and_leave_torch_load_safe():
    script = """
import io, os, pathlib, pickle, torch
from headstart.models.mace.model import Mace, MaceSettings
Mace(MaceSettings(channels=4, harmonic_degree=1, correlation=1), (1,), fast=False)
assert "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD" not in os.environ
assert torch.get_default_dtype() == torch.float32
torch.save(pathlib.PurePath("an object"), file := io.BytesIO())
try:
    torch.load(io.BytesIO(file.getvalue()))
except pickle.UnpicklingError:
    print("refused")
"""
    assert "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD" not in os.environ
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("refused\n", "")
