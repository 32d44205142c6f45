from math import sqrt

import numpy as np
import pytest
from pytest import approx

from reference_impls import muon

OPTIONS = {
    "lr": 0.1,
    "momentum": 0,
    "nesterov": False,
    "ns_coefficients": (2, -1.5, 0.5),
    "ns_steps": 1,
    "eps": 1e-7,
}


def last_update(run, grads, **options):
    start = np.zeros(np.shape(grads[0]))
    params = run(muon, start, grads, **{**OPTIONS, **options}).params
    return -np.diff([start, *params], axis=0)[-1] / 0.1


def test_one_step_with_decoupled_decay(run):
    result = run(muon, np.eye(2), [np.diag([3, -4])], **OPTIONS, weight_decay=2)
    # The norm is 5, so the singular values are 0.6 and 0.8.
    update = [2 * 0.6 - 1.5 * 0.216 + 0.5 * 0.07776, -(2 * 0.8 - 1.5 * 0.512 + 0.5 * 0.32768)]
    assert result.param == approx(0.8 * np.eye(2) - 0.1 * np.diag(update))


@pytest.mark.parametrize("shape", [(3, 5), (4, 4), (5, 3)])
def test_the_iteration_converges_to_the_nearest_orthogonal_matrix(run, shape):
    grad = np.random.default_rng(0).normal(size=shape)
    u, _, vt = np.linalg.svd(grad, full_matrices=False)
    scale = sqrt(5 / 3) if shape == (5, 3) else 1
    assert last_update(run, [grad], ns_steps=20) == approx(scale * u @ vt)


def test_the_buffer_is_a_running_average(run):
    result = run(muon, [[0, 0]], [[[16, 0]], [[0, 16]]], **{**OPTIONS, "momentum": 0.75})
    assert result.state["momentum_buffer"] == approx(np.array([[0.75 * 4, 4]]))


@pytest.mark.parametrize(
    ("nesterov", "direction"), [(False, [3, 4]), (True, [0.75 * 3, 0.75 * 4 + 0.25 * 16])]
)
def test_the_direction(run, nesterov, direction):
    update = last_update(run, [[[16, 0]], [[0, 16]]], momentum=0.75, nesterov=nesterov, ns_steps=0)
    assert update[0] == approx(direction / np.hypot(*direction))


def test_eps_is_a_floor_under_the_norm(run):
    assert last_update(run, [[[3, 4]]], eps=10, ns_steps=0)[0] == approx([0.3, 0.4])


@pytest.mark.parametrize(
    ("adjust_lr_fn", "tall", "wide"),
    [
        (None, 2, 1),
        ("original", 2, 1),
        ("match_rms_adamw", 0.2 * sqrt(8), 0.2 * sqrt(8)),
        ("spectral_unclamped", 2, 1 / 2),
    ],
)
def test_the_shape_scales_the_update_but_not_the_decay(run, adjust_lr_fn, tall, wide):
    for shape, scale in [((8, 2), tall), ((2, 8), wide)]:
        # Normalised, every element is 1/4, and the one singular value, 1, is a fixed point.
        ones = np.ones(shape)
        result = run(muon, ones, [ones], **OPTIONS, weight_decay=2, adjust_lr_fn=adjust_lr_fn)
        assert result.param == approx(0.8 - 0.1 * scale / 4)
