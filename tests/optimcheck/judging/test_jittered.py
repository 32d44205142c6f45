import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from optimcheck.core.formats import FORMATS, rounded
from optimcheck.judging.jittered import Jittering, value_and_allowance
from optimcheck.judging.precision import Precision
from optimcheck.scenarios import objective


def jittered(values, dtype="float32", seed=0):
    arithmetic = Jittering(Precision(FORMATS[dtype], None, None), np.random.default_rng(seed))
    return arithmetic.tensor(values)


def orthogonalized(xp, x):
    x = x / xp.linalg.norm(x)
    for _ in range(4):
        x = 1.5 * x - 0.5 * (x @ x.T) @ x
    return x


def matrix(seed, dtype="float32"):
    return rounded(np.random.default_rng(seed).standard_normal((4, 6)), dtype)


def test_no_run_of_a_square_turns_negative():
    x = jittered(np.linspace(1, 2, 4000), "bfloat16")
    near_zero = x * 3 - x * 2.99
    assert np.isfinite(value_and_allowance(np.sqrt(near_zero * near_zero), 2**-8)[1]).all()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(seed=st.integers(0, 2**32))
def test_the_spread_contains_an_iteration_and_stays_narrow(dtype, seed):
    x, unit = matrix(seed, dtype), FORMATS[dtype].unit
    value, allowed = value_and_allowance(orthogonalized(np, jittered(x, dtype)), unit)
    got = orthogonalized(torch, torch.tensor(x).to(getattr(torch, dtype))).double().numpy()

    np.testing.assert_allclose(value, orthogonalized(np, x), rtol=1e-9)
    assert np.all(abs(got - value) <= allowed)
    assert allowed.max() < 40 * unit


def test_the_allowance_for_one_rounding_hardly_depends_on_the_draw():
    allowed = [value_and_allowance(jittered(1.0, seed=s) * 3 - 3, 0.0)[1] for s in range(300)]
    assert min(allowed) > 0.6 * max(allowed)


def test_the_loss_near_its_optimum_shows_a_rounding_of_the_parameter():
    """Otherwise it has no spread, but jumps in the optimizer's run now and then."""
    x = 1.001 + np.arange(9) * np.spacing(1.0)
    assert np.allclose(np.diff(objective.losses(x, 1.0)), 1.5e-3 * np.spacing(1.0), 0.01, 0)


def test_the_same_seed_gives_the_same_runs():
    first, again, other = ((jittered(matrix(0), seed=seed) * 3).runs for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    "exact", [np.negative, abs, np.transpose, np.max, lambda x: np.maximum(x, 0), lambda x: x[1:]]
)
def test_an_exact_operation_adds_no_spread(exact):
    assert np.all(exact(jittered(matrix(0))).runs == exact(matrix(0)))


@pytest.mark.parametrize(
    "function",
    [
        np.median,
        np.tanh,
        lambda x: np.linalg.svd(x)[1],
        lambda x: x.sum(axis=0),
        lambda x: x * x[0],
    ],
)
def test_any_function_keeps_its_value_and_gains_a_spread(function):
    exact, *others = function(jittered(matrix(0))).runs
    np.testing.assert_allclose(exact, function(matrix(0)), rtol=1e-12)
    assert all(np.all(other != exact) for other in others)


def test_a_coarser_precision_lasts():
    x = jittered(matrix(0))
    _, fine = value_and_allowance(x * 3, 0)
    _, coarse = value_and_allowance(x.computed_in("bfloat16") * 3, 0)
    assert np.all(coarse > 1000 * fine)


def test_an_if_that_is_too_close_to_call_is_noted():
    total = np.sum(jittered(np.full(3, 0.5)))
    assert total > 1.4
    assert not total > 1.6
    assert total.arithmetic.sure
    assert not total > 1.5 + 1e-9
    assert not total.arithmetic.sure


def test_a_count_has_no_allowance():
    assert value_and_allowance(7, FORMATS["bfloat16"].unit) == (7, 0)
