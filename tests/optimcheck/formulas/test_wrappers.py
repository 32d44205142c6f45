"""A wrapper that has no `lr` argument uses the current lr of the optimizer that it wraps."""

import numpy as np
import pytest
import torch

from optim_db.algorithms.formula import Formula
from optimcheck import check_optimizer


class Lookahead(torch.optim.Optimizer):
    def __init__(self, optimizer, k=5, alpha=0.5):
        self.optimizer, self.k, self.alpha = optimizer, k, alpha
        super().__init__(optimizer.param_groups, optimizer.defaults)
        self.param_groups = optimizer.param_groups

    @torch.no_grad()
    def step(self, closure=None):
        with torch.enable_grad():
            loss = closure() if closure else None
        params = [p for group in self.param_groups for p in group["params"] if p.grad is not None]
        for param in params:
            if not self.state[param]:
                self.state[param].update(slow=param.clone(), step=0)
        self.step_wrapped()
        for param in params:
            state = self.state[param]
            state["step"] += 1
            if state["step"] % self.k == 0:
                param.copy_(state["slow"].lerp_(param, self.alpha))
        return loss

    def step_wrapped(self):
        self.optimizer.step()

    def load_state_dict(self, state_dict):
        super().load_state_dict(state_dict)
        self.optimizer.param_groups = self.param_groups


def step_with_initial_lr(self):
    for group in self.param_groups:
        group["lr"] = self.defaults["lr"]
    self.optimizer.step()


@pytest.mark.parametrize(("options", "expected"), [({}, 0.95), ({"lr": 0.25}, 0.75)])
def test_a_scheduled_lr_replaces_the_fixed_lr(options, expected):
    formula = Formula("Lookahead", {}, {"lr": 0.05})
    param, _ = formula(np.ones(1), np.ones(1), {}, t=1, **options)
    assert param == pytest.approx([expected])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cls", "should_fail"),
    [
        (Lookahead, False),
        (type("Lookahead", (Lookahead,), {"step_wrapped": step_with_initial_lr}), True),
    ],
)
def test_lookahead_fails_only_if_it_ignores_a_new_lr(cls, should_fail):
    results = check_optimizer(cls, checks=["programs"], devices=["cpu"])
    findings = [f for result in results for f in result.findings if f.kind != "convention"]
    laws = {finding.law for finding in findings if not finding.known}
    assert ("Lookahead" in laws) == should_fail
    assert any(result.verdict == "failed" for result in results) == should_fail
