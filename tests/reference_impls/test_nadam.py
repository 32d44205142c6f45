from math import sqrt

import numpy as np
from pytest import approx

from reference_impls import nadam

OPTIONS = {"lr": 0.1, "betas": (0.6, 0.9), "eps": 0.5}


def test_two_steps(run):
    result = run(nadam, 1, [2, -1], **OPTIONS, momentum_decay=2)
    mu1, mu2, mu3 = 0.6 * (1 - 0.96**2 / 2), 0.6 * (1 - 0.96**4 / 2), 0.6 * (1 - 0.96**6 / 2)
    # m is 0.8 then 0.08, and v is 0.4 then 0.46.
    first = (mu2 * 0.8 / (1 - mu1 * mu2) + 2) / (sqrt(0.4 / 0.1) + 0.5)
    look_ahead = mu3 * 0.08 / (1 - mu1 * mu2 * mu3) - (1 - mu2) / (1 - mu1 * mu2)
    second = look_ahead / (sqrt(0.46 / 0.19) + 0.5)
    assert result.params == approx([1 - 0.1 * first, 1 - 0.1 * (first + second)])
    assert result.state == approx({"exp_avg": 0.08, "exp_avg_sq": 0.46, "mu_product": mu1 * mu2})


def test_a_constant_gradient_once_the_momentum_has_warmed_up(run):
    result = run(nadam, 0, [3] * 20, **OPTIONS, momentum_decay=1e4)
    t = np.arange(1, 21)  # mu = beta1 throughout, and m = (1 - beta1**t) * g
    weight = 0.6 * (1 - 0.6**t) / (1 - 0.6 ** (t + 1)) + 0.4 / (1 - 0.6**t)
    assert result.params == approx(-0.1 * np.cumsum(weight * 3 / (3 + 0.5)))


def test_without_momentum_decay_the_momentum_stays_at_half_of_beta1(run):
    assert run(nadam, 0, [3] * 4, **OPTIONS, momentum_decay=0).state["mu_product"] == approx(0.3**4)
