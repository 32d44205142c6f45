import pytest
import torch
from torch.optim import SGD, Adagrad, Adam

from optimcheck import FLOATING

DIFFERS = "differs from its view_as_real twin"


@pytest.mark.parametrize("impl", ["forloop", "foreach"])
def test_passes_sgd(passes, impl):
    passes("complex", SGD, impl=impl, dtype="complex64")


class PlainAdagrad(Adagrad):
    def real(self, tensor):
        return torch.view_as_real(tensor) if tensor.is_complex() else tensor

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for p in group["params"]:
            p, grad, total = map(self.real, (p, p.grad, self.state[p]["sum"]))
            total += grad * grad
            p -= group["lr"] * grad / (total.sqrt() + group["eps"])


PLAIN = {"dtype": "complex64", "axes": {"lr": [0.1], "eps": [1e-2]}, "single_group": True}


def test_passes_a_rule_that_works_on_the_real_view(passes):
    passes("complex", PlainAdagrad, **PLAIN)


def test_a_gradient_squared_as_a_complex_number(catches):
    class NoView(PlainAdagrad):
        def real(self, tensor):
            return tensor

    catches("complex", NoView, f"state 'sum' {DIFFERS}", **PLAIN)


def test_a_group_treated_as_its_first_parameter(catches):
    class AsksTheFirst(PlainAdagrad):
        def real(self, tensor):
            first = self.param_groups[0]["params"][0]
            return super().real(tensor) if first.is_complex() else tensor

    catches("complex", AsksTheFirst, DIFFERS, only="real-first", **PLAIN)


def test_foreach_that_loses_maximize_on_complex_parameters(catches, misreading):
    def loses_maximize(group):
        return {"maximize": False} if group["foreach"] and group["params"][0].is_complex() else {}

    faulty = misreading(SGD, loses_maximize)
    catches("complex", faulty, DIFFERS, impl="foreach", dtype="complex64")


def test_passes_the_refusal_of_fused_adam(passes):
    result = passes("complex", Adam, impl="fused", dtype="complex64")
    assert [case.label for case in result.cases] == [
        "refusal",
        "refusal-complex-first",
        "refusal-real-first",
        "refusal-between",
    ]


class RefusesAfterDecay(SGD):
    def step(self):
        (group,) = self.param_groups
        for p in group["params"]:
            p.detach().mul_(1 - group["lr"] * group["weight_decay"])
            if p.is_complex():
                raise RuntimeError("no complex parameters")


class RefusesByAccident(SGD):
    def step(self):
        return [{torch.float32: "kernel"}[p.dtype] for p in self.param_groups[0]["params"]]


@pytest.mark.parametrize(
    ("faulty", "symptom"),
    [
        (RefusesAfterDecay, "changed a parameter before it refused"),
        (RefusesByAccident, "refused with the wrong type of error"),
        (SGD, "accepted what its entry says it refuses"),
    ],
)
def test_a_bad_refusal(catches, faulty, symptom):
    catches("complex", faulty, symptom, only="refusal", dtype="complex64", dtypes=FLOATING)


class RefusesAsItGoes(SGD):
    def step(self):
        for p in self.param_groups[0]["params"]:
            if p.is_complex():
                raise RuntimeError("no complex parameters")
            p.detach().sub_(p.grad)


REAL_ONLY = {"dtype": "complex64", "dtypes": FLOATING}


def test_a_real_parameter_is_stepped_before_the_refusal(catches):
    symptom = "changed a parameter before it refused"
    catches("complex", RefusesAsItGoes, symptom, only="refusal-(real-first|between)", **REAL_ONLY)


def test_refusing_as_it_goes_may_be_a_convention(run_check):
    result = run_check("complex", RefusesAsItGoes, conventions=["errors"], **REAL_ONLY)
    assert result.verdict == "passed"


def test_only_the_constructor_prepares_for_complex_parameters(catches):
    class Unprepared(SGD):
        def add_param_group(self, group):
            late = bool(self.param_groups) and group["params"][0].is_complex()
            super().add_param_group({**group, "maximize": True} if late else group)

    catches("complex", Unprepared, DIFFERS, only="added-group", dtype="complex64")
