"""It warns of calls in the wrong order, as torch documents, and of nothing else."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from torch.optim import lr_scheduler

from optim_db import SchedulerInfo, configs

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.scheduler import Advance, Attach, NewOptimizer, routine, train
from ..shared.registry import of_schedulers


def unpromised(cell: Cell[SchedulerInfo]) -> str | None:
    return None if cell.entry.like_torch else "no entry says that it warns as torch does"


@of_schedulers(unpromised)
def call_order(cell: Cell[SchedulerInfo]) -> Iterator[RoutineCase]:
    entry, cls = cell.entry, cell.entry.lineage[0]
    plain = routine(entry, configs.richest(entry.levels))
    yield RoutineCase("right", [plain.calling(is_quiet, steps=entry.steps)])
    mistakes = []
    if getattr(cls, "step", None) is lr_scheduler.LRScheduler.step:
        mistakes += ["stepping first", "replacing optimizer.step", "giving an epoch"]
    if "get_lr" in vars(cls):
        mistakes += ["calling get_lr"]
    for mistake in mistakes:
        run = plain.calling(warns, mistake=mistake).tagged({"mistake": mistake})
        yield RoutineCase(re.sub(r"\W", "-", mistake), [run])


def is_quiet(new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int) -> None:
    optimizer = new_optimizer()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        train(optimizer, attach(optimizer), advance, 0, steps)
    assert not caught, f"warns of calls that are in order: {caught[0].message}"


def warns(new_optimizer: NewOptimizer, attach: Attach, mistake: str) -> None:
    optimizer: Any = new_optimizer()
    scheduler = attach(optimizer)
    if mistake != "stepping first":
        optimizer.step()
    if mistake == "replacing optimizer.step":
        optimizer.step = lambda: None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if mistake == "calling get_lr":
            scheduler.get_lr()
        else:
            scheduler.step(*[1] * (mistake == "giving an epoch"))
            assert caught, f"does not warn at once of {mistake}"
            scheduler.step()
    assert len(caught) == 1, f"does not warn once of {mistake}: {len(caught)} times"
