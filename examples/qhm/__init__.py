"""Quasi-hyperbolic momentum: a blend of the gradient and its moving average."""

import torch


class QHM(torch.optim.Optimizer):
    """`nu=0` is plain SGD, and `nu=1` is SGD with damped momentum."""

    def __init__(
        self, params, lr=0.1, momentum=0.9, nu=0.7, weight_decay=0.0, maximize=False, foreach=False
    ):
        if lr < 0:
            raise ValueError(f"lr must not be negative: {lr}")
        defaults = {"lr": lr, "momentum": momentum, "nu": nu, "weight_decay": weight_decay}
        super().__init__(params, {**defaults, "maximize": maximize, "foreach": foreach})

    @torch.no_grad()
    def step(self, closure=None):
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            params = [p for p in group["params"] if p.grad is not None]
            if any(p.grad.is_sparse or p.is_complex() for p in params):
                raise RuntimeError("QHM supports only dense gradients of real parameters")
            for p in params:
                if not self.state[p]:
                    self.state[p]["average"] = torch.zeros_like(p)
            if params:
                update = _foreach if group["foreach"] else _forloop
                update(params, [self.state[p]["average"] for p in params], group)
        return loss


def _forloop(params, averages, group):
    for p, average in zip(params, averages, strict=True):
        grad = -p.grad if group["maximize"] else p.grad
        grad = grad.add(p, alpha=group["weight_decay"])
        average.lerp_(grad, 1 - group["momentum"])
        p.sub_(grad.lerp(average, group["nu"]), alpha=group["lr"])


def _foreach(params, averages, group):
    grads = [p.grad for p in params]
    grads = torch._foreach_neg(grads) if group["maximize"] else grads
    grads = torch._foreach_add(grads, params, alpha=group["weight_decay"])
    torch._foreach_lerp_(averages, grads, 1 - group["momentum"])
    torch._foreach_lerp_(grads, averages, group["nu"])
    torch._foreach_sub_(params, grads, alpha=group["lr"])
