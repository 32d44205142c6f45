from math import sqrt

import numpy as np
import pytest
from pytest import approx

from reference_impls import radam

OPTIONS = {"lr": 0.1, "betas": (0.6, 0.9), "eps": 0.5}


def test_the_first_steps_ignore_the_second_moment(run):
    result = run(radam, 1, [2, -1], **OPTIONS)
    # m is 0.8 then 0.08, and its corrections are 1 - 0.6 and 1 - 0.36.
    assert result.params == approx([1 - 0.1 * 0.8 / 0.4, 0.8 - 0.1 * 0.08 / 0.64])
    assert result.state == approx({"exp_avg": 0.08, "exp_avg_sq": 0.46})


def test_rectifying_starts_once_rho_passes_five(run):
    steps = -np.diff(run(radam, 0, [3] * 6, **OPTIONS).params, prepend=0)
    # rho tends to 2/0.1 - 1 = 19. At step 5 it is 4.58, which the paper would rectify.
    assert steps[:5] == approx([0.1 * 3] * 5)
    correction = 1 - 0.531441  # 0.9**6
    rho = 19 - 12 * 0.531441 / correction  # 5.39
    r = sqrt((rho - 4) * (rho - 2) * 19 / (15 * 17 * rho))
    assert steps[5] == approx(0.1 * r * 3 * sqrt(correction) / (sqrt(9 * correction) + 0.5))


def test_late_steps_are_adams(run):
    params = run(radam, 0, [3] * 300, **OPTIONS).params
    assert params[-2] - params[-1] == approx(0.1 * 3 / (3 + 0.5))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("beta2", [0, 0.5, 0.6])
def test_a_short_average_is_never_rectified(run, beta2):
    # rho stays below 2/(1 - beta2) - 1, which is 1, 3 and 4: there the rectifier is undefined.
    result = run(radam, 0, [3] * 30, **{**OPTIONS, "betas": (0.6, beta2)})
    assert result.param == approx(-30 * 0.1 * 3)
