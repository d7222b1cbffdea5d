import dataclasses

import numpy as np
import pytest
import torch
from ase.collections import g2

from headstart.errors import InputError
from headstart.models.base import Examples
from headstart.models.sorf.features import orthogonal_rows
from headstart.models.sorf.model import Sorf, SorfSettings
from headstart.molecules.structures import Molecule, Molecules
from headstart.validation import validated

SMALL = SorfSettings(features=512, dimensions=32)


def shaken(count, seed, names=("H2O", "CH4", "CH3OH", "H2CO")):
    """Distorted molecules with a synthetic pair energy and synthetic charges."""
    random = np.random.default_rng(seed)
    molecules, energies = [], []
    for row in range(count):
        atoms = g2[names[row % len(names)]]
        atoms.positions += random.normal(scale=0.04, size=atoms.positions.shape)
        molecules.append(Molecule(str(row), atoms.numbers, atoms.positions))
        distances = atoms.get_all_distances()[np.triu_indices(len(atoms), 1)]
        energies.append(100 * np.exp(-distances).sum() - 40 * len(atoms))
    joined = Molecules.of(molecules)
    return Examples(joined, np.array(energies), np.where(joined.numbers == 1, 0.1, -0.3))


def fitted(training, settings=SMALL, seed=0):
    torch.manual_seed(seed)
    model = Sorf(settings, training.molecules.elements, fast=False)
    model.fit(training, shaken(24, seed=1))
    return model


def error(model, examples):
    predicted = model.predict(examples.molecules, examples.charges)
    return np.abs(predicted - examples.targets_kcal).mean()


@pytest.fixture(scope="module")
def model():
    return fitted(shaken(120, seed=0))


def test_learns_the_effect_of_geometry(model):
    unseen = shaken(40, seed=2)
    by_formula = unseen.targets_kcal.reshape(-1, 4)
    assert error(model, unseen) < 0.1 * np.abs(by_formula - by_formula.mean(axis=0)).mean()


def test_more_molecules_than_features_or_than_the_pilot(monkeypatch):
    monkeypatch.setattr("headstart.models.sorf.features._PILOT_MOLECULES", 30)
    monkeypatch.setattr("headstart.models.sorf.features.BLOCK_MOLECULES", 70)
    settings = SorfSettings(features=128, dimensions=32)
    few, many = (fitted(shaken(count, seed=0), settings) for count in (30, 300))
    assert error(many, shaken(40, seed=2)) < 0.5 * error(few, shaken(40, seed=2))


def test_state_dict_holds_all_that_was_learned(model):
    torch.manual_seed(99)
    copy = Sorf(SMALL, model.elements, fast=False)
    copy.restore(model.state_dict())
    unseen = shaken(8, seed=2)
    assert error(copy, unseen) == error(model, unseen)


def test_prediction_does_not_depend_on_its_batch(model):
    unseen = shaken(500, seed=2)
    together = model.predict(unseen.molecules, unseen.charges)
    for row in (0, 257, 499):
        charges = unseen.charges[unseen.molecules.atoms_of([row])]
        alone = model.predict(unseen.molecules.take([row]), charges)
        assert alone == pytest.approx(together[row], abs=2e-3)


def test_distant_copies_add_up(model):
    one = shaken(1, seed=2)
    water = one.molecules[0]
    positions = np.concatenate([water.positions, water.positions + 20])
    pair = Molecules.of([Molecule("pair", np.tile(water.numbers, 2), positions)])
    single = model.predict(one.molecules, one.charges)
    assert model.predict(pair, np.tile(one.charges, 2)) == pytest.approx(2 * single, abs=2e-3)


def test_sees_charges_and_spin(model):
    one = shaken(1, seed=2)
    triplet = dataclasses.replace(one.molecules, unpaired=np.array([2]))
    plain = model.predict(one.molecules, one.charges)
    assert abs(model.predict(one.molecules, one.charges + 0.3) - plain) > 0.01
    assert abs(model.predict(triplet, one.charges) - plain) > 0.01


def test_element_with_a_single_training_atom():
    training = shaken(41, seed=0, names=("H2O", "CH4", "CH3OH", "H2CO") * 10 + ("CH3Cl",))
    model = fitted(training)
    chlorine = model.projections[-1, :, :].double()
    assert torch.allclose(chlorine.T @ chlorine, torch.eye(30).double(), atol=1e-5)
    assert error(model, training) < 0.5


def test_with_many_elements_it_keeps_few_blocks_and_learns_as_well(model, monkeypatch):
    monkeypatch.setattr("headstart.models.sorf.model._ELEMENTS_WITH_EVERY_BLOCK", 3)
    names = ("H2O", "CH4", "CH3OH", "H2CO") * 10 + ("SiCl4", "NF3", "PH3", "NaCl")
    narrow, unseen = fitted(shaken(132, seed=0, names=names)), shaken(40, seed=2)
    every_block = len(narrow.elements) * SMALL.representation.length(len(narrow.elements))
    assert len(narrow.projections) < every_block / 5
    assert error(narrow, unseen) < 1.5 * error(model, unseen)
    copy = Sorf(SMALL, narrow.elements, fast=False)
    copy.restore(narrow.state_dict())
    assert error(copy, unseen) == error(narrow, unseen)


def test_a_model_kept_with_every_block_is_restored_at_any_number_of_elements(model, monkeypatch):
    monkeypatch.setattr("headstart.models.sorf.model._ELEMENTS_WITH_EVERY_BLOCK", 1)
    assert list(model.state_dict()) == ["projections", "signs", "phases", "width", "weights"]
    copy, unseen = Sorf(SMALL, model.elements, fast=False), shaken(8, seed=2)
    copy.restore(model.state_dict())
    assert error(copy, unseen) == error(model, unseen)


def test_one_element_has_fewer_entries_than_dimensions():
    training = shaken(20, seed=0, names=("H2",))
    model = Sorf(SorfSettings(features=300, dimensions=128), (1,), fast=False)
    model.fit(training, shaken(5, seed=1, names=("H2",)))
    assert error(model, training) < 0.02 * training.targets_kcal.std()


def test_features_approximate_the_local_kernel():
    torch.manual_seed(0)
    examples = shaken(4, seed=0)
    model = fitted(examples, SorfSettings(features=16384, dimensions=64, width=3.0))
    (atoms,) = model._describe(examples.molecules, examples.charges)
    features = model.random_features(atoms, model.frequencies(), 3.0)
    numbers, points = examples.molecules.numbers, atoms.coordinates
    squared = np.square(points[:, None] - points).sum(axis=2)
    member = np.eye(4)[examples.molecules.owner]
    exact = member.T @ ((numbers[:, None] == numbers) * np.exp(-squared / 18)) @ member
    assert features @ features.T == pytest.approx(exact, abs=0.4)
    assert model.details["width"] == 3.0


def test_each_block_of_frequencies_is_orthogonal():
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), size=(3, 2, 16))
    for block in orthogonal_rows(signs).reshape(2, 16, 16):
        assert block @ block.T == pytest.approx(16 * np.eye(16), abs=1e-4)


def test_dimensions_must_be_a_power_of_two():
    with pytest.raises(InputError, match="dimensions: should be a power of two"):
        validated(SorfSettings, {"dimensions": 100}, "study.toml")


def test_both_paths_predict_the_same_with_the_same_weights(model):
    assert Sorf.has_fast_path(SMALL)
    fast = Sorf(SMALL, model.elements, fast=True)
    fast.restore(model.state_dict())
    unseen = shaken(8, seed=2)
    expected = model.predict(unseen.molecules, unseen.charges)
    assert fast.predict(unseen.molecules, unseen.charges) == pytest.approx(expected, abs=2e-3)
