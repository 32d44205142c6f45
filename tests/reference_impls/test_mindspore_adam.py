from math import sqrt

import numpy as np
from pytest import approx

from reference_impls import adam, mindspore_adam

OPTIONS = {"lr": 0.1, "betas": (0.6, 0.9), "eps": 0.5}
# For the gradients 2 and -1, m is 0.8 then 0.08, and v is 0.4 then 0.46.
FACTORS = np.array(
    [
        0.1 * sqrt(1 - 0.9) / (1 - 0.6) / (0.5 + sqrt(0.4)),
        0.1 * sqrt(1 - 0.81) / (1 - 0.36) / (0.5 + sqrt(0.46)),
    ]
)


def test_two_steps(run):
    result = run(mindspore_adam, 1, [2, -1], **OPTIONS)
    assert result.params == approx(1 - np.cumsum(FACTORS * [0.8, 0.08]))
    assert result.state == approx({"exp_avg": 0.08, "exp_avg_sq": 0.46})


def test_nesterov_averages_the_new_moment_with_the_gradient_once_more(run):
    result = run(mindspore_adam, 1, [2, -1], **OPTIONS, use_nesterov=True)
    assert result.params == approx(1 - np.cumsum(FACTORS * [0.6 * 0.8 + 0.8, 0.6 * 0.08 - 0.4]))
    assert result.state == approx({"exp_avg": 0.08, "exp_avg_sq": 0.46})


def test_it_is_adam_with_eps_divided_by_the_root_of_the_bias_correction(run):
    def rescaled(*tensors, t, eps, **options):
        return adam(*tensors, t=t, eps=eps / sqrt(1 - 0.9**t), **options)

    grads = np.random.default_rng(0).normal(size=10)
    expected = run(rescaled, 1, grads, **OPTIONS).params
    assert run(mindspore_adam, 1, grads, **OPTIONS).params == approx(expected)
