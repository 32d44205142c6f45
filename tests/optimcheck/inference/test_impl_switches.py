"""Each implementation of a probed class runs its own code path, whatever the defaults are."""

import itertools

import pytest
import torch

from optimcheck import check_optimizer
from optimcheck.inference.guesses import from_signature


@pytest.mark.parametrize("defaults", list(itertools.product([None, False, True], repeat=3)))
def test_each_implementation_enables_only_its_own_switch(defaults):
    class Switched(torch.optim.Optimizer):
        def __init__(self, params, foreach=defaults[0], fused=defaults[1], use_triton=defaults[2]):
            raise NotImplementedError

    disabled = {"foreach": False, "fused": False, "use_triton": False}
    assert {impl.name: impl.kwargs for impl in from_signature(Switched, {}).impls} == {
        "forloop": disabled,
        "foreach": disabled | {"foreach": True},
        "fused": disabled | {"fused": True},
        "triton": disabled | {"use_triton": True},
    }


class FusedByDefault(torch.optim.Optimizer):
    forloop_scale = 1

    def __init__(self, params, lr=0.1, fused=True, use_triton=False):
        super().__init__(params, {"lr": lr, "fused": fused})

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            scale = 1 if group["fused"] else self.forloop_scale
            for param in (p for p in group["params"] if p.grad is not None):
                param.sub_(param.grad, alpha=scale * group["lr"])


class WrongForloop(FusedByDefault):
    forloop_scale = 2


class FusedOnly(FusedByDefault):
    def __init__(self, params, lr=0.1, fused=True):
        if not fused:
            raise ValueError("fused=False is not supported")
        super().__init__(params, lr)


@pytest.mark.parametrize(
    ("cls", "expected"), [(FusedByDefault, "passed"), (WrongForloop, "failed")]
)
def test_forloop_is_compared_with_a_fused_default(unlisted, cls, expected):
    assert unlisted("impl_parity", cls, impl="fused").verdict == expected


def test_a_class_that_rejects_forloop_is_checked_as_fused():
    results = check_optimizer(FusedOnly, checks=["layout"], dtypes=["float32"], devices=["cpu"])
    assert [(result.impl, result.verdict) for result in results] == [("fused", "passed")]
