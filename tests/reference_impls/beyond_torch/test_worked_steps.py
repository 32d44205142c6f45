"""Steps worked from each paper's formula, in numbers that can be checked on sight."""

import math

import numpy as np
import pytest

from reference_impls import (
    adabelief,
    adam,
    adan,
    ademamix,
    adopt,
    lamb,
    lars,
    lion,
    schedule_free_adamw,
    sgd,
)

GRADS = np.random.default_rng(0).normal(size=(8, 3))
START = [1.0, -2.0, 0.5]


def path(reference, start, grads, lr=1.0, **options):
    """The parameter after each step. `lr` is one rate, or one for each step."""
    param, state, params = np.array(start, float), {}, []
    for t, (rate, grad) in enumerate(zip(np.resize(lr, len(grads)), grads, strict=True), 1):
        param, state = reference(param, np.array(grad, float), state, t=t, lr=rate, **options)
        params.append(param)
    return np.array(params)


def close(expected):
    return pytest.approx(np.array(expected, float), rel=1e-12, abs=1e-14)


def test_lion_steps_by_beta1_and_remembers_by_beta2():
    # After step 1, m = 1. Step 2 follows 0.5 * 1 + 0.5 * -2 < 0 and leaves m = 0.25, so step 3
    # follows 0.5 * 0.25 + 0.5 * -0.2 > 0.
    assert path(lion, 0, [4, -2, -0.2], betas=(0.5, 0.75)) == close([-1, 0, -1])


def test_lion_only_decays_where_there_is_no_gradient():
    assert path(lion, 8, [0, 0], lr=0.5, weight_decay=1) == close([4, 2])


@pytest.mark.parametrize("beta1", [0, 0.6, 1])
def test_schedule_free_is_between_z_and_its_average_weighted_by_squared_rates(beta1):
    rates = 0.5 * np.minimum(np.arange(1, 7) / 3, 1)
    z = 2 - np.cumsum(rates)  # a constant gradient is normalised to 1
    x = np.cumsum(rates**2 * z) / np.cumsum(rates**2)
    options = {"betas": (beta1, 0.9), "eps": 0, "warmup_steps": 3, "bias_correction": "moment"}
    y = path(schedule_free_adamw, 2, [7] * 6, lr=0.5, **options)
    assert y == close(beta1 * x + (1 - beta1) * z)


def test_schedule_free_bias_correction_in_lr_also_scales_the_decay():
    # lr becomes sqrt(1 - 0.75) = 0.5, and the direction 2 / sqrt(0.25 * 4) + 0.5 * 6 = 5.
    options = {"betas": (0.9, 0.75), "eps": 0, "weight_decay": 0.5}
    assert path(schedule_free_adamw, 6, [2], **options) == close([3.5])


def test_schedule_free_waits_while_lr_is_zero():
    assert path(schedule_free_adamw, 2, [1, 1], lr=[0, 0.5], eps=0) == close([2, 1.5])


def test_lamb_rescales_the_update_with_its_decay():
    # The update is (1, -1) + 0.5 * (6, 8) = (4, 3), of norm 5, against the weights' 10.
    after = path(lamb, [6, 8], [[2, -9]], lr=0.5, eps=0, weight_decay=0.5)
    assert after == close([[2, 5]])


def test_lamb_moves_a_tensor_by_lr_of_its_norm():
    params = np.array([START, *path(lamb, START, GRADS, lr=0.1, weight_decay=0.3)])
    moves = np.linalg.norm(np.diff(params, axis=0), axis=1)
    assert moves == close(0.1 * np.linalg.norm(params[:-1], axis=1))


def test_lamb_without_its_ratio_is_adam():
    options = {"lr": 0.1, "betas": (0.6, 0.9), "eps": 0.05}
    without = path(lamb, START, GRADS, always_adapt=False, **options)
    assert without == close(path(adam, START, GRADS, **options))


@pytest.mark.parametrize(("norm_of", "size"), [("each", 6 + 5), ("sum", 5), ("gradient", 6)])
def test_lars_local_rate(norm_of, size):
    # The weights' norm is 10, and the update (-6, 0) + 0.5 * (6, 8) = (-3, 4).
    options = {"trust_coefficient": 0.1, "weight_decay": 0.5, "norm_of": norm_of}
    assert path(lars, [6, 8], [[-6, 0]], **options) == close([[6 + 3 / size, 8 - 4 / size]])


@pytest.mark.parametrize(("lr_in_buffer", "second"), [(True, 1), (False, 4)])
def test_lars_buffer_remembers_the_old_lr(lr_in_buffer, second):
    options = {"momentum": 0.75, "trust_coefficient": 0.5, "lr_in_buffer": lr_in_buffer}
    assert path(lars, 8, [3, 3], lr=[1, 0], **options) == close([4, second])


@pytest.mark.parametrize("reference", [lamb, lars])
def test_weights_that_start_at_zero_take_a_plain_step(reference):
    assert path(reference, [0, 0], [[1, -1]], lr=0.5, eps=0) == close([[-0.5, 0.5]])


def test_lars_for_matrices_leaves_a_vector_to_sgd_without_decay():
    vector = path(lars, START, GRADS, adapt="matrices", weight_decay=0.3)
    assert vector == close(path(sgd, START, GRADS, momentum=0.9))


def test_ademamix_slow_average_is_not_bias_corrected():
    steps = 1 + 3 * (1 - 0.95 ** np.arange(1, 7))
    after = path(ademamix, 0, [2] * 6, betas=(0.6, 0.9, 0.95), alpha=3, eps=0)
    assert after == close(-np.cumsum(steps))


def test_ademamix_without_its_slow_average_is_adamw():
    options = {"lr": 0.1, "eps": 0.05, "weight_decay": 0.3}
    adamw = path(adam, START, GRADS, betas=(0.9, 0.999), decoupled_weight_decay=True, **options)
    assert path(ademamix, START, GRADS, alpha=0, **options) == close(adamw)


def test_adan_starts_each_average_at_its_first_value():
    # Step 2: m = 4, v = 4, n = 0.9 * 2**2 + 0.1 * (6 + 0.75 * 4)**2 = 11.7.
    # Step 3: m = 5, v = 3, n = 0.9 * 11.7 + 0.1 * 6**2 = 14.13.
    steps = [1, (4 + 0.75 * 4) / math.sqrt(11.7), (5 + 0.75 * 3) / math.sqrt(14.13)]
    assert path(adan, 0, [2, 6, 6], betas=(0.5, 0.25, 0.1), eps=0) == close(-np.cumsum(steps))


def test_adan_conventions_for_betas_are_complements():
    decays = path(adan, START, GRADS, betas=(0.98, 0.92, 0.99), betas_are_decays=True)
    assert path(adan, START, GRADS) == close(decays)


@pytest.mark.parametrize(("proximal", "after"), [(True, (7 - 1) / 1.5), (False, 7 * 0.5 - 1)])
def test_adan_decay(proximal, after):
    assert path(adan, 7, [3], eps=0, weight_decay=0.5, proximal=proximal) == close([after])


def test_adopt_normalises_by_earlier_gradients_only():
    # v = 1; then m = 0.5 * 7 / 1 and v = 25; then m = 0.5 * 3.5 + 0.5 * 10 / 5.
    assert path(adopt, 0, [1, 7, 10], betas=(0.5, 0.5), clip_by=None) == close([0, -3.5, -6.25])


@pytest.mark.parametrize(("clip_by", "counts"), [("updates", [1, 2]), ("steps", [2, 3])])
def test_adopt_clips_at_the_fourth_root_of_a_count(clip_by, counts):
    after = path(adopt, 0, [1, 1e3, 1e6], betas=(0, 0.5), clip_by=clip_by)
    assert -np.diff(after) == close(np.array(counts) ** 0.25)


@pytest.mark.parametrize(("eps_in_variance", "s_hat"), [(True, 1 + 2 / 0.25), (False, 1)])
def test_adabelief_eps(eps_in_variance, s_hat):
    # m = 1, and (2 - m)**2 = 1.
    after = path(adabelief, 0, [2], betas=(0.5, 0.75), eps=2, eps_in_variance=eps_in_variance)
    assert after == close([-2 / (math.sqrt(s_hat) + 2)])


@pytest.mark.parametrize("sgd_at_first", [True, False])
def test_adabelief_rectifier_starts_on_step_6(sgd_at_first):
    after = path(adabelief, 0, [2] * 6, rectify=True, degenerated_to_sgd=sgd_at_first)
    steps = -np.diff(after, prepend=0)
    assert steps[:5] == close([2 * sgd_at_first] * 5)
    assert 0 < steps[5] < 1
