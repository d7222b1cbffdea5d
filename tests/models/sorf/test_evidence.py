import numpy as np
import pytest

from headstart.models.sorf.evidence import most_likely_variances


def test_it_finds_the_spreads_that_made_synthetic_labels_from_poor_guesses():
    random = np.random.default_rng(0)
    strong, weak, absent, fixed = (random.normal(size=(400, n)) for n in (80, 80, 80, 3))
    targets = 3 * strong @ random.normal(size=80) + 0.2 * weak @ random.normal(size=80)
    targets += 100 * fixed.sum(axis=1) + 0.5 * random.normal(size=400)
    kernels = [columns @ columns.T for columns in (strong, weak, absent)]
    variances = most_likely_variances(kernels, 1e4 * fixed @ fixed.T, targets, np.full(4, 0.01))
    assert np.sqrt(variances) == pytest.approx([3, 0.2, 0, 0.5], rel=0.2, abs=0.02)


def test_labels_without_noise_and_repeated_rows_leave_it_finite():
    columns = np.tile(np.random.default_rng(0).normal(size=(20, 5)), (2, 1))
    kernel, targets = columns @ columns.T, 1e6 * columns.sum(axis=1)
    signal, noise = most_likely_variances([kernel], 0 * kernel, targets, np.full(2, 1e-12))
    assert signal == pytest.approx(1e12, rel=0.1)
    assert 0 < noise < 1e-9 * signal
