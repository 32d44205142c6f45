from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from .base import Group, PortedOptimizer, require


class Caffe2SGD(PortedOptimizer):
    """Momentum SGD with gradient accumulation, as Caffe2 models composed it::

        every call:           acc += g
        every iter_size-th:   d = acc / (iter_size*gpu_num) + weight_decay*p
                              m_new = momentum*m + lr*lr_mult*d
                              p -= m_new;   nesterov:  p -= (1+momentum)*m_new - momentum*m
                              acc = 0

    Call `step` and `zero_grad` after every backward pass. Each parameter counts the calls in
    which it has a gradient, and that count is saved with the rest of its state.
    """

    buffers = ("accumulated_grad", "momentum_buffer")

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0,
        nesterov: bool = False,
        weight_decay: float = 0,
        iter_size: int = 1,
        gpu_num: int = 1,
        lr_mult: float = 1,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "nesterov": nesterov,
            "weight_decay": weight_decay,
            "iter_size": iter_size,
            "gpu_num": gpu_num,
            "lr_mult": lr_mult,
            "maximize": maximize,
            "foreach": foreach,
        }
        super().__init__(params, defaults)

    def validate(self, group: Group) -> None:
        for name in ("lr", "momentum", "weight_decay", "lr_mult"):
            require(group[name] >= 0, group, name, "0 or more")
        for name in ("iter_size", "gpu_num"):
            require(
                group[name] >= 1 and group[name] % 1 == 0, group, name, "a whole number from 1 up"
            )

    def step_one(self, group: Group, t: int, param: Tensor, grad: Tensor, *buffers: Tensor) -> None:
        acc, m = buffers
        acc.add_(grad, alpha=-1 if group["maximize"] else 1)
        if t % group["iter_size"]:
            return
        d = acc.div_(group["iter_size"] * group["gpu_num"])
        if group["weight_decay"]:
            d.add_(param, alpha=group["weight_decay"])
        d.mul_(group["lr"] * group["lr_mult"])
        m.mul_(group["momentum"]).add_(d)
        # (1 + momentum)*m_new - momentum*m is d + momentum*m_new, which needs no copy of m.
        param.sub_(d.add_(m, alpha=group["momentum"]) if group["nesterov"] else m)
        acc.zero_()

    def step_many(
        self,
        group: Group,
        t: int,
        params: list[Tensor],
        grads: list[Tensor],
        *buffers: list[Tensor],
    ) -> None:
        acc, m = buffers
        torch._foreach_add_(acc, grads, alpha=-1 if group["maximize"] else 1)
        if t % group["iter_size"]:
            return
        torch._foreach_div_(acc, group["iter_size"] * group["gpu_num"])
        if group["weight_decay"]:
            torch._foreach_add_(acc, params, alpha=group["weight_decay"])
        torch._foreach_mul_(acc, group["lr"] * group["lr_mult"])
        torch._foreach_mul_(m, group["momentum"])
        torch._foreach_add_(m, acc)
        if group["nesterov"]:
            torch._foreach_add_(acc, m, alpha=group["momentum"])
        torch._foreach_sub_(params, acc if group["nesterov"] else m)
        torch._foreach_zero_(acc)
