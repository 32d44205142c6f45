"""The optimizer steps as it did, and is freed when its last name goes."""

import gc
import weakref
from collections.abc import Iterator

from optim_db import SchedulerInfo, configs

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.scheduler import Advance, Attach, NewOptimizer, routine, train
from ..shared.registry import of_schedulers


@of_schedulers()
def side_effects(cell: Cell[SchedulerInfo]) -> Iterator[RoutineCase]:
    plain = routine(cell.entry, configs.plainest(cell.entry.levels))
    yield RoutineCase("step", [plain.calling(leaves_the_step_alone)])
    habit = None if cell.entry.like_torch else "reference_cycles"
    yield RoutineCase("freed", [plain.calling(lets_the_optimizer_go)], habit=habit)


def leaves_the_step_alone(new_optimizer: NewOptimizer, attach: Attach) -> None:
    attach(optimizer := new_optimizer())
    assert optimizer.step(lambda: 3.0) == 3, "optimizer.step no longer returns the closure's loss"
    assert optimizer.step(closure=lambda: 3.0) == 3, "optimizer.step no longer takes closure="


def lets_the_optimizer_go(new_optimizer: NewOptimizer, attach: Attach, advance: Advance) -> None:
    """In a cycle, its state would stay on the device until the collector next runs."""
    scheduler = attach(optimizer := new_optimizer())
    train(optimizer, scheduler, advance, 0, 1)
    alive, collecting = weakref.ref(optimizer), gc.isenabled()
    gc.disable()
    del optimizer, scheduler
    freed = alive() is None
    if collecting:
        gc.enable()
    assert freed, "keeps the optimizer alive in a reference cycle"
