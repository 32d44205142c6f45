import numpy as np
import pytest
from pytest import approx

from reference_impls import caffe2_sgd, sgd


def test_the_buffer_holds_the_rate_of_each_gradient(run):
    result = run(caffe2_sgd, 1, [2, 1], lr=[0.1, 0.5], momentum=0.8)
    # m = 0.1*2, then 0.8*0.2 + 0.5*1
    assert result.params == approx([1 - 0.2, 0.8 - 0.66])
    assert result.state == approx({"accumulated_grad": 0, "momentum_buffer": 0.66})


def test_nesterov(run):
    result = run(caffe2_sgd, 1, [2, 1], lr=[0.1, 0.5], momentum=0.8, nesterov=True)
    assert result.params == approx([1 - 1.8 * 0.2, 0.64 - (1.8 * 0.66 - 0.8 * 0.2)])


def test_accumulation_with_decay_after_the_averaging(run):
    options = {"momentum": 0.8, "weight_decay": 0.25, "iter_size": 2, "gpu_num": 3, "lr_mult": 4}
    result = run(caffe2_sgd, 2, [5, 7, 1, 2, 9], lr=0.1, **options)
    # Call 2: d = (5 + 7)/6 + 0.25*2 = 2.5, and m = 0.4*2.5 = 1.
    # Call 4: d = (1 + 2)/6 + 0.25*1 = 0.75, and m = 0.8*1 + 0.4*0.75 = 1.1.
    assert result.params == approx([2, 2 - 1, 1, 1 - 1.1, -0.1])
    assert result.state == approx({"accumulated_grad": 9, "momentum_buffer": 1.1})


def test_only_the_rate_of_the_call_that_completes_a_batch_counts(run):
    assert run(caffe2_sgd, 0, [1, 3], lr=[9, 0.1], iter_size=2).param == approx(-0.1 * 2)


@pytest.mark.parametrize("nesterov", [False, True])
def test_at_a_constant_rate_it_is_sgd_on_the_averaged_gradient(run, nesterov):
    grads = np.random.default_rng(0).normal(size=(5, 3))
    options = {"momentum": 0.8, "nesterov": nesterov, "weight_decay": 0.3}
    ours = run(caffe2_sgd, 1, grads.ravel(), lr=0.1, iter_size=3, gpu_num=2, lr_mult=4, **options)
    theirs = run(sgd, 1, grads.mean(axis=1) / 2, lr=0.4, **options)
    assert ours.params[2::3] == approx(theirs.params)
