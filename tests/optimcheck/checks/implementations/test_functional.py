import sys
import types
from dataclasses import replace

import pytest
import torch
from torch.optim import SGD, Adam, SparseAdam
from torch.optim.adam import adam

from optim_db import BadInput
from optimcheck import Functional

MISMATCH = "the functional API differs from the class"
BAD_CALL = "the functional API cannot be called as declared"
STATE_KEYS = ["exp_avg", "exp_avg_sq", "max_exp_avg_sq", "step"]


@pytest.fixture
def make_library(monkeypatch):
    """Return a factory for a package with an Adam class and `function` as its functional API."""

    def make(function):
        module = types.ModuleType("library")
        module.Adam, module.adam = type("Adam", (Adam,), {"__module__": "library"}), function
        monkeypatch.setitem(sys.modules, "library", module)
        signature = Functional("library:adam", STATE_KEYS, keywords={"betas": ["beta1", "beta2"]})
        return module.Adam, signature

    return make


@pytest.mark.parametrize("impl", ["forloop", "foreach", "fused"])
def test_a_correct_function_passes(passes, make_library, impl):
    cls, signature = make_library(adam)
    passes("functional", cls, impl=impl, functional=signature)


def drop_maximize(*lists, **options):
    adam(*lists, **options | {"maximize": False})


def update_a_copy_of_the_state(params, grads, exp_avgs, *lists, **options):
    adam(params, grads, [t.clone() for t in exp_avgs], *lists, **options)


def reorder_the_state_lists(params, grads, exp_avg_sqs, exp_avgs, *lists, **options):
    adam(params, grads, exp_avgs, exp_avg_sqs, *lists, **options)


def rename_a_keyword(*lists, learning_rate, **options):
    adam(*lists, lr=learning_rate, **options)


@pytest.mark.parametrize(
    ("function", "symptom", "only"),
    [
        (drop_maximize, MISMATCH, "config-1"),
        (update_a_copy_of_the_state, MISMATCH, "config"),
        (reorder_the_state_lists, MISMATCH, "config"),
        (rename_a_keyword, BAD_CALL, "config"),
    ],
)
def test_a_faulty_function_fails(catches, make_library, function, symptom, only):
    cls, signature = make_library(function)
    catches("functional", cls, symptom, only=only, functional=signature)


@pytest.mark.since("2.15")
def test_a_public_name_that_is_rebound_or_removed(passes, catches, monkeypatch):
    passes("functional", Adam)
    monkeypatch.setattr(torch.optim.functional, "adam", torch.optim.functional.adamw)
    # Adam passes `decoupled_weight_decay`, which `adamw` does not take.
    catches("functional", Adam, BAD_CALL)
    monkeypatch.delattr(torch.optim.functional, "adam")
    catches("functional", Adam, BAD_CALL)


@pytest.mark.since("2.15")
def test_the_caller_increments_the_step_of_sparse_adam(passes, catches, entry_for):
    passes("functional", SparseAdam)
    signature = replace(entry_for(SparseAdam).functional, caller_increments=[])
    catches("functional", SparseAdam, MISMATCH, functional=signature)


@pytest.mark.since("2.15")
def test_a_subclass_is_not_compared_with_the_function_of_its_base(run_check, unlisted):
    class Subclass(SGD):
        pass

    assert "is not in the package of the class" in run_check("functional", Subclass).reason
    assert unlisted("functional", Subclass).reason == "no entry declares a functional API"


def test_the_target_must_name_a_module_and_a_function():
    with pytest.raises(BadInput, match='must be "module:function"'):
        Functional("library.adam", STATE_KEYS)
