"""Classes that are not built as torch's are."""

import pytest
import torch
from torch.optim import SGD, Optimizer

from optimcheck import check_optimizer
from optimcheck.subjects.host import triton


class Descends(Optimizer):
    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for p in (p for p in group["params"] if p.grad is not None):
                p.sub_(p.grad.tanh(), alpha=group["lr"])


class NeedsAnLr(Descends):
    def __init__(self, params, lr=None):
        assert lr > 0
        super().__init__(params, {"lr": lr})


class TakesNames(Descends):
    def __init__(self, named_parameters, lr=0.1):
        super().__init__([p for name, p in named_parameters if name], {"lr": lr})


class TakesAModel(Descends):
    def __init__(self, model, lr=0.1):
        super().__init__(model.parameters(), {"lr": lr})


class TakesOnlyParameters(Descends):
    def __init__(self, params, lr=0.1):
        assert isinstance(params, list) and isinstance(params[0], torch.nn.Parameter)
        super().__init__(params, {"lr": lr})


class RoutesItsGroups(Descends):
    def __init__(self, param_groups):
        for group in param_groups:
            assert "use_tanh" in group
            group.setdefault("lr", 0.1)
        super().__init__(param_groups, {})


@pytest.mark.parametrize(
    ("cls", "field", "value"),
    [
        (NeedsAnLr, "kwargs", {"lr": 0.02}),
        (TakesNames, "takes", "named_parameters"),
        (TakesAModel, "takes", "model"),
        (TakesOnlyParameters, "takes", "nn_parameter_list"),
        (RoutesItsGroups, "options_on_groups", True),
    ],
)
def test_it_is_built_and_checked(probed, cls, field, value):
    entry = probed(cls).entry
    assert getattr(entry, field) == value
    results = check_optimizer(entry, checks=["resume", "layout", "schedule"], dtypes=["float32"])
    assert {result.verdict for result in results} == {"passed"}


def test_one_that_cannot_be_built_gets_the_line_that_failed_and_what_to_do(probed):
    class Picky(Descends):
        def __init__(self, params, lr=0.1, colour=""):
            assert colour in ("red", "green")

    (reason,) = (skip.reason for skip in probed(Picky).entry.skips)
    assert "('red', 'green') (test_building.py:" in reason
    assert "pass --kwargs" in reason


def test_a_triton_switch_is_an_implementation_that_is_skipped_without_triton(monkeypatch):
    class HasKernels(SGD):
        def __init__(self, params, lr=0.1, triton=False):
            super().__init__(params, lr)

    monkeypatch.setattr(triton, "installed", lambda: False)
    results = check_optimizer(HasKernels, checks=["layout"], devices=["cpu"])
    reasons = {result.impl: result.reason for result in results}
    assert reasons == {"forloop": None, "triton": "Triton is not installed"}
