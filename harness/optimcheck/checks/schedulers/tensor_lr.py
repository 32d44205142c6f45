"""An lr that is a tensor gets the rates that a number does, and stays the same tensor."""

from collections.abc import Iterator
from typing import Any

import torch

from optim_db import SchedulerInfo

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.routine import Readings
from ...subjects.scheduler import LRS, Advance, Attach, NewOptimizer, routine, scheduled, train
from ..shared.registry import of_schedulers


@of_schedulers()
def tensor_lr(cell: Cell[SchedulerInfo]) -> Iterator[RoutineCase]:
    entry, tags = cell.entry, {"given as a tensor": "lr"}
    for index, options in enumerate(entry.configs()[:2]):
        plain = routine(entry, options).calling(scheduled, steps=entry.steps, lrs=LRS)
        tensors = plain.calling(with_tensors, **plain.arguments).tagged(tags)
        yield RoutineCase(
            f"config-{index}", [tensors], "an lr that is a number", plain, optional=True
        )
    kept = plain.calling(keeps_the_tensor, steps=entry.steps).tagged(tags)
    yield RoutineCase("same-tensor", [kept], habit=None if entry.like_torch else "tensor_lr")


def with_tensors(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int, lrs: Any
) -> Readings:
    optimizer = new_optimizer(*(torch.tensor(lr, dtype=torch.float64) for lr in lrs))
    return train(optimizer, attach(optimizer), advance, 0, steps)


def keeps_the_tensor(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int
) -> None:
    """A compiled or captured step reads the lr from where it first found it."""
    optimizer = new_optimizer(lr := torch.tensor(0.1))
    train(optimizer, attach(optimizer), advance, 0, steps)
    assert optimizer.param_groups[0]["lr"] is lr, "replaced a tensor lr in place of writing to it"
