from math import sqrt

import numpy as np
from pytest import approx

from reference_impls import adam

OPTIONS = {"lr": 0.1, "betas": (0.6, 0.9), "eps": 0.5}


def test_two_steps(run):
    result = run(adam, 1, [2, -1], **OPTIONS)
    # m = 0.4*2 = 0.8 and v = 0.1*4 = 0.4, which the corrections 0.4 and 0.1 restore to 2 and 4.
    first = 1 - 0.1 * 2 / (sqrt(4) + 0.5)
    # m = 0.6*0.8 - 0.4 and v = 0.9*0.4 + 0.1; the corrections are 1 - 0.36 and 1 - 0.81.
    second = first - 0.1 * (0.08 / 0.64) / (sqrt(0.46 / 0.19) + 0.5)
    assert result.params == approx([first, second])
    assert result.state == approx({"exp_avg": 0.08, "exp_avg_sq": 0.46})


def test_a_constant_gradient_gives_equal_steps(run):
    result = run(adam, 0, [-3] * 20, **OPTIONS)
    assert result.params == approx(np.arange(1, 21) * 0.1 * 3 / (3 + 0.5))


def test_amsgrad_keeps_the_largest_raw_second_moment(run):
    result = run(adam, 1, [2, 0], **OPTIONS, amsgrad=True)
    # v falls from 0.4 to 0.36. The kept 0.4 gets the correction of step 2.
    assert result.param == approx(0.92 - 0.1 * (0.48 / 0.64) / (sqrt(0.4 / 0.19) + 0.5))
    assert result.state == approx({"exp_avg": 0.48, "exp_avg_sq": 0.36, "max_exp_avg_sq": 0.4})


def test_amsgrad_changes_nothing_while_the_second_moment_rises(run):
    plain = run(adam, 1, [1, -2, 3], **OPTIONS)
    assert run(adam, 1, [1, -2, 3], **OPTIONS, amsgrad=True).params == approx(plain.params)
