from math import sqrt

import numpy as np
import pytest
from pytest import approx

from reference_impls import adafactor

OPTIONS = {"lr": 0.1, "beta2_decay": -2, "eps": (None, 1e-3), "d": 10}


def update(run, grads, **options):
    """The last step's update. While the parameter's RMS is below `eps[1]`, the step size is 1."""
    options = {**OPTIONS, "eps": (options.pop("eps1", None), 10), **options}
    start = np.zeros(np.shape(grads[0]))
    return -np.diff([start, *run(adafactor, start, grads, **options).params], axis=0)[-1]


def test_two_steps_of_a_vector(run):
    result = run(adafactor, [1, 7], [[2, -4], [6, 4]], **OPTIONS)
    # beta2 = 0, so the update is the gradient's sign. The parameter's RMS is sqrt(50/2) = 5.
    assert result.params[0] == approx([1 - 0.1 * 5, 7 + 0.1 * 5])
    # beta2 = 1 - 2**-2, so v = 0.75*(4, 16) + 0.25*(36, 16)
    assert result.state["variance"] == approx([12, 16])
    alpha = 0.1 * sqrt((0.5**2 + 7.5**2) / 2)
    assert result.params[1] == approx([0.5 - alpha * 6 / sqrt(12), 7.5 - alpha * 4 / sqrt(16)])


def test_a_matrix_keeps_the_means_of_its_rows_and_columns(run):
    grad = np.array([[1, 2, 2], [3, 0, 6]])
    # The squares are (1, 4, 4) and (9, 0, 36). v is row * column / mean(3, 15).
    v = np.outer([3, 15], [5, 2, 20]) / 9
    assert update(run, [grad]) == approx(grad / np.sqrt(v))

    state = run(adafactor, np.ones((2, 3)), [grad, 3 * grad], **OPTIONS).state
    # 0.75*1 + 0.25*9 = 3 times the first step's
    assert state["row_var"] == approx(np.array([[9], [45]]))
    assert state["col_var"] == approx(np.array([[15, 6, 60]]))


def test_factoring_loses_nothing_of_a_gradient_of_rank_one(run):
    grad = np.outer([1, -2], [3, 4, -5])
    assert update(run, [grad]) == approx(np.sign(grad))


def test_leading_dimensions_are_factored_separately(run):
    grad = np.random.default_rng(0).normal(size=(3, 2, 4))
    assert update(run, [grad]) == approx(np.array([update(run, [matrix]) for matrix in grad]))


def test_the_update_is_clipped_to_an_rms_of_d(run):
    # The signs (1, -1, 0, 0) have an RMS of sqrt(1/2).
    assert update(run, [[2, -3, 0, 0]], d=0.5) == approx(np.array([1, -1, 0, 0]) * 0.5 / sqrt(0.5))


def test_the_relative_step_is_at_most_the_inverse_root_of_the_step_count(run):
    grads = [[1], [-1], [1], [-1]]
    assert update(run, grads[:2], lr=0.6) == approx([-10 * 0.6])
    assert update(run, grads, lr=0.6) == approx([-10 / sqrt(4)])


@pytest.mark.parametrize("options", [{"eps1": 0.5}, {"machine_eps": 0.5}])
def test_eps1_is_a_floor_under_the_root_of_the_variance(run, options):
    assert update(run, [[0.1, 2]], **options) == approx([0.1 / 0.5, 2 / 2])


def test_eps1_is_a_floor_under_the_mean_of_the_rows_not_their_sum(run):
    # Rows and columns have the mean 0.16, so v = 0.16 * 0.16 / 0.2. Their sums are above 0.2.
    assert update(run, [np.full((2, 2), 0.4)], eps1=0.2) == approx(0.4 / sqrt(0.128))


def test_decay_is_decoupled_and_follows_the_choice_of_step_size(run):
    result = run(adafactor, [1, 7], [[2, -4]], **OPTIONS, weight_decay=2)
    assert result.param == approx([0.8 * 1 - 0.1 * 5, 0.8 * 7 + 0.1 * 5])
    assert result.state["variance"] == approx([4, 16])
