from math import sqrt

from pytest import approx

from reference_impls import adadelta

OPTIONS = {"lr": 0.5, "rho": 0.75, "eps": 1}


def test_two_steps(run):
    result = run(adadelta, 1, [4, -2], **OPTIONS)
    # v = 0.25*16 = 4, and the average of the steps becomes 0.25 * 16/5 = 0.8
    first = 4 * sqrt(0 + 1) / sqrt(4 + 1)
    # v = 0.75*4 + 0.25*4 = 4
    second = -2 * sqrt(0.8 + 1) / sqrt(4 + 1)
    assert result.params == approx([1 - 0.5 * first, 1 - 0.5 * (first + second)])
    assert result.state == approx({"square_avg": 4, "acc_delta": 0.75 * 0.8 + 0.25 * 1.2**2})


def test_the_rate_scales_the_steps_but_not_the_state(run):
    slow, fast = (run(adadelta, 0, [4, -2, 3], **{**OPTIONS, "lr": lr}) for lr in (0.5, 1.5))
    assert fast.params == approx(3 * slow.params)
    assert fast.state == slow.state


def test_without_averaging_the_squared_step_grows_arithmetically_for_large_gradients(run):
    # With rho = 0 and g*g >> eps, delta**2 is the last delta**2 plus eps.
    result = run(adadelta, 0, [1e6] * 3, lr=1, rho=0, eps=4)
    assert result.param == approx(-(sqrt(4) + sqrt(8) + sqrt(12)))
