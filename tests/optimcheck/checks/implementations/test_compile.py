import pytest
import torch
import torch._dynamo
from torch.optim import SGD

from optimcheck import check_optimizer

PLAIN = {"axes": {"lr": [0.1]}, "steps": 2, "tensor_options": {}}


class Plain(SGD):
    def update(self, p, grad):
        p.sub_(grad * self.param_groups[0]["lr"])

    def step(self):
        for p in self.param_groups[0]["params"]:
            self.update(p.detach(), p.grad)


def test_passes(passes):
    passes("compile", Plain, **PLAIN)


def test_a_compiled_step_that_misses_a_change_of_lr(catches, passes):
    is_compiling = getattr(torch.compiler, "is_compiling", None) or torch._dynamo.is_compiling

    class ConstantRate(Plain):
        def update(self, p, grad):
            p.sub_(grad * (self.defaults if is_compiling() else self.param_groups[0])["lr"])

    passes("reference", ConstantRate, **PLAIN)
    catches("compile", ConstantRate, "the parameter differs from the reference", **PLAIN)


@pytest.mark.since("2.6")
def test_a_branch_for_the_compiler_is_wrong_in_the_gate(entry_for, misreading):
    faulty = misreading(SGD, lambda g: {"lr": 2 * g["lr"]} if torch.compiler.is_compiling() else {})
    results = check_optimizer(entry_for(faulty), impls=["forloop"], devices=["cpu"])
    wrong = {r.check for r in results for f in r.findings if f.kind == "wrong" and not f.known}
    assert wrong == {"compile"}


@pytest.mark.since("2.6")
def test_a_branch_for_the_compiler_crashes_in_the_gate(entry_for, misreading):
    faulty = misreading(SGD, lambda g: {"lr": None} if torch.compiler.is_compiling() else {})
    entry = entry_for(faulty, tensor_options={})
    results = check_optimizer(entry, impls=["forloop"], devices=["cpu"])
    assert {
        r.check
        for r in results
        for f in r.findings
        if f.kind == "crash" and f.facts.get("compiled")
    } == {"compile"}


@pytest.mark.since("2.6")
def test_with_no_reference_it_is_traced_and_compared_with_eager(unlisted, averaging):
    class Faulty(averaging):
        def scale(self, p, state, group):
            return 2 if torch.compiler.is_compiling() else 1

    assert unlisted("compile", averaging).verdict == "passed"
    (finding, *_) = unlisted("compile", Faulty).findings
    assert finding.symptom == "the parameter differs from the eager step"


@pytest.mark.since("2.6")
def test_a_step_of_which_no_graph_is_made_does_not_pass(unlisted, averaging):
    class Untraced(averaging):
        @torch.compiler.disable
        def step(self, closure=None):
            return super().step(closure)

    result = unlisted("compile", Untraced)
    assert (result.verdict, result.reason) == ("skipped", "the compiler makes no graph of its step")
