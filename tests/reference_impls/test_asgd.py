import numpy as np
from pytest import approx

from reference_impls import asgd


def test_two_steps(run):
    result = run(asgd, 1, [2, -1], lr=0.1, lambd=2.5, alpha=2, t0=100)
    first = 1 * (1 - 2.5 * 0.1) - 0.1 * 2
    # eta = 0.1 / (1 + 2.5*0.1*1)**2 = 0.064
    second = first * (1 - 2.5 * 0.064) + 0.064
    assert result.params == approx([first, second])
    assert result.state == approx({"ax": second, "eta": 0.1 / 1.5**2, "mu": 1})


def test_the_average_is_the_mean_of_the_iterates_from_two_steps_after_t0(run):
    grads = np.random.default_rng(0).normal(size=12)
    result = run(asgd, 1, grads, lr=0.1, lambd=0.3, alpha=0.75, t0=3)
    assert result.state["ax"] == approx(np.mean(result.params[4:]))  # from step 5


def test_a_new_rate_takes_effect_one_step_late(run):
    result = run(asgd, 0, [1, 1, 1], lr=[0.1, 0.5, 0.5], lambd=0, alpha=0.75, t0=100)
    assert result.params == approx([-0.1, -0.1 - 0.1, -0.2 - 0.5])
