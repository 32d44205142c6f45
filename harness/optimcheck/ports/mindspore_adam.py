from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from .base import Group, PortedOptimizer, require


class MindSporeAdam(PortedOptimizer):
    """Adam as MindSpore's `ops.Adam` and TensorFlow's `ResourceApplyAdam` have it::

        m = b1*m + (1-b1)*g;   v = b2*v + (1-b2)*g*g
        p -= lr * sqrt(1 - b2**t) / (1 - b1**t) * m / (eps + sqrt(v))

    With `use_nesterov`, the last line has `b1*m + (1-b1)*g` for `m`. Parameters are float16 or
    float32. As in MindSpore's CPU kernel, float16 is computed in float32 and rounded once.
    """

    buffers = ("exp_avg", "exp_avg_sq")

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        use_nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
    ) -> None:
        defaults = {"lr": lr, "betas": betas, "eps": eps, "use_nesterov": use_nesterov}
        super().__init__(params, {**defaults, "maximize": maximize, "foreach": foreach})

    def validate(self, group: Group) -> None:
        require(group["lr"] >= 0, group, "lr", "0 or more")
        require(group["eps"] >= 0, group, "eps", "0 or more")
        betas = group["betas"]
        require(
            len(betas) == 2 and all(0 <= b < 1 for b in betas),
            group,
            "betas",
            "two numbers in [0, 1)",
        )
        for p in group["params"]:
            if p.dtype not in (torch.float16, torch.float32):
                raise TypeError(f"MindSporeAdam takes float16 or float32 parameters, not {p.dtype}")

    def step_one(self, group: Group, t: int, param: Tensor, grad: Tensor, *buffers: Tensor) -> None:
        beta1, beta2 = group["betas"]
        stored = (param, *buffers)
        p, m, v = widened = [tensor.float() for tensor in stored]
        g = -grad.float() if group["maximize"] else grad.float()

        m.lerp_(g, 1 - beta1)
        v.mul_(beta2).addcmul_(g, g, value=1 - beta2)
        direction = m.lerp(g, 1 - beta1) if group["use_nesterov"] else m
        p.addcdiv_(direction, v.sqrt().add_(group["eps"]), value=-_rate(group, t))
        _store(stored, widened)

    def step_many(
        self,
        group: Group,
        t: int,
        params: list[Tensor],
        grads: list[Tensor],
        *buffers: list[Tensor],
    ) -> None:
        beta1, beta2 = group["betas"]
        stored = (params, *buffers)
        p, m, v = widened = [[tensor.float() for tensor in tensors] for tensors in stored]
        g = [grad.float() for grad in grads]
        if group["maximize"]:
            g = list(torch._foreach_neg(g))

        torch._foreach_lerp_(m, g, 1 - beta1)
        torch._foreach_mul_(v, beta2)
        torch._foreach_addcmul_(v, g, g, 1 - beta2)
        direction = torch._foreach_lerp(m, g, 1 - beta1) if group["use_nesterov"] else m
        denominator = torch._foreach_sqrt(v)
        torch._foreach_add_(denominator, group["eps"])
        torch._foreach_addcdiv_(p, direction, denominator, -_rate(group, t))
        for narrow, wide in zip(stored, widened, strict=True):
            _store(narrow, wide)


def _rate(group: Group, t: int) -> float:
    beta1, beta2 = group["betas"]
    return float(group["lr"] * (1 - beta2**t) ** 0.5 / (1 - beta1**t))


def _store(stored: Iterable[Tensor], widened: Iterable[Tensor]) -> None:
    for narrow, wide in zip(stored, widened, strict=True):
        if narrow is not wide:  # float32 was updated in place
            narrow.copy_(wide)
