import numpy as np

from headstart.molecules.composition_fit import CompositionFit
from tests.molecules.helpers import load, qm9_rows


def test_a_fit_of_full_rank_stores_no_formula(tmp_path):
    dataset = load(tmp_path, qm9_rows(20))
    fit = CompositionFit.fit(dataset.molecules, dataset.energy_kcal)
    np.testing.assert_array_equal(fit.spanning, np.eye(4))
    np.testing.assert_allclose(fit.predict(dataset.molecules), dataset.energy_kcal, atol=100)
