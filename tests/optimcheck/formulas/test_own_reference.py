"""The entry in docs/guides/optimizers.md, with a sound class and a faulty one."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from optimcheck import check_optimizer

PAGE = (Path(__file__).parents[3] / "docs/guides/optimizers.md").read_text(encoding="utf-8")


def orthogonalized(update):
    x = update.reshape(len(update), -1).bfloat16()
    tall = x.shape[0] > x.shape[1]
    x = x.T if tall else x
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    x = x.T if tall else x
    return (x.to(update.dtype) * max(1, x.shape[0] / x.shape[1]) ** 0.5).reshape(update.shape)


class CautiousMuon(torch.optim.Optimizer):
    """Muon for matrices and convolutions, AdamW for the rest, and a cautious mask on both."""

    def __init__(
        self, params, lr=0.02, momentum=0.95, betas=(0.9, 0.95), eps=1e-8, weight_decay=0.0
    ):
        options = {"lr": lr, "momentum": momentum, "betas": betas, "eps": eps}
        super().__init__(params, {**options, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure=None):
        with torch.enable_grad():
            loss = closure() if closure else None
        work = [(p, g) for g in self.param_groups for p in g["params"] if p.grad is not None]
        if any(p.is_complex() or p.grad.is_sparse for p, _ in work):
            raise RuntimeError("complex parameters and sparse gradients are not supported")
        for p, group in work:
            if not p.numel():
                continue
            update = (self.muon if p.ndim > 1 else self.adam)(p.grad, self.state[p], group)
            mask = (update * p.grad > 0).to(p.dtype)
            p.mul_(1 - group["lr"] * group["weight_decay"])
            p.sub_(update * mask / mask.mean().clamp(min=1e-3), alpha=group["lr"])
        return loss

    def muon(self, grad, state, group):
        m = state.setdefault("momentum_buffer", torch.zeros_like(grad))
        return orthogonalized(grad.lerp(m.lerp_(grad, 1 - group["momentum"]), group["momentum"]))

    def adam(self, grad, state, group):
        if not state:
            state.update(step=0, exp_avg=torch.zeros_like(grad), exp_avg_sq=torch.zeros_like(grad))
        t = state["step"] = state["step"] + 1
        beta1, beta2 = group["betas"]
        m = state["exp_avg"].lerp_(grad, 1 - beta1) / (1 - beta1**t)
        v = state["exp_avg_sq"].lerp_(grad * grad, 1 - beta2) / (1 - beta2**t)
        return m / (v.sqrt() + group["eps"])


class TrustsItsMomentum(CautiousMuon):
    def muon(self, grad, state, group):
        super().muon(grad, state, group)
        return orthogonalized(state["momentum_buffer"])


def verdicts(cls, **selection):
    exec(re.search(r"(?s)## A reference made from parts.*?```python(.*?)```", PAGE)[1], names := {})
    entry = replace(names["ENTRY"], target=cls)
    return {result.verdict for result in check_optimizer(entry, devices=["cpu"], **selection)}


@pytest.mark.slow
def test_no_cell_fails_or_is_inconclusive():
    assert verdicts(CautiousMuon, checks=["reference", "schedule", "extremes", "programs"]) == {
        "passed",
        "skipped",
    }


@pytest.mark.parametrize(
    ("cls", "verdict"), [(CautiousMuon, "passed"), (TrustsItsMomentum, "failed")]
)
def test_it_tells_a_slip(cls, verdict):
    assert verdicts(cls, checks=["reference"], dtypes=["float32"]) == {verdict}
