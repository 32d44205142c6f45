import numpy as np
from pytest import approx

from reference_impls import rprop

OPTIONS = {"lr": 0.1, "etas": (0.4, 1.5), "step_sizes": (0.01, 0.3)}


def steps(run, grads, **options):
    return -np.diff(run(rprop, 0, grads, **{**OPTIONS, **options}).params, prepend=0)


def test_the_step_grows_while_the_sign_holds_up_to_the_largest_size(run):
    assert steps(run, [5, 0.01, 2, 7, 1]) == approx([0.1, 0.1 * 1.5, 0.15 * 1.5, 0.3, 0.3])


def test_a_change_of_sign_shrinks_the_step_and_sits_one_out(run):
    assert steps(run, [5, -2, -2, -2]) == approx([0.1, 0, -0.1 * 0.4, -0.04 * 1.5])
    assert run(rprop, 0, [5, -2], **OPTIONS).state == approx({"prev": 0, "step_size": 0.04})


def test_the_step_shrinks_down_to_the_smallest_size(run):
    assert steps(run, [1, -1] * 4)[::2] == approx([0.1, 0.1 * 0.4, 0.04 * 0.4, 0.01])


def test_a_zero_gradient_keeps_the_size(run):
    assert steps(run, [1, 0, -1]) == approx([0.1, 0, -0.1])


def test_the_initial_size_is_clamped_too(run):
    assert steps(run, [1], lr=5) == approx([0.3])
    assert steps(run, [1], lr=1e-4) == approx([0.01])


def test_a_later_rate_is_ignored(run):
    assert steps(run, [1, 1], lr=[0.1, 0.02]) == approx([0.1, 0.15])
