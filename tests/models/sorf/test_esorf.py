from dataclasses import replace

import numpy as np
import pytest
import torch

from headstart.errors import InputError
from headstart.models.base import Examples
from headstart.models.sorf.esorf import Esorf, EsorfSettings
from headstart.models.sorf.model import Sorf, SorfSettings
from headstart.molecules.baselines.electronic import FEATURES
from headstart.molecules.baselines.tight_binding import calculate
from headstart.molecules.composition_fit import CompositionFit
from headstart.molecules.structures import Molecules
from headstart.units import KCAL_PER_HARTREE
from tests.models.networks import with_electronic_structure
from tests.studies import qm9_examples

SMALL = EsorfSettings(features=2048)
PARTS = np.split(np.arange(260), [160, 200])


def residuals(molecules, energy_kcal, parts=PARTS):
    """Training, validation and unseen examples."""
    fit = CompositionFit.fit(molecules.take(parts[0]), energy_kcal[parts[0]])
    every = Examples(molecules, energy_kcal - fit.predict(molecules), molecules.electronic[:, 0])
    return [every.take(rows) for rows in parts]


def gfn2_kcal(molecules):
    by_atom = molecules.electronic[:, FEATURES.index("energy")]
    return KCAL_PER_HARTREE * np.add.reduceat(by_atom, molecules.offsets[:-1])


@pytest.fixture(scope="module")
def qm9():
    every = qm9_examples(260)
    return with_electronic_structure(every.molecules), every.targets_kcal


@pytest.fixture(scope="module")
def delta(qm9):
    molecules, energy_kcal = qm9
    return residuals(molecules, energy_kcal - gfn2_kcal(molecules))


def fitted(training, validation, kind=Esorf, settings=SMALL):
    torch.manual_seed(0)
    model = kind(settings, training.molecules.elements, fast=True)
    model.fit(training, validation)
    return model


def error(model, examples):
    predicted = model.predict(examples.molecules, examples.charges)
    return np.abs(predicted - examples.targets_kcal).mean()


def sorf_error(training, validation, unseen):
    return error(fitted(training, validation, Sorf, SorfSettings(features=2048)), unseen)


def failing(examples, rows):
    molecules, electronic = examples.molecules, examples.molecules.electronic.copy()
    electronic[molecules.atoms_of(rows)] = np.nan
    return replace(examples, molecules=replace(molecules, electronic=electronic))


def test_it_is_more_accurate_than_sorf(delta):
    assert error(fitted(*delta[:2]), delta[2]) < 0.75 * sorf_error(*delta)


def test_it_finds_the_head_start_on_the_direct_target_by_itself(qm9, delta):
    direct = residuals(*qm9)
    assert error(fitted(*direct[:2]), direct[2]) < 1.1 * error(fitted(*delta[:2]), delta[2])


def test_it_learns_ions_and_radicals(qm9):
    """An electron is taken off or a hydrogen atom is, and GFN1-xTB stands in for the reference."""
    changed = list(qm9[0])[:150]
    for row in range(0, 150, 3):
        changed[row] = replace(changed[row], charge=1, unpaired=1)
        if (whole := changed[row + 1]).numbers[-1] == 1:
            rest = {"numbers": whole.numbers[:-1], "positions": whole.positions[:-1]}
            changed[row + 1] = replace(whole, unpaired=1, **rest)
    molecules = with_electronic_structure(Molecules.of(changed))
    reference = np.array([calculate("GFN1-xTB", each).get("energy") for each in changed])
    targets = KCAL_PER_HARTREE * reference - gfn2_kcal(molecules)
    parts = residuals(molecules, targets, np.split(np.arange(150), [100, 120]))
    assert error(fitted(*parts[:2]), parts[2]) < 0.75 * sorf_error(*parts)


def test_a_draw_within_the_pilot_reads_no_validation_label(delta):
    training, validation, unseen = delta
    nonsense = replace(validation, targets_kcal=-validation.targets_kcal)
    assert error(fitted(training, nonsense), unseen) == error(fitted(training, validation), unseen)


@pytest.mark.parametrize("features", [2048, 128], ids=["dual", "primal"])
def test_a_draw_beyond_the_pilot_is_learned_whole(delta, features, monkeypatch):
    training, validation, unseen = delta
    settings = EsorfSettings(features=features)
    at_once = error(fitted(training, validation, settings=settings), unseen)
    monkeypatch.setattr("headstart.models.sorf.features._PILOT_MOLECULES", 60)
    monkeypatch.setattr("headstart.models.sorf.features.BLOCK_MOLECULES", 70)
    assert error(fitted(training, validation, settings=settings), unseen) < 1.25 * at_once


def test_a_molecule_whose_calculation_failed_teaches_nothing_and_gets_the_composition_fit(delta):
    training, validation, unseen = delta
    wild = training.targets_kcal + 1e4 * np.isin(PARTS[0], [3, 50])
    model = fitted(failing(replace(training, targets_kcal=wild), [3, 50]), failing(validation, [0]))
    assert model.details["without_electronic_structure"] == 2
    assert error(model, unseen) < 0.2 * np.abs(unseen.targets_kcal).mean()
    whole = model.predict(unseen.molecules, None)
    partly = model.predict(failing(unseen, [1]).molecules, None)
    assert partly == pytest.approx([whole[0], 0, *whole[2:]], abs=1e-3)
    assert not model.predict(failing(unseen, np.arange(60)).molecules, None).any()


def test_an_element_whose_calculations_all_failed_gets_the_composition_fit(delta):
    training, validation, unseen = delta
    with_nitrogen = np.flatnonzero(training.molecules.total(training.molecules.numbers == 7))
    model = fitted(failing(training, with_nitrogen), validation)
    predicted, molecules = model.predict(unseen.molecules, None), unseen.molecules
    assert np.isfinite(predicted).all()
    assert (predicted == 0).tolist() == (molecules.total(molecules.numbers == 7) > 0).tolist()


def test_a_draw_whose_calculations_all_failed_is_refused(delta):
    with pytest.raises(InputError, match="every training molecule"):
        fitted(failing(delta[0], PARTS[0]), delta[1])
