"""Each group gets the rates that it would get alone. So does one that is added later."""

from collections.abc import Iterator
from typing import Any

import torch

from optim_db import SchedulerInfo, Source, configs

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.routine import Readings
from ...subjects.scheduler import LRS, Advance, Attach, NewOptimizer, routine, scheduled, train
from ..shared.registry import of_schedulers


@of_schedulers()
def groups(cell: Cell[SchedulerInfo]) -> Iterator[RoutineCase]:
    entry = cell.entry
    for index, options in enumerate(entry.configs()[:2]):
        plain = routine(entry, options)
        both = plain.calling(scheduled, steps=entry.steps, lrs=LRS).tagged({"two groups": True})
        twin = plain.calling(each_alone, steps=entry.steps, lrs=LRS, own=[{}, {}])
        yield RoutineCase(f"config-{index}", [both], "each group alone", twin, optional=True)

    richest = routine(entry, configs.richest(entry.levels))
    first = {name: richest.options[name] for name in entry.per_group}
    second = {name: _another(value) for name, value in first.items()}
    twin = richest.calling(each_alone, steps=entry.steps, lrs=LRS, own=[first, second])
    for kind in (list, tuple) if first else ():
        lists = {name: kind([first[name], second[name]]) for name in first}
        both = routine(entry, {**richest.options, **lists})
        both = both.calling(scheduled, steps=entry.steps, lrs=LRS).tagged({"two groups": True})
        yield RoutineCase(f"{kind.__name__}s", [both], "each group alone", twin)

    added = richest.calling(with_a_group_added, steps=entry.steps)
    twin = richest.calling(scheduled, steps=entry.steps, lrs=LRS[:1] * 2)
    yield RoutineCase(
        "added",
        [added.tagged({"add_param_group": True})],
        "both groups from the start",
        twin,
        optional=not entry.like_torch,
        habit=None if entry.like_torch else "added_groups",
    )


def _another(value: Any) -> Any:
    return Source("lambda epoch: 0.9**epoch") if isinstance(value, Source) else 0.75 * value


def each_alone(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int, lrs: Any, own: Any
) -> Readings:
    runs = []
    for lr, options in zip(lrs, own, strict=True):
        optimizer = new_optimizer(lr)
        runs.append(train(optimizer, attach(optimizer, **options), advance, 0, steps))
    return [
        first | {f"{name} of group 1": value for name, value in second.items()}
        for first, second in zip(*runs, strict=True)
    ]


def with_a_group_added(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int
) -> Readings:
    """The new group has all that the scheduler wrote into the first."""
    scheduler = attach(optimizer := new_optimizer())
    optimizer.add_param_group({**optimizer.param_groups[0], "params": [torch.zeros(1)]})
    return train(optimizer, scheduler, advance, 0, steps)
