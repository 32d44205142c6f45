import numpy as np
from pytest import approx

from reference_impls import adamax

OPTIONS = {"lr": 0.1, "betas": (0.6, 0.9), "eps": 0.5}


def test_three_steps(run):
    result = run(adamax, 1, [2, -1, -4], **OPTIONS)
    updates = [
        0.8 / 0.4 / 2.5,  # m = 0.4*2; u = 2 + eps
        0.08 / 0.64 / 2.25,  # m = 0.6*0.8 - 0.4; u = 0.9*2.5, which gets no eps
        -1.552 / 0.784 / 4.5,  # m = 0.6*0.08 - 0.4*4; u = 4 + eps
    ]
    assert result.params == approx(1 - 0.1 * np.cumsum(updates))
    assert result.state == approx({"exp_avg": -1.552, "exp_inf": 4.5})


def test_a_constant_gradient_gives_equal_steps(run):
    result = run(adamax, 0, [-3] * 20, **OPTIONS)
    assert result.params == approx(np.arange(1, 21) * 0.1 * 3 / (3 + 0.5))
