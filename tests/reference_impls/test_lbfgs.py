from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

from reference_impls import lbfgs

OPTIONS = {
    "lr": 1,
    "max_iter": 1,
    "max_eval": 1000,
    "tolerance_grad": 0,
    "tolerance_change": 0,
    "history_size": 100,
    "line_search_fn": None,
}


def bowl(*curvatures):
    return lambda x: (x @ (curvatures * x) / 2, curvatures * x)


def rosenbrock(point):
    x, y = point
    valley = y - x * x
    return (1 - x) ** 2 + 100 * valley**2, np.array([2 * (x - 1) - 400 * x * valley, 200 * valley])


def minimise(objective, start, steps=1, **options):
    """The start and the point after each step, and the last state."""
    points, state = [np.array(start, dtype=float)], {}
    for t in range(1, steps + 1):
        x, state = lbfgs(points[-1], objective, state, t=t, **{**OPTIONS, **options})
        points.append(x)
    return points, state


def test_the_first_length_is_divided_by_a_large_gradients_one_norm():
    points, _ = minimise(bowl(1, 4), [2, 1], lr=0.6)
    assert points[1] == approx([2 - 0.6 / 6 * 2, 1 - 0.6 / 6 * 4])


def test_the_first_length_is_the_rate_for_a_small_gradient():
    points, _ = minimise(bowl(1, 4), [0.2, 0.1], lr=0.6)
    assert points[1] == approx([0.2 - 0.6 * 0.2, 0.1 - 0.6 * 0.4])


def test_on_a_parabola_the_second_iteration_is_newtons():
    points, state = minimise(bowl(4), [3], steps=2, lr=0.25)
    # g = 12, so the first step is s = -0.25, and y = -1. The inverse curvature is then s/y.
    assert np.ravel(points) == approx([3, 2.75, 2.75 - 0.25 * 2.75])
    assert np.ravel([state["old_stps"], state["old_dirs"]]) == approx([-0.25, -1])
    assert state["ro"] == approx([1 / 0.25])
    assert state["H_diag"] == approx(0.25)


@pytest.mark.parametrize("history_size", [1, 2, 100])
def test_the_direction_is_that_of_the_dense_bfgs_update(history_size):
    objective = bowl(1, 2, 5, 9)
    points, _ = minimise(objective, [4, -3, 2, 1], steps=5, lr=0.5, history_size=history_size)
    *past, last = points
    pairs = [(b - a, objective(b)[1] - objective(a)[1]) for a, b in pairwise(past)]

    s, y = pairs[-1]
    inverse = np.eye(4) * (s @ y) / (y @ y)
    for s, y in pairs[-history_size:]:
        v = np.eye(4) - np.outer(y, s) / (s @ y)
        inverse = v.T @ inverse @ v + np.outer(s, s) / (s @ y)
    assert last == approx(past[-1] - 0.5 * inverse @ objective(past[-1])[1])


def test_a_pair_with_negative_curvature_is_not_stored():
    points, state = minimise(bowl(-1), [0.5], steps=2, lr=0.5)
    assert np.ravel(points) == approx([0.5, 0.5 * 1.5, 0.75 * 1.5])  # plain gradient steps
    assert state["old_stps"] == []


def test_iterations_carry_on_from_step_to_step():
    together, _ = minimise(bowl(1, 4), [2, 1], max_iter=4, lr=0.5)
    apart, state = minimise(bowl(1, 4), [2, 1], steps=4, lr=0.5)
    assert together[-1] == approx(apart[-1])
    assert state["n_iter"] == 4


# On x*x/2 from 1 with a rate of 1/2, every iteration halves x, which is also the gradient.
@pytest.mark.parametrize(
    ("limit", "iterations", "evaluations"),
    [
        ({"max_iter": 3}, 3, 3),  # the last point is not evaluated
        ({"max_eval": 3}, 2, 3),
        ({"tolerance_grad": 1 / 8}, 3, 4),
        ({"tolerance_grad": 1}, 0, 1),
        ({"tolerance_change": 0.1}, 2, 3),  # the loss falls by 3/8, then by 3/32
        ({"tolerance_change": 1.5}, 0, 1),  # the first slope is only -1
    ],
)
def test_where_it_stops(limit, iterations, evaluations):
    points, state = minimise(bowl(1), [1], **{"lr": 0.5, "max_iter": 10, **limit})
    assert points[-1] == approx([0.5**iterations])
    assert state["func_evals"] == evaluations


def test_it_stops_after_a_short_move_though_the_loss_still_falls():
    points, _ = minimise(bowl(1e4), [1], lr=0.5, max_iter=10, tolerance_change=0.3)
    assert points[-1] == approx([1 - 0.5 - 0.25])


def test_it_stops_after_a_small_fall_of_the_loss_though_the_move_was_long():
    points, _ = minimise(bowl(1), [1], lr=0.25, max_iter=10, tolerance_change=0.23)
    assert points[-1] == approx([0.75])  # the loss fell by (1 - 0.75**2) / 2 = 0.22


def test_each_step_has_a_budget_of_its_own():
    points, _ = minimise(bowl(1), [1], steps=2, lr=0.5, max_iter=10, max_eval=3)
    assert np.ravel(points) == approx([1, 0.5**2, 0.5**4])


def test_the_default_budget_is_a_quarter_more_than_the_iterations():
    def downhill(x):  # no length is ever flat enough, so the search spends all that it is given
        return -np.sum(x + x**3), -1 - 3 * x**2

    options = {"max_iter": 8, "line_search_fn": "strong_wolfe"}
    _, state = minimise(downhill, [0], max_eval=None, **options)
    assert state["func_evals"] == 10 + 1  # as in torch, a search's first trial is not budgeted


def test_the_line_search_corrects_a_length_that_overshoots():
    points, state = minimise(bowl(4), [3], lr=30, line_search_fn="strong_wolfe")
    assert points[1] == approx([0])
    assert state["t"] == approx(3 / 12)


def test_with_the_line_search_it_solves_rosenbrocks_problem():
    options = {"max_iter": 100, "tolerance_grad": 1e-9, "line_search_fn": "strong_wolfe"}
    points, _ = minimise(rosenbrock, [-1.2, 1], **options)
    assert points[-1] == approx([1, 1])


@pytest.mark.parametrize("line_search_fn", [None, "strong_wolfe"])
def test_maximize_minimises_the_negated_objective(line_search_fn):
    options = {"max_iter": 3, "lr": 0.5, "line_search_fn": line_search_fn}
    up, _ = minimise(bowl(-1, -4), [2, 1], maximize=True, **options)
    down, _ = minimise(bowl(1, 4), [2, 1], **options)
    assert np.array_equal(up, down)
