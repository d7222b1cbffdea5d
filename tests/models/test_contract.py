"""What every registered model promises, at its default size, on the path that a study takes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from headstart.errors import InputError
from headstart.models.registry import model_class, model_ids
from headstart.molecules.structures import Molecule, Molecules
from headstart.study.file import read_study
from headstart.training.checkpoint import pack, unpack
from headstart.training.learner import Learner, Recipe
from headstart.training.protocol import Protocol
from tests.conftest import ROOT
from tests.models.networks import with_electronic_structure
from tests.studies import qm9_examples, synthetic_charges

EXAMPLE_STUDY = read_study(ROOT / "data" / "study.toml")
TOLERANCE_KCAL = 0.01  # float32 rounding, on targets of about 20


@pytest.fixture(scope="module")
def examples():
    every = qm9_examples(280)
    every = replace(every, molecules=with_electronic_structure(every.molecules))
    parts = np.arange(200), np.arange(200, 220), np.arange(220, 280)
    return tuple(every.take(rows) for rows in parts)


@pytest.fixture(scope="module", params=model_ids())
def model(request):
    return request.param


def fitted(model, training, validation, epochs, seed=0):
    kind = model_class(model)
    rate = EXAMPLE_STUDY.protocol_of(model).learning_rate
    protocol = Protocol(epochs=epochs, min_steps=0, validations=2, batch_size=8, learning_rate=rate)
    fast = kind.has_fast_path(kind.Settings())
    recipe = Recipe(model=model, protocol=protocol, fast=fast, seed=seed)
    learner = Learner.build(recipe, training.molecules.elements)
    learner.fit(training, validation)
    return learner


@pytest.fixture(scope="module")
def learner(model, examples):
    return fitted(model, *examples[:2], epochs=30)


@pytest.fixture(scope="module")
def few(examples):
    return list(examples[2].molecules)[:12]


def predict(learner, molecules):
    molecules = Molecules.of(molecules)
    if learner.model.uses_electronic_structure:
        molecules = with_electronic_structure(molecules)
    return learner.predict(molecules, synthetic_charges(molecules))


def assert_unchanged(learner, before, after):
    expected = predict(learner, before)
    assert expected.std() > 100 * TOLERANCE_KCAL
    np.testing.assert_allclose(predict(learner, after), expected, rtol=0, atol=TOLERANCE_KCAL)


def test_it_learns_real_molecules(learner, examples):
    unseen = examples[2]
    error = np.abs(predict(learner, unseen.molecules) - unseen.targets_kcal).mean()
    assert error < 0.8 * np.abs(unseen.targets_kcal).mean()


def test_rotation_changes_nothing(learner, few):
    turn = Rotation.random(rng=1)
    assert_unchanged(learner, few, [replace(m, positions=turn.apply(m.positions)) for m in few])


def test_translation_changes_nothing_even_far_away(learner, few):
    shift = np.array([1e4, -3e3, 7.5])
    assert_unchanged(learner, few, [replace(m, positions=m.positions + shift) for m in few])


def test_atom_order_changes_nothing(learner, few):
    orders = [np.random.default_rng(2).permutation(len(m.numbers)) for m in few]
    shuffled = [
        replace(m, numbers=m.numbers[order], positions=m.positions[order])
        for m, order in zip(few, orders, strict=True)
    ]
    assert_unchanged(learner, few, shuffled)


def test_a_prediction_does_not_depend_on_its_batch(learner, few):
    alone = [predict(learner, [molecule])[0] for molecule in few]
    np.testing.assert_allclose(predict(learner, few[::-1])[::-1], alone, atol=TOLERANCE_KCAL)


def test_a_single_atom_and_a_diatomic_work_alone_and_last_in_a_batch(learner, few):
    atom = Molecule("C", np.array([6]), np.zeros((1, 3)))
    diatomic = Molecule("CO", np.array([6, 8]), np.array([[0, 0, 0], [0, 0, 1.13]]))
    alone = [*predict(learner, [diatomic]), *predict(learner, [atom])]
    assert np.isfinite(alone).all()
    together = predict(learner, [few[0], diatomic, atom])
    np.testing.assert_allclose(together[1:], alone, atol=TOLERANCE_KCAL)


def test_an_element_never_seen_is_refused(learner, few):
    stranger = Molecule("acid", np.array([1, 17]), np.array([[0, 0, 0], [0, 0, 1.27]]))
    with pytest.raises(InputError, match=r"acid.* Cl"):
        predict(learner, [few[0], stranger])


def test_a_stored_model_predicts_the_same(learner, few, tmp_path):
    (tmp_path / "model.pt").write_bytes(pack(learner.state()))
    loaded = Learner.from_state(unpack(tmp_path / "model.pt"))
    np.testing.assert_array_equal(predict(loaded, few), predict(learner, few))


def test_the_seed_decides_the_errors(model, examples):
    training = examples[0].take(np.arange(24))
    first, again, other = (
        predict(fitted(model, training, training, epochs=2, seed=seed), training.molecules)
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
