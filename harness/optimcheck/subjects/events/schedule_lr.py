"""Letting one of torch's schedulers change the lr."""

from dataclasses import dataclass
from typing import Any

import torch

from optim_db import OptimizerInfo
from optim_db.options import Options, plain

from ...scenarios.scenario import ReferenceState
from .call import Call


@dataclass(frozen=True)
class ScheduleLr(Call):
    """Attach a scheduler, and step it. Its factor is exact, in a number as in a tensor."""

    #: It doubles the lr at which it began, as in a warm-up; or else it halves the present one.
    from_base: bool

    @property
    def facts(self) -> Options:
        return {"scheduler": "LambdaLR" if self.from_base else "ExponentialLR"}

    def call(self, entry: OptimizerInfo) -> tuple[Any, ...]:
        return schedule_lr, self.from_base

    def follow(self, reference: ReferenceState) -> None:
        lr = plain(reference.options["lr"]) * (2 if self.from_base else 0.5)
        reference.options = {**reference.options, "lr": lr}


def schedule_lr(optimizer: Any, params: Any, from_base: bool) -> None:
    for group in optimizer.param_groups:
        group.pop("initial_lr", None)
    if from_base:
        torch.optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: 2**epoch).step()
    else:
        torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5).step()
