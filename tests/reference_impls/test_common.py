"""What the references have in common: purity, `maximize`, weight decay, and no torch."""

import copy
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

import reference_impls

ADAM = {"betas": (0.6, 0.9), "eps": 0.5}
OPTIONS = {
    "adadelta": {"rho": 0.75, "eps": 0.5},
    "adafactor": {"beta2_decay": -0.8, "eps": (None, 1e-3), "d": 1},
    "adagrad": {"eps": 0.5},
    "adam": {**ADAM, "amsgrad": True},
    "adamax": ADAM,
    "adamw": {**ADAM, "weight_decay": 0.3},
    "asgd": {"lambd": 0.2, "alpha": 0.75, "t0": 2},
    "caffe2_sgd": {"momentum": 0.8},
    "mindspore_adam": {**ADAM, "use_nesterov": True},
    "muon": {
        "momentum": 0.8,
        "nesterov": True,
        "ns_coefficients": (2, -1.5, 0.5),
        "ns_steps": 2,
        "eps": 1e-7,
    },
    "nadam": {**ADAM, "momentum_decay": 2},
    "radam": ADAM,
    "rmsprop": {"alpha": 0.75, "eps": 0.5, "momentum": 0.8, "centered": True},
    "rprop": {"etas": (0.4, 1.5), "step_sizes": (0.01, 0.3)},
    "sgd": {"momentum": 0.8, "nesterov": True},
    "sparse_adam": ADAM,
}
EITHER_DECAY = ["adam", "nadam", "radam"]
COUPLED_DECAY = ["adadelta", "adagrad", "adamax", "asgd", "caffe2_sgd", "rmsprop", "sgd"]

START = np.random.default_rng(0).normal(size=(2, 3))
GRADS = np.random.default_rng(1).normal(size=(7, 2, 3))  # enough for RAdam to rectify


@pytest.mark.parametrize("name", OPTIONS)
def test_a_step_leaves_its_arguments_alone(run, name):
    def watched(*arguments, **options):
        before = copy.deepcopy(arguments)
        result = getattr(reference_impls, name)(*arguments, **options)
        np.testing.assert_equal(arguments, before)
        return result

    assert run(watched, START, GRADS, lr=0.1, **OPTIONS[name]).param.dtype == np.float64


@pytest.mark.parametrize("name", sorted(OPTIONS.keys() - {"muon"}))  # Muon has no such option
def test_maximize_negates_the_gradient(run, name):
    reference, options = getattr(reference_impls, name), {"lr": 0.1, **OPTIONS[name]}
    up = run(reference, START, GRADS, maximize=True, **options)
    np.testing.assert_equal(vars(up), vars(run(reference, START, -GRADS, **options)))


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("name", COUPLED_DECAY + EITHER_DECAY)
def test_coupled_decay_joins_the_gradient_after_any_negation(run, name, maximize):
    reference, options = getattr(reference_impls, name), {"lr": 0.1, **OPTIONS[name]}

    def penalised(param, grad, state, **options):
        return reference(param, (-grad if maximize else grad) + 0.3 * param, state, **options)

    result = run(reference, START, GRADS, weight_decay=0.3, maximize=maximize, **options)
    assert result.params == approx(run(penalised, START, GRADS, **options).params)


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("name", EITHER_DECAY)
def test_decoupled_decay_shrinks_the_parameter_before_the_step(run, name, maximize):
    reference = getattr(reference_impls, name)
    options = {"lr": 0.1, "maximize": maximize, **OPTIONS[name]}

    def shrunk(param, grad, state, **options):
        return reference((1 - 0.1 * 0.3) * param, grad, state, **options)

    result = run(reference, START, GRADS, weight_decay=0.3, decoupled_weight_decay=True, **options)
    assert result.params == approx(run(shrunk, START, GRADS, **options).params)


def test_the_package_imports_neither_torch_nor_the_rest_of_the_project():
    script = """
import importlib, pkgutil, sys
import reference_impls
for module in pkgutil.walk_packages(reference_impls.__path__, "reference_impls."):
    importlib.import_module(module.name)
print(*{name.partition(".")[0] for name in sys.modules})
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "numpy" in loaded
    assert not loaded & {"torch", "optim_db", "optimcheck"}
