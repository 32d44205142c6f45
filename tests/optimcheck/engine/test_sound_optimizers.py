"""Sound optimizers that are unlike torch's in some way, on which the whole gate is green."""

import pytest
import torch

from optimcheck import FOREACH, FORLOOP, Dispatch, ErrorInput, OptimizerInfo, check_optimizer


def descent(param, grad, state, *, t, lr):
    return param - lr * grad, {}


class Descent(torch.optim.Optimizer):
    def __init__(self, params, lr=0.1, foreach=None, capturable=False):
        super().__init__(params, {"lr": lr, "foreach": foreach, "capturable": capturable})

    def prepare(self):
        pass

    @torch.no_grad()
    def step(self, closure=None):
        loss = closure and torch.enable_grad()(closure)()
        self.prepare()
        for group in self.param_groups:
            params = [p for p in group["params"] if p.grad is not None]
            on_gpu = all(p.is_cuda for p in params)
            if group["capturable"] and not on_gpu:
                raise RuntimeError("capturable needs a GPU")
            for p in params:
                zero = torch.zeros((), dtype=torch.float32)
                self.state[p].setdefault("step", zero).add_(1)
            by_default = on_gpu and not torch.jit.is_scripting()
            if params and (by_default if group["foreach"] is None else group["foreach"]):
                torch._foreach_add_(params, [p.grad for p in params], alpha=-group["lr"])
            else:
                for p in params:
                    p.add_(p.grad, alpha=-group["lr"])
        return loss


class CountsOverall(Descent):
    def prepare(self):
        self.state["calls"] = self.state.get("calls", 0) + 1


class OneGroup(Descent):
    def add_param_group(self, group):
        if self.param_groups:
            raise ValueError("one group only")
        super().add_param_group(group)


class InsistsOnAClosure(Descent):
    def step(self, closure):
        return super().step(closure)


class ReadsAHostConstant(Descent):
    def prepare(self):
        self.scale = torch.full((), 2.0).sqrt().item()


class RefusesAsItSteps(Descent):
    def prepare(self):
        if any(p.is_sparse for group in self.param_groups for p in group["params"]):
            raise ValueError("a sparse parameter")


@pytest.mark.parametrize(
    ("cls", "fields"),
    [
        (Descent, {"axes": {}, "modes": ["capturable"]}),
        (CountsOverall, {}),
        (OneGroup, {"single_group": True}),
        (
            InsistsOnAClosure,
            {"protocol": lambda o, closure: o.step(closure), "modes": ["capturable"]},
        ),
        (ReadsAHostConstant, {"modes": ["capturable"]}),
        (RefusesAsItSteps, {"error_inputs": [ErrorInput({}, sparse="parameter")]}),
    ],
)
@pytest.mark.slow
def test_no_false_alarm(cls, fields):
    usual = {
        "reference": descent,
        "defaults": {"lr": 0.1},
        "axes": {"lr": [0.1, 0.25]},
        "impls": [FORLOOP, FOREACH],
        "dispatch": Dispatch(),
        "conventions": ["complex", "errors"],
    }
    results = check_optimizer(OptimizerInfo(cls, **usual | fields), devices=["cpu"])
    faults = [f for result in results for f in result.findings if f.kind != "convention"]
    assert [(fault.case, fault.message) for fault in faults if not fault.known] == []
    assert sum(result.verdict == "passed" for result in results) > 30
