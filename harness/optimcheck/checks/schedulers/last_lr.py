"""`get_last_lr` gives the rates that the optimizer has, and `last_epoch` counts the steps."""

from collections.abc import Iterator
from typing import Any

import torch

from optim_db import SchedulerInfo
from optim_db.releases import reached

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.host.machine import BUILD
from ...subjects.scheduler import LRS, Advance, Attach, NewOptimizer, routine, train
from ..shared.registry import of_schedulers


def no_method(cell: Cell[SchedulerInfo]) -> str | None:
    has = any(hasattr(cls, "get_last_lr") for cls in cell.entry.lineage)
    return None if has else "no get_last_lr"


@of_schedulers(no_method)
def last_lr(cell: Cell[SchedulerInfo]) -> Iterator[RoutineCase]:
    entry = cell.entry
    for index, options in enumerate(entry.configs()[:2]):
        run = routine(entry, options).calling(tells_the_truth, steps=entry.steps, lrs=LRS)
        yield RoutineCase(f"config-{index}", [run], optional=True)
    if entry.like_torch:
        yield RoutineCase("count", [run.calling(counts_its_steps, steps=entry.steps)])
    if entry.like_torch and reached(BUILD, "2.10"):  # when torch began to promise it
        copies = run.calling(gives_copies).tagged({"given as a tensor": "lr"})
        yield RoutineCase("tensor", [copies])


def matches_lrs(reported: Any, lrs: list[float]) -> bool:
    """Return whether `reported` is `lrs`, or is a single number that is the first group's lr."""
    is_sequence = hasattr(reported, "__iter__") and getattr(reported, "ndim", 1) > 0
    return bool(list(reported) == lrs if is_sequence else reported == lrs[0])


def tells_the_truth(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int, lrs: Any
) -> None:
    scheduler = attach(optimizer := new_optimizer(*lrs))
    optimizer.step()
    for step in range(steps + 1):
        if step:
            advance(scheduler, step)
        said, held = scheduler.get_last_lr(), [group["lr"] for group in optimizer.param_groups]
        assert matches_lrs(said, held), (
            f"get_last_lr is not the lr: {said} after {step} steps, for {held}"
        )
    if isinstance(scheduler, torch.optim.lr_scheduler.LRScheduler):  # whose state holds the rates
        (other := attach(new_optimizer(*lrs))).load_state_dict(scheduler.state_dict())
        assert matches_lrs(other.get_last_lr(), held), (
            "[stale_on_loading] get_last_lr is not loaded"
        )


def counts_its_steps(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int
) -> None:
    scheduler = attach(optimizer := new_optimizer())
    train(optimizer, scheduler, advance, 0, steps)
    count = getattr(scheduler, "last_epoch", steps)  # a chain keeps none
    assert count == steps, f"last_epoch is not the number of steps: {count} after {steps}"


def gives_copies(new_optimizer: NewOptimizer, attach: Attach, advance: Advance) -> None:
    scheduler = attach(optimizer := new_optimizer(torch.tensor(0.1)))
    train(optimizer, scheduler, advance, 0, 1)
    (said,), held = scheduler.get_last_lr(), optimizer.param_groups[0]["lr"]
    assert not torch.is_tensor(said) or said is not held, "get_last_lr gives the tensor itself"
