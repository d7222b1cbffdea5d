import numpy as np
import pytest
import torch
from qmllib.representations import generate_fchl19

from headstart.errors import InputError
from headstart.models.sorf.fchl19 import Fchl19, with_kernels
from headstart.models.sorf.projection import Projection, leading_directions, sample_by_element
from headstart.molecules.structures import Molecules
from tests.models.networks import g2, varied

SETTINGS = Fchl19(two_body_bins=5, three_body_bins=3)
MOLECULES = Molecules.of(varied())
ELEMENTS = MOLECULES.elements
EVERY_BLOCK = np.ones((len(ELEMENTS), len(SETTINGS.block_widths(len(ELEMENTS)))), dtype=bool)


def projection(kept=EVERY_BLOCK):
    return Projection(ELEMENTS, SETTINGS, with_kernels, kept)


def unprojected():
    identity = np.eye(SETTINGS.length(len(ELEMENTS)), dtype=np.float32)
    return projection().coordinates(MOLECULES, np.tile(identity, (len(ELEMENTS), 1)))


def test_blocks_lie_where_qmllib_puts_them_for_the_whole_list_of_elements():
    shape = {"nRs2": 5, "nRs3": 3, "eta2": 0.27, "eta3": 5.6, "rcut": 6.0, "acut": 6.0}
    decays = {"two_body_decay": 2.78, "three_body_decay": 2.1, "three_body_weight": 60.1}
    expected = [
        generate_fchl19(m.numbers.astype(np.int32), m.positions, list(ELEMENTS), **shape, **decays)
        for m in MOLECULES
    ]
    np.testing.assert_allclose(unprojected(), np.concatenate(expected), rtol=1e-5, atol=1e-6)


def test_the_blocks_that_an_element_meets_hold_all_that_its_atoms_see():
    torch.manual_seed(0)
    sample, sampled = sample_by_element(MOLECULES, ELEMENTS)
    narrow = projection(projection().blocks_met(sample, sampled))
    assert narrow.kept.mean() < 0.5
    found, whole = narrow.coordinates(MOLECULES, narrow.fit(sample, 40)), unprojected()
    alike = MOLECULES.numbers[:, None] == MOLECULES.numbers
    np.testing.assert_allclose(alike * (found @ found.T), alike * (whole @ whole.T), atol=1e-4)


def test_an_unlisted_element_is_refused():
    with pytest.raises(InputError, match="element P"):
        projection().coordinates(Molecules.of([g2("PH3")]), np.zeros((1, 1), np.float32))


def test_projection_is_not_centred():
    vectors = np.random.default_rng(0).normal(size=(200, 6)) * [0, 1, 0.01, 0.01, 0.01, 0.01]
    vectors[:, 0] = 5
    torch.manual_seed(0)
    kept = np.square(leading_directions(vectors, 2)).sum(axis=1)
    assert kept == pytest.approx([1, 1, 0, 0, 0, 0], abs=1e-3)
