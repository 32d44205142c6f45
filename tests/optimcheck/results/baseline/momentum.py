"""A library's optimizer. It has two old faults: Nesterov's correction, and an unchecked decay."""

import torch

from optimcheck import COUPLED, FOREACH, FORLOOP, ErrorInput, OptimizerInfo, references

DEFAULTS = {
    "lr": 1e-3,
    "momentum": 0,
    "dampening": 0,
    "nesterov": False,
    "weight_decay": 0,
    "maximize": False,
}


class Momentum(torch.optim.Optimizer):
    def __init__(self, params, foreach=False, **options):
        super().__init__(params, {**DEFAULTS, **options, "foreach": foreach})
        if self.defaults["lr"] < 0:
            raise ValueError("lr is negative")

    @torch.no_grad()
    def step(self, closure=None):
        loss = closure and torch.enable_grad()(closure)()
        for group in self.param_groups:
            params = [p for p in group["params"] if p.grad is not None]
            if any(p.grad.is_sparse or p.is_complex() for p in params):
                raise RuntimeError("only dense, real gradients are supported")
            updates = [self.direction(p, **group) for p in params]
            if group["foreach"] and params:
                torch._foreach_sub_(params, torch._foreach_mul(updates, group["lr"]))
            else:
                for p, update in zip(params, updates, strict=True):
                    p.sub_(update * group["lr"])
        return loss

    def direction(self, p, momentum, nesterov, weight_decay, maximize, foreach, **_):
        grad = (-p.grad if maximize else p.grad) + weight_decay * p
        if not momentum:
            return grad
        state = self.state[p]
        buffer = state["momentum_buffer"] * momentum + grad if state else grad
        state["momentum_buffer"] = buffer
        return grad + buffer if nesterov else buffer


ENTRY = OptimizerInfo(
    Momentum,
    reference=references.sgd,
    defaults=DEFAULTS,
    decay=COUPLED,
    axes={
        "lr": [0.1, 0.25],
        ("momentum", "nesterov"): [(0, False), (0.6, True), (0.8, False)],
        "weight_decay": [0, 0.3],
        "maximize": [False, True],
    },
    impls=[FORLOOP, FOREACH],
    dtypes=["bfloat16", "float32"],
    error_inputs=[ErrorInput({"lr": -1}), ErrorInput({"weight_decay": -1})],
    step_count=None,
)
