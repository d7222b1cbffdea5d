import math

import numpy as np
import pytest

from headstart.models.sorf.ridge import Ridge, descend


@pytest.mark.parametrize("rows", [12, 50], ids=["dual", "primal"])
def test_weights_solve_the_normal_equations_for_each_penalty_in_turn(rows):
    random = np.random.default_rng(0)
    features, targets = random.normal(size=(rows, 20)), random.normal(size=rows)
    ridge = Ridge(iter(np.array_split(features, 3)), targets, 20)
    for penalty in (1e-1, 1e-5, 1e-3):
        shift = penalty * np.square(features).sum() / rows * np.eye(20)
        expected = np.linalg.solve(features.T @ features + shift, features.T @ targets)
        assert ridge.weights(penalty) == pytest.approx(expected)


def test_singular_system_has_no_weights():
    assert Ridge([np.ones((3, 4))], np.ones(3), 4).weights(0.0) is None


@pytest.mark.parametrize(("least", "found"), [(-9, 0), (2, 2), (5, 5), (7, 7), (30, 9)])
def test_descend_finds_the_least_loss_and_tries_no_step_twice(least, found):
    tried = []

    def trial(step):
        tried.append(step)
        return abs(step - least), f"result {step}"

    assert descend(trial, 5, range(10)) == (found, f"result {found}")
    assert len(tried) == len(set(tried))


def test_descend_climbs_out_of_failed_trials():
    assert descend(lambda step: (math.inf if step < 6 else step, None), 2, range(10))[0] == 6
