import inspect
from dataclasses import replace

import pytest
import torch
from torch.optim import SGD, Adadelta, Adam

from optimcheck import Dispatch

ADADELTA = inspect.getmodule(Adadelta)


@pytest.fixture
def patch_default(monkeypatch):
    """Replace the rule by which torch's Adadelta chooses foreach."""

    def patch(takes_foreach, minds_scripting=True):
        def choose(params, differentiable, use_fused=False):
            if minds_scripting and torch.jit.is_scripting():
                return False, False
            return False, takes_foreach([p.is_cuda for p in params], differentiable)

        monkeypatch.setattr(ADADELTA, "_default_to_fused_or_foreach", choose)

    return patch


@pytest.mark.parametrize("sound", [Adadelta, Adam, SGD])
def test_passes_and_says_that_it_emulated(passes, sound):
    assert passes("dispatch", sound).emulated


def test_passes_a_patch_that_keeps_the_rule(passes, patch_default):
    patch_default(lambda on_gpu, differentiable: all(on_gpu) and not differentiable)
    passes("dispatch", Adadelta)


def test_never_defaults_to_foreach(catches, patch_default):
    patch_default(lambda on_gpu, differentiable: False)
    result = catches("dispatch", Adadelta, "took forloop where foreach is due")
    wrong = {case.label for case in result.cases if case.outcome == "wrong"}
    assert {"class-gpu", "functional-gpu"} <= wrong


def test_defaults_to_foreach_when_differentiable(catches, patch_default):
    patch_default(lambda on_gpu, differentiable: all(on_gpu))
    symptom = "_foreach ops don't support autograd"
    catches("dispatch", Adadelta, symptom, only=r"\w+-gpu-differentiable")


def test_defaults_to_foreach_if_any_parameter_is_on_the_gpu(catches, patch_default):
    patch_default(lambda on_gpu, differentiable: any(on_gpu) and not differentiable)
    catches("dispatch", Adadelta, "took foreach where forloop is due", only=r"\w+-mixed/")


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this torch has no TorchScript")
def test_defaults_to_foreach_when_scripted(catches, patch_default):
    patch_default(lambda on_gpu, differentiable: all(on_gpu) and not differentiable, False)
    catches("dispatch", Adadelta, "torch.jit.script not supported", only=r"\w+-scripted")


def test_a_parameter_without_a_gradient_has_a_say(catches, misreading):
    def asks_every_parameter(group):
        held_back = group["foreach"] is None and not all(p.is_cuda for p in group["params"])
        return {"foreach": False} if held_back else {}

    faulty = misreading(Adadelta, asks_every_parameter)
    catches("dispatch", faulty, "took forloop where foreach is due", only="class-mixed-idle-cpu")


def test_an_explicit_false_is_taken_for_unset(catches, misreading):
    faulty = misreading(Adadelta, lambda group: {"foreach": group["foreach"] or None})
    catches("dispatch", faulty, "took foreach where forloop is due", only="class-gpu-forloop")


def test_an_explicit_true_is_overruled_on_the_cpu(catches, misreading):
    def overrules(group):
        on_cpu = not any(p.is_cuda for p in group["params"])
        return {"foreach": False} if on_cpu and not group["differentiable"] else {}

    faulty = misreading(Adadelta, overrules)
    catches("dispatch", faulty, "took forloop where foreach is due", only="class-cpu-foreach")


def test_fused_by_default(catches, misreading):
    def fuses(group):
        unset = group["foreach"] is None and group["fused"] is None
        return {"fused": True} if unset and not any(p.is_cuda for p in group["params"]) else {}

    # With `impl`, this is skipped where the CPU has no fused kernel.
    symptom = "took fused where forloop is due"
    catches("dispatch", misreading(Adam, fuses), symptom, only="class-cpu/", impl="fused")


def test_an_exception_that_the_entry_does_not_declare(catches):
    symptom = "took forloop where foreach is due"
    catches("dispatch", Adam, symptom, only="class-gpu-(unfused|tensor-lr)", dispatch=Dispatch())


def test_foreach_with_fused_is_accepted(catches):
    class PrefersForeach(Adam):
        def __init__(self, params, foreach=None, fused=None, **options):
            super().__init__(params, foreach=foreach, fused=None if foreach else fused, **options)

    catches("dispatch", PrefersForeach, "the constructor accepted", only="foreach-and-fused")


def test_foreach_with_differentiable_is_accepted(catches, misreading):
    faulty = misreading(Adadelta, lambda g: {"foreach": False} if g["differentiable"] else {})
    catches("dispatch", faulty, "accepted what", only="foreach-and-differentiable")


def test_a_functional_form_that_differs(catches, entry_for, monkeypatch):
    usual = ADADELTA.adadelta

    def doubles_eps(**arguments):
        usual(**{**arguments, "eps": 2 * arguments["eps"]})

    doubles_eps.__signature__ = inspect.signature(usual)
    monkeypatch.setattr(Adadelta, "functional", staticmethod(doubles_eps), raising=False)
    rule = replace(entry_for(Adadelta).dispatch, functional="torch.optim:Adadelta.functional")
    catches("dispatch", Adadelta, "the functional form differs", dispatch=rule)


def test_a_fused_step_for_a_differentiable_group(catches, misreading):
    faulty = misreading(Adam, lambda group: {"differentiable": False} if group["fused"] else {})
    only = "fused-and-differentiable-group"
    catches("dispatch", faulty, "made a fused step", only=only, impl="fused")
