"""In a `SequentialLR` or a `ChainedScheduler`, it gives the rates that it gives alone."""

from collections.abc import Iterator
from typing import Any

from torch.optim import lr_scheduler

from optim_db import SchedulerInfo, configs
from optim_db.options import Options

from ...core.cell import Cell
from ...judging.routines import RoutineCase
from ...subjects.routine import Readings
from ...subjects.scheduler import Advance, Attach, NewOptimizer, routine, train
from ..shared.registry import of_schedulers

MILESTONE = 2


def no_part(cell: Cell[SchedulerInfo]) -> str | None:
    plain = lr_scheduler.LRScheduler in cell.entry.lineage and not cell.entry.step_takes
    return None if plain else "torch combines only an LRScheduler whose step takes nothing"


@of_schedulers(no_part)
def composition(cell: Cell[SchedulerInfo]) -> Iterator[RoutineCase]:
    entry, richest = cell.entry, configs.richest(cell.entry.levels)
    # SequentialLR goes round a part's own `step`, and torch does not say how to allow for that.
    steps_itself = getattr(entry.lineage[0], "step", None) is not lr_scheduler.LRScheduler.step
    habit = "composition" if steps_itself and not entry.like_torch else None

    def case(place: str, options: Options, function: Any, **arguments: Any) -> RoutineCase:
        alone = routine(entry, options)
        run = alone.calling(function, steps=entry.steps, **arguments).tagged({"used": place})
        return RoutineCase(place.replace(" ", "-"), [run], "its rates alone", alone, habit=habit)

    yield case("first in a sequence", richest, in_a_sequence, milestone=0)
    yield case("later in a sequence", richest, in_a_sequence, milestone=MILESTONE)
    yield case("alone in a chain", richest, in_a_chain, gamma=None)
    if entry.chainable is not None:
        yield case("in a chain", {**richest, **entry.chainable}, in_a_chain, gamma=0.5)


def in_a_sequence(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int, milestone: int
) -> Readings:
    """Its rates from its milestone on. A part that comes before it ends at the base lr."""
    optimizer = new_optimizer()
    if milestone:
        before = lr_scheduler.LambdaLR(optimizer, lambda epoch: (1 + epoch) / milestone)
        parts, at = [before, attach(optimizer)], milestone
    else:
        parts, at = [attach(optimizer), lr_scheduler.LambdaLR(optimizer, lambda _: 1)], steps + 1
    whole = lr_scheduler.SequentialLR(optimizer, parts, [at])
    return train(optimizer, whole, advance, 0, milestone + steps)[milestone:]


def in_a_chain(
    new_optimizer: NewOptimizer, attach: Attach, advance: Advance, steps: int, gamma: Any
) -> Readings:
    """Its rates, once those of an exponential decay beside it are divided out."""
    parts = [attach(optimizer := new_optimizer())]
    parts += [lr_scheduler.ExponentialLR(optimizer, gamma)] if gamma else []
    readings = train(optimizer, lr_scheduler.ChainedScheduler(parts), advance, 0, steps)
    return [each | {"lr": each["lr"] / (gamma or 1) ** t} for t, each in enumerate(readings)]
