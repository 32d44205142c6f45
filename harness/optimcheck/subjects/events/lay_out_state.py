"""Laying the state out another way in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from optim_db import OptimizerInfo
from optim_db.options import Options

from ..data import layouts
from .call import Call


@dataclass(frozen=True)
class LayOutState(Call):
    """Give the state tensors another layout, and the same values."""

    #: The name of a function in `layouts`.
    layout: str
    transparent = True

    @property
    def is_input(self) -> bool:
        return True

    @property
    def facts(self) -> Options:
        return {"layout": f"{self.layout} state"}

    def call(self, entry: OptimizerInfo) -> tuple[Any, ...]:
        return lay_out_state, getattr(layouts, self.layout)


def lay_out_state(
    optimizer: Optimizer, params: list[Tensor], layout: Callable[[Tensor], Tensor]
) -> None:
    for p in params:
        for key, t in optimizer.state.get(p, {}).items():
            if torch.is_tensor(t) and t.ndim and t.shape == p.shape:
                optimizer.state[p][key] = layout(t.contiguous()).detach()
