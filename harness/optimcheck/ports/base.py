"""What the ported optimizers share: the step loop, and the choice of implementation."""

import copy
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.optimizer import _default_to_fused_or_foreach

Group = dict[str, Any]


class PortedOptimizer(Optimizer, ABC):
    #: Tensors of state, each like its parameter and zero at first.
    buffers: ClassVar[tuple[str, ...]]

    @abstractmethod
    def validate(self, group: Group) -> None:
        """Raise if the group's options or parameters are not allowed."""

    @abstractmethod
    def step_one(self, group: Group, t: int, param: Tensor, grad: Tensor, *buffers: Tensor) -> None:
        """Make step `t`, counted from 1, in place."""

    @abstractmethod
    def step_many(
        self,
        group: Group,
        t: int,
        params: list[Tensor],
        grads: list[Tensor],
        *buffers: list[Tensor],
    ) -> None:
        """The parameters share a device, a dtype and a step count."""

    def add_param_group(self, param_group: Group) -> None:
        super().add_param_group(param_group)
        try:
            self.validate(self.param_groups[-1])
        except Exception:
            self.param_groups.pop()
            raise

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        # torch would share the tensors with the optimizer that they came from.
        super().load_state_dict(copy.deepcopy(state_dict))

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        moving = [[p for p in group["params"] if p.grad is not None] for group in self.param_groups]
        # Refuse first, so that no group is left a step ahead of the others.
        if any(p.grad.layout != torch.strided for params in moving for p in params):
            raise RuntimeError(f"{type(self).__name__} does not support sparse gradients")
        for group, params in zip(self.param_groups, moving, strict=True):
            foreach = group["foreach"]
            if foreach is None:
                # torch's own rule, which knows the devices that vendors have registered.
                _, foreach = _default_to_fused_or_foreach(params, differentiable=False)
            for (t, *_), rows in self._advance(params).items():
                # foreach operators refuse conjugate views.
                if foreach and not any(tensor.is_conj() for row in rows for tensor in row):
                    self.step_many(group, t, *map(list, zip(*rows, strict=True)))
                else:
                    for row in rows:
                        self.step_one(group, t, *row)
        return loss

    def _advance(self, params: list[Any]) -> dict[tuple[Any, ...], list[tuple[Tensor, ...]]]:
        """Count the call, and give each parameter's tensors, by step count, device and dtype."""
        batches = defaultdict(list)
        for p in params:
            state = self.state[p]
            if not state:
                state.update(step=0, **{name: torch.zeros_like(p) for name in self.buffers})
            state["step"] += 1
            batches[state["step"], p.device, p.dtype].append(
                (p, p.grad, *(state[name] for name in self.buffers))
            )
        return batches


def require(condition: bool, group: Group, option: str, rule: str) -> None:
    if not condition:
        raise ValueError(f"{option} must be {rule}, not {group[option]!r}")
