import numpy as np
from pytest import approx

from reference_impls import sgd


def test_without_momentum_there_is_no_state_and_no_dampening(run):
    result = run(sgd, 1, [2, -1], lr=0.1, dampening=0.25)
    assert result.params == approx([1 - 0.2, 0.8 + 0.1])
    assert result.state == {}


def test_the_buffer_does_not_hold_the_rate(run):
    result = run(sgd, 1, [2, 1], lr=[0.1, 0.5], momentum=0.8)
    assert result.params == approx([1 - 0.1 * 2, 0.8 - 0.5 * (0.8 * 2 + 1)])
    assert result.state == approx({"momentum_buffer": 2.6})


def test_dampening_spares_the_first_gradient(run):
    result = run(sgd, 1, [2, 1], lr=0.1, momentum=0.8, dampening=0.25)
    assert result.params == approx([1 - 0.1 * 2, 0.8 - 0.1 * (0.8 * 2 + 0.75 * 1)])


def test_nesterov(run):
    result = run(sgd, 1, [2, 1], lr=0.1, momentum=0.8, nesterov=True)
    # The buffer is 2, then 2.6.
    assert result.params == approx([1 - 0.1 * (2 + 0.8 * 2), 0.64 - 0.1 * (1 + 0.8 * 2.6)])


def test_a_constant_gradient_gives_a_geometric_series(run):
    result = run(sgd, 0, [3] * 20, lr=0.1, momentum=0.8)
    velocity = 3 * (1 - 0.8 ** np.arange(1, 21)) / (1 - 0.8)
    assert result.params == approx(-0.1 * np.cumsum(velocity))


def test_decay_alone_shrinks_the_parameter_geometrically(run):
    result = run(sgd, 5, [0] * 10, lr=0.1, weight_decay=3)
    assert result.params == approx(5 * 0.7 ** np.arange(1, 11))
