from math import sqrt

import numpy as np
from pytest import approx

from reference_impls import adamw

OPTIONS = {"lr": 0.1, "betas": (0.6, 0.9), "eps": 0.5, "weight_decay": 3}


def test_two_steps_with_amsgrad(run):
    result = run(adamw, 1, [2, 0], **OPTIONS, amsgrad=True)
    # Each step first keeps 1 - 0.1*3 of the parameter. The moments never see the decay.
    first = 0.7 * 1 - 0.1 * 2 / (sqrt(4) + 0.5)
    second = 0.7 * first - 0.1 * (0.48 / 0.64) / (sqrt(0.4 / 0.19) + 0.5)
    assert result.params == approx([first, second])
    assert result.state == approx({"exp_avg": 0.48, "exp_avg_sq": 0.36, "max_exp_avg_sq": 0.4})


def test_zero_gradients_leave_a_geometric_decay(run):
    assert run(adamw, 5, [0] * 10, **OPTIONS).params == approx(5 * 0.7 ** np.arange(1, 11))


def test_a_constant_gradient_settles_where_the_decay_balances_the_step(run):
    assert run(adamw, 5, [2] * 80, **OPTIONS).param == approx(-2 / (2 + 0.5) / 3)
