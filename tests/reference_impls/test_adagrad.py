import numpy as np
from pytest import approx

from reference_impls import adagrad


def test_two_steps(run):
    result = run(adagrad, 1, [3, -4], lr=0.1, eps=1)
    # The sums are 9 and 9 + 16.
    assert result.params == approx([1 - 0.1 * 3 / (3 + 1), 0.925 + 0.1 * 4 / (5 + 1)])
    assert result.state == approx({"sum": 25})


def test_the_sum_starts_at_the_initial_accumulator_value(run):
    result = run(adagrad, 1, [3, -12], lr=0.1, eps=0, initial_accumulator_value=16)
    # The sums are 16 + 9 and 25 + 144.
    assert result.params == approx([1 - 0.1 * 3 / 5, 0.94 + 0.1 * 12 / 13])


def test_the_rate_decays_from_the_second_step(run):
    result = run(adagrad, 0, [3, 4, 12], lr=0.1, eps=0, lr_decay=0.5)
    assert result.param == approx(-0.1 * (3 / 3 + 4 / 5 / 1.5 + 12 / 13 / 2))


def test_a_constant_gradient_gives_steps_of_one_over_root_t(run):
    result = run(adagrad, 0, [7] * 20, lr=0.1, eps=0)
    assert result.params == approx(-0.1 * np.cumsum(np.arange(1, 21) ** -0.5))
