import numpy as np

from headstart.models.sorf.cosines import add_cosines


def test_sums_match_numpy_and_touch_only_their_columns():
    random = np.random.default_rng(0)
    # Multiples of 2⁻¹⁶, so that float32 adds them exactly.
    turns = (random.integers(-(2**20), 2**20, (3, 1001)) / 2**16).astype(np.float32)
    phases = (random.integers(2**16, size=1001) / 2**16).astype(np.float32)
    totals, expected = np.ones((2, 3, 1010))
    add_cosines(totals, np.array([2, 0, 2]), 4, turns, phases)
    np.add.at(expected[:, 4:1005], [2, 0, 2], np.cos(2 * np.pi * (turns + phases).astype(float)))
    np.testing.assert_allclose(totals, expected, rtol=0, atol=5e-7)
