from math import sqrt

import numpy as np
from pytest import approx

from reference_impls import rmsprop

OPTIONS = {"lr": 0.1, "alpha": 0.75, "eps": 0.5}


def test_two_steps(run):
    result = run(rmsprop, 1, [4, -2], **OPTIONS)
    # v = 0.25*16 = 4, then 0.75*4 + 0.25*4 = 4
    assert result.params == approx([1 - 0.1 * 4 / (2 + 0.5), 0.84 + 0.1 * 2 / (2 + 0.5)])
    assert result.state == approx({"square_avg": 4})


def test_centered_subtracts_the_squared_mean(run):
    result = run(rmsprop, 1, [4, -2], **OPTIONS, centered=True)
    # The mean is 0.25*4 = 1, then 0.75*1 - 0.25*2 = 0.25.
    updates = [4 / (sqrt(4 - 1) + 0.5), -2 / (sqrt(4 - 0.0625) + 0.5)]
    assert result.params == approx(1 - 0.1 * np.cumsum(updates))
    assert result.state == approx({"square_avg": 4, "grad_avg": 0.25})


def test_momentum_sums_the_updates_without_the_rate(run):
    result = run(rmsprop, 1, [4, -2], **{**OPTIONS, "lr": [0.1, 0.5]}, momentum=0.8)
    # The updates are 1.6 and -0.8, so the buffer becomes 0.8*1.6 - 0.8.
    assert result.params == approx([1 - 0.1 * 1.6, 0.84 - 0.5 * 0.48])
    assert result.state == approx({"square_avg": 4, "momentum_buffer": 0.48})


def test_a_constant_gradient_shows_that_there_is_no_bias_correction(run):
    result = run(rmsprop, 0, [3] * 20, **OPTIONS)
    v = 9 * (1 - 0.75 ** np.arange(1, 21))
    assert result.params == approx(-0.1 * np.cumsum(3 / (np.sqrt(v) + 0.5)))


def test_a_centered_variance_that_vanishes_never_rounds_below_zero(run):
    grad = np.linspace(0.1, 3, 50)
    params = run(rmsprop, 0 * grad, [grad] * 200, **OPTIONS, centered=True).params
    assert params[-2] - params[-1] == approx(0.1 * grad / 0.5)
