from math import sqrt

import numpy as np
from pytest import approx

from reference_impls import adam, sparse_adam

OPTIONS = {"lr": 0.1, "betas": (0.6, 0.9), "eps": 0.5}


def test_eps_is_added_before_the_bias_correction(run):
    result = run(sparse_adam, 1, [2], **OPTIONS)
    # m = 0.4*2 and v = 0.1*4
    assert result.param == approx(1 - 0.1 * sqrt(0.1) / 0.4 * 0.8 / (sqrt(0.4) + 0.5))


def test_only_present_elements_move_and_they_share_the_step_count():
    # The second step of an absent element, a stored zero, and one that is present at last.
    state = {"exp_avg": np.array([0.8, 0.8, 0]), "exp_avg_sq": np.array([0.4, 0.4, 0])}
    present = np.array([False, True, True])
    param, state = sparse_adam(
        np.ones(3), np.array([0, 0, 2]), state, t=2, present=present, **OPTIONS
    )
    assert state["exp_avg"] == approx([0.8, 0.6 * 0.8, 0.4 * 2])
    assert state["exp_avg_sq"] == approx([0.4, 0.9 * 0.4, 0.1 * 4])
    rate = 0.1 * sqrt(1 - 0.81) / (1 - 0.36)
    assert param == approx([1, 1 - rate * 0.48 / (0.6 + 0.5), 1 - rate * 0.8 / (sqrt(0.4) + 0.5)])


def test_with_every_element_present_and_no_eps_it_is_adam(run):
    grads, options = np.random.default_rng(0).normal(size=10), {**OPTIONS, "eps": 0}
    expected = run(adam, 1, grads, **options).params
    assert run(sparse_adam, 1, grads, **options).params == approx(expected)
